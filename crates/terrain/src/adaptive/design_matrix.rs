//! Step 2: what the regression weighs. Each cell is taken against the frame's own near ground, which
//! cancels exposure and colour casts, and lets weights learned on one terrain serve on another.
//!
//! Stored weights multiply these terms, so their order and the constants here are part of the stored format.

use farfield_parallel::Cpu;
use fearless_simd::dispatch;

use super::cells::Cells;
use super::lanes::{update, update2, within};
use super::params::Params;
use super::planes::{Planes, blur};

/// Deeper features are taken to hold their own context.
pub const SMOOTHED: usize = 8;
/// The leading dimensions: for a colour image, its colour and contrast.
const LEADING: usize = 4;
/// The dimensions whose products let the regression curve.
const MULTIPLIED: usize = 5;
/// No deviation counts for more than this many units.
const SATURATION: f32 = 4.0;

/// A plane for each term.
pub struct DesignMatrix {
    pub terms: Planes,
    /// Of the cells' features.
    depth: usize,
    cpu: Cpu,
}

impl DesignMatrix {
    /// `ground` lists the near ground's cells in order, and `reference` is their mean.
    pub fn new(cells: &Cells, reference: &[f32], ground: &[usize], params: &Params, cpu: Cpu) -> Self {
        let (mut terms, depth) = (expand(cells, reference, ground, cpu), cells.planes.depth());
        let mut later = terms.iter_mut().skip(depth + depth.min(SMOOTHED));
        later
            .by_ref()
            .take(depth.min(LEADING))
            .filter(|_| !params.column_distance)
            .for_each(|term| term.fill(0.0));
        later.filter(|_| !params.products).for_each(|term| term.fill(0.0));
        Self { terms, depth, cpu }
    }

    /// The deviations in the leading dimensions.
    #[inline(always)]
    pub fn leading(&self) -> impl Iterator<Item = &[f32]> {
        self.terms.iter().take(self.depth.min(LEADING))
    }

    /// The deviations in each dimension, smoothed where they have been.
    pub fn smoothed(&self) -> impl Iterator<Item = &[f32]> {
        let smooth = self.terms.iter().skip(self.depth).take(self.depth.min(SMOOTHED));
        smooth.chain(self.terms.iter().take(self.depth).skip(SMOOTHED))
    }

    /// Weights for all the terms, from those of a regression that lacked the distances from a column's ground.
    pub fn without_columns(&self, mut weights: Vec<f32>) -> Vec<f32> {
        let first = self.depth + self.depth.min(SMOOTHED);
        weights.splice(first..first, vec![0.0; self.depth.min(LEADING)]);
        weights
    }

    /// Each cell's score, by a weight for each term and then an offset.
    pub fn scores(&self, weights: &[f32]) -> Vec<f32> {
        let mut scores = vec![0.0; self.terms.cells()];
        dispatch!(self.cpu.level, _ => self.terms.weigh(weights, weights[weights.len() - 1], &mut scores));
        scores
    }
}

pub fn terms(depth: usize) -> usize {
    let multiplied = depth.min(MULTIPLIED);
    depth + depth.min(SMOOTHED) + depth.min(LEADING) + multiplied * (multiplied + 1) / 2
}

/// In order: deviations from `reference`, the same smoothed, their distance from the last ground below
/// in the same columns, and products of the smoothed ones.
fn expand(cells: &Cells, reference: &[f32], ground: &[usize], cpu: Cpu) -> Planes {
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
    terms.extend(dispatch!(cpu.level, _ => products(&terms[depth..][..depth.min(SMOOTHED)])));
    Planes::new(width, height, terms)
}

#[inline(always)]
fn deviations(plane: &[f32], mean: f32, unit: f32) -> Vec<f32> {
    let (mut out, scale) = (vec![0.0; plane.len()], 1.0 / unit);
    update(&mut out, plane, |_, value| saturated((value - mean) * scale));
    out
}

#[inline(always)]
pub fn saturated(units: f32) -> f32 {
    let deviation = within(units, 1e3);
    deviation / (1.0 + deviation.abs() * (1.0 / SATURATION))
}

/// Of each pair of the first smoothed deviations.
#[inline(always)]
pub fn products(smoothed: &[Vec<f32>]) -> Vec<Vec<f32>> {
    let mut all = Vec::new();
    for (a, b) in (0..smoothed.len().min(MULTIPLIED)).flat_map(|a| (0..=a).map(move |b| (a, b))) {
        let mut products = vec![0.0; smoothed[a].len()];
        update2(&mut products, &smoothed[a], &smoothed[b], |_, a, b| a * b);
        all.push(products);
    }
    all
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

#[cfg(test)]
mod tests {
    use farfield_raster::{Appearance, FeatureImage, Raster};

    use super::*;
    use crate::ModelId;

    /// If this fails, stored models no longer mean what they did. Undo the change, or give it a new space.
    #[test]
    fn features_and_terms_are_those_of_stored_models() {
        let mut rng = fastrand::Rng::with_seed(1);
        let image =
            Raster::from_fn(640, 480, |x, y| [x / 4, y / 3, 90].map(|level| level as u8 + rng.u8(..60)));
        let values = (0..40 * 30 * 12).map(|_| rng.f32()).collect();
        let grid = FeatureImage { space: "test".into(), width: 40, height: 30, depth: 12, values };
        let found = [Appearance::Colour(image), Appearance::Features(grid)].map(|appearance| {
            let cells = Cells::of(&appearance, Cpu::best());
            let ground = Vec::from_iter(cells.planes.cells() / 2..cells.planes.cells());
            let terms = expand(&cells, &vec![0.5; cells.planes.depth()], &ground, Cpu::best());
            let all = cells.planes.iter().chain([&cells.least_std_devs[..]]).chain(terms.iter());
            ModelId::of(bytemuck::cast_slice(&all.collect::<Vec<_>>().concat())).to_string()
        });
        assert_eq!(found, ["497922e115ef41b1cffb67c3b1157564", "1adf0639fb1d4ef1e437b5aa65032771"]);
    }
}
