//! A top-down grid of costs: traversability, as a planner takes it.

use farfield_check::{Invalid, within};
use farfield_geometry::cost;

/// A grid in the robot's frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GridSpec {
    pub resolution_m: f32,
    pub length_m: f32,
    pub width_m: f32,
    /// Of its corner. `None`: from x = 0 forward, and centred on y = 0.
    pub origin_m: [Option<f32>; 2],
}

impl Default for GridSpec {
    fn default() -> Self {
        Self { resolution_m: 0.25, length_m: 50.0, width_m: 50.0, origin_m: [None; 2] }
    }
}

impl GridSpec {
    pub const MAX_CELLS: usize = 4096 * 4096;

    pub fn check(&self) -> Result<(), Invalid> {
        within("resolution_m", self.resolution_m, 0.01..=100.0)?;
        within("length_m", self.length_m, 0.01..=2000.0)?;
        within("width_m", self.width_m, 0.01..=2000.0)?;
        for (field, origin_m) in ["origin_x_m", "origin_y_m"].into_iter().zip(self.origin_m) {
            within(field, origin_m.unwrap_or(0.0), -2000.0..=2000.0)?;
        }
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

    pub fn cell_count(&self) -> usize {
        self.cells().0 * self.cells().1
    }

    /// With every cell unknown.
    pub(crate) fn blank(&self) -> CostGrid {
        let ((width, height), [x_m, y_m]) = (self.cells(), self.origin_m);
        CostGrid {
            width,
            height,
            resolution_m: self.resolution_m,
            origin_x_m: x_m.unwrap_or(0.0),
            origin_y_m: y_m.unwrap_or(-0.5 * height as f32 * self.resolution_m),
            cells: vec![cost::UNKNOWN; width * height],
        }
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
    /// Cells along x.
    pub width: usize,
    /// Cells along y.
    pub height: usize,
    pub resolution_m: f32,
    pub origin_x_m: f32,
    pub origin_y_m: f32,
    /// Each is a [`cost`].
    pub cells: Vec<i8>,
}

impl CostGrid {
    /// The cost at a point; `None` outside the grid.
    pub fn at(&self, x_m: f32, y_m: f32) -> Option<i8> {
        self.index(x_m, y_m).map(|index| self.cells[index])
    }

    #[inline]
    pub(crate) fn index(&self, x_m: f32, y_m: f32) -> Option<usize> {
        let column = (x_m - self.origin_x_m) / self.resolution_m;
        let row = (y_m - self.origin_y_m) / self.resolution_m;
        let inside = (0.0..self.width as f32).contains(&column) && (0.0..self.height as f32).contains(&row);
        inside.then(|| row as u32 as usize * self.width + column as u32 as usize)
    }
}
