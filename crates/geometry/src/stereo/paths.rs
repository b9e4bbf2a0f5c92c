//! Matching costs, smoothed along the three paths that reach a pixel from the row below.

use fearless_simd::prelude::*;

use super::texture::MARGIN;
use super::{MatchPlan, PADDING};

/// Pixels on each side whose costs are added. This stands in for the two paths along the row.
pub const REACH: usize = 3;
/// One pixel's cost is capped, so that a glint or an edge cannot outvote its neighbours.
pub const MOST_COST: u8 = 12;
/// Penalties for a disparity that falls by one, as the ground's does, rises by one, or jumps.
pub const FALL: u8 = 7;
pub const RISE: u8 = 10;
pub const JUMP: u8 = 64;
const _: () = assert!((2 * REACH + 1) * MOST_COST as usize + JUMP as usize <= u8::MAX as usize);

pub struct Paths {
    plan: MatchPlan,
    rows_done: usize,
    /// Bytes from one disparity to the next.
    pub stride: usize,
    /// Each row of costs starts [`REACH`] pixels before the image does.
    pub costs: Vec<u8>,
    /// A slanting path's values stay put while its window slides by a byte a row, so each is
    /// updated in place. After the last disparity comes a wall of 255s.
    paths: [Vec<u8>; 3],
    /// Each pixel's least value on each path.
    floors: [Vec<u8>; 3],
    /// 255 in the columns beyond the image, and 0 in it.
    past_edge: Vec<u8>,
    pub totals: Vec<u8>,
}

impl Paths {
    pub(super) fn new(plan: &MatchPlan) -> Self {
        let slack = plan.height.max(plan.disparities).next_multiple_of(PADDING);
        // An odd number of cache lines, so that a column of disparities spreads over the cache.
        let stride = (plan.padded_width() + slack) | PADDING;
        let mut path = vec![0; stride * plan.disparities];
        path.resize(path.len() + stride, u8::MAX);
        Self {
            plan: *plan,
            rows_done: 0,
            stride,
            costs: vec![0; stride * plan.disparities],
            paths: [path.clone(), path.clone(), path],
            floors: [(); 3].map(|()| vec![0; stride]),
            past_edge: (0..stride).map(|x| if x < plan.width { 0 } else { u8::MAX }).collect(),
            totals: vec![u8::MAX; (stride + 1) * plan.disparities],
        }
    }

    /// Fills `totals` for the next row.
    #[inline(always)]
    pub fn advance<S: Simd>(&mut self, simd: S, left: [&[u8]; 2], right: [&[u8]; 2]) {
        self.compare(simd, left, right);
        let shifts = [0, self.rows_done, self.plan.height - 1 - self.rows_done];
        for x in (0..self.plan.width).step_by(S::u8s::LEN) {
            self.smooth(simd, x, shifts);
        }
        // Next, one path enters from past the right edge, where the last vector's spare lanes wrote.
        let entering = self.plan.width + self.rows_done;
        self.floors[1][entering] = 0;
        for row in self.paths[1].chunks_exact_mut(self.stride).take(self.plan.disparities) {
            row[entering] = 0;
        }
        self.rows_done += 1;
    }

    #[inline(always)]
    fn compare<S: Simd>(&mut self, simd: S, left: [&[u8]; 2], right: [&[u8]; 2]) {
        let (lanes, disparities) = (S::u8s::LEN, self.plan.disparities);
        for x in (0..self.plan.width + 2 * REACH).step_by(lanes) {
            let at = MARGIN - REACH + x;
            let left_across = S::u8s::from_slice(simd, &left[0][at..at + lanes]);
            let left_down = S::u8s::from_slice(simd, &left[1][at..at + lanes]);
            let [across, down] = right.map(|row| row[at + 1 - disparities..at + lanes].windows(lanes).rev());
            for (costs, (across, down)) in self.costs.chunks_exact_mut(self.stride).zip(across.zip(down)) {
                let cost =
                    difference(simd, left_across, across).saturating_add(difference(simd, left_down, down));
                cost.min(MOST_COST).store_slice(&mut costs[x..x + lanes]);
            }
        }
    }

    #[inline(always)]
    fn smooth<S: Simd>(&mut self, simd: S, x: usize, shifts: [usize; 3]) {
        let (lanes, stride) = (S::u8s::LEN, self.stride);
        let past_edge = S::u8s::from_slice(simd, &self.past_edge[x..x + lanes]);
        let ([a, b, c], floors) = (&mut self.paths, &mut self.floors);
        let (mut upright, rows_a) = Walk::start(simd, a, &floors[0], x + shifts[0], stride);
        let (mut leftward, rows_b) = Walk::start(simd, b, &floors[1], x + shifts[1], stride);
        let (mut rightward, rows_c) = Walk::start(simd, c, &floors[2], x + shifts[2], stride);
        let rows = self.costs.chunks_exact(stride).zip(self.totals.chunks_exact_mut(stride));
        for ((costs, totals), ((a, b), c)) in rows.zip(rows_a.zip(rows_b).zip(rows_c)) {
            let window = &costs[x..x + lanes + 2 * REACH];
            let mut cost = S::u8s::from_slice(simd, &window[..lanes]);
            for offset in 1..=2 * REACH {
                cost += S::u8s::from_slice(simd, &window[offset..][..lanes]);
            }
            let slanting = leftward.step(b, cost).saturating_add(rightward.step(c, cost));
            (upright.step(a, cost).saturating_add(slanting) | past_edge)
                .store_slice(&mut totals[x..x + lanes]);
        }
        for (walk, floors) in [upright, leftward, rightward].iter().zip(floors) {
            walk.least.store_slice(&mut floors[walk.at..][..lanes]);
        }
    }
}

#[inline(always)]
fn difference<S: Simd>(simd: S, left: S::u8s, right: &[u8]) -> S::u8s {
    let right = S::u8s::from_slice(simd, right);
    left.max(right) - left.min(right)
}

/// One vector of pixels on one path, going through the disparities.
struct Walk<'a, S: Simd> {
    at: usize,
    /// Where this disparity's value goes.
    slot: &'a mut [u8],
    /// The row below's values at the disparity before and at this one, and its least of all.
    before: S::u8s,
    here: S::u8s,
    floor: S::u8s,
    /// This row's least so far.
    least: S::u8s,
}

impl<'a, S: Simd> Walk<'a, S> {
    /// Also returns the rest of the path, a disparity at a time.
    #[inline(always)]
    fn start(
        simd: S,
        path: &'a mut [u8],
        floors: &[u8],
        at: usize,
        stride: usize,
    ) -> (Self, std::slice::ChunksExactMut<'a, u8>) {
        let (first, rest) = path.split_at_mut(stride);
        let slot = &mut first[at..at + S::u8s::LEN];
        let (here, wall) = (S::u8s::from_slice(simd, slot), S::u8s::splat(simd, u8::MAX));
        let floor = S::u8s::from_slice(simd, &floors[at..at + S::u8s::LEN]);
        (Self { at, slot, before: wall, here, floor, least: wall }, rest.chunks_exact_mut(stride))
    }

    #[inline(always)]
    fn step(&mut self, next_disparity: &'a mut [u8], cost: S::u8s) -> S::u8s {
        let next = &mut next_disparity[self.at..self.at + S::u8s::LEN];
        let after = S::u8s::from_slice(cost.token(), next);
        let sloping = self.before.saturating_add(RISE).min(after.saturating_add(FALL));
        let value = (self.here.min(sloping) - self.floor).min(JUMP) + cost;
        value.store_slice(std::mem::replace(&mut self.slot, next));
        (self.before, self.here, self.least) = (self.here, after, self.least.min(value));
        value
    }
}
