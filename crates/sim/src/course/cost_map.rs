use std::ops::Range;

use super::{Course, Place};

/// Costs along the world's axes, laid out as in a ROS OccupancyGrid. All outside it is unknown.
#[derive(Clone, Debug, PartialEq)]
pub struct CostMap {
    /// The corner of the first cell, where x and y are least.
    pub origin_m: [f64; 2],
    pub resolution_m: f32,
    /// Cells along x.
    pub width: usize,
    /// Cells along y.
    pub height: usize,
    /// At `y * width + x`: -1 is unknown, 0 to 98 are graded, and 100 is lethal.
    pub cells: Vec<i8>,
}

impl CostMap {
    pub const UNKNOWN: i8 = -1;
    pub const FREE: i8 = 0;
    pub const LETHAL: i8 = 100;

    /// A whole course, with nothing known.
    pub fn unknown(resolution_m: f32) -> Self {
        let [least, most] = Course::BOUNDS_M;
        let [width, height] = [0, 1].map(|axis| ((most[axis] - least[axis]) / resolution_m).ceil() as usize);
        let cells = vec![Self::UNKNOWN; width * height];
        Self { origin_m: least.map(f64::from), resolution_m, width, height, cells }
    }

    pub fn at(&self, place_m: [f32; 2]) -> i8 {
        self.index(place_m.into()).map_or(Self::UNKNOWN, |index| self.cells[index])
    }

    pub(super) fn index(&self, place: Place) -> Option<usize> {
        let [x, y] = [0, 1].map(|axis| self.in_cells(axis, place[axis]));
        let is_inside = x >= 0.0 && y >= 0.0 && x < self.width as f32 && y < self.height as f32;
        is_inside.then(|| y as usize * self.width + x as usize)
    }

    pub(super) fn centre(&self, index: usize) -> Place {
        Place::new(self.centre_m(0, index % self.width), self.centre_m(1, index / self.width))
    }

    /// The cell that is this many cells along x and y from another.
    pub(super) fn neighbour(&self, [x, y]: [usize; 2], [by_x, by_y]: [isize; 2]) -> Option<usize> {
        let (x, y) = (x.wrapping_add_signed(by_x), y.wrapping_add_signed(by_y));
        (x < self.width && y < self.height).then(|| y * self.width + x)
    }

    /// The cells whose centres are within `radius_m` of `centre`.
    pub(super) fn disc(&self, centre: Place, radius_m: f32) -> Vec<usize> {
        let [columns, rows] = [0, 1].map(|axis| self.span(axis, centre[axis], radius_m));
        let square = rows.flat_map(|y| columns.clone().map(move |x| y * self.width + x));
        square.filter(|&index| (self.centre(index) - centre).norm() <= radius_m).collect()
    }

    /// This map on a whole course's cells. Each takes the greatest cost that it overlaps.
    pub(super) fn resampled(&self, resolution_m: f32) -> Self {
        assert_eq!(self.cells.len(), self.width * self.height, "the cells do not fill the cost map");
        let mut map = Self::unknown(resolution_m);
        // Just under a half, so that cells which only share an edge do not overlap.
        let under = |axis, cell| self.span(axis, map.centre_m(axis, cell), 0.499 * resolution_m);
        let columns: Vec<_> = (0..map.width).map(|x| under(0, x)).collect();
        let rows: Vec<_> = (0..map.height).map(|y| under(1, y)).collect();
        for (costs, rows) in map.cells.chunks_mut(map.width).zip(rows) {
            for row in rows.map(|y| &self.cells[y * self.width..][..self.width]) {
                for (cost, columns) in costs.iter_mut().zip(&columns) {
                    *cost = row[columns.clone()].iter().copied().fold(*cost, i8::max);
                }
            }
        }
        map
    }

    /// The cells along an axis that come within `reach_m` of `at_m`.
    fn span(&self, axis: usize, at_m: f32, reach_m: f32) -> Range<usize> {
        let cells = [self.width, self.height][axis];
        let [first, last] = [at_m - reach_m, at_m + reach_m].map(|end_m| self.in_cells(axis, end_m));
        (first as usize).min(cells)..(last.ceil() as usize).min(cells)
    }

    fn in_cells(&self, axis: usize, at_m: f32) -> f32 {
        (at_m - self.origin_m[axis] as f32) / self.resolution_m
    }

    fn centre_m(&self, axis: usize, cell: usize) -> f32 {
        self.origin_m[axis] as f32 + (cell as f32 + 0.5) * self.resolution_m
    }
}
