//! What one class looked like, and how far other things lie from that.

use serde::{Deserialize, Serialize};

use super::cells::{Cells, LARGEST, SMALLEST, mean_and_spread};
use super::lanes::{at_most, update};
use super::planes::Planes;

/// One wild dimension among hundreds must not make a cell novel.
const LARGEST_SQUARE: f32 = 64.0;

/// The mean of each dimension, then the standard deviation of each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Look(Box<[f32]>);

impl Look {
    /// Of at least one cell.
    pub fn of(cells: &Cells, members: &[usize]) -> Self {
        let (means, spreads): (Vec<f32>, Vec<f32>) = (cells.planes.iter().zip(&cells.least_spreads))
            .map(|(plane, &least)| {
                let (mean, spread) = mean_and_spread(members.iter().map(|&cell| plane[cell]));
                (mean, (f64::from(spread).powi(2) + f64::from(least).powi(2)).sqrt() as f32)
            })
            .unzip();
        Self([means, spreads].concat().into())
    }

    #[inline(always)]
    pub fn means(&self) -> &[f32] {
        &self.0[..self.0.len() / 2]
    }

    #[inline(always)]
    fn spreads(&self) -> &[f32] {
        &self.0[self.0.len() / 2..]
    }

    /// The dimension that varies most, and its spread in units.
    pub fn widest(&self, cells: &Cells) -> (usize, f32) {
        let spreads = self.spreads().iter().zip(&cells.units).map(|(spread, unit)| spread / unit);
        spreads.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    pub fn check(&self, depth: usize) -> Result<(), String> {
        if self.0.len() != 2 * depth {
            return Err(format!("a look needs {} values, but has {}", 2 * depth, self.0.len()));
        }
        let usable = self.means().iter().all(|mean| mean.abs() <= LARGEST)
            && self.spreads().iter().all(|spread| (SMALLEST..=LARGEST).contains(spread));
        usable.then_some(()).ok_or_else(|| "a look needs finite means and positive spreads".into())
    }

    /// Zero for the same look, and about one for looks that barely overlap in any dimension.
    #[inline(always)]
    pub fn distance(&self, other: &Self) -> f32 {
        let apart = |mean: f32, spread: f32, other_mean: f32, other_spread: f32| {
            let scale = 1.0 / (spread + other_spread);
            let (shift, widening) = ((mean - other_mean) * scale, (spread - other_spread) * scale);
            at_most(2.0 * (shift * shift + widening * widening), LARGEST_SQUARE)
        };
        let [a, b, c, d] =
            [self.means(), self.spreads(), other.means(), other.spreads()].map(<[f32]>::as_chunks::<8>);
        let mut sums = [0.0; 8];
        for (((a, b), c), d) in a.0.iter().zip(b.0).zip(c.0).zip(d.0) {
            for lane in 0..8 {
                sums[lane] += apart(a[lane], b[lane], c[lane], d[lane]);
            }
        }
        let rest: f32 = (0..a.1.len()).map(|i| apart(a.1[i], b.1[i], c.1[i], d.1[i])).sum();
        (sums.iter().sum::<f32>() + rest) / self.means().len() as f32
    }

    /// Each cell's mean squared deviation from this look: under one for most of its own cells.
    #[inline(always)]
    pub fn strangeness(&self, planes: &Planes, out: &mut [f32]) {
        // With few dimensions the mean scatters more, so it is allowed more.
        let share = 1.0 / (planes.depth() + 2) as f32;
        out.fill(0.0);
        for ((plane, &mean), &spread) in planes.iter().zip(self.means()).zip(self.spreads()) {
            let scale = 1.0 / spread;
            update(out, plane, |sum, value| {
                let deviation = (value - mean) * scale;
                sum + share * at_most(deviation * deviation, LARGEST_SQUARE)
            });
        }
    }
}
