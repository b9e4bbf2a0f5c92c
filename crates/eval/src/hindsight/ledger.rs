//! What the map has said of each cell, kept until range has measured it and the robot has left.

use std::collections::BTreeMap;

use farfield_engine::map::{CELL_M, Map, MapSpec, REACH_M};
use farfield_engine::{CostGrid, Evidence, Frame, GridSpec};
use farfield_geometry::cost;
use nalgebra::{Isometry2, Point2, Vector2};
use serde::Serialize;

/// A mark this near an obstacle turns a planner away from it. From 30 m, it is a pixel or two of the image.
pub const SLACK_M: f64 = 1.5;
pub const BANDS: usize = 3;
/// The bands' edges, in near ranges.
const EDGES: [f32; BANDS + 1] = [1.0, 1.5, 2.0, 3.0];

/// What range found in a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measured {
    Obstacle,
    OpenGround,
}

#[derive(Clone, Copy)]
enum Call {
    Free,
    Marked,
    Unknown,
}

/// By [`Measured`], band and [`Call`].
type Calls<T> = [[[T; 3]; BANDS]; 2];

#[derive(Default)]
struct Entry {
    /// In frames. What the cell is, and so whether it gets the slack, is not known until later.
    calls: Calls<u32>,
    lethal_views: u32,
    open_views: u32,
}

/// Where a frame was taken from, seen from above.
pub struct Viewpoint {
    fixed_from_robot: Isometry2<f64>,
    fixed_from_camera: Isometry2<f64>,
    /// The tangent of half the view's width.
    half_view: f64,
}

impl Viewpoint {
    /// `None` if the frame has no pose.
    pub fn of(frame: &Frame) -> Option<Self> {
        let (pose, camera) = (frame.sensors().pose?, frame.sensors().camera?);
        let (mounting, (width, height)) = (camera.mounting?, frame.sensors().label_size(frame.appearance()));
        let fixed_from_robot = Isometry2::new([pose.x_m, pose.y_m].into(), pose.heading_rad());
        let place_m = Vector2::new(mounting.forward_m, mounting.left_m).cast();
        let robot_from_camera = Isometry2::new(place_m, mounting.yaw_deg.to_radians().into());
        let view = match mounting.quarter_turns() % 2 {
            0 => width as f32 / camera.focal_x_px,
            _ => height as f32 / camera.focal_y_px,
        };
        let fixed_from_camera = fixed_from_robot * robot_from_camera;
        Some(Self { fixed_from_robot, fixed_from_camera, half_view: f64::from(view) / 2.0 })
    }
}

pub struct Ledger {
    pub edges_m: [f32; BANDS + 1],
    /// Of settled cells. Each counts once in a band, shared among its frames, so a long stop weighs no more.
    pub totals: Calls<f64>,
    entries: BTreeMap<[i64; 2], Entry>,
}

impl Ledger {
    pub fn new(near_range_m: f32) -> Self {
        let edges_m = EDGES.map(|edge| edge * near_range_m);
        Self { edges_m, totals: Calls::default(), entries: BTreeMap::new() }
    }

    /// Enters what one frame has `measured`, and then what the map says of the cells in view that never have been.
    pub fn enter(&mut self, from: &Viewpoint, measured: &Evidence, map: &Map) {
        let reach_m = (self.edges_m[BANDS] + SLACK_M as f32).min(REACH_M as f32);
        let (resolution_m, size_m) = (CELL_M as f32, 2.0 * reach_m);
        let Some(said) = map.costs(&MapSpec { resolution_m, size_m }) else { return };
        let around =
            GridSpec { resolution_m, length_m: size_m, width_m: size_m, origin_m: [Some(-reach_m); 2] };
        let (measured, near_mark) = (measured.cost_grid(&around), near_marks(&said));

        for (index, &cost) in said.cells.iter().enumerate() {
            let key = [(said.origin_x_m, index % said.width), (said.origin_y_m, index / said.width)]
                .map(|(origin_m, cell)| (f64::from(origin_m) / CELL_M).round() as i64 + cell as i64);
            let place_m = from.fixed_from_robot.inverse_transform_point(&middle_m(key));
            match measured.at(place_m.x as f32, place_m.y as f32) {
                Some(cost::LETHAL) => self.entries.entry(key).or_default().lethal_views += 1,
                Some(0..cost::DOUBTFUL) => self.entries.entry(key).or_default().open_views += 1,
                _ => {}
            }
            let Some(band) = self.band(from, middle_m(key)) else { continue };
            let entry = self.entries.entry(key).or_default();
            if entry.lethal_views + entry.open_views == 0 {
                let own = match cost {
                    ..0 => Call::Unknown,
                    0..cost::DOUBTFUL => Call::Free,
                    _ => Call::Marked,
                };
                let with_slack = if near_mark[index] { Call::Marked } else { own };
                entry.calls[Measured::Obstacle as usize][band][with_slack as usize] += 1;
                entry.calls[Measured::OpenGround as usize][band][own as usize] += 1;
            }
        }
        let robot_m = from.fixed_from_robot.translation.vector;
        self.settle(|place_m| (place_m - robot_m).coords.amax() > REACH_M);
    }

    /// `None` for a place that is out of view, too near or too far.
    fn band(&self, from: &Viewpoint, place_m: Point2<f64>) -> Option<usize> {
        let seen_m = from.fixed_from_camera.inverse_transform_point(&place_m).coords;
        let distance_m = (seen_m.y.abs() < from.half_view * seen_m.x).then(|| seen_m.norm() as f32)?;
        self.edges_m.windows(2).position(|edges_m| (edges_m[0]..edges_m[1]).contains(&distance_m))
    }

    /// Moves the cells at these places into the totals.
    pub fn settle(&mut self, is_left: impl Fn(Point2<f64>) -> bool) {
        for (_, entry) in self.entries.extract_if(.., |&key, _| is_left(middle_m(key))) {
            // A cell that range has called both ways, such as one that a car drove through, proves nothing.
            let measured = match (entry.lethal_views, entry.open_views) {
                (0, 1..) => Measured::OpenGround,
                (lethal, open) if lethal > open => Measured::Obstacle,
                _ => continue,
            } as usize;
            for (totals, calls) in self.totals[measured].iter_mut().zip(entry.calls[measured]) {
                let frames = f64::from(calls.iter().sum::<u32>().max(1));
                totals.iter_mut().zip(calls).for_each(|(total, calls)| *total += f64::from(calls) / frames);
            }
        }
    }
}

fn middle_m(key: [i64; 2]) -> Point2<f64> {
    key.map(|cell| (cell as f64 + 0.5) * CELL_M).into()
}

/// Whether each cell is within [`SLACK_M`] of a marked one.
fn near_marks(CostGrid { width, height, cells, .. }: &CostGrid) -> Vec<bool> {
    let (reach, mut is_near) = ((SLACK_M / CELL_M) as usize, vec![false; cells.len()]);
    for index in (0..cells.len()).filter(|&index| cells[index] >= cost::DOUBTFUL) {
        let (x, y) = (index % width, index / width);
        for row in y.saturating_sub(reach)..(y + reach + 1).min(*height) {
            let half = (reach.pow(2) - row.abs_diff(y).pow(2)).isqrt();
            is_near[row * width..][x.saturating_sub(half)..(x + half + 1).min(*width)].fill(true);
        }
    }
    is_near
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slack_is_a_disc_that_stops_at_the_edges() {
        let mut cells = vec![cost::DOUBTFUL - 1; 20 * 10];
        cells[20 + 19] = cost::DOUBTFUL;
        let grid =
            CostGrid { width: 20, height: 10, resolution_m: 0.25, origin_x_m: 0.0, origin_y_m: 0.0, cells };
        for (index, is_near) in near_marks(&grid).into_iter().enumerate() {
            let apart_m = CELL_M * ((index % 20) as f64 - 19.0).hypot((index / 20) as f64 - 1.0);
            assert_eq!(is_near, apart_m <= SLACK_M, "{index}");
        }
    }
}
