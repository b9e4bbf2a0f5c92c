//! Each cell's squared Mahalanobis distance from the nearest of some Gaussians.
//!
//! It is divided by about the number of dimensions, so it is under one for most of a Gaussian's own cells.

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::gaussian::{DiagonalGaussian, LARGEST_SQUARE};
use super::lanes::{at_most, update};
use super::planes::Planes;

const NEVER_SEEN: f32 = 100.0;
/// Cells that are measured together.
pub const BLOCK: usize = 32;

/// Gaussians, of which the nearest counts: each mean, with one over its standard deviation.
pub struct Group(Vec<(f32, f32)>);

impl Group {
    pub fn of<'a>(gaussians: impl IntoIterator<Item = &'a DiagonalGaussian>) -> Self {
        let dimensions =
            gaussians.into_iter().flat_map(|gaussian| gaussian.means().iter().zip(gaussian.std_devs()));
        Self(dimensions.map(|(&mean, std_dev)| (mean, 1.0 / std_dev)).collect())
    }
}

/// Gives these cells' distance from each group, reading the planes once for them all.
#[inline(always)]
pub fn mahalanobis_squared<S: Simd>(
    simd: S,
    planes: &Planes,
    cells: Range<usize>,
    groups: &[Group],
    out: &mut [&mut [f32]],
) {
    // With few dimensions the mean scatters more, so it is allowed more.
    let share = 1.0 / (planes.depth() + 2) as f32;
    let mut block = vec![[[0.0; BLOCK / 2]; 2]; planes.depth()];
    for first in cells.clone().step_by(BLOCK) {
        for (out, plane) in block.iter_mut().zip(planes.iter()) {
            match plane[first..].first_chunk::<BLOCK>() {
                Some(whole) => out.as_flattened_mut().copy_from_slice(whole),
                None => out.as_flattened_mut()[..plane.len() - first].copy_from_slice(&plane[first..]),
            }
        }
        for (Group(gaussians), out) in groups.iter().zip(&mut *out) {
            let mut nearest = [f32x16::splat(simd, f32::MAX); 2];
            for gaussian in gaussians.chunks_exact(block.len()) {
                let mut sums = [f32x16::splat(simd, 0.0); 2];
                for (halves, &(mean, scale)) in block.iter().zip(gaussian) {
                    for (sum, half) in sums.iter_mut().zip(halves) {
                        let deviation = (f32x16::from_slice(simd, half) - mean) * scale;
                        *sum += (deviation * deviation).min(LARGEST_SQUARE);
                    }
                }
                nearest = [nearest[0].min(sums[0]), nearest[1].min(sums[1])];
            }
            let nearest = [nearest[0].to_array(), nearest[1].to_array()];
            update(&mut out[first - cells.start..], nearest.as_flattened(), |_, sum| {
                at_most(share * sum, NEVER_SEEN)
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use farfield_parallel::Cpu;

    use super::*;

    #[test]
    fn each_distance_matches_a_plain_search_at_each_level() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (cells, depth) in [(1, 1), (32, 6), (75, 19)] {
            let mut planes = Planes::zeros(cells, 1, depth);
            planes.iter_mut().flatten().for_each(|value| *value = 4.0 * rng.f32());
            let gaussians = [(); 3].map(|()| {
                DiagonalGaussian::from((0..2 * depth).map(|_| 0.1 + rng.f32()).collect::<Vec<_>>())
            });
            let from = |gaussian: &DiagonalGaussian, cell: usize| {
                let deviations = planes
                    .iter()
                    .enumerate()
                    .map(|(d, plane)| (plane[cell] - gaussian.means()[d]) / gaussian.std_devs()[d]);
                deviations.map(|z| (z * z).min(LARGEST_SQUARE)).sum::<f32>() / (depth + 2) as f32
            };
            for (name, cpu) in Cpu::levels() {
                let mut fast = vec![0.0; cells];
                fearless_simd::dispatch!(cpu.level, simd => mahalanobis_squared(simd, &planes, 0..cells, &[Group::of(&gaussians)], &mut [&mut fast]));
                for (cell, fast) in fast.into_iter().enumerate() {
                    let plain =
                        gaussians.iter().map(|gaussian| from(gaussian, cell)).fold(NEVER_SEEN, f32::min);
                    assert!((fast - plain).abs() < 1e-3, "{name}: {fast} for {plain}");
                }
            }
        }
    }
}
