//! What range says of the ground, seen from above: where it is free, what it costs, and what stands on it.
//!
//! Ground is free only between two readings of ground that show all of it. Everything else stays unknown.

use farfield_raster::{OBSTACLE, Raster, UNKNOWN};
use nalgebra::Vector2;

use crate::Thresholds;
use crate::drops::Mouth;
use crate::kind::{BEYOND, CROSSABLE, HOLE, LEVEL, RAISED, ROUGH, STEP};
use crate::placed::{NOWHERE, Placed};
use crate::polar::{self, BEARINGS};
use crate::scan::Scan;

/// Costs, as in ROS's `OccupancyGrid`.
pub mod cost {
    pub const UNKNOWN: i8 = -1;
    /// From here up, a cell is more likely an obstacle than ground.
    pub const DOUBTFUL: i8 = 50;
    /// Ground that is between the two thresholds.
    pub const ROUGH: i8 = 60;
    /// A sheer face that is lower than an obstacle.
    pub const STEP: i8 = 75;
    /// The most that is not measured. Nav2 takes 99 for impassable.
    pub const MOST_GRADED: i8 = 98;
    /// A measured obstacle.
    pub const LETHAL: i8 = 100;
}

/// A gap this short hides nothing that a wheel would fall into.
const SHORT_GAP_M: f32 = 0.25;
/// It grows by this for each square metre of range, as a stereo camera's noise does.
const SHORT_GAP_PER_M: f32 = 0.005;
/// A longer gap is in view if the sensor is at least this share of its own height above the line across it.
const IN_VIEW: f32 = 0.3;
/// How many readings may be missing from it.
const MOST_MISSING: f32 = 3.0;

/// Something that is not ground, where it was measured.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    /// In the site's frame.
    pub place_m: Vector2<f32>,
    pub cost: i8,
}

#[derive(Clone, Debug, Default)]
pub struct Relief {
    /// Of the polar grid, in the site's frame.
    pub centre_m: Vector2<f32>,
    /// The cost of each cell of that grid.
    pub costs: Vec<i8>,
    pub marks: Vec<Mark>,
    /// On each of its bearings, whether range saw as far as it should have, or saw what stopped it.
    pub is_accounted_for: Vec<bool>,
    /// To the furthest cell of `costs`.
    pub reach_m: f32,
}

/// A scan whose readings have been sorted.
pub(crate) struct Sorted<'a> {
    pub scan: &'a Scan,
    pub placed: &'a Placed,
    pub kinds: &'a Raster<'a, u8>,
    pub heights_m: &'a [f32],
    pub thresholds: &'a Thresholds,
    /// The sensor's, above the ground.
    pub height_m: f32,
}

impl Relief {
    /// `slope_costs` has a cost for each polar cell. What is more than `clearance_m` up is driven under.
    pub(crate) fn new(sorted: &Sorted, slope_costs: &[i8], mouths: &[Mouth], clearance_m: f32) -> Self {
        let centre_m = sorted.placed.viewpoint_m.xy();
        let (costs, is_accounted_for) = sorted.free_ground(slope_costs);
        let mut marks = sorted.marks(clearance_m);
        let holes = mouths.iter().filter(|mouth| sorted.kinds.pixels()[mouth.sample] == HOLE);
        marks.extend(holes.map(|mouth| Mark { place_m: centre_m + mouth.place_m, cost: cost::LETHAL }));
        let rings =
            costs.iter().rposition(|&cost| cost != cost::UNKNOWN).map_or(0, |cell| cell / BEARINGS + 1);
        Self { centre_m, costs, marks, is_accounted_for, reach_m: polar::ring_range_m(rings) }
    }

    /// The costs of the ground along a line of places in the site's frame, whatever stands on it.
    #[inline(always)]
    pub fn costs_along(&self, start_m: Vector2<f32>, step_m: Vector2<f32>, out: &mut [i8]) {
        let reach_m = self.reach_m;
        polar::look_up(
            &self.costs,
            start_m - self.centre_m,
            step_m,
            out,
            cost::UNKNOWN,
            |x, y, distance_m| {
                if distance_m < reach_m { polar::cell(x, y, distance_m) } else { u32::MAX }
            },
        );
    }
}

impl Sorted<'_> {
    /// Walks up each column, and paints the cells between each reading of ground and the next.
    fn free_ground(&self, slope_costs: &[i8]) -> (Vec<i8>, Vec<bool>) {
        let Self { scan, placed, thresholds, .. } = self;
        let ((width, height), kinds, range_m) = (scan.size(), self.kinds.pixels(), scan.range_m.pixels());
        let (mut sums, mut is_accounted_for) = (vec![[0_u32; 2]; slope_costs.len()], vec![false; BEARINGS]);
        // Each column's last ground, with the readings that should have come by then.
        let (mut last, mut due) = (vec![None::<(usize, f32)>; width], 0.0);
        for y in (0..height).rev() {
            due += scan.row_fill[y];
            for (sample, last) in (y * width..).zip(&mut last).step_by(scan.column_step()) {
                let (cell, kind, distance_m) =
                    (placed.cells[sample] as usize, kinds[sample], placed.distance_m[sample]);
                if cell == NOWHERE as usize {
                    continue;
                }
                let is_far = range_m[sample] > scan.near_range_m;
                let is_lying = matches!(kind, LEVEL | ROUGH | CROSSABLE);
                is_accounted_for[cell % BEARINGS] |=
                    kind == RAISED || (is_lying && range_m[sample] > 0.6 * scan.near_range_m);
                // Ground beyond the near range still closes the last gap within it.
                let closes = is_far
                    && kind == UNKNOWN
                    && self.heights_m[sample].abs() < thresholds.ground_at(range_m[sample]);
                if !is_lying && !closes {
                    *last = last.filter(|_| kind == UNKNOWN && !is_far);
                    continue;
                }
                let before = std::mem::replace(last, (!is_far).then_some((sample, due)));
                let before = before.filter(|&(before, then)| {
                    self.shows_all_between(before, sample, due - then - scan.row_fill[y])
                });
                let from_m = before.map_or(distance_m, |(before, _)| placed.distance_m[before]);
                let to_m = distance_m * (scan.near_range_m / range_m[sample]).min(1.0);
                let [first, end] = match (kind, before) {
                    (CROSSABLE, _) => [cell / BEARINGS, cell / BEARINGS + 1],
                    (_, Some(_)) => [from_m.min(to_m), from_m.max(to_m)]
                        .map(|at_m| polar::whole(polar::ring(at_m) + 0.5) as usize),
                    (_, None) => continue,
                };
                let cost = if kind == ROUGH { cost::ROUGH as u32 } else { self.roughness(sample, kind) };
                for [count, sum] in sums
                    .iter_mut()
                    .skip(first * BEARINGS + cell % BEARINGS)
                    .step_by(BEARINGS)
                    .take(end - first)
                {
                    (*count, *sum) = (*count + 1, *sum + cost);
                }
            }
        }
        let cost = |(&[count, sum], &by_slope): (&[u32; 2], &i8)| {
            sum.checked_div(count).map_or(cost::UNKNOWN, |mean| by_slope.max(mean as i8))
        };
        (sums.iter().zip(slope_costs).map(cost).collect(), is_accounted_for)
    }

    /// From nothing for a bump within the ground threshold, to nearly doubtful for one that is nearly a step.
    #[inline(always)]
    fn roughness(&self, sample: usize, kind: u8) -> u32 {
        let (range_m, thresholds) = (self.scan.range_m.pixels()[sample], self.thresholds);
        let over_m = self.placed.step_m[sample] - thresholds.ground_at(range_m);
        if over_m <= 0.0 || kind == CROSSABLE {
            return 0;
        }
        (49.0 * (over_m / (thresholds.step_at(range_m) - thresholds.ground_at(range_m))).min(1.0)) as u32
    }

    #[inline(always)]
    fn shows_all_between(&self, near: usize, far: usize, missing: f32) -> bool {
        let Placed { distance_m, z_m, viewpoint_m, .. } = self.placed;
        let (near_m, far_m) = (distance_m[near], distance_m[far]);
        let gap_m = (far_m - near_m).abs();
        gap_m < SHORT_GAP_M + self.scan.quantum.at(far_m)
            || missing <= MOST_MISSING && {
                let above_m = viewpoint_m.z - z_m[near] + (z_m[far] - z_m[near]) / (far_m - near_m) * near_m;
                gap_m < SHORT_GAP_M + SHORT_GAP_PER_M * far_m * far_m || above_m > IN_VIEW * self.height_m
            }
    }

    fn marks(&self, clearance_m: f32) -> Vec<Mark> {
        /// A face's readings that are closer together than this, seen from above, need only one mark.
        const APART_M: f32 = 0.06;
        let (placed, width) = (self.placed, self.kinds.width());
        let (mut marks, mut last) = (Vec::new(), vec![(f32::MIN, UNKNOWN); width]);
        for (y, kinds) in self.kinds.pixels().chunks_exact(width).enumerate() {
            for (sample, (&kind, last)) in (y * width..).zip(kinds.iter().zip(&mut last)) {
                let cost = match kind {
                    RAISED => cost::LETHAL,
                    STEP => cost::STEP,
                    BEYOND | OBSTACLE => cost::MOST_GRADED,
                    _ => continue,
                };
                let distance_m = placed.distance_m[sample];
                if self.heights_m[sample] < clearance_m
                    && ((distance_m - last.0).abs() > APART_M || kind != last.1)
                    && self.scan.range_m.pixels()[sample] > 0.0
                {
                    *last = (distance_m, kind);
                    marks.push(Mark { place_m: placed.viewpoint_m.xy() + placed.place(sample), cost });
                }
            }
        }
        marks
    }
}
