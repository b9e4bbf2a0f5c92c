//! What the classifier weighs: each cell against the frame's own near ground, which cancels exposure
//! and colour casts and lets weights learned on one terrain serve on another.

use super::cells::Cells;
use super::lanes::{update, update2, within};
use super::planes::{Planes, blur};

/// Deeper features are taken to hold their own context.
pub const SMOOTHED: usize = 8;
/// The leading dimensions: for a colour image, its colour and contrast.
pub const LEADING: usize = 4;
/// The dimensions whose products let the classifier curve.
const MULTIPLIED: usize = 5;
/// No deviation counts for more than this many units.
const SATURATION: f32 = 4.0;

pub fn count(depth: usize) -> usize {
    let multiplied = depth.min(MULTIPLIED);
    depth + depth.min(SMOOTHED) + depth.min(LEADING) + multiplied * (multiplied + 1) / 2
}

/// In order: deviations from `reference`, the same smoothed, their distance from the last ground below
/// in the same columns, and products of the smoothed ones. `ground` lists cells in order.
#[inline(always)]
pub fn expand(cells: &Cells, reference: &[f32], ground: &[usize]) -> Planes {
    let (width, height, depth) = (cells.planes.width, cells.planes.height, cells.planes.depth());
    let mut terms: Vec<Vec<f32>> = Vec::with_capacity(count(depth));
    // Each is made as it is needed, and so is written while its zeros are in the nearest cache.
    let blank = || vec![0.0; width * height];

    for ((plane, &mean), unit) in cells.planes.iter().zip(reference).zip(&cells.units) {
        let (mut out, scale) = (blank(), 1.0 / unit);
        update(&mut out, plane, |_, value| {
            let deviation = within((value - mean) * scale, 1e3);
            deviation / (1.0 + deviation.abs() * (1.0 / SATURATION))
        });
        terms.push(out);
    }
    for dimension in 0..depth.min(SMOOTHED) {
        let mut out = blank();
        blur(&terms[dimension], width, &mut out);
        terms.push(out);
    }
    let farthest = farthest_ground(ground, width, height);
    for dimension in 0..depth.min(LEADING) {
        let (mut out, plane) = (blank(), &terms[dimension]);
        let below = column_means(plane, width, &farthest);
        for (out, row) in out.chunks_exact_mut(width).zip(plane.chunks_exact(width)) {
            update2(out, row, &below, |_, value, below| (value - below).abs());
        }
        terms.push(out);
    }
    for (a, b) in (0..depth.min(MULTIPLIED)).flat_map(|a| (0..=a).map(move |b| (a, b))) {
        let mut out = blank();
        update2(&mut out, &terms[depth + a], &terms[depth + b], |_, a, b| a * b);
        terms.push(out);
    }
    Planes::new(width, height, terms)
}

/// The topmost few cells of `ground` in each column.
fn farthest_ground(ground: &[usize], width: usize, height: usize) -> Vec<usize> {
    let mut wanted = vec![height.div_ceil(20); width];
    let is_wanted = |&cell: &usize| {
        let left = &mut wanted[cell % width];
        std::mem::replace(left, left.saturating_sub(1)) > 0
    };
    ground.iter().copied().filter(is_wanted).collect()
}

/// The mean of `members` in and around each column, tending to zero where there are none.
fn column_means(plane: &[f32], width: usize, members: &[usize]) -> Vec<f32> {
    let mut columns = vec![(0.0, 0.0); width];
    for &cell in members {
        let (sum, count) = &mut columns[cell % width];
        (*sum, *count) = (*sum + plane[cell], *count + 1.0);
    }
    let reach = (width / 16).min(16);
    let mean = |x: usize| {
        let around = &columns[x.saturating_sub(reach)..(x + reach + 1).min(width)];
        let (sum, count) = around.iter().fold((0.0, 0.5), |all, one| (all.0 + one.0, all.1 + one.1));
        sum / count
    };
    (0..width).map(mean).collect()
}
