//! From the boundary's chances to confidences, keeping the small things that a boundary passes over.

use super::lanes::{at_least, at_most, ln, sigmoid, update, within};
use super::recognition::{NOVEL, Recognition, TYPICAL};

/// The boundary's log odds are overconfident, since neighbouring cells are not independent.
const SUREST: f32 = 2.5;
/// Below the boundary, a cell is still not ground if it is novel, if it is this much more like a
/// remembered obstacle than like any ground...
const REMEMBERED_LEAD: f32 = 0.6;
/// ...or if the classifier and its likeness to the near classes together favour ground by less than this.
const LEAST_LEAD: f32 = 0.1;
/// A cell that fails by this much is not ground, whatever its neighbours are.
const SEVERE: f32 = 3.0;
/// Log odds for each unit by which a cell passes or fails those three tests.
const EXCEPTION_EVIDENCE: f32 = 8.0;
/// A cell that overrules the boundary does so with these log odds at most.
const SUREST_EXCEPTION: f32 = 1.0;
/// What looks like ground but lies beyond the boundary is at most this surely an obstacle.
const BEYOND: f32 = 0.45;
/// In log odds.
const STEEPEST_LEAN: f32 = 4.0;
/// The loser's share of the winner's confidence on terrain taught as both.
const CONFLICT: f32 = 0.9;

/// Planes that can each be interpolated without moving the line between the classes, 0 to 255.
pub struct Verdict {
    pub width: usize,
    /// Ground wins above [`EVEN`].
    pub lean: Vec<i16>,
    pub winner: Vec<i16>,
    pub loser: Vec<i16>,
}

pub const EVEN: i16 = 128;

impl Verdict {
    #[inline(always)]
    pub fn new(chances: &[f32], sums: &[f32], known: &Recognition, width: usize) -> Self {
        let n = chances.len();
        let margins = &margins(sums, known, width)[..n];
        let (sums, contested) = (&sums[..n], &known.contested[..n]);
        let (ground, obstacle) = (&known.ground[..n], &known.obstacle[..n]);
        let (mut lean, mut winner, mut loser) = (vec![0; n], vec![0; n], vec![0; n]);
        for i in 0..n {
            let likeness = within(obstacle[i] - ground[i], 1.0);
            let by_boundary = within(ln((chances[i] + 1e-4) / (1.0001 - chances[i])), SUREST);
            let by_all = by_boundary + within(sums[i], 1.0);
            let log_odds = at_most(by_all, at_least(EXCEPTION_EVIDENCE * margins[i], -SUREST_EXCEPTION));

            let sureness = sigmoid(log_odds.abs());
            let doubt = if log_odds > 0.0 { 0.0 } else { at_least(at_most(2.0 * likeness, 1.0), 0.0) };
            let familiarity =
                fading(at_most(ground[i], obstacle[i]) / NOVEL) * (1.0 - (1.0 - BEYOND) * doubt);
            let conflict = fading(contested[i] / (1.5 * TYPICAL));
            let won = at_least(familiarity * sureness, conflict);
            // An exception leans in full, or enlarging would wear a small obstacle's edges away.
            let leaning =
                within(at_most(by_all, EXCEPTION_EVIDENCE * margins[i]), STEEPEST_LEAN) / STEEPEST_LEAN;
            lean[i] = byte((f32::from(EVEN) + leaning * 127.0) / 255.0);
            winner[i] = byte(won);
            loser[i] = byte(at_least(familiarity * (1.0 - sureness), CONFLICT * conflict));
        }
        Self { width, lean, winner, loser }
    }
}

/// By how much each cell passes the three tests of ground.
///
/// A failure stands only if it is two cells tall or severe: streaks of colour lie flat, and each
/// one taken for an obstacle would hide the ground behind it.
#[inline(always)]
fn margins(sums: &[f32], known: &Recognition, width: usize) -> Vec<f32> {
    let n = sums.len();
    let (ground, obstacle) = (&known.ground[..n], &known.obstacle[..n]);
    let (near_ground, near_obstacle) = (&known.near_ground[..n], &known.near_obstacle[..n]);
    let mut margins = vec![0.0; n];
    for i in 0..n {
        margins[i] = at_most(
            at_most(NOVEL - ground[i], REMEMBERED_LEAD + obstacle[i] - ground[i]),
            sums[i] + within(near_obstacle[i] - near_ground[i], 1.0) - LEAST_LEAD,
        );
    }
    // For each cell and the one below it, the better margin; then for each cell, its worse pair.
    let mut pairs = margins.clone();
    update(&mut pairs, &margins[width..], at_least);
    let mut tall = pairs.clone();
    update(&mut tall[width..], &pairs, at_most);
    update(&mut margins, &tall, |own, tall| at_most(own + SEVERE, tall));
    margins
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
