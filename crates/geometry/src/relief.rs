//! What range says of the ground, seen from above: where it is free, what it costs, and what stands on it.

use farfield_raster::{OBSTACLE, Raster};
use nalgebra::Vector2;

use crate::Thresholds;
use crate::drops::Mouth;
use crate::kind::{BEYOND, HOLE, RAISED, STEP, is_not_ground};
use crate::placed::Placed;
use crate::polar::{self, BEARINGS};
use crate::scan::{Scan, Sensor};

/// Costs, as in ROS's `OccupancyGrid`.
pub mod cost {
    pub const UNKNOWN: i8 = -1;
    /// Something low that gives way, such as tall grass.
    pub const YIELDING: i8 = 30;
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

    /// How a [`Relief`](super::Relief) holds the cost of ground that lies between distant readings.
    #[inline(always)]
    pub(crate) fn inferred(cost: i8) -> i8 {
        -2 - cost
    }

    /// The plain cost of one of its cells.
    #[inline(always)]
    pub fn of_ground(held: i8) -> i8 {
        held.max(inferred(held))
    }
}

/// Something that is not ground, where it was measured.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    /// In the site's frame.
    pub place_m: Vector2<f32>,
    pub cost: i8,
    /// Of its lowest and highest reading, above the ground.
    pub heights_m: [f32; 2],
}

#[derive(Clone, Debug, Default)]
pub struct Relief {
    /// Of the polar grid, in the site's frame.
    pub centre_m: Vector2<f32>,
    /// The cost of each cell of that grid, to be read with [`cost::of_ground`].
    pub costs: Vec<i8>,
    pub marks: Vec<Mark>,
    /// The angle that each stands for, seen from the centre.
    pub mark_rad: f32,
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
        marks.extend(holes.map(|mouth| Mark {
            place_m: centre_m + mouth.place_m,
            cost: cost::LETHAL,
            heights_m: [0.0; 2],
        }));
        let rings =
            costs.iter().rposition(|&cost| cost != cost::UNKNOWN).map_or(0, |cell| cell / BEARINGS + 1);
        Self {
            centre_m,
            costs,
            marks,
            mark_rad: sorted.scan.step_rad[0],
            is_accounted_for,
            reach_m: polar::ring_range_m(rings),
        }
    }

    /// The costs of the ground along a line of places in the site's frame, whatever stands on it.
    #[inline(always)]
    pub fn costs_along(&self, start_m: Vector2<f32>, step_m: Vector2<f32>, out: &mut [i8]) {
        self.look_up(&self.costs, start_m, step_m, out);
    }

    /// The same for another table of costs, laid out as its own.
    #[inline(always)]
    pub fn look_up(&self, costs: &[i8], start_m: Vector2<f32>, step_m: Vector2<f32>, out: &mut [i8]) {
        let reach_m = self.reach_m;
        polar::look_up(costs, start_m - self.centre_m, step_m, out, cost::UNKNOWN, |x, y, distance_m| {
            if distance_m < reach_m { polar::cell(x, y, distance_m) } else { u32::MAX }
        });
    }
}

impl Sorted<'_> {
    fn marks(&self, clearance_m: f32) -> Vec<Mark> {
        /// A face's readings that are closer together than this, seen from above, need only one mark.
        const APART_M: f32 = 0.06;
        let (placed, width) = (self.placed, self.kinds.width());
        let (mut marks, mut last) = (Vec::<Mark>::new(), vec![(f32::MIN, cost::UNKNOWN, 0); width]);
        for (y, kinds) in self.kinds.pixels().chunks_exact(width).enumerate() {
            if !is_not_ground(kinds.iter().fold(0, |any, kind| any | kind)) {
                continue;
            }
            for (sample, (&kind, last)) in (y * width..).zip(kinds.iter().zip(&mut last)) {
                let cost = match kind {
                    RAISED if self.scan.sensor != Sensor::Matcher || self.is_on_a_face(sample) => {
                        cost::LETHAL
                    }
                    RAISED | BEYOND | OBSTACLE => cost::MOST_GRADED,
                    STEP => cost::STEP,
                    _ => continue,
                };
                let (distance_m, height_m) = (placed.distance_m[sample], self.heights_m[sample]);
                if height_m < clearance_m && self.scan.range_m.pixels()[sample] > 0.0 {
                    if (distance_m - last.0).abs() > APART_M || cost != last.1 {
                        *last = (distance_m, cost, marks.len());
                        let place_m = placed.viewpoint_m.xy() + placed.place(sample);
                        marks.push(Mark { place_m, cost, heights_m: [height_m; 2] });
                    }
                    // Rows are taken from the top down.
                    marks[last.2].heights_m[0] = height_m;
                }
            }
        }
        marks
    }

    /// A matcher blends an edge with what is behind it. A true face is as far away a few rows up or down.
    fn is_on_a_face(&self, sample: usize) -> bool {
        let (distances_m, apart) = (&self.placed.distance_m, 4 * self.kinds.width());
        let mut others_m = [sample.wrapping_sub(apart), sample + apart]
            .into_iter()
            .filter_map(|other| distances_m.get(other));
        others_m.any(|other_m| (other_m - distances_m[sample]).abs() < 0.02 * distances_m[sample])
    }
}
