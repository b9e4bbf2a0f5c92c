//! A square of the map: its layers, and the rules by which a frame's view is merged into them.

use farfield_geometry::polar::whole;
use farfield_geometry::{Mark, Relief, cost};
use farfield_parallel::{at_least, at_most, pick};
use nalgebra::Vector2;

use super::difficulty::Difficulty;
use super::odometry::Turning;
use super::overhangs::Overhangs;
use crate::far_field::{BEFORE, BEHIND, FarCosts, UNSEEN};

pub const SIDE: usize = 32;
pub const CELLS: usize = SIDE * SIDE;
pub type Layer<T> = [T; CELLS];

/// A mark goes after as many views of ground as it has had views itself, up to this many.
const MOST_SIGHTINGS: u8 = 2;
/// A mark that only one frame showed, with no surer one beside it, is lethal for about this many frames.
const GLIMPSE_FRAMES: u8 = 24;
/// Then it may have been noise or a wall, so it turns a planner away, and bars no way.
const GLIMPSED: i8 = 75;
/// Tiles are searched for those this often.
const SEARCH_FRAMES: u64 = 8;
/// A prediction from this close has the greatest weight.
const CLOSE_M: f32 = 6.0;
/// The weight of what is held, against a view that is as close. An outline appears at once and goes slowly,
/// since a planner dithers between two ways if either flickers.
const RISING_INERTIA: f32 = 0.15;
const FALLING_INERTIA: f32 = 0.8;
/// While a robot turns on the spot, each view adds to a cell's closeness, up to a limit. So the map
/// settles, and the planner can make up its mind.
const GROWTH: f32 = 1.07;
const MOST_GROWN: f32 = 1.4;
/// Two views can still swing a planner between them for ever. So each reversal past these doubles the inertia.
const FREE_REVERSALS: u32 = 2;
/// A view with less of the weight than this is too far to cast doubt on anything.
const LEAST_SHARE: f32 = 0.35;
/// The share of its cost that a cell behind an outline loses to a much closer view.
const ERODED_SHARE: f32 = 0.35;
/// Just short of doubtful. A few metres of it still turn a planner away.
const DETERRING: f32 = 48.0;
const FORGOTTEN: f32 = 43.0;

/// What one frame shows of a tile.
pub struct View {
    ground: Layer<i8>,
    marks: Layer<i8>,
    predicted: Layer<i8>,
    /// From 0 to 255, for predictions.
    closeness: Layer<f32>,
    is_measured: bool,
    is_marked: bool,
    is_predicted: bool,
}

pub struct Tile {
    /// Measured: the cost of the ground, and that of what stands on it, with how often it was seen.
    ground: Layer<i8>,
    marks: Layer<i8>,
    sightings: Layer<u8>,
    /// The low byte of the frame that last showed each mark.
    marked_in: Layer<u8>,
    overhangs: Overhangs,
    /// Predicted: a cost, and the closeness of the views that it came from.
    predicted: Layer<i8>,
    closeness: Layer<u8>,
    marked_in_frame: u64,
    pub difficulty: Option<Box<Difficulty>>,
}

impl Default for View {
    fn default() -> Self {
        let [ground, marks, predicted] = [[cost::UNKNOWN; CELLS]; 3];
        Self {
            ground,
            marks,
            predicted,
            closeness: [0.0; CELLS],
            is_measured: false,
            is_marked: false,
            is_predicted: false,
        }
    }
}

impl Default for Tile {
    fn default() -> Self {
        let [ground, marks, predicted] = [[cost::UNKNOWN; CELLS]; 3];
        Self {
            ground,
            marks,
            sightings: [0; CELLS],
            marked_in: [0; CELLS],
            overhangs: Overhangs::default(),
            predicted,
            closeness: [0; CELLS],
            marked_in_frame: 0,
            difficulty: None,
        }
    }
}

/// From 0 to 255, for a place in the site's frame.
#[inline(always)]
pub fn closeness(x_m: f32, y_m: f32) -> f32 {
    255.0 * CLOSE_M / (x_m * x_m + y_m * y_m + CLOSE_M * CLOSE_M).sqrt()
}

impl View {
    /// `first_m` is the first cell's middle in the site's frame, and the others are the steps to its neighbours.
    #[inline(always)]
    pub fn look(
        &mut self,
        relief: Option<&Relief>,
        predicted: Option<&FarCosts>,
        marks: &[(usize, Mark)],
        [first_m, across_m, down_m]: [Vector2<f32>; 3],
    ) {
        (self.is_marked, self.is_predicted) = (!marks.is_empty(), predicted.is_some());
        self.is_measured = relief.is_some() || self.is_marked;
        (self.ground, self.marks) = ([cost::UNKNOWN; CELLS], [cost::UNKNOWN; CELLS]);
        marks.iter().for_each(|&(cell, Mark { cost, .. })| self.marks[cell] = self.marks[cell].max(cost));
        for row in 0..SIDE {
            let (start_m, cells) = (first_m + down_m * row as f32, row * SIDE..(row + 1) * SIDE);
            if let Some(relief) = relief {
                relief.costs_along(start_m, across_m, &mut self.ground[cells.clone()]);
            }
            if let Some(predicted) = predicted {
                predicted.costs_along(start_m, across_m, &mut self.predicted[cells.clone()]);
                for (n, close) in (0..SIDE as i32).zip(&mut self.closeness[cells]) {
                    let (x, y) = (start_m.x + n as f32 * across_m.x, start_m.y + n as f32 * across_m.y);
                    *close = closeness(x, y);
                }
            }
        }
    }

    #[inline(always)]
    pub fn shows_anything(&self) -> bool {
        let is_known =
            |layer: &Layer<i8>| layer.iter().fold(cost::UNKNOWN, |most, &cost| most.max(cost)) >= 0;
        self.is_marked
            || is_known(&self.ground.map(cost::of_ground))
            || self.is_predicted && is_known(&self.predicted)
    }
}

impl Tile {
    /// Takes the ground under each overhang out of the view, unless `is_seen` says that a ray would have struck it.
    pub fn keep_overhangs(
        &mut self,
        view: &mut View,
        marks: &[(usize, Mark)],
        is_seen: impl Fn([f32; 2], [f32; 2]) -> bool,
    ) {
        self.overhangs.update(marks, &self.sightings);
        for (cell, heights_m) in self.overhangs.iter() {
            let would_clear = view.ground[cell] >= 0 && view.marks[cell] < 0;
            if would_clear && !is_seen([cell % SIDE, cell / SIDE].map(|n| n as f32), heights_m) {
                view.ground[cell] = cost::UNKNOWN;
            }
        }
    }

    #[inline(always)]
    pub fn fuse(&mut self, view: &View, turning: Turning, frame: u64) {
        if view.is_marked {
            self.marked_in_frame = frame;
        }
        if view.is_measured {
            self.measure(view, frame as u8);
        }
        if view.is_predicted {
            for (row, seen) in view.predicted.as_chunks::<SIDE>().0.iter().enumerate() {
                if seen.iter().fold(false, |any, &seen| any | (seen != cost::UNKNOWN)) {
                    self.predict(view, row, turning);
                }
            }
        }
    }

    #[inline(always)]
    fn measure(&mut self, view: &View, frame: u8) {
        for n in 0..CELLS {
            let (ground, mark, sightings) =
                (cost::of_ground(view.ground[n]), view.marks[n], self.sightings[n]);
            // Ground that is only inferred, between a LiDAR's rings, does not show that a thing has gone.
            let (is_marked, is_clear) = (mark >= 0, view.ground[n] >= 0);
            let sightings = pick(
                is_marked,
                (sightings + 1).min(MOST_SIGHTINGS),
                sightings.saturating_sub(u8::from(is_clear)),
            );
            // A view of only part of a thing, or from further away, does not make it less.
            self.marks[n] = pick(sightings > 0, mark.max(self.marks[n]), cost::UNKNOWN);
            self.sightings[n] = sightings;
            self.marked_in[n] = pick(is_marked, frame, self.marked_in[n]);
            let held = self.ground[n];
            let blended = pick(held < 0, ground, ((ground as u8).wrapping_add(held as u8) / 2) as i8);
            self.ground[n] = pick((ground >= 0) & !is_marked, blended, held);
        }
    }

    /// A running mean in which closer views count for far more, as their ranges are less in doubt.
    #[inline(always)]
    fn predict(&mut self, view: &View, row: usize, turning: Turning) {
        let growth = if turning.has_turned { GROWTH } else { 1.0 };
        let firmness = (1 << turning.reversals.saturating_sub(FREE_REVERSALS).min(16)) as f32;
        let (all_seen, all_close) =
            (view.predicted.as_chunks::<SIDE>().0[row], view.closeness.as_chunks::<SIDE>().0[row]);
        let (predicted, closeness) =
            (&mut self.predicted[row * SIDE..][..SIDE], &mut self.closeness[row * SIDE..][..SIDE]);
        for n in 0..SIDE {
            let (seen, held) = (all_seen[n], f32::from(predicted[n]));
            let (close, was_close) = (all_close[n], f32::from(closeness[n]));
            let inertia = firmness * pick(f32::from(seen) > held, RISING_INERTIA, FALLING_INERTIA);
            let weight = |closeness: f32| (closeness * closeness) * (closeness * closeness);
            let share = weight(close) / (weight(close) + inertia * weight(was_close));

            // An outline that is now seen elsewhere leaves a trail that fades: before it to a cost that
            // still deters, and behind it to the unknown. Ground that may be under it is forgotten.
            let counts = share > LEAST_SHARE;
            let (is_before, is_behind) = (counts & (seen == BEFORE), counts & (seen == BEHIND));
            let faded = held - 2.0 * share * (held - FORGOTTEN);
            let before = at_most(held, at_least(faded, DETERRING));
            let behind = held * (1.0 - ERODED_SHARE * share);
            let mean = held + share * (f32::from(seen) - held);
            let cost = pick(seen >= 0, mean, pick(is_before, before, pick(is_behind, behind, held)));
            let is_forgotten = (is_before | is_behind) & (cost < FORGOTTEN)
                | (seen == UNSEEN) & (cost < f32::from(cost::DOUBTFUL));
            predicted[n] = pick(is_forgotten, cost::UNKNOWN, whole(cost + 1.5) as i8 - 1);
            let grown = at_most(at_most(growth * was_close + 0.5, MOST_GROWN * close), 255.0);
            let closest = at_least(was_close, at_least(grown, pick(seen >= 0, close, 0.0)));
            closeness[n] =
                pick(is_forgotten, 0, whole(pick(seen == cost::UNKNOWN, was_close, closest)) as u8);
        }
    }

    pub fn stand_on(&mut self, cell: usize, clears_mark: bool) {
        self.ground[cell] = self.ground[cell].clamp(0, cost::DOUBTFUL - 1);
        if clears_mark {
            (self.marks[cell], self.sightings[cell]) = (cost::UNKNOWN, 0);
        }
    }

    pub fn doubt_glimpses(&mut self, frame: u64) {
        if !frame.is_multiple_of(SEARCH_FRAMES)
            || frame >= self.marked_in_frame + u64::from(GLIMPSE_FRAMES) + SEARCH_FRAMES
        {
            return;
        }
        for n in 0..CELLS {
            if self.sightings[n] != 1 || (frame as u8).wrapping_sub(self.marked_in[n]) < GLIMPSE_FRAMES {
                continue;
            }
            let around = |at: usize| at.saturating_sub(1)..SIDE.min(at + 2);
            let mut beside =
                around(n / SIDE).flat_map(|row| around(n % SIDE).map(move |column| row * SIDE + column));
            if !beside.any(|other| self.sightings[other] > 1) {
                self.marks[n] = self.marks[n].min(GLIMPSED);
            }
        }
    }

    pub fn measured_costs(&self, row: usize) -> [i8; SIDE] {
        std::array::from_fn(|n| self.ground[row * SIDE + n].max(self.marks[row * SIDE + n]))
    }

    pub fn difficulty_costs(&self, row: usize) -> [i8; SIDE] {
        self.difficulty.as_ref().map_or([0; SIDE], |layer| layer.costs.as_chunks().0[row])
    }

    /// Measurement wins over prediction wherever there is any. Difficulty raises either.
    #[inline(always)]
    pub fn costs(&self, row: usize) -> [i8; SIDE] {
        let [ground, marks, predicted] =
            [&self.ground, &self.marks, &self.predicted].map(|layer| &layer[row * SIDE..][..SIDE]);
        let mut costs = [0; SIDE];
        for n in 0..SIDE {
            let measured = ground[n].max(marks[n]);
            costs[n] = pick(measured >= 0, measured, predicted[n]);
        }
        if let Some(difficulty) = &self.difficulty {
            for (cost, &felt) in costs.iter_mut().zip(&difficulty.costs[row * SIDE..]) {
                *cost = pick(felt > 0, felt.max(*cost), *cost);
            }
        }
        costs
    }
}
