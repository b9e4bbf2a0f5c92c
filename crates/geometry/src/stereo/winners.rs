//! Picks each pixel's disparity, and keeps it if it is clear and the right image agrees.

use fearless_simd::prelude::*;

use super::paths::{Paths, REACH};
use super::{MatchPlan, SUBPIXELS, rounded};

/// A match is compared with one this many disparities away: far enough to be wrong, and near enough to show the same stuff.
const CHANCE_APART: u8 = 4;

pub struct Winners {
    disparities: usize,
    /// For each pixel of the left image: its best disparity, that one's total, and the least total
    /// of those that are not next to it.
    best: Vec<u8>,
    least: Vec<u8>,
    rival: Vec<u8>,
    /// For each pixel of the right image.
    best_from_right: Vec<u8>,
    /// For each pixel of the left image: the totals on each side of the best, and its match's choice.
    before: Vec<u8>,
    after: Vec<u8>,
    echo: Vec<u8>,
}

impl Winners {
    pub(super) fn new(plan: &MatchPlan) -> Self {
        let row = || vec![0; plan.padded_width()];
        Self {
            disparities: plan.disparities,
            best: row(),
            least: row(),
            rival: row(),
            best_from_right: row(),
            before: row(),
            after: row(),
            echo: row(),
        }
    }

    #[inline(always)]
    pub fn choose<S: Simd>(&mut self, simd: S, paths: &Paths, matches: &mut [u16], leads: &mut [i8]) {
        let (lanes, stride, width) = (S::u8s::LEN, paths.stride, matches.len());
        let totals = &paths.totals[..stride * self.disparities];
        for x in (0..width).step_by(lanes) {
            let (best, least) = lowest(simd, totals, stride, x);
            best.store_slice(&mut self.best[x..x + lanes]);
            least.store_slice(&mut self.least[x..x + lanes]);
            rival(simd, totals, stride, x, best).store_slice(&mut self.rival[x..x + lanes]);
            // The right image's totals are the left's, read along a diagonal.
            lowest(simd, &paths.totals, stride + 1, x).0.store_slice(&mut self.best_from_right[x..x + lanes]);
        }

        let [best, least, rival, from_right] =
            [&self.best, &self.least, &self.rival, &self.best_from_right].map(|row| &row[..width]);
        let [before, after, echo] =
            [&mut self.before, &mut self.after, &mut self.echo].map(|row| &mut row[..width]);
        let (costs, leads) = (&paths.costs[REACH..], &mut leads[..width]);
        for x in 0..width {
            let chance = best[x].checked_sub(CHANCE_APART).unwrap_or(best[x] + CHANCE_APART);
            let [own, by_chance] =
                [best[x], chance].map(|disparity| costs[usize::from(disparity) * stride + x] as i8);
            // The winner was picked for its low cost, so it must beat chance by an eighth.
            leads[x] = 7 * by_chance - 8 * own;
            let at = usize::from(best[x]) * stride + x;
            before[x] = totals.get(at.wrapping_sub(stride)).copied().unwrap_or(u8::MAX);
            after[x] = totals.get(at + stride).copied().unwrap_or(u8::MAX);
            echo[x] = from_right.get(x.wrapping_sub(usize::from(best[x]))).copied().unwrap_or(u8::MAX);
        }
        // There, the other disparity may lie outside the right image, and lose for that alone.
        leads[..2 * usize::from(CHANCE_APART)].fill(0);
        let last = (self.disparities - 1) as u8;
        for x in 0..width {
            let is_clear = rival[x] > least[x].saturating_add(1 + least[x] / 32);
            let is_mutual = echo[x].abs_diff(best[x]) <= 1;
            // At the last disparity, the true one may be any that is greater.
            let is_sure = is_clear & is_mutual & (best[x] < last);
            // Absolute differences make a V around the true disparity, not a parabola.
            let steepness = (before[x].max(after[x]) - least[x]).max(1);
            let offset = 0.5 * (f32::from(before[x]) - f32::from(after[x])) / f32::from(steepness);
            let fine = rounded((f32::from(best[x]) + offset) * SUBPIXELS);
            // The least match that is not zero stands for the far distance.
            matches[x] = u16::from(is_sure) * if best[x] == 0 { 1 } else { fine };
        }
    }
}

/// The first disparity with the least total, and that total.
#[inline(always)]
fn lowest<S: Simd>(simd: S, totals: &[u8], stride: usize, x: usize) -> (S::u8s, S::u8s) {
    let (mut best, mut least) = (S::u8s::splat(simd, 0), S::u8s::splat(simd, u8::MAX));
    let mut disparity = best;
    for row in totals.chunks_exact(stride) {
        let lower = least.min(S::u8s::from_slice(simd, &row[x..x + S::u8s::LEN]));
        best = lower.simd_eq(least).select(best, disparity);
        (least, disparity) = (lower, disparity + 1);
    }
    (best, least)
}

#[inline(always)]
fn rival<S: Simd>(simd: S, totals: &[u8], stride: usize, x: usize, best: S::u8s) -> S::u8s {
    let wall = S::u8s::splat(simd, u8::MAX);
    // From 0 to 2 while passing the best and its two neighbours.
    let (mut passing, mut least) = (S::u8s::splat(simd, 1) - best, wall);
    for row in totals.chunks_exact(stride) {
        least =
            least.min(passing.simd_le(2).select(wall, S::u8s::from_slice(simd, &row[x..x + S::u8s::LEN])));
        passing += 1;
    }
    least
}
