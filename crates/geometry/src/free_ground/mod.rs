//! Ground is free only between two readings of ground that show all of it. Everything else stays unknown.

#[cfg(test)]
mod tests;
mod votes;

use farfield_raster::UNKNOWN;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, i32x16, mask32x16, u32x16};
use votes::Votes;

use crate::cost;
use crate::kind::{BANK, CROSSABLE, LEVEL, MEASURED, RAISED, ROUGH, STEEP, YIELDING};
use crate::placed::NOWHERE;
use crate::polar::{BEARINGS, RINGS_PER_ROOT_M};
use crate::relief::Sorted;
use crate::scan::Sensor;
use crate::strip::{Kinds, Strip, lanes};

/// A gap this short hides nothing that a wheel would fall into.
const SHORT_GAP_M: f32 = 0.25;
/// It grows by this for each square metre of range, as a stereo camera's noise does.
const SHORT_GAP_PER_M: f32 = 0.005;
/// A longer gap is in view if the sensor is at least this share of its own height above the line across it.
const IN_VIEW: f32 = 0.3;
/// How many readings may be missing from it.
const MOST_MISSING: f32 = 3.0;
/// A camera blends a ditch's near rim into its far wall over about this many rows. They are flying pixels if
/// the sensor is less than this share of its own height above the line through them.
const FLYING_ROWS: usize = 3;
const FLYING: f32 = 0.55;

/// A reading of each of a strip's columns.
#[derive(Clone, Copy)]
struct Points<S: Simd> {
    distance_m: f32x16<S>,
    z_m: f32x16<S>,
}

/// How far the walk up a strip's columns has come.
struct Walk<S: Simd> {
    strip: Strip<S>,
    /// The columns that take part.
    walked: mask32x16<S>,
    /// Each column's last ground, with the readings that should have come by then.
    last: Points<S>,
    last_due: f32x16<S>,
    has_last: mask32x16<S>,
    /// The bearing that each column last accounted for.
    accounted: u32x16<S>,
}

impl<S: Simd> Walk<S> {
    #[inline(always)]
    fn new(strip: Strip<S>, column_step: usize) -> Self {
        let (simd, walked) = (strip.simd, if column_step == 2 { 0x5555 } else { 0xffff });
        let zero = f32x16::splat(simd, 0.0);
        Self {
            strip,
            walked: mask32x16::from_bitmask(simd, walked) & strip.inside(),
            last: Points { distance_m: zero, z_m: zero },
            last_due: zero,
            has_last: mask32x16::splat(simd, false),
            accounted: u32x16::splat(simd, NOWHERE),
        }
    }
}

impl Sorted<'_> {
    /// Each polar cell's cost, and whether each bearing is accounted for.
    pub fn free_ground(&self, slope_costs: &[i8]) -> (Vec<i8>, Vec<bool>) {
        let (mut votes, mut is_accounted_for) = (Votes::new(slope_costs.len()), vec![false; BEARINGS]);
        let (column_step, mut due) = (self.scan.column_step(), 0.0);
        dispatch!(self.scan.cpu.level, simd => {
            let mut walks = Vec::from_iter(Strip::all(simd, self.kinds.width()).map(|strip| Walk::new(strip, column_step)));
            // A whole row at a time, so that each plane is read in order.
            for (y, fill) in self.scan.row_fill.iter().enumerate().rev() {
                due += fill;
                for walk in &mut walks {
                    self.step(walk, y, due, &mut votes, &mut is_accounted_for);
                }
            }
        });
        (votes.costs(slope_costs), is_accounted_for)
    }

    /// Paints the cells between each column's last ground and any in row `y`, by which `due` readings should have come.
    #[inline(always)]
    fn step<S: Simd>(
        &self,
        Walk { strip, walked, last, last_due, has_last, accounted }: &mut Walk<S>,
        y: usize,
        due: f32,
        votes: &mut Votes,
        is_accounted_for: &mut [bool],
    ) {
        let (Self { scan, placed, thresholds, .. }, strip, near_m) = (self, *strip, self.scan.near_range_m);
        let cells: u32x16<S> = strip.read(&placed.cells, y);
        let is_placed = cells.simd_ne(NOWHERE) & *walked;
        if is_placed.all_false() {
            return;
        }
        let (here, kinds) = (self.points(strip, y), strip.kinds(self.kinds.pixels(), y));
        let range_m: f32x16<S> = strip.read(scan.range_m.pixels(), y);
        let is_lying = kinds.are(LEVEL)
            | kinds.are(ROUGH)
            | kinds.are(STEEP)
            | kinds.are(BANK)
            | kinds.are(CROSSABLE)
            | kinds.are(YIELDING);

        let bearings = cells & (BEARINGS as u32 - 1);
        let accounts =
            is_placed & (kinds.are(RAISED) | kinds.are(YIELDING) | is_lying & range_m.simd_gt(0.6 * near_m));
        for lane in lanes(accounts & bearings.simd_ne(*accounted)) {
            is_accounted_for[bearings[lane] as usize] = true;
        }
        *accounted = accounts.select(bearings, *accounted);

        // Ground beyond the near range still closes the last gap within it.
        let (is_far, ground_m) =
            (range_m.simd_gt(near_m), range_m * thresholds.widening_per_m + thresholds.ground_m);
        let height_m: f32x16<S> = strip.read(self.heights_m, y);
        let is_ground =
            is_placed & (is_lying | is_far & kinds.are(UNKNOWN) & height_m.abs().simd_lt(ground_m));
        let has_before = *has_last;
        *has_last = is_placed.select(!is_far & (is_ground | has_before & kinds.are(UNKNOWN)), has_before);
        if is_ground.all_false() {
            return;
        }

        let (from_m, is_flying) = self.flying_from(strip, y, here);
        if (is_ground & is_flying).any_true() {
            let [first, end] = rings(from_m, here.distance_m);
            lanes(is_ground & is_flying).for_each(|lane| votes.hide(cells[lane], [first[lane], end[lane]]));
        }
        let [due, near_m] = [due, near_m].map(|value| f32x16::splat(strip.simd, value));
        let [first, end] = rings(last.distance_m, here.distance_m * (near_m / range_m).min(1.0));
        let (is_crossable, own) = (kinds.are(CROSSABLE), cells >> BEARINGS.ilog2());
        let [first, end] = [is_crossable.select(own, first), is_crossable.select(own + 1, end)];
        let is_shown = is_crossable
            | has_before & self.shows_all_between(*last, here, due - *last_due - scan.row_fill[y]);
        let costs = self.roughness(kinds, strip.read(&placed.step_m, y), ground_m);
        // Close by, many readings fall in one ring.
        for lane in lanes(is_ground & is_shown & first.simd_ne(end)) {
            votes.show(cells[lane], [first[lane], end[lane]], costs[lane] as u32);
        }
        last.distance_m = is_ground.select(here.distance_m, last.distance_m);
        (last.z_m, *last_due) = (is_ground.select(here.z_m, last.z_m), is_ground.select(due, *last_due));
    }

    #[inline(always)]
    fn points<S: Simd>(&self, strip: Strip<S>, y: usize) -> Points<S> {
        Points { distance_m: strip.read(&self.placed.distance_m, y), z_m: strip.read(&self.placed.z_m, y) }
    }

    /// From nothing for a bump within the ground threshold, to nearly doubtful for one that is nearly a step.
    #[inline(always)]
    fn roughness<S: Simd>(&self, kinds: Kinds<S>, step_m: f32x16<S>, ground_m: f32x16<S>) -> i32x16<S> {
        let span_m = self.thresholds.step_at(0.0) - self.thresholds.ground_m;
        let share = ((step_m - ground_m).max(0.0) * span_m.max(f32::MIN_POSITIVE).recip()).min(1.0);
        let [free, yielding, rough] =
            [0, cost::YIELDING, cost::ROUGH].map(|cost| i32x16::splat(step_m.simd, cost.into()));
        let bump = kinds.are(CROSSABLE).select(free, (share * 49.0).to_int());
        (kinds.are(ROUGH) | kinds.are(BANK)).select(rough, kinds.are(YIELDING).select(yielding, bump))
    }

    #[inline(always)]
    fn shows_all_between<S: Simd>(
        &self,
        near: Points<S>,
        far: Points<S>,
        missing: f32x16<S>,
    ) -> mask32x16<S> {
        let (gap_m, quantum) = ((far.distance_m - near.distance_m).abs(), self.scan.quantum);
        let squared = far.distance_m * far.distance_m;
        gap_m.simd_lt(squared * quantum.per_m + (SHORT_GAP_M + quantum.fixed_m))
            | missing.simd_le(MOST_MISSING)
                & (gap_m.simd_lt(squared * SHORT_GAP_PER_M + SHORT_GAP_M) | self.is_above(near, far, IN_VIEW))
    }

    /// The distance at which the last few readings start, and whether they run along the ray.
    #[inline(always)]
    fn flying_from<S: Simd>(&self, strip: Strip<S>, y: usize, far: Points<S>) -> (f32x16<S>, mask32x16<S>) {
        let (near, quantum) = (self.points(strip, y + FLYING_ROWS), self.scan.quantum);
        let short_m = far.distance_m * far.distance_m * (SHORT_GAP_PER_M + quantum.per_m)
            + (SHORT_GAP_M + quantum.fixed_m);
        let is_flying = (far.distance_m - near.distance_m).simd_gt(short_m)
            & mask32x16::splat(strip.simd, self.scan.sensor != Sensor::Sparse)
            & strip.kinds(self.kinds.pixels(), y + FLYING_ROWS).have(MEASURED)
            & !self.is_above(near, far, FLYING);
        (near.distance_m, is_flying)
    }

    /// Whether the sensor is this share of its own height above the line through two readings.
    #[inline(always)]
    fn is_above<S: Simd>(&self, near: Points<S>, far: Points<S>, share: f32) -> mask32x16<S> {
        let slope = (far.z_m - near.z_m) / (far.distance_m - near.distance_m);
        (slope * near.distance_m - near.z_m + self.placed.viewpoint_m.z).simd_gt(share * self.height_m)
    }
}

/// The first and the end of the rings whose middles lie between two distances.
#[inline(always)]
fn rings<S: Simd>(from_m: f32x16<S>, to_m: f32x16<S>) -> [u32x16<S>; 2] {
    let from = (from_m.sqrt() * RINGS_PER_ROOT_M + 0.5).to_int::<i32x16<S>>().cast_unsigned();
    let to = (to_m.sqrt() * RINGS_PER_ROOT_M + 0.5).to_int::<i32x16<S>>().cast_unsigned();
    [from.min(to), from.max(to)]
}
