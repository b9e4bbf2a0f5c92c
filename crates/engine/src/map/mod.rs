//! A rolling map of all that one robot has seen around it, in its fixed frame.
//!
//! It is a sparse set of [tiles](tile), so a frame costs the same however far the robot has driven.

mod difficulty;
mod keyframes;
mod odometry;
mod overhangs;
mod tile;
mod window;

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use difficulty::Difficulty;
use farfield_geometry::{Footprint, Pose};
use fearless_simd::dispatch;
use keyframes::Keyframes;
use nalgebra::{Isometry2, Point2, Vector2};
pub use odometry::Started;
use odometry::{Odometry, Turning};
use tile::{SIDE, Tile, View};
pub use window::MapSpec;

use crate::Evidence;
use crate::difficulty::cost_of;
use crate::far_field::{FarCosts, FarField};

/// The side of a cell.
pub const CELL_M: f64 = 0.25;
/// What lies further than this from the robot, along either axis, is forgotten.
pub const REACH_M: f64 = 128.0;
const TILE_M: f64 = SIDE as f64 * CELL_M;
/// A retry comes within this many frames of the first attempt.
const RECENT_FRAMES: usize = 64;

/// When and from where a frame was taken.
#[derive(Clone, Copy, Debug)]
pub struct Visit<'a> {
    pub camera: &'a str,
    /// Zero if it is not known.
    pub stamp_ns: i64,
    pub pose: Pose,
    pub footprint: Footprint,
    /// How the ground there felt.
    pub difficulty: Option<f32>,
}

impl Visit<'_> {
    pub(crate) fn fixed_from_site(&self) -> Isometry2<f64> {
        Isometry2::new([self.pose.x_m, self.pose.y_m].into(), self.pose.heading_rad())
    }
}

#[derive(Default)]
pub struct Map {
    /// By row, and then column.
    tiles: BTreeMap<[i64; 2], Box<Tile>>,
    odometry: Option<Odometry>,
    keyframes: Keyframes,
    /// Of recent frames, latest first, with what each was told.
    fingerprints: VecDeque<(u64, Option<Started>)>,
    frames: u64,
}

impl Map {
    /// Adds one frame's evidence, and says why if it began a new map. A retry adds nothing, and is told the same.
    pub fn integrate(&mut self, visit: &Visit, evidence: &Evidence) -> Option<Started> {
        let fingerprint = fingerprint(visit, evidence);
        // With no stamp, a frame like an older one may be the same view again.
        let mut recent = self.fingerprints.iter().take(if visit.stamp_ns == 0 { 1 } else { RECENT_FRAMES });
        if let Some(&(_, started)) = recent.find(|(other, _)| *other == fingerprint) {
            return started;
        }
        let started = self.odometry.as_ref().map_or(Some(Started::First), |odometry| odometry.jump_to(visit));
        self.fingerprints.push_front((fingerprint, started));
        self.fingerprints.truncate(RECENT_FRAMES);
        if started.is_some() {
            (self.tiles, self.odometry, self.keyframes) = Default::default();
        }
        let turning = self.odometry.get_or_insert_with(|| Odometry::new(visit)).advance(visit);
        self.frames += 1;

        let fixed_from_site = visit.fixed_from_site();
        let is_keyframe =
            evidence.camera_yaw_rad().is_some_and(|yaw_rad| self.keyframes.admit(visit, yaw_rad));
        let far = if is_keyframe || turning.has_turned { evidence.predicted() } else { None };
        self.fuse(&fixed_from_site, evidence, far, turning);
        self.stand_on(&fixed_from_site, visit);
        self.tiles.retain(|&key, tile| {
            tile.doubt_glimpses(self.frames);
            (middle_m(key) - fixed_from_site.translation.vector).coords.amax() < REACH_M + TILE_M
        });
        started
    }

    /// How many frames have been added. A retry is not.
    pub(crate) fn frames(&self) -> u64 {
        self.frames
    }

    /// The pose and stamp of the latest frame. `None` if there has been none.
    pub fn latest(&self) -> Option<(Pose, i64)> {
        self.odometry.as_ref().map(|odometry| (odometry.pose, odometry.stamp_ns))
    }

    fn fuse(
        &mut self,
        fixed_from_site: &Isometry2<f64>,
        evidence: &Evidence,
        far: Option<&FarField>,
        turning: Turning,
    ) {
        let predicted = far.map(|far| far.doubted_costs(CELL_M as f32));
        // A view in which nothing is difficult still brings down what the map holds.
        let is_felt = evidence.has_difficulty() || self.tiles.values().any(|tile| tile.difficulty.is_some());
        let difficulty = is_felt.then(|| evidence.difficulty_costs(far));
        let (relief, rays, frame) = (evidence.measured, evidence.rays(), self.frames);
        let mut marks = BTreeMap::<_, Vec<_>>::new();
        for mark in relief.iter().flat_map(|relief| &relief.marks) {
            let (key, cell) = locate(fixed_from_site * Point2::from(mark.place_m.cast()));
            marks.entry(key).or_default().push((cell, *mark));
        }

        let [across_m, down_m] = [Vector2::x(), Vector2::y()]
            .map(|axis| fixed_from_site.inverse_transform_vector(&(axis * CELL_M)).cast::<f32>());
        let (radius_m, mut view) = (0.71 * TILE_M as f32, View::default());
        let around = |at_m: f64| {
            let reach_m = f64::from(FarCosts::REACH_M)
                .max(relief.map_or(0.0, |relief| 1.5 * f64::from(relief.reach_m)));
            ((at_m - reach_m) / TILE_M).floor() as i64..=((at_m + reach_m) / TILE_M).floor() as i64
        };
        let at_m = fixed_from_site.translation;
        for key in around(at_m.y).flat_map(|row| around(at_m.x).map(move |column| [row, column])) {
            let middle_m = fixed_from_site.inverse_transform_point(&middle_m(key)).coords.cast::<f32>();
            let relief =
                relief.filter(|relief| (middle_m - relief.centre_m).norm() < relief.reach_m + radius_m);
            let predicted = predicted.as_ref().filter(|predicted| predicted.may_reach(middle_m, radius_m));
            let marks = marks.get(&key).map_or(&[][..], Vec::as_slice);
            if relief.is_none() && predicted.is_none() && marks.is_empty() {
                continue;
            }
            let first_m = middle_m - (across_m + down_m) * ((SIDE - 1) as f32 / 2.0);
            dispatch!(evidence.cpu.level, _ => {
                view.look(relief, predicted, marks, [first_m, across_m, down_m]);
                if view.shows_anything() || self.tiles.contains_key(&key) {
                    let tile = self.tiles.entry(key).or_default();
                    tile.keep_overhangs(&mut view, marks, |[column, row], heights_m| {
                        let place_m = first_m + across_m * column + down_m * row;
                        rays.as_ref().is_some_and(|rays| rays.pass_through(place_m, heights_m))
                    });
                    tile.fuse(&view, turning, frame);
                    if let Some(seen) = difficulty.as_ref().filter(|_| evidence.has_difficulty() || tile.difficulty.is_some()) {
                        Difficulty::fuse(&mut tile.difficulty, seen, [first_m, across_m, down_m]);
                    }
                }
            });
        }
    }

    /// For a square that lies along the cells, on ground that the map already holds.
    pub(crate) fn raise_difficulty(&mut self, middle_m: Point2<f64>, side_m: f64, cost: i8) {
        let offsets_m = (0..(side_m / CELL_M) as i32).map(|n| (f64::from(n) + 0.5) * CELL_M - side_m / 2.0);
        for offset_m in
            offsets_m.clone().flat_map(|x_m| offsets_m.clone().map(move |y_m| Vector2::new(x_m, y_m)))
        {
            let (key, cell) = locate(middle_m + offset_m);
            if let Some(tile) = self.tiles.get_mut(&key) {
                tile.difficulty.get_or_insert_default().raise(cell, cost);
            }
        }
    }

    /// The ground under the robot is free, but for how it felt. Its footprint may be generous, so only its very
    /// middle clears a mark.
    fn stand_on(&mut self, fixed_from_site: &Isometry2<f64>, Visit { footprint, difficulty, .. }: &Visit) {
        let [along, across] =
            [footprint.length_m, footprint.width_m].map(|side_m| (f64::from(side_m) / CELL_M) as i32 - 1);
        for (x, y) in
            (-along.max(0)..=along.max(0)).flat_map(|x| (-across.max(0)..=across.max(0)).map(move |y| (x, y)))
        {
            let (key, cell) = locate(fixed_from_site * (Point2::new(x, y).cast() * (CELL_M / 2.0)));
            let tile = self.tiles.entry(key).or_default();
            tile.stand_on(cell, (x, y) == (0, 0));
            if let Some(difficulty) = difficulty {
                Difficulty::feel(&mut tile.difficulty, cell, cost_of(*difficulty));
            }
        }
    }
}

impl std::fmt::Debug for Map {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "a map of {} tiles", self.tiles.len())
    }
}

fn middle_m([row, column]: [i64; 2]) -> Point2<f64> {
    Point2::new(column as f64 + 0.5, row as f64 + 0.5) * TILE_M
}

/// A place's tile, and its cell in that.
fn locate(place_m: Point2<f64>) -> ([i64; 2], usize) {
    let cells = [place_m.y, place_m.x].map(|at_m| (at_m / CELL_M).floor() as i64);
    let [row, column] = cells.map(|cell| cell.rem_euclid(SIDE as i64) as usize);
    (cells.map(|cell| cell.div_euclid(SIDE as i64)), row * SIDE + column)
}

/// The same for a frame and its retry. It leaves out what is predicted, which changes as the memory learns.
fn fingerprint(Visit { camera, stamp_ns, pose, .. }: &Visit, evidence: &Evidence) -> u64 {
    let mut hasher = DefaultHasher::new();
    (camera, stamp_ns, [pose.x_m, pose.y_m, pose.heading_rad()].map(f64::to_bits)).hash(&mut hasher);
    evidence.measured.map(|relief| (&relief.costs, relief.marks.len())).hash(&mut hasher);
    hasher.finish()
}
