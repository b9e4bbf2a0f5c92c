//! Reads a square of the map out as a cost grid, at any resolution.

use std::ops::Range;

use farfield_check::{Invalid, within};
use farfield_geometry::cost;
use fearless_simd::{Level, dispatch};

use super::tile::{SIDE, Tile};
use super::{CELL_M, Map, REACH_M};
use crate::{CostGrid, GridSpec};

/// A square about the robot, along the fixed frame's axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MapSpec {
    pub resolution_m: f32,
    pub size_m: f32,
}

impl Default for MapSpec {
    fn default() -> Self {
        Self { resolution_m: CELL_M as f32, size_m: 100.0 }
    }
}

impl MapSpec {
    pub fn check(&self) -> Result<(), Invalid> {
        within("size_m", self.size_m, 0.01..=4.0 * REACH_M as f32)?;
        self.grid().check()
    }

    pub fn grid(&self) -> GridSpec {
        GridSpec {
            resolution_m: self.resolution_m,
            length_m: self.size_m,
            width_m: self.size_m,
            origin_m: [None; 2],
        }
    }
}

impl Map {
    /// Each cell has the highest cost of the map's own cells in it. `spec` must have passed its check.
    pub fn costs(&self, spec: &MapSpec) -> Option<CostGrid> {
        self.read(spec, Tile::costs)
    }

    /// Only what the ground costs for its difficulty.
    pub fn difficulty_costs(&self, spec: &MapSpec) -> Option<CostGrid> {
        self.read(spec, Tile::difficulty_costs)
    }

    /// Only what range has measured.
    pub fn measured_costs(&self, spec: &MapSpec) -> Option<CostGrid> {
        self.read(spec, Tile::measured_costs)
    }

    fn read(&self, spec: &MapSpec, layer: impl Fn(&Tile, usize) -> [i8; SIDE]) -> Option<CostGrid> {
        let ((pose, _), mut grid, cell_m) =
            (self.latest()?, spec.grid().blank(), f64::from(spec.resolution_m));
        // The cells are laid out from the corner as 32 bits hold it, so UTM coordinates lose nothing.
        [grid.origin_x_m, grid.origin_y_m] = [pose.x_m, pose.y_m]
            .map(|at_m| (((at_m / cell_m).floor() - (grid.width / 2) as f64) * cell_m) as f32);
        let [columns, rows] =
            [grid.origin_x_m, grid.origin_y_m].map(|origin_m| spans(origin_m.into(), cell_m, grid.width));
        let [first, last] =
            [columns[0].start, columns[grid.width - 1].end - 1].map(|cell| cell.div_euclid(SIDE as i64));
        let columns = Vec::from_iter(columns.iter().map(|span| {
            let [start, end] = [span.start, span.end].map(|cell| (cell - first * SIDE as i64) as usize);
            start..end
        }));

        let mut line = vec![cost::UNKNOWN; (last + 1 - first) as usize * SIDE];
        dispatch!(Level::new(), _ => for (cells, rows) in grid.cells.chunks_exact_mut(grid.width).zip(rows) {
            let mut is_known = false;
            for (tile_row, row) in
                rows.map(|row| (row.div_euclid(SIDE as i64), row.rem_euclid(SIDE as i64) as usize))
            {
                for ([_, column], tile) in self.tiles.range([tile_row, first]..=[tile_row, last]) {
                    let line = &mut line[(column - first) as usize * SIDE..][..SIDE];
                    line.iter_mut().zip(layer(tile, row)).for_each(|(most, cost)| *most = cost.max(*most));
                    is_known = true;
                }
            }
            if is_known {
                pool(&line, &columns, cell_m, cells);
                line.fill(cost::UNKNOWN);
            }
        });
        Some(grid)
    }
}

/// Along one axis, the map's cells whose middles lie in each of the grid's, or else the one around its middle.
fn spans(origin_m: f64, cell_m: f64, count: usize) -> Vec<Range<i64>> {
    let edge = |n: f64| (origin_m + n * cell_m) / CELL_M;
    let span = |n: f64| match cell_m < CELL_M {
        true => edge(n + 0.5).floor() as i64..edge(n + 0.5).floor() as i64 + 1,
        false => edge(n).round() as i64..edge(n + 1.0).round() as i64,
    };
    (0..count).map(|n| span(n as f64)).collect()
}

fn pool(line: &[i8], spans: &[Range<usize>], cell_m: f64, cells: &mut [i8]) {
    if cell_m == CELL_M {
        return cells.copy_from_slice(&line[spans[0].start..][..cells.len()]);
    }
    for (cell, span) in cells.iter_mut().zip(spans) {
        *cell = line[span.clone()].iter().fold(cost::UNKNOWN, |most, &cost| most.max(cost));
    }
}
