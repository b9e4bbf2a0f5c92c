//! From the boundary's chances to confidences, keeping the small things that a boundary passes over.

use super::lanes::{at_least, at_most, exp, ln, within};
use super::planes::Planes;
use super::recognition::{NOVEL, Recognition, TYPICAL};
use super::terms::LEADING;

/// A cell is compared with those this share of the image's width to each side.
const FLANK: f32 = 0.05;
const SUREST: f32 = 4.0;
const NOVELTY_EVIDENCE: f32 = 4.0;
const TOLERATED: f32 = 1.0;
const H_CON: f32 = 1.0;
const H_LLR: f32 = 2.0;
const H_ALL: f32 = 0.0;
const H_SUM: f32 = 0.0;
const H_NONE: f32 = 1.0;
const H_CAP: f32 = 2.0;
const SUM_EVIDENCE: f32 = 1.0;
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
    pub fn new(chances: &[f32], sums: &[f32], known: &Recognition, terms: &Planes, depth: usize) -> Self {
        let n = chances.len();
        let contrast = &contrast(terms, depth.min(LEADING))[..n];
        let (sums, ground, obstacle, contested) =
            (&sums[..n], &known.ground[..n], &known.obstacle[..n], &known.contested[..n]);
        let (near_ground, near_obstacle) = (&known.near_ground[..n], &known.near_obstacle[..n]);
        let [mut lean, mut winner, mut loser] = [(); 3].map(|()| vec![0; n]);
        for i in 0..n {
            let by_boundary = within(ln((chances[i] + 1e-4) / (1.0001 - chances[i])), SUREST)
                + SUM_EVIDENCE * within(sums[i], 1.0);
            let by_novelty = NOVELTY_EVIDENCE * (NOVEL - ground[i]);
            let own = if near_obstacle[i] < 99.0 {
                within(H_LLR * (near_obstacle[i] - near_ground[i]), H_CAP)
            } else {
                H_NONE
            };
            let by_contrast = 4.0
                * (TOLERATED + own + within(H_ALL * (obstacle[i] - ground[i]), H_CAP) + H_SUM * sums[i]
                    - H_CON * contrast[i]);
            let log_odds = at_most(by_boundary, at_least(at_most(by_novelty, by_contrast), -1.0));

            let sureness = 1.0 / (1.0 + exp(-log_odds.abs()));
            let familiarity = fading(at_most(ground[i], obstacle[i]) / NOVEL);
            let conflict = fading(contested[i] / (1.5 * TYPICAL));
            let won = at_least(familiarity * sureness, conflict);
            lean[i] = byte((f32::from(EVEN) + within(log_odds, 3.0) * 42.0) / 255.0);
            winner[i] = byte(won);
            loser[i] = byte(at_least(familiarity * (1.0 - sureness), CONFLICT * conflict));
        }
        Self { width: terms.width, lean, winner, loser }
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

/// How far each cell stands out, the same way, from what lies on both sides of it.
#[inline(always)]
fn contrast(terms: &Planes, leading: usize) -> Vec<f32> {
    let (width, mut contrast) = (terms.width, vec![0.0; terms.cells()]);
    let flank = ((FLANK * width as f32).round() as usize).max(1);
    if width > 2 * flank {
        let mut padded = vec![0.0; width + 2 * flank];
        for plane in terms.iter().take(leading) {
            for (out, row) in contrast.chunks_exact_mut(width).zip(plane.chunks_exact(width)) {
                // At the image's sides, the one flank that there is stands for both.
                padded[..flank].copy_from_slice(&row[flank..2 * flank]);
                padded[flank..][..width].copy_from_slice(row);
                padded[flank + width..].copy_from_slice(&row[width - 2 * flank..width - flank]);
                for (((out, here), left), right) in
                    out.iter_mut().zip(row).zip(&padded).zip(&padded[2 * flank..])
                {
                    *out += (here - left) * (here - right);
                }
            }
        }
    }
    contrast.iter_mut().for_each(|product| *product = at_least(*product, 0.0).sqrt());
    contrast
}
