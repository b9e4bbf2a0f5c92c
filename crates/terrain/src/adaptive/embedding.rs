//! A network's features of a colour image. They stay on their own grid, and only their weighted sum is resampled.

use farfield_parallel::Cpu;
use farfield_raster::{FeatureImage, nearest};
use fearless_simd::dispatch;

use super::cells::Cells;
use super::design_matrix::saturated;
use super::lanes::{update, update2};

#[derive(Clone, Debug)]
pub struct Embedding {
    pub grid: Cells,
    /// Of the colour image's cells.
    size: (usize, usize),
}

impl Embedding {
    pub fn new(grid: &FeatureImage, size: (usize, usize), cpu: Cpu) -> Self {
        Self { grid: Cells::of_features(grid, cpu), size }
    }

    pub fn depth(&self) -> usize {
        self.grid.planes.depth()
    }

    /// For each dimension, its values under these cells of the image.
    pub fn at(&self, cells: &[usize]) -> impl Iterator<Item = Vec<f32>> {
        let ((width, height), planes) = (self.size, &self.grid.planes);
        let under = |cell: &usize| {
            nearest(cell / width, height, planes.height) * planes.width
                + nearest(cell % width, width, planes.width)
        };
        let places = Vec::from_iter(cells.iter().map(under));
        planes.iter().map(move |plane| places.iter().map(|&place| plane[place]).collect())
    }

    /// Adds to each of the image's cells the weighted deviations of its features from the frame's means.
    pub fn add_scores(&self, weights: &[f32], scores: &mut [f32], cpu: Cpu) {
        let (Cells { planes, units, means, .. }, (width, height)) = (&self.grid, self.size);
        let (mut sums, mut between) = (vec![0.0; planes.cells()], vec![0.0; planes.width]);
        let columns = Vec::from_iter((0..width).map(|x| around(x, width, planes.width)));
        dispatch!(cpu.level, _ => {
            for (((plane, &mean), unit), &weight) in planes.iter().zip(means).zip(units).zip(weights) {
                let scale = 1.0 / unit;
                update(&mut sums, plane, |sum, value| sum + weight * saturated((value - mean) * scale));
            }
            for (y, scores) in scores.chunks_exact_mut(width).enumerate() {
                let (above, below, share) = around(y, height, planes.height);
                let [above, below] = [above, below].map(|row| &sums[row * planes.width..]);
                update2(&mut between, above, below, |_, above, below| above + share * (below - above));
                update(scores, &columns, |score, (left, right, share)| {
                    score + between[left] + share * (between[right] - between[left])
                });
            }
        });
    }
}

/// For bilinear interpolation: the grid's places on each side of a cell's centre, and the second one's share.
fn around(cell: usize, cells: usize, places: usize) -> (usize, usize, f32) {
    let at = ((cell as f32 + 0.5) * places as f32 / cells as f32 - 0.5).max(0.0);
    (at as usize, (at as usize + 1).min(places - 1), at.fract())
}
