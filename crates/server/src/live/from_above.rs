//! The ground about a robot, coloured by what it costs and by how that is known.

use farfield_engine::map::{Map, MapSpec};
use farfield_engine::{CostGrid, Evidence, GridSpec};
use farfield_geometry::cost::{DOUBTFUL, LETHAL, MOST_GRADED};
use farfield_raster::picture::{VIOLET, mix};
use farfield_raster::{Raster, Rgb};
use serde::Serialize;

// The page's legend has the same colours. Each pair runs from free ground to the most graded cost.
const UNKNOWN: Rgb = [6, 7, 9];
const MEASURED: [Rgb; 2] = [[53, 190, 110], [240, 180, 40]];
const MEASURED_OBSTACLE: Rgb = [245, 55, 45];
const PREDICTED: [Rgb; 2] = [[24, 72, 88], [255, 160, 190]];

/// The picture's edges move in steps of this, so that it holds still while the robot drives.
const SNAP_M: f64 = 5.0;
const LEAST_SIDE_M: f64 = 20.0;

/// The grids have one layout.
pub struct FromAbove {
    costs: CostGrid,
    measured: CostGrid,
    difficulty: CostGrid,
    /// In the grids' frame.
    robot_m: [f64; 2],
    /// A map's robot may face any way. `None` for a grid in the robot's own frame, which is drawn with forward up.
    heading_rad: Option<f64>,
}

/// Where a picture lies. Places are in metres from the robot, to the right and down the page.
#[derive(Serialize)]
pub struct Placement {
    corner_m: [f64; 2],
    side_m: f64,
    /// Clockwise from the right.
    heading_deg: f64,
    track_m: Vec<[f64; 2]>,
}

impl FromAbove {
    pub fn map(map: &Map) -> Option<Self> {
        let (spec, (pose, _)) = (MapSpec::default(), map.latest()?);
        Some(Self {
            costs: map.costs(&spec)?,
            measured: map.measured_costs(&spec)?,
            difficulty: map.difficulty_costs(&spec)?,
            robot_m: [pose.x_m, pose.y_m],
            heading_rad: Some(pose.heading_rad()),
        })
    }

    /// One frame's, on every side of the robot, since its camera may face any way.
    pub fn grid(evidence: &Evidence) -> Self {
        let size_m = MapSpec::default().size_m;
        let spec = GridSpec { origin_m: [Some(-size_m / 2.0); 2], ..MapSpec::default().grid() };
        Self {
            costs: evidence.cost_grid(&spec),
            measured: evidence.measured_grid(&spec),
            difficulty: evidence.difficulty_grid(&spec),
            robot_m: [0.0; 2],
            heading_rad: None,
        }
    }

    /// A square that holds the robot and all that is known. A map has x to the right and y up.
    pub fn draw(&self, track_m: &[[f64; 2]]) -> (Raster<'static, Rgb>, Placement) {
        let CostGrid { width, resolution_m, origin_x_m, origin_y_m, cells, .. } = &self.costs;
        let cell_m = f64::from(*resolution_m);
        let middle_m = |cell: usize| {
            let along = |origin_m: f32, n: usize| f64::from(origin_m) + (n as f64 + 0.5) * cell_m;
            self.on_page([along(*origin_x_m, cell % width), along(*origin_y_m, cell / width)])
        };
        let known = Vec::from_iter((0..cells.len()).filter(|&n| cells[n] >= 0).map(|n| (n, middle_m(n))));
        let robot_m = self.on_page(self.robot_m);
        let (corner_m, side_m) = square_about(robot_m, known.iter().map(|&(_, place_m)| place_m));

        let side = (side_m / cell_m).round() as usize;
        let mut picture = Raster::filled(side, side, UNKNOWN);
        for (cell, place_m) in known {
            let [column, row] = [0, 1].map(|axis| ((place_m[axis] - corner_m[axis]) / cell_m) as usize);
            picture.pixels_mut()[row * side + column] = self.colour(cell);
        }
        let from_robot =
            |place_m: [f64; 2]| [0, 1].map(|axis| (10.0 * (place_m[axis] - robot_m[axis])).round() / 10.0);
        let placement = Placement {
            corner_m: from_robot(corner_m),
            side_m,
            heading_deg: self.heading_rad.map_or(-90.0, |heading| -heading.to_degrees()),
            track_m: track_m.iter().map(|&place_m| from_robot(self.on_page(place_m))).collect(),
        };
        (picture, placement)
    }

    fn on_page(&self, [x_m, y_m]: [f64; 2]) -> [f64; 2] {
        if self.heading_rad.is_some() { [x_m, -y_m] } else { [-y_m, -x_m] }
    }

    fn colour(&self, cell: usize) -> Rgb {
        let cost = self.costs.cells[cell];
        let [free, costly] = if self.measured.cells[cell] >= 0 { MEASURED } else { PREDICTED };
        let graded = |to, most: i8| mix(free, to, (cost.min(most) as u32 * 255 / most as u32) as u8);
        match cost {
            LETHAL => MEASURED_OBSTACLE,
            // A planner already goes round ground of this cost.
            _ if cost == self.difficulty.cells[cell] => graded(VIOLET, DOUBTFUL),
            _ => graded(costly, MOST_GRADED),
        }
    }
}

/// The corner and side of a square that holds them all, with room about the robot.
fn square_about(robot_m: [f64; 2], places_m: impl Iterator<Item = [f64; 2]>) -> ([f64; 2], f64) {
    let (mut low, mut high) = (robot_m.map(|at| at - SNAP_M / 2.0), robot_m.map(|at| at + SNAP_M / 2.0));
    for place_m in places_m {
        (low, high) = ([0, 1].map(|n| low[n].min(place_m[n])), [0, 1].map(|n| high[n].max(place_m[n])));
    }
    let (low, high) = (low.map(|at| (at / SNAP_M).floor()), high.map(|at| (at / SNAP_M).floor() + 1.0));
    let steps = (high[0] - low[0]).max(high[1] - low[1]).max(LEAST_SIDE_M / SNAP_M);
    ([0, 1].map(|n| SNAP_M * (low[n] - ((steps - (high[n] - low[n])) / 2.0).floor())), SNAP_M * steps)
}
