//! Step 3: how far up the image the ground is expected to go. Rows are shares of its height, from the top.

use farfield_raster::{GROUND, Raster};
use serde::{Deserialize, Serialize};

use super::design_matrix::DesignMatrix;
use super::lanes::{mean_and_std_dev, update};
use super::params::Params;
use super::planes::{Planes, median};

/// Means of few cells differ by chance, by up to this for one cell of one dimension.
const CHANCE_CHANGE: f32 = 48.0;
/// The rows of the near field that are searched with the rest, to anchor the lowest layer.
const ANCHOR: f32 = 0.025;
/// Dimensions past this many add cost to the search, and little else.
const SEARCHED_DEPTH: usize = 64;
/// The search is quadratic in rows, so more than this are merged.
const MOST_ROWS: usize = 128;

/// The rows in which ground is labelled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    pub top: f32,
    pub bottom: f32,
}

impl Band {
    /// Rows with only specks of ground do not count. They are lines of this `tilt`, named by their middles.
    #[inline(always)]
    pub fn of(labels: &Raster<u8>, tilt: f32) -> Self {
        const RUN: usize = 64;
        let (width, height) = labels.size();
        let middle = |run: usize| (run * RUN).midpoint(width.min((run + 1) * RUN)) as f32 / width as f32;
        let shifts = Vec::from_iter(
            (0..width.div_ceil(RUN)).map(|run| (tilt * (0.5 - middle(run)) * height as f32) as isize),
        );
        let mut counts = vec![0; height];
        for (y, row) in labels.pixels().chunks_exact(width).enumerate() {
            for (run, &shift) in row.chunks(RUN).zip(&shifts) {
                let found = run.iter().fold(0u8, |n, &label| n.wrapping_add(u8::from(label == GROUND)));
                counts[y.saturating_add_signed(shift).min(height - 1)] += usize::from(found);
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
pub struct BoundaryPrior {
    pub near: Band,
    /// The change point, where the ground gives way to something else; `None` if ground fills the view.
    /// It is not read where there is a horizon.
    change: Option<f32>,
    /// Of the measured ground plane.
    pub horizon: Option<f32>,
}

impl BoundaryPrior {
    pub fn of(design: &DesignMatrix, near: Band, horizon: Option<f32>, params: &Params) -> Self {
        let (planes, Planes { width, height, .. }) =
            (Vec::from_iter(design.smoothed().take(SEARCHED_DEPTH)), &design.terms);
        let (width, height) = (*width, *height);
        let row = |share: f32| ((share * height as f32).ceil() as usize).clamp(1, height);
        let horizon = horizon.filter(|row| row.is_finite()).map(|row| row.clamp(-1.0, 1.0));
        let change = || change_point(&planes, width, row(near.top + ANCHOR), row(near.top), params);
        let change = horizon.is_none().then(change).flatten().map(|row| row as f32 / height as f32);
        Self { near, change, horizon }
    }

    /// `None` if the ground does not end in the image.
    pub fn expectation(&self, remembered_middle: Option<f32>, params: &Params) -> Option<Expectation> {
        let Band { top, bottom } = self.near;
        let middle = match self.horizon {
            Some(horizon) if horizon < 0.0 => return None,
            Some(horizon) => top - params.toward_horizon * (top - horizon),
            None => {
                // Each guess is far out for some camera or some scene, but seldom are two.
                let guess = remembered_middle.unwrap_or(top - params.beyond_band * (bottom - top));
                let change = self.change.map(|row| if params.change_point { row } else { guess })?;
                median(vec![guess, change, params.usual_middle])? + params.caution
            }
        }
        .min(top);
        let unit = if self.horizon.is_some() { bottom - middle } else { 1.0 - params.usual_middle };
        Some(Expectation { middle, unit, near_top: top })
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

#[derive(Clone, Copy, Debug)]
pub struct Expectation {
    /// The row by which the ground is expected to have ended in half of the columns.
    pub middle: f32,
    /// The height of the ground below that, against which a rise is measured.
    pub unit: f32,
    pub near_top: f32,
}

/// The row that the ground reaches in a quarter of the columns. In many of the rest, something near hides it.
pub fn measured_middle(posterior: &[f32], width: usize) -> f32 {
    let (height, mut tops) = (posterior.len() / width, vec![1.0f32; width]);
    for (y, row) in posterior.chunks_exact(width).enumerate().rev() {
        update(&mut tops, row, |top, share| if share > 0.5 { y as f32 / height as f32 } else { top });
    }
    *tops.select_nth_unstable_by(width / 4, f32::total_cmp).1
}

/// Change-point detection. Splits the first `rows` into the three most different layers, which outdoors are sky, upright things
/// and ground, and gives the top of the lowest that is distinct and starts by `last_row`.
fn change_point(
    planes: &[&[f32]],
    width: usize,
    rows: usize,
    last_row: usize,
    params: &Params,
) -> Option<usize> {
    let merged = rows.div_ceil(MOST_ROWS);
    let (rows, width, last_row) = (rows / merged, width * merged, last_row / merged);
    // For each row, the sums of the standardised means of the rows above it.
    let mut above = Planes::zeros(planes.len(), 1, rows + 1);
    for (dimension, plane) in planes.iter().enumerate() {
        let (mean, std_dev) = mean_and_std_dev(&plane[..rows * width]);
        let mut sum = 0.0;
        for (row, sums) in plane.chunks_exact(width).zip(above.iter_mut().skip(1)) {
            sum += (row.iter().sum::<f32>() / width as f32 - mean) / (std_dev + 0.1);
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
            > params.least_change * weight + CHANCE_CHANGE / (width as f32 * (planes.len() as f32).sqrt())
    };
    let found =
        [(upper, lower), (0, upper)].into_iter().find(|&(top, cut)| top < cut && is_distinct(top, cut));
    found.map(|(_, cut)| cut * merged)
}
