//! How far up the image the ground goes. Rows are given as shares of the image's height, from the top.

use serde::{Deserialize, Serialize};

use super::planes::{Planes, median};

/// With a horizon: the share of the way up to it, from the near field, at which half the ground has ended.
const TOWARD_HORIZON: f32 = 0.65;
/// Without one: the same, in heights of the labelled band. Both heights grow with the camera's focal
/// length and its height above the ground, so their ratio depends on neither.
const BEYOND_BAND: f32 = 0.35;
/// The image's own change of look overrules that guess as they come to differ by this much.
const DOUBT_FROM: f32 = 0.10;
const DOUBT_TO: f32 = 0.18;
/// Rows differ when their means do by this much, squared, against the variance of all cells.
const LEAST_CHANGE: f32 = 0.03;
/// The rows of the near field that are searched with the rest, to anchor the lowest layer.
const ANCHOR: f32 = 0.05;
const SAME_MOUNT: f32 = 0.05;
const MOST_ROWS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extent {
    /// The band in which ground was labelled.
    pub near_top: f32,
    pub near_bottom: f32,
    /// Where the look of the ground gives way to another; `None` if ground fills the view.
    pub change: Option<f32>,
    /// Of the measured ground plane.
    pub horizon: Option<f32>,
}

impl Extent {
    /// `ground` lists at least one cell, in order.
    pub fn of(
        smooth: &[&[f32]],
        (width, height): (usize, usize),
        ground: &[usize],
        horizon: Option<f32>,
    ) -> Self {
        let rows = || ground.chunk_by(|a, b| a / width == b / width);
        let widest = rows().map(<[usize]>::len).max().unwrap_or(0);
        let mut rows = rows().filter(|row| row.len() * 16 >= widest).map(|row| row[0] / width);
        let top = rows.next().unwrap_or(0);
        let bottom = rows.next_back().unwrap_or(top) + 1;
        let share = |row: usize| row as f32 / height as f32;
        let searched = (top + (ANCHOR * height as f32).ceil() as usize).min(height);
        Self {
            near_top: share(top),
            near_bottom: share(bottom),
            change: lowest_change(smooth, width, searched, top).map(share),
            horizon: horizon.filter(|row| row.is_finite()).map(|row| row.clamp(-1.0, 1.0)),
        }
    }

    /// One frame's change of look is noisy, so take the median over those seen from a like mounting.
    pub fn steadied(self, others: impl Iterator<Item = Self>) -> Self {
        let alike = others.filter(|other| (other.near_top - self.near_top).abs() < SAME_MOUNT);
        let changes = alike.chain([self]).filter_map(|extent| extent.change).collect();
        Self { change: self.change.and(median(changes)), ..self }
    }

    /// The row by which the ground is expected to have ended in half of the columns, if it ends at all.
    pub fn middle(&self) -> Option<f32> {
        let middle = match self.horizon {
            Some(horizon) if horizon < 0.0 => return None,
            Some(horizon) => self.near_top - TOWARD_HORIZON * (self.near_top - horizon),
            None => {
                let guess = self.near_top - BEYOND_BAND * (self.near_bottom - self.near_top);
                let error = self.change? - guess;
                guess + error * ((error.abs() - DOUBT_FROM) / (DOUBT_TO - DOUBT_FROM)).clamp(0.0, 1.0)
            }
        };
        Some(middle.min(self.near_top))
    }

    pub fn check(&self) -> Result<(), String> {
        let rows =
            [self.near_top, self.near_bottom, self.change.unwrap_or(0.0), self.horizon.map_or(0.0, f32::abs)];
        let usable = rows.iter().all(|row| (0.0..=1.0).contains(row)) && self.near_top < self.near_bottom;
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
        let (mean, spread) = super::cells::mean_and_spread(plane[..rows * width].iter().copied());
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
        // Means of few cells differ by chance.
        gain / planes.len() as f32 > LEAST_CHANGE * weight + 8.0 / width as f32
    };
    let found =
        [(upper, lower), (0, upper)].into_iter().find(|&(top, cut)| top < cut && is_distinct(top, cut));
    found.map(|(_, cut)| cut * merged)
}
