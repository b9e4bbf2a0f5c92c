//! One frame's cost grid, to look at.

use farfield_client::proto::CostGrid;
use farfield_raster::{Raster, Rgb, picture};

/// In cells.
const ARROW_LENGTH: f32 = 5.0;

/// A pixel for each cell, with forward up. A white arrow has its tip at the robot, so it is just out of
/// sight in a grid that starts there.
pub fn draw(grid: &CostGrid) -> Raster<'static, Rgb> {
    let cells = picture::cost_grid(bytemuck::cast_slice(&grid.data), grid.width as usize);
    let robot_x = grid.height as f32 + grid.origin_y_m / grid.resolution_m;
    let robot_y = grid.width as f32 + grid.origin_x_m / grid.resolution_m;
    Raster::from_fn(cells.width(), cells.height(), |x, y| {
        let (aside, behind) = ((x as f32 + 0.5 - robot_x).abs(), y as f32 + 0.5 - robot_y);
        if behind < ARROW_LENGTH && 2.0 * aside <= behind { [255; 3] } else { cells.at(x, y) }
    })
}
