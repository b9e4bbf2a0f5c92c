//! A block of cells through every level of a model.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::cells::{Block, LANES, Row};
use super::model::{Axes, EXPANDED_AXES, GROUP, Level, Model};

/// The patch's projections lie within 1. Beyond this a point is already far, and squaring it five
/// times would only overflow.
const MAX_PROJECTION: f32 = 100.0;

#[derive(Default)]
pub(super) struct Workspace {
    features: Block,
}

impl Workspace {
    /// Squared distances, which are never NaN: a cell too far to measure is infinitely far.
    pub fn distances(&mut self, level: fearless_simd::Level, model: &Model, block: &[Row]) -> [f32; LANES] {
        let distances = dispatch!(level, simd => self.sum_levels(simd, model, block));
        distances.map(|distance| if distance.is_nan() { f32::INFINITY } else { distance })
    }

    #[inline(always)]
    fn sum_levels<S: Simd>(&mut self, simd: S, model: &Model, block: &[Row]) -> [f32; LANES] {
        self.features.resize(block.len(), Row([0.0; LANES]));
        for ((centred, row), mean) in self.features.iter_mut().zip(block).zip(&model.mean) {
            for lane in 0..LANES {
                centred.0[lane] = (row.0[lane] - mean) * model.gain;
            }
        }
        let mut distances = [0.0; LANES];
        for level in &model.levels {
            let leading = add_level(simd, level, &self.features, &mut distances);
            self.features.resize(level.terms.len(), Row([0.0; LANES]));
            for (term, &[a, b]) in self.features.iter_mut().zip(&level.terms) {
                let (a, b) = (&leading[usize::from(a)].0, &leading[usize::from(b)].0);
                for lane in 0..LANES {
                    term.0[lane] = a[lane] * b[lane];
                }
            }
        }
        distances
    }
}

/// Adds one Mahalanobis distance. Returns the leading projections, scaled, and then a row of ones.
#[inline(always)]
fn add_level<S: Simd>(
    simd: S,
    level: &Level,
    features: &[Row],
    distances: &mut [f32; LANES],
) -> [Row; EXPANDED_AXES + 1] {
    let mut residual = [0.0f32; LANES];
    for row in features {
        for (residual, value) in residual.iter_mut().zip(&row.0) {
            *residual += value * value;
        }
    }
    let mut leading = [Row([1.0; LANES]); EXPANDED_AXES + 1];
    for (group, axes) in level.axes.iter().enumerate() {
        for (n, projection) in project(simd, axes, features).iter().enumerate() {
            for lane in 0..LANES {
                let square = projection.0[lane] * projection.0[lane];
                distances[lane] += square * axes.weights[n];
                residual[lane] -= square;
            }
            if let Some(scaled) = leading[..EXPANDED_AXES].get_mut(group * GROUP + n) {
                for lane in 0..LANES {
                    scaled.0[lane] = (projection.0[lane] * level.gain).clamp(-MAX_PROJECTION, MAX_PROJECTION);
                }
            }
        }
    }
    for lane in 0..LANES {
        // Rounding can leave it just below zero. `abs` keeps a NaN, where `max` would hide it.
        distances[lane] += residual[lane].abs() * level.residual_weight;
    }
    leading
}

#[inline(always)]
fn project<S: Simd>(simd: S, axes: &Axes, features: &[Row]) -> [Row; GROUP] {
    let width = S::f32s::LEN;
    let mut projections = [Row([0.0; LANES]); GROUP];
    for pair in 0..LANES / width / 2 {
        let (first, second) =
            (2 * pair * width..(2 * pair + 1) * width, (2 * pair + 1) * width..(2 * pair + 2) * width);
        let mut sums = [[S::f32s::splat(simd, 0.0); 2]; GROUP];
        for (row, parts) in features.iter().zip(&axes.parts) {
            let (a, b) = (
                S::f32s::from_slice(simd, &row.0[first.clone()]),
                S::f32s::from_slice(simd, &row.0[second.clone()]),
            );
            for axis in 0..GROUP {
                sums[axis] = [a.mul_add(parts[axis], sums[axis][0]), b.mul_add(parts[axis], sums[axis][1])];
            }
        }
        for axis in 0..GROUP {
            sums[axis][0].store_slice(&mut projections[axis].0[first.clone()]);
            sums[axis][1].store_slice(&mut projections[axis].0[second.clone()]);
        }
    }
    projections
}
