//! Which cells are "the ground just ahead", and which are not path.

use farfield_parallel::Cpu;
use farfield_raster::{GROUND, OBSTACLE, Raster};

use super::cells::Cells;
use crate::samples::labels_on_grid;

/// Row-major cells.
pub(super) struct Patch {
    pub path: Vec<usize>,
    pub obstacles: Vec<usize>,
}

impl Patch {
    /// The cells nearest the middle of the bottom edge that make up `share` of the view. With labels,
    /// only those labelled ground; with none, the robot is taken to be on its path.
    pub fn ahead(cells: &Cells, labels: Option<&Raster<u8>>, share: f32, cpu: Cpu) -> Self {
        let (columns, rows) = (cells.columns, cells.rows);
        let labels = labels.map(|labels| labels_on_grid(labels, (columns, rows), cpu));
        let labelled = |label: u8| {
            let is = |&cell: &usize| labels.as_ref().map_or(GROUND, |labels| labels.pixels()[cell]) == label;
            (0..columns * rows).filter(is).collect::<Vec<_>>()
        };
        let remoteness = |&cell: &usize| {
            let across = ((cell % columns) as f32 + 0.5) / columns as f32 - 0.5;
            // A step up the image covers more ground than a step across it.
            let ahead = 1.5 * (rows - cell / columns) as f32 / rows as f32;
            ((across * across + ahead * ahead).to_bits(), cell)
        };
        // A coarse grid gives more of itself, to have enough samples.
        let wanted = ((share * (columns * rows) as f32) as usize).max((columns * rows / 4).clamp(1, 64));
        let mut path = labelled(GROUND);
        if path.len() > wanted {
            path.select_nth_unstable_by_key(wanted, remoteness);
            path.truncate(wanted);
        }
        path.sort_unstable_by_key(|&cell| (cell % columns, cell));
        Self { path, obstacles: labelled(OBSTACLE) }
    }

    /// Cells to fit, and cells to validate on. Whole strips are held out, since neighbouring windows overlap.
    pub fn split(&self) -> (Vec<usize>, Vec<usize>) {
        let (mut fitted, mut held_out) = (Vec::new(), Vec::new());
        for (n, &cell) in self.path.iter().enumerate() {
            let strip = 6 * n / self.path.len();
            if strip % 3 == 1 { &mut held_out } else { &mut fitted }.push(cell);
        }
        (fitted, held_out)
    }
}

/// At most `limit` of the cells, evenly spread.
pub(super) fn thinned(cells: &[usize], limit: usize) -> Vec<usize> {
    let kept = cells.len().min(limit);
    (0..kept).map(|n| cells[(2 * n + 1) * cells.len() / (2 * kept)]).collect()
}
