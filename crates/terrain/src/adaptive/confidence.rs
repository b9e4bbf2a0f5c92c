//! Step 7: from the boundary's posterior and the exceptions to confidences.

use farfield_parallel::Cpu;
use fearless_simd::dispatch;

use super::distances::ClassDistances;
use super::lanes::{at_least, at_most, ln, sigmoid, within};
use super::params::Params;

/// The boundary's log odds are overconfident, since neighbouring cells are not independent.
const SUREST: f32 = 2.5;
/// Log odds for each unit by which a cell passes or fails the tests of ground. Steep, so that they are tests.
const EXCEPTION_EVIDENCE: f32 = 8.0;
/// A cell that overrules the boundary does so with these log odds at most.
const SUREST_EXCEPTION: f32 = 1.0;
/// What looks like ground but lies beyond the boundary is an obstacle with a confidence under a half.
const BEYOND: f32 = 0.45;
/// In log odds.
const STEEPEST_LEAN: f32 = 4.0;
/// The loser's share of the winner's confidence on terrain taught as both: high, but no tie.
const CONFLICT: f32 = 0.9;

/// Planes that can each be interpolated without moving the line between the classes, 0 to 255.
pub struct CellConfidence {
    pub width: usize,
    /// Ground wins above [`EVEN`].
    pub lean: Vec<i16>,
    pub winner: Vec<i16>,
    pub loser: Vec<i16>,
}

pub const EVEN: i16 = 128;

impl CellConfidence {
    pub fn new(
        posterior: &[f32],
        scores: &[f32],
        margins: &[f32],
        distances: &ClassDistances,
        params: &Params,
        cpu: Cpu,
    ) -> Self {
        dispatch!(cpu.level, _ => Self::of_each_cell(posterior, scores, margins, distances, *params))
    }

    #[inline(always)]
    fn of_each_cell(
        posterior: &[f32],
        scores: &[f32],
        margins: &[f32],
        distances: &ClassDistances,
        params: Params,
    ) -> Self {
        let (n, width) = (posterior.len(), distances.width);
        let margins = &margins[..n];
        let (scores, contested) = (&scores[..n], &distances.contested[..n]);
        let (ground, obstacle) = (&distances.ground[..n], &distances.obstacle[..n]);
        let (mut lean, mut winner, mut loser) = (vec![0; n], vec![0; n], vec![0; n]);
        for i in 0..n {
            let likeness = within(obstacle[i] - ground[i], 1.0);
            let by_boundary = within(ln((posterior[i] + 1e-4) / (1.0001 - posterior[i])), SUREST);
            let by_all = by_boundary + within(scores[i], 1.0);
            let log_odds = at_most(by_all, at_least(EXCEPTION_EVIDENCE * margins[i], -SUREST_EXCEPTION));

            let sureness = sigmoid(log_odds.abs());
            let doubt = if log_odds > 0.0 { 0.0 } else { at_least(at_most(2.0 * likeness, 1.0), 0.0) };
            let familiarity =
                fading(at_most(ground[i], obstacle[i]) / params.novel) * (1.0 - (1.0 - BEYOND) * doubt);
            let conflict = fading(contested[i] / (1.5 * params.typical));
            let won = at_least(familiarity * sureness, conflict);
            // An exception leans in full, or upsampling would wear a small obstacle's edges away.
            let leaning =
                within(at_most(by_all, EXCEPTION_EVIDENCE * margins[i]), STEEPEST_LEAN) / STEEPEST_LEAN;
            lean[i] = byte((f32::from(EVEN) + leaning * 127.0) / 255.0);
            winner[i] = byte(won);
            loser[i] = byte(at_least(familiarity * (1.0 - sureness), CONFLICT * conflict));
        }
        Self { width, lean, winner, loser }
    }
}

/// Nearly 1 well below one, a half there, and nearly 0 by two.
#[inline(always)]
fn fading(x: f32) -> f32 {
    1.0 / (1.0 + (x * x) * (x * x))
}

/// Rounds 0 to 1 onto 0 to 255 by the bits of a sum, since a saturating cast does not vectorise.
#[inline(always)]
fn byte(share: f32) -> i16 {
    ((share * 255.0 + 8_388_608.0).to_bits() & 0xff) as i16
}
