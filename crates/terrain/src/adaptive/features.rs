//! A robot's own features as planes.

use farfield_parallel::Cpu;
use farfield_raster::{FeatureImage, Raster, span};
use fearless_simd::dispatch;

use super::cells::LARGEST;
use super::lanes::{update, within};
use super::planes::Planes;
use crate::samples::{read_feature_rows, read_features};

/// Larger feature images are averaged down to these.
const MAX_CELLS: usize = 1 << 15;
const MAX_VALUES: usize = 1 << 23;

fn cells(grid: &FeatureImage) -> (usize, usize) {
    let most_cells = MAX_CELLS.min(MAX_VALUES / grid.depth);
    let size = |side: usize| (grid.width.div_ceil(side), grid.height.div_ceil(side));
    (1..).map(size).find(|(width, height)| width * height <= most_cells).unwrap_or((1, 1))
}

#[inline(always)]
pub fn bounded(value: f32) -> f32 {
    within(value, LARGEST / 2.0)
}

pub fn describe(grid: &FeatureImage, cpu: Cpu) -> Planes {
    let (width, height) = cells(grid);
    let pooled = ((width, height) != (grid.width, grid.height)).then(|| pooled(grid, (width, height), cpu));
    let grid = pooled.as_ref().unwrap_or(grid);
    let mut planes = Planes::new(width, height, cpu.map(0..grid.depth, |_| vec![0.0; width * height]));
    cpu.for_each(cpu.bands_of_each(planes.iter_mut(), width), |(rows, mut planes)| {
        let cells = rows.start * width..rows.end * width;
        dispatch!(cpu.level, simd => read_feature_rows(simd, grid, cells, &mut Vec::new(), &mut planes, 0));
    });
    planes
}

fn pooled(grid: &FeatureImage, (width, height): (usize, usize), cpu: Cpu) -> FeatureImage<'static> {
    let (depth, spans) = (grid.depth, Vec::from_iter((0..width).map(|x| span(x, width, grid.width))));
    let means = Raster::from_bands(width * depth, height, cpu, |band, means: &mut [f32]| {
        let mut scratch = Vec::new();
        dispatch!(cpu.level, _ => for (y, means) in band.zip(means.chunks_exact_mut(width * depth)) {
            let rows = span(y, height, grid.height);
            for row in rows.clone() {
                let values = read_features(grid, row * grid.width..(row + 1) * grid.width, &mut scratch);
                for (columns, means) in spans.iter().zip(means.chunks_exact_mut(depth)) {
                    let share = 1.0 / (rows.len() * columns.len()) as f32;
                    for cell in values[columns.start * depth..columns.end * depth].chunks_exact(depth) {
                        update(means, cell, |mean, value| mean + share * bounded(value));
                    }
                }
            }
        });
    });
    let values = means.into_pixels().into_iter().collect();
    FeatureImage { space: String::new(), width, height, depth, values }
}
