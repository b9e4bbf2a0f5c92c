//! What the classifier weighs: each cell against the frame's own near ground, which cancels exposure
//! and colour casts and lets weights learned on one terrain serve on another.

use fearless_simd::dispatch;

use super::cells::Cells;
use super::lanes::{update, update2, within};
use super::planes::{Planes, blur};
use crate::Cpu;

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
pub fn expand(cells: &Cells, reference: &[f32], ground: &[usize], cpu: Cpu) -> Planes {
    let (width, height, depth) = (cells.planes.width, cells.planes.height, cells.planes.depth());
    let farthest = farthest_ground(ground, width, height);
    let dimensions = cells.planes.iter().zip(reference).zip(&cells.units).enumerate();
    let by_dimension = cpu.map(dimensions, |(dimension, ((plane, &mean), &unit))| {
        dispatch!(cpu.level, _ => {
            let deviations = deviations(plane, mean, unit);
            let smooth = if dimension < SMOOTHED { Some(blur(&deviations, width)) } else { None };
            let apart = if dimension < LEADING { Some(from_column(&deviations, width, &farthest)) } else { None };
            (deviations, (smooth, apart))
        })
    });
    let (mut terms, (smooth, apart)): (Vec<_>, (Vec<_>, Vec<_>)) = by_dimension.into_iter().unzip();
    terms.extend(smooth.into_iter().chain(apart).flatten());

    let pairs = (0..depth.min(MULTIPLIED)).flat_map(|a| (0..=a).map(move |b| (a, b)));
    let products = cpu.map(pairs, |(a, b)| {
        let mut products = vec![0.0; width * height];
        dispatch!(cpu.level, _ => update2(&mut products, &terms[depth + a], &terms[depth + b], |_, a, b| a * b));
        products
    });
    terms.extend(products);
    Planes::new(width, height, terms)
}

#[inline(always)]
fn deviations(plane: &[f32], mean: f32, unit: f32) -> Vec<f32> {
    let (mut out, scale) = (vec![0.0; plane.len()], 1.0 / unit);
    update(&mut out, plane, |_, value| {
        let deviation = within((value - mean) * scale, 1e3);
        deviation / (1.0 + deviation.abs() * (1.0 / SATURATION))
    });
    out
}

#[inline(always)]
fn from_column(plane: &[f32], width: usize, farthest: &[usize]) -> Vec<f32> {
    let (mut out, below) = (vec![0.0; plane.len()], column_means(plane, width, farthest));
    for (out, row) in out.chunks_exact_mut(width).zip(plane.chunks_exact(width)) {
        update2(out, row, &below, |_, value, below| (value - below).abs());
    }
    out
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
