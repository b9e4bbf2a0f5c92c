//! The top-down cost grid: one frame's traversability, for a planner.
//!
//! Open ground is looked up from each cell, so that it has no gaps. Obstacles are projected from
//! each pixel, so that none is missed, and each hides everything behind it.

mod cells;
mod contact_points;
mod obstacles;
mod occlusion;
mod pixel_costs;

use farfield_check::{Invalid, within};
use farfield_geometry::{NearField, Place, Projection};
use farfield_parallel::Cpu;
use farfield_raster::{Confidence, Raster, Rgb};

/// A grid in the robot's frame, from x = 0 forward and centred on y = 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GridSpec {
    pub resolution_m: f32,
    pub length_m: f32,
    pub width_m: f32,
}

impl Default for GridSpec {
    fn default() -> Self {
        Self { resolution_m: 0.25, length_m: 50.0, width_m: 50.0 }
    }
}

impl GridSpec {
    pub const MAX_CELLS: usize = 4096 * 4096;

    pub fn check(&self) -> Result<(), Invalid> {
        within("resolution_m", self.resolution_m, 0.01..=100.0)?;
        within("length_m", self.length_m, 0.01..=2000.0)?;
        within("width_m", self.width_m, 0.01..=2000.0)?;
        let (along, across) = self.cells();
        if along.saturating_mul(across) > Self::MAX_CELLS {
            let most = Self::MAX_CELLS;
            return Err(Invalid::new(
                "resolution_m",
                format!("expected at most {most} cells, found {along} by {across}"),
            ));
        }
        Ok(())
    }

    fn cells(&self) -> (usize, usize) {
        // Rounding must not turn 50 m of 0.1 m cells into 501.
        let cells = |extent_m: f32| (extent_m / self.resolution_m - 0.01).ceil().max(1.0) as usize;
        (cells(self.length_m), cells(self.width_m))
    }
}

/// Laid out as ROS's OccupancyGrid: cell (column, row) is `cells[row * width + column]`, and its
/// corner is at `origin + (column, row) * resolution_m`.
#[derive(Clone, Debug, PartialEq)]
pub struct CostGrid {
    /// Cells along x, forward.
    pub width: usize,
    /// Cells along y, to the left.
    pub height: usize,
    pub resolution_m: f32,
    pub origin_x_m: f32,
    pub origin_y_m: f32,
    /// [`Self::UNKNOWN`], 0 to 99 graded, or [`Self::LETHAL`].
    pub cells: Vec<i8>,
}

impl CostGrid {
    pub const UNKNOWN: i8 = -1;
    /// From here up, a cell is more likely an obstacle than ground.
    pub const DOUBTFUL: i8 = 50;
    /// A measured obstacle.
    pub const LETHAL: i8 = 100;

    /// The cost at a point in the robot's frame; `None` outside the grid.
    pub fn at(&self, x_m: f32, y_m: f32) -> Option<i8> {
        self.index(x_m, y_m).map(|index| self.cells[index])
    }

    #[inline]
    fn index(&self, x_m: f32, y_m: f32) -> Option<usize> {
        let column = (x_m - self.origin_x_m) / self.resolution_m;
        let row = (y_m - self.origin_y_m) / self.resolution_m;
        let inside = (0.0..self.width as f32).contains(&column) && (0.0..self.height as f32).contains(&row);
        inside.then(|| row as u32 as usize * self.width + column as u32 as usize)
    }
}

pub(crate) fn cost_grid(
    near: &NearField,
    image: Option<&Raster<Rgb>>,
    confidence: &Confidence,
    spec: &GridSpec,
    cpu: Cpu,
) -> CostGrid {
    let (width, height) = spec.cells();
    let mut grid = CostGrid {
        width,
        height,
        resolution_m: spec.resolution_m,
        origin_x_m: 0.0,
        origin_y_m: -0.5 * height as f32 * spec.resolution_m,
        cells: vec![CostGrid::UNKNOWN; width * height],
    };
    let Some(projection) = &near.projection else { return grid };
    let placing = Placing::of(projection);
    let costs = pixel_costs::of(near, projection, confidence, cpu);
    let occlusion = obstacles::mark(&mut grid, &costs, projection, near, image, &placing, cpu);
    if !near.is_blocked() {
        cells::fill(&mut grid, &costs, &occlusion, projection, &placing, cpu);
    }
    grid
}

/// Between places around the camera and the robot's frame.
struct Placing {
    sin_yaw: f32,
    cos_yaw: f32,
    camera_m: [f32; 2],
}

impl Placing {
    fn of(projection: &Projection) -> Self {
        let (sin_yaw, cos_yaw) = projection.mounting.yaw_deg.to_radians().sin_cos();
        Self { sin_yaw, cos_yaw, camera_m: [projection.mounting.forward_m, projection.mounting.left_m] }
    }

    #[inline]
    fn in_robot(&self, [ahead_m, left_m]: Place) -> [f32; 2] {
        [
            self.camera_m[0] + self.cos_yaw * ahead_m - self.sin_yaw * left_m,
            self.camera_m[1] + self.sin_yaw * ahead_m + self.cos_yaw * left_m,
        ]
    }

    fn place(&self, x_m: f32, y_m: f32) -> Place {
        let (x_m, y_m) = (x_m - self.camera_m[0], y_m - self.camera_m[1]);
        [self.cos_yaw * x_m + self.sin_yaw * y_m, self.cos_yaw * y_m - self.sin_yaw * x_m]
    }
}
