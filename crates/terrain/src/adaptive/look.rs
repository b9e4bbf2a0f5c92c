//! What one class looked like, and how far other things lie from that.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::cells::{Cells, LARGEST, SMALLEST, mean_and_spread};
use super::colour;
use super::lanes::{at_most, update};
use super::planes::Planes;

/// One wild dimension among hundreds must not make a cell novel.
const LARGEST_SQUARE: f32 = 64.0;

/// More cells than this tell no more about a mean.
const MOST_CELLS: usize = 256;

/// The mean of each dimension, then the standard deviation of each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<f32>", into = "Vec<f32>")]
pub enum Look {
    /// Held in place, since scoring a large memory is bound by the pointers that it follows.
    Colour([f32; 2 * colour::DEPTH]),
    Other(Box<[f32]>),
}

impl From<Vec<f32>> for Look {
    fn from(values: Vec<f32>) -> Self {
        values.try_into().map_or_else(|values: Vec<f32>| Self::Other(values.into()), Self::Colour)
    }
}

impl From<Look> for Vec<f32> {
    fn from(look: Look) -> Self {
        look.values().into()
    }
}

impl Look {
    /// Of at least one cell.
    pub fn of(cells: &Cells, members: &[usize]) -> Self {
        let (means, spreads): (Vec<f32>, Vec<f32>) = (cells.planes.iter().zip(&cells.least_spreads))
            .map(|(plane, &least)| {
                let (mean, spread) = mean_and_spread(members.iter().map(|&cell| plane[cell]));
                (mean, (f64::from(spread).powi(2) + f64::from(least).powi(2)).sqrt() as f32)
            })
            .unzip();
        [means, spreads].concat().into()
    }

    #[inline(always)]
    fn values(&self) -> &[f32] {
        match self {
            Self::Colour(values) => values,
            Self::Other(values) => values,
        }
    }

    #[inline(always)]
    pub fn means(&self) -> &[f32] {
        &self.values()[..self.values().len() / 2]
    }

    #[inline(always)]
    fn spreads(&self) -> &[f32] {
        &self.values()[self.values().len() / 2..]
    }

    /// The dimension that varies most, and by how many times its least spread.
    pub fn widest(&self, cells: &Cells) -> (usize, f32) {
        let spreads = self.spreads().iter().zip(&cells.least_spreads).map(|(spread, least)| spread / least);
        spreads.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    pub fn halfway_to(&self, other: &Self) -> Self {
        self.values().iter().zip(other.values()).map(|(a, b)| a.midpoint(*b)).collect::<Vec<_>>().into()
    }

    pub fn check(&self, depth: usize) -> Result<(), String> {
        if self.values().len() != 2 * depth {
            return Err(format!("a look needs {} values, but has {}", 2 * depth, self.values().len()));
        }
        let usable = self.means().iter().all(|mean| mean.abs() <= LARGEST)
            && self.spreads().iter().all(|spread| (SMALLEST..=LARGEST).contains(spread));
        usable.then_some(()).ok_or_else(|| "a look needs finite means and positive spreads".into())
    }

    /// Zero for the same look, and about one for looks that barely overlap in any dimension.
    #[inline(always)]
    pub fn distance(&self, other: &Self) -> f32 {
        match (self, other) {
            // The same sum, unrolled by its known length.
            (Self::Colour(one), Self::Colour(other)) => distance(one, other),
            _ => distance(self.values(), other.values()),
        }
    }
}

#[inline(always)]
fn distance(one: &[f32], other: &[f32]) -> f32 {
    let apart = |mean: f32, spread: f32, other_mean: f32, other_spread: f32| {
        let scale = 1.0 / (spread + other_spread);
        let (shift, widening) = ((mean - other_mean) * scale, (spread - other_spread) * scale);
        at_most(2.0 * (shift * shift + widening * widening), LARGEST_SQUARE)
    };
    let depth = one.len() / 2;
    let (a, b, c, d) = (
        one[..depth].as_chunks::<8>(),
        one[depth..].as_chunks::<8>(),
        other[..depth].as_chunks::<8>(),
        other[depth..].as_chunks::<8>(),
    );
    let mut sums = [0.0; 8];
    for (((a, b), c), d) in a.0.iter().zip(b.0).zip(c.0).zip(d.0) {
        for lane in 0..8 {
            sums[lane] += apart(a[lane], b[lane], c[lane], d[lane]);
        }
    }
    let mut rest = [0.0; 8];
    (0..a.1.len()).for_each(|i| rest[i] = apart(a.1[i], b.1[i], c.1[i], d.1[i]));
    // Hidden from the compiler, which would otherwise divide one by one to suit the ordered sum.
    let rest: f32 = std::hint::black_box(&rest)[..a.1.len()].iter().sum();
    (sums.iter().sum::<f32>() + rest) / depth as f32
}

/// Lowers each cell's strangeness to that from the nearest of `looks`.
///
/// Strangeness is the mean squared deviation from a look, in its spreads: under one for most of its own cells.
#[inline(always)]
pub fn lower_strangeness<S: Simd>(simd: S, planes: &Planes, looks: &[&Look], least: &mut [f32]) {
    // With few dimensions the mean scatters more, so it is allowed more.
    let share = 1.0 / (planes.depth() + 2) as f32;
    let scaled = looks.iter().flat_map(|look| look.means().iter().zip(look.spreads()));
    let scaled: Vec<(f32, f32)> = scaled.map(|(&mean, spread)| (mean, 1.0 / spread)).collect();
    let mut block = vec![[[0.0; 16]; 2]; planes.depth()];
    for (first, least) in (0..).step_by(32).zip(least.chunks_mut(32)) {
        for (out, plane) in block.iter_mut().zip(planes.iter()) {
            match plane[first..].first_chunk::<32>() {
                Some(whole) => out.as_flattened_mut().copy_from_slice(whole),
                None => out.as_flattened_mut()[..least.len()].copy_from_slice(&plane[first..]),
            }
        }
        let mut nearest = [f32x16::splat(simd, f32::MAX); 2];
        for look in scaled.chunks_exact(block.len()) {
            let mut sums = [f32x16::splat(simd, 0.0); 2];
            for (halves, &(mean, scale)) in block.iter().zip(look) {
                for (sum, half) in sums.iter_mut().zip(halves) {
                    let deviation = (f32x16::from_slice(simd, half) - mean) * scale;
                    *sum += (deviation * deviation).min(LARGEST_SQUARE);
                }
            }
            nearest = [nearest[0].min(sums[0]), nearest[1].min(sums[1])];
        }
        let nearest = [nearest[0].to_array(), nearest[1].to_array()];
        update(least, nearest.as_flattened(), |least, sum| at_most(share * sum, least));
    }
}

/// Enough of `members` for a look, evenly spaced.
pub fn thinned(members: &[usize]) -> Vec<usize> {
    let taken = members.len().min(MOST_CELLS);
    (0..taken).map(|n| members[n * members.len() / taken]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Cpu;

    #[test]
    fn strangeness_matches_a_plain_search_at_each_level() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (cells, depth) in [(1, 1), (32, 6), (75, 19)] {
            let mut planes = Planes::zeros(cells, 1, depth);
            planes.iter_mut().flatten().for_each(|value| *value = 4.0 * rng.f32());
            let looks =
                [(); 3].map(|()| Look::from((0..2 * depth).map(|_| 0.1 + rng.f32()).collect::<Vec<_>>()));
            let from = |look: &Look, cell: usize| {
                let deviations = planes
                    .iter()
                    .enumerate()
                    .map(|(d, plane)| (plane[cell] - look.values()[d]) / look.values()[depth + d]);
                deviations.map(|z| (z * z).min(LARGEST_SQUARE)).sum::<f32>() / (depth + 2) as f32
            };
            for (name, cpu) in Cpu::levels() {
                let mut fast = vec![9.0; cells];
                fearless_simd::dispatch!(cpu.level, simd => lower_strangeness(simd, &planes, &looks.each_ref(), &mut fast));
                for (cell, fast) in fast.into_iter().enumerate() {
                    let plain = looks.iter().map(|look| from(look, cell)).fold(9.0, f32::min);
                    assert!((fast - plain).abs() < 1e-3, "{name}: {fast} for {plain}");
                }
            }
        }
    }
}
