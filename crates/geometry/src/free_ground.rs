//! Ground is free only between two readings of ground that show all of it. Everything else stays unknown.

use farfield_raster::UNKNOWN;

use crate::cost;
use crate::kind::{BANK, CROSSABLE, LEVEL, MEASURED, RAISED, ROUGH, STEEP, YIELDING};
use crate::placed::{NOWHERE, Placed};
use crate::polar::{self, BEARINGS};
use crate::relief::Sorted;
use crate::scan::Sensor;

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

/// What the columns that cross a polar cell say of it.
#[derive(Clone, Copy, Default)]
struct Votes {
    seen: u16,
    hidden: u8,
    /// A reading lies in it, or close by.
    is_direct: bool,
    cost: u32,
}

impl Sorted<'_> {
    /// Each polar cell's cost, and whether each bearing is accounted for.
    ///
    /// Walks up each column, and paints the cells between each reading of ground and the next.
    pub fn free_ground(&self, slope_costs: &[i8]) -> (Vec<i8>, Vec<bool>) {
        let Self { scan, placed, thresholds, .. } = self;
        let ((width, height), kinds, range_m) = (scan.size(), self.kinds.pixels(), scan.range_m.pixels());
        let (mut votes, mut is_accounted_for) =
            (vec![Votes::default(); slope_costs.len()], vec![false; BEARINGS]);
        let column_step = scan.column_step();
        // Each column's last ground, with the readings that should have come by then.
        let (mut last, mut due) = (vec![None::<(usize, f32)>; width], 0.0);
        for y in (0..height).rev() {
            due += scan.row_fill[y];
            for (sample, last) in (y * width..).zip(&mut last).step_by(column_step) {
                let (cell, kind, distance_m) =
                    (placed.cells[sample] as usize, kinds[sample], placed.distance_m[sample]);
                if cell == NOWHERE as usize {
                    continue;
                }
                let (bearing, is_far) = (cell % BEARINGS, range_m[sample] > scan.near_range_m);
                let is_lying = matches!(kind, LEVEL | ROUGH | STEEP | BANK | CROSSABLE | YIELDING);
                is_accounted_for[bearing] |= matches!(kind, RAISED | YIELDING)
                    || (is_lying && range_m[sample] > 0.6 * scan.near_range_m);
                // Ground beyond the near range still closes the last gap within it.
                let closes = is_far
                    && kind == UNKNOWN
                    && self.heights_m[sample].abs() < thresholds.ground_at(range_m[sample]);
                if !is_lying && !closes {
                    *last = last.filter(|_| kind == UNKNOWN && !is_far);
                    continue;
                }
                if let Some(from_m) = self.flying_from(sample) {
                    along(&mut votes, bearing, rings(from_m, distance_m))
                        .for_each(|votes| votes.hidden = votes.hidden.saturating_add(1));
                }
                let before = std::mem::replace(last, (!is_far).then_some((sample, due)));
                let before = before.filter(|&(before, then)| {
                    self.shows_all_between(before, sample, due - then - scan.row_fill[y])
                });
                let rings = match (kind, before) {
                    (CROSSABLE, _) => [cell / BEARINGS, cell / BEARINGS + 1],
                    (_, Some((before, _))) => rings(
                        placed.distance_m[before],
                        distance_m * (scan.near_range_m / range_m[sample]).min(1.0),
                    ),
                    (_, None) => continue,
                };
                // A view with no ground in it has no cells.
                votes.get_mut(cell).into_iter().for_each(|votes| votes.is_direct = true);
                // Close by, many readings fall in one ring.
                if rings[0] == rings[1] {
                    continue;
                }
                let cost = self.roughness(sample, kind);
                for votes in along(&mut votes, bearing, rings).filter(|votes| votes.seen < u16::MAX) {
                    (votes.seen, votes.cost) = (votes.seen + 1, votes.cost + cost);
                    votes.is_direct |= rings[1] - rings[0] <= 1;
                }
            }
        }
        let cost = |(votes, &by_slope): (&Votes, &i8)| match votes.seen > u16::from(votes.hidden) {
            true => {
                let cost = by_slope.max((votes.cost / u32::from(votes.seen)) as i8);
                if votes.is_direct { cost } else { cost::inferred(cost) }
            }
            false => cost::UNKNOWN,
        };
        (votes.iter().zip(slope_costs).map(cost).collect(), is_accounted_for)
    }

    /// From nothing for a bump within the ground threshold, to nearly doubtful for one that is nearly a step.
    #[inline(always)]
    fn roughness(&self, sample: usize, kind: u8) -> u32 {
        let (range_m, thresholds) = (self.scan.range_m.pixels()[sample], self.thresholds);
        let over_m = self.placed.step_m[sample] - thresholds.ground_at(range_m);
        match kind {
            ROUGH | BANK => cost::ROUGH as u32,
            YIELDING => cost::YIELDING as u32,
            _ if over_m <= 0.0 || kind == CROSSABLE => 0,
            _ => {
                (49.0 * (over_m / (thresholds.step_at(range_m) - thresholds.ground_at(range_m))).min(1.0))
                    as u32
            }
        }
    }

    #[inline(always)]
    fn shows_all_between(&self, near: usize, far: usize, missing: f32) -> bool {
        let (near_m, far_m) = (self.placed.distance_m[near], self.placed.distance_m[far]);
        let gap_m = (far_m - near_m).abs();
        gap_m < SHORT_GAP_M + self.scan.quantum.at(far_m)
            || missing <= MOST_MISSING
                && (gap_m < SHORT_GAP_M + SHORT_GAP_PER_M * far_m * far_m
                    || self.is_above(near, far, IN_VIEW))
    }

    /// If the last few readings run along the ray, the distance at which they start.
    #[inline(always)]
    fn flying_from(&self, far: usize) -> Option<f32> {
        let near = far + FLYING_ROWS * self.kinds.width();
        let (near_m, far_m) = (*self.placed.distance_m.get(near)?, self.placed.distance_m[far]);
        let is_flying = far_m - near_m
            > SHORT_GAP_M + SHORT_GAP_PER_M * far_m * far_m + self.scan.quantum.at(far_m)
            && self.scan.sensor != Sensor::Sparse
            && self.kinds.pixels()[near] & MEASURED != 0
            && !self.is_above(near, far, FLYING);
        is_flying.then_some(near_m)
    }

    /// Whether the sensor is this share of its own height above the line through two readings.
    #[inline(always)]
    fn is_above(&self, near: usize, far: usize, share: f32) -> bool {
        let Placed { distance_m, z_m, viewpoint_m, .. } = self.placed;
        let slope = (z_m[far] - z_m[near]) / (distance_m[far] - distance_m[near]);
        viewpoint_m.z - z_m[near] + slope * distance_m[near] > share * self.height_m
    }
}

/// The first and the end of the rings whose middles lie between two distances.
#[inline(always)]
fn rings(from_m: f32, to_m: f32) -> [usize; 2] {
    [from_m.min(to_m), from_m.max(to_m)].map(|at_m| polar::whole(polar::ring(at_m) + 0.5) as usize)
}

#[inline(always)]
fn along(votes: &mut [Votes], bearing: usize, [first, end]: [usize; 2]) -> impl Iterator<Item = &mut Votes> {
    votes.iter_mut().skip(first * BEARINGS + bearing).step_by(BEARINGS).take(end - first)
}
