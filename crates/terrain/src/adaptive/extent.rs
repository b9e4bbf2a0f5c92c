//! How far up the image the ground goes. Rows are given as shares of the image's height, from the top.

use serde::{Deserialize, Serialize};

use super::lanes::mean_and_spread;
use super::planes::{Planes, median};
use crate::{GROUND, Raster};

/// With a horizon: the share of the way up to it, from the near field, at which half the ground has ended.
const TOWARD_HORIZON: f32 = 0.85;
/// Without one: the same, in heights of the labelled band. Both heights grow with the camera's focal
/// length and its height above the ground, so their ratio depends only on the band's ranges.
const BEYOND_BAND: f32 = 0.37;
/// The image's own change of look overrules that guess as they come to differ by this much.
const DOUBT_FROM: f32 = 0.13;
const DOUBT_TO: f32 = 0.2;
/// Hills in haze can hide the change, so it may lift the guess only this share of the way.
const MOST_RAISED: f32 = 0.8;
/// Rows differ when their means do by this much, squared, against the variance of all cells.
const LEAST_CHANGE: f32 = 0.03;
/// Means of few cells differ by chance, by up to this for one cell of one dimension.
const CHANCE_CHANGE: f32 = 48.0;
/// The rows of the near field that are searched with the rest, to anchor the lowest layer.
const ANCHOR: f32 = 0.025;
/// Near fields whose tops differ by less were seen from a like mounting.
const SAME_MOUNT: f32 = 0.05;
/// The search is quadratic in rows, so more than this are merged.
const MOST_ROWS: usize = 128;

/// The rows in which ground is labelled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    pub top: f32,
    pub bottom: f32,
}

impl Band {
    /// Rows with only specks of ground do not count.
    #[inline(always)]
    pub fn of(labels: &Raster<u8>) -> Self {
        let mut counts = vec![0; labels.height()];
        for (count, row) in counts.iter_mut().zip(labels.pixels().chunks_exact(labels.width())) {
            for run in row.chunks(128) {
                *count +=
                    usize::from(run.iter().fold(0u8, |n, &label| n.wrapping_add(u8::from(label == GROUND))));
            }
        }
        let widest = counts.iter().copied().max().unwrap_or(0);
        let counts_as_ground = |&count: &usize| count * 16 >= widest;
        let top = counts.iter().position(counts_as_ground).unwrap_or(0);
        let bottom = counts.iter().rposition(counts_as_ground).unwrap_or(top) + 1;
        Self { top: top as f32 / counts.len() as f32, bottom: bottom as f32 / counts.len() as f32 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extent {
    pub near: Band,
    /// Where the look of the ground gives way to another; `None` if ground fills the view.
    change: Option<f32>,
    /// Of the measured ground plane.
    pub horizon: Option<f32>,
}

impl Extent {
    pub fn of(planes: &[&[f32]], width: usize, near: Band, horizon: Option<f32>) -> Self {
        let height = planes[0].len() / width;
        let row = |share: f32| ((share * height as f32).ceil() as usize).clamp(1, height);
        let change = lowest_change(planes, width, row(near.top + ANCHOR), row(near.top));
        Self {
            near,
            change: change.map(|row| row as f32 / height as f32),
            horizon: horizon.filter(|row| row.is_finite()).map(|row| row.clamp(-1.0, 1.0)),
        }
    }

    /// One frame's change of look is noisy, so take the median over those seen from a like mounting.
    pub fn steadied(self, others: impl Iterator<Item = Self>) -> Self {
        let alike = others.filter(|other| (other.near.top - self.near.top).abs() < SAME_MOUNT);
        let changes = alike.chain([self]).filter_map(|extent| extent.change).collect();
        Self { change: self.change.and(median(changes)), ..self }
    }

    /// The row by which the ground is expected to have ended in half of the columns, if it ends at all.
    pub fn middle(&self) -> Option<f32> {
        let middle = match self.horizon {
            Some(horizon) if horizon < 0.0 => return None,
            Some(horizon) => self.near.top - TOWARD_HORIZON * (self.near.top - horizon),
            None => {
                let guess = self.near.top - BEYOND_BAND * (self.near.bottom - self.near.top);
                let error = self.change? - guess;
                guess
                    + error
                        * ((error.abs() - DOUBT_FROM) / (DOUBT_TO - DOUBT_FROM))
                            .clamp(0.0, if error < 0.0 { MOST_RAISED } else { 1.0 })
            }
        };
        Some(middle.min(self.near.top))
    }

    pub fn check(&self) -> Result<(), String> {
        let rows =
            [self.near.top, self.near.bottom, self.change.unwrap_or(0.0), self.horizon.map_or(0.0, f32::abs)];
        let usable = rows.iter().all(|row| (0.0..=1.0).contains(row)) && self.near.top < self.near.bottom;
        usable
            .then_some(())
            .ok_or_else(|| format!("rows must lie in the image and in order, but are {self:?}"))
    }
}

/// Splits the first `rows` into the three most different layers, which outdoors are sky, upright things
/// and ground, and gives the top of the lowest that is distinct and starts by `last_row`.
fn lowest_change(planes: &[&[f32]], width: usize, rows: usize, last_row: usize) -> Option<usize> {
    let merged = rows.div_ceil(MOST_ROWS);
    let (rows, width, last_row) = (rows / merged, width * merged, last_row / merged);
    // For each row, the sums of the standardised means of the rows above it.
    let mut above = Planes::zeros(planes.len(), 1, rows + 1);
    for (dimension, plane) in planes.iter().enumerate() {
        let (mean, spread) = mean_and_spread(&plane[..rows * width]);
        let mut sum = 0.0;
        for (row, sums) in plane.chunks_exact(width).zip(above.iter_mut().skip(1)) {
            sum += (row.iter().sum::<f32>() / width as f32 - mean) / (spread + 0.1);
            sums[dimension] = sum;
        }
    }
    let above: Vec<&[f32]> = above.iter().collect();
    let explained = |top: usize, bottom: usize| {
        let squares: f32 = above[top].iter().zip(above[bottom]).map(|(a, b)| (a - b) * (a - b)).sum();
        squares / (bottom - top).max(1) as f32
    };
    let ends: Vec<[f32; 2]> = (0..rows).map(|row| [explained(0, row), explained(row, rows)]).collect();
    let cuts = (1..rows.min(last_row + 1)).flat_map(|lower| (0..lower).map(move |upper| (upper, lower)));
    let (_, upper, lower) = cuts
        .map(|(upper, lower)| (ends[upper][0] + explained(upper, lower) + ends[lower][1], upper, lower))
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    let is_distinct = |top: usize, cut: usize| {
        let gain = explained(top, cut) + explained(cut, rows) - explained(top, rows);
        let weight = ((cut - top) * (rows - cut)) as f32 / (rows - top) as f32;

        gain / planes.len() as f32
            > LEAST_CHANGE * weight + CHANCE_CHANGE / (width as f32 * (planes.len() as f32).sqrt())
    };
    let found =
        [(upper, lower), (0, upper)].into_iter().find(|&(top, cut)| top < cut && is_distinct(top, cut));
    found.map(|(_, cut)| cut * merged)
}
