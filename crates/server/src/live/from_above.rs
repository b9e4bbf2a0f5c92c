use farfield_engine::CostGrid;
use farfield_engine::map::{Map, MapSpec};
use farfield_geometry::Pose;
use farfield_raster::{Raster, Rgb, picture};

use super::Kind;

/// In cells: large enough to find when the map is shown at half its size.
const ARROW_LENGTH: f64 = 20.0;

/// What a robot plans on.
pub enum FromAbove {
    /// One frame's, for a robot that sends no poses.
    Grid(CostGrid),
    Map(CostGrid, Pose),
}

impl FromAbove {
    pub fn map(map: &Map) -> Option<Self> {
        Some(Self::Map(map.costs(&MapSpec::default())?, map.latest()?.0))
    }

    pub fn kind(&self) -> Kind {
        if matches!(self, Self::Grid(_)) { Kind::Grid } else { Kind::Map }
    }

    pub fn length_m(&self) -> f32 {
        let (Self::Grid(grid) | Self::Map(grid, _)) = self;
        (grid.width as f32 * grid.resolution_m).round()
    }

    /// A grid has forward up. A map has x to the right and y up, and a white arrow about the robot.
    pub fn draw(&self) -> Raster<'static, Rgb> {
        let (Self::Grid(grid) | Self::Map(grid, _)) = self;
        let cells = picture::cost_grid(&grid.cells, grid.width);
        let Self::Map(_, pose) = self else { return cells };
        let (cells, (sin, cos)) = (cells.turned(1), pose.heading_rad().sin_cos());
        let [robot_x, robot_y] = [(pose.x_m, grid.origin_x_m), (pose.y_m, grid.origin_y_m)]
            .map(|(at_m, origin_m)| (at_m - f64::from(origin_m)) / f64::from(grid.resolution_m));
        Raster::from_fn(grid.width, grid.height, |column, row| {
            let (x, y) = (column as f64 + 0.5 - robot_x, (grid.height - row) as f64 - 0.5 - robot_y);
            let (behind_tip, aside) = (ARROW_LENGTH / 2.0 - x * cos - y * sin, (y * cos - x * sin).abs());
            let is_arrow = 2.5 * aside <= behind_tip && behind_tip < 0.75 * ARROW_LENGTH + 0.6 * aside;
            if is_arrow { [255; 3] } else { cells.at(column, row) }
        })
    }
}
