//! A Gaussian with a diagonal covariance, over the features of some cells.

use serde::{Deserialize, Serialize};

use super::cells::{Cells, LARGEST, SMALLEST};
use super::colour;
use super::lanes::{at_most, mean_and_std_dev, update, update2};
use crate::block::KeyPlane;

/// One wild dimension among hundreds must not make a cell novel.
pub const LARGEST_SQUARE: f32 = 64.0;

/// More cells than this tell no more about a mean.
const MOST_CELLS: usize = 256;

/// The mean of each dimension, then the standard deviation of each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<f32>", into = "Vec<f32>")]
pub enum DiagonalGaussian {
    /// Held in place, since scoring a large memory is bound by the pointers that it follows.
    Colour([f32; 2 * colour::DEPTH]),
    Other(Box<[f32]>),
}

impl From<Vec<f32>> for DiagonalGaussian {
    fn from(values: Vec<f32>) -> Self {
        values.try_into().map_or_else(|values: Vec<f32>| Self::Other(values.into()), Self::Colour)
    }
}

impl From<DiagonalGaussian> for Vec<f32> {
    fn from(gaussian: DiagonalGaussian) -> Self {
        gaussian.values().into()
    }
}

impl DiagonalGaussian {
    /// Of at least one cell.
    pub fn of(cells: &Cells, members: &[usize]) -> Self {
        let mut values = vec![0.0; members.len()];
        let (means, std_devs): (Vec<f32>, Vec<f32>) = (cells.planes.iter().zip(&cells.least_std_devs))
            .map(|(plane, &least)| {
                update(&mut values, members, |_, cell| plane[cell]);
                let (mean, std_dev) = mean_and_std_dev(&values);
                (mean, (f64::from(std_dev).powi(2) + f64::from(least).powi(2)).sqrt() as f32)
            })
            .unzip();
        [means, std_devs].concat().into()
    }

    #[inline(always)]
    pub fn values(&self) -> &[f32] {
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
    pub fn std_devs(&self) -> &[f32] {
        &self.values()[self.values().len() / 2..]
    }

    /// The dimension that varies most, and by how many times its least standard deviation.
    pub fn widest(&self, cells: &Cells) -> (usize, f32) {
        let std_devs =
            self.std_devs().iter().zip(&cells.least_std_devs).map(|(std_dev, least)| std_dev / least);
        std_devs.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    pub fn halfway_to(&self, other: &Self) -> Self {
        self.values().iter().zip(other.values()).map(|(a, b)| a.midpoint(*b)).collect::<Vec<_>>().into()
    }

    pub fn check(&self, depth: usize) -> Result<(), String> {
        if self.values().len() != 2 * depth {
            return Err(format!("a Gaussian needs {} values, but has {}", 2 * depth, self.values().len()));
        }
        let usable = self.means().iter().all(|mean| mean.abs() <= LARGEST)
            && self.std_devs().iter().all(|std_dev| (SMALLEST..=LARGEST).contains(std_dev));
        usable
            .then_some(())
            .ok_or_else(|| "a Gaussian needs finite means and positive standard deviations".into())
    }

    /// Zero for the same Gaussian, and about one for two that barely overlap in any dimension.
    #[inline(always)]
    pub fn distance(&self, other: &Self) -> f32 {
        match (self, other) {
            // The same sum, unrolled by its known length.
            (Self::Colour(one), Self::Colour(other)) => distance(one, other),
            _ => distance(self.values(), other.values()),
        }
    }

    /// The same to each of a block of colour Gaussians, from a plane for each of their values.
    #[inline(always)]
    pub fn distances(&self, others: &[KeyPlane]) -> KeyPlane {
        let (means, std_devs) = others.split_at(colour::DEPTH);
        let mut sums = [0.0; _];
        for ((&mean, &std_dev), (means, std_devs)) in
            self.means().iter().zip(self.std_devs()).zip(means.iter().zip(std_devs))
        {
            update2(&mut sums, means, std_devs, |sum, other_mean, other_std_dev| {
                sum + apart(mean, std_dev, other_mean, other_std_dev)
            });
        }
        for sum in &mut sums {
            *sum /= colour::DEPTH as f32;
        }
        sums
    }
}

/// One dimension's part in a distance.
#[inline(always)]
fn apart(mean: f32, std_dev: f32, other_mean: f32, other_std_dev: f32) -> f32 {
    let scale = 1.0 / (std_dev + other_std_dev);
    let (shift, widening) = ((mean - other_mean) * scale, (std_dev - other_std_dev) * scale);
    at_most(2.0 * (shift * shift + widening * widening), LARGEST_SQUARE)
}

#[inline(always)]
fn distance(one: &[f32], other: &[f32]) -> f32 {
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

/// Enough of `members` to fit one to, evenly spaced.
pub fn thinned(members: &[usize]) -> Vec<usize> {
    let taken = members.len().min(MOST_CELLS);
    (0..taken).map(|n| members[n * members.len() / taken]).collect()
}
