//! The features that prototypes are written in: the default method's for each cell, and an embedding's.
//!
//! Stored models depend on them, so a change here needs a new [`space`].

use farfield_raster::{Appearance, FeatureImage};

use crate::adaptive::{Description, colour};
use crate::{MethodName, Space};

/// One upright frame, as a grid of cells.
pub struct Features {
    pub space: Space,
    pub width: usize,
    pub height: usize,
    /// Colour's first, if there is any, and then a network's.
    pub(super) planes: Vec<Vec<f32>>,
    /// The standard deviation over the frame of each of the network's.
    pub std_devs: Vec<f32>,
}

/// The difficulty models that can meet a frame.
pub fn space(appearance: &Appearance, embedding: Option<&FeatureImage>) -> Space {
    let (features, depth, settings) = match (appearance, embedding) {
        (Appearance::Features(grid), _) => (Some(&grid.space), grid.depth, ""),
        (Appearance::Colour(_), Some(grid)) => (Some(&grid.space), colour::DEPTH + grid.depth, "with colour"),
        (Appearance::Colour(_), None) => (None, colour::DEPTH, ""),
    };
    let (features, settings) = (features.cloned(), settings.into());
    Space { method: MethodName::Difficulty, features, depth: depth as u32, settings }
}

impl Features {
    /// `space` is that of what was described.
    pub fn of(space: Space, Description { cells, embedding }: &Description) -> Self {
        let (width, height) = (cells.planes.width, cells.planes.height);
        let mut planes = Vec::from_iter(cells.planes.iter().map(|plane| smoothed(plane, width)));
        let mut std_devs = cells.units.clone();
        if cells.is_colour {
            remove_exposure(&mut planes[colour::BRIGHTNESS]);
            std_devs.clear();
            if let Some(embedding) = embedding {
                let all = Vec::from_iter(0..width * height);
                planes.extend(embedding.at(&all).map(|plane| smoothed(&plane, width)));
                std_devs.extend(&embedding.grid.units);
            }
        }
        Self { space, width, height, planes, std_devs }
    }

    /// Cells that were kept from a frame, one after another, as one row.
    pub fn of_row(space: &Space, std_devs: &[f32], cells: &[f32]) -> Self {
        let depth = space.depth as usize;
        let planes = (0..depth).map(|n| cells.iter().skip(n).step_by(depth).copied().collect()).collect();
        Self {
            space: space.clone(),
            width: cells.len() / depth,
            height: 1,
            planes,
            std_devs: std_devs.into(),
        }
    }

    /// Those of one cell, counted row by row.
    pub fn of_cell(&self, cell: usize) -> impl Iterator<Item = f32> {
        self.planes.iter().map(move |plane| plane[cell])
    }
}

/// The mean of each cell and its two neighbours in a row. Far away, the cells above and below are other ground.
fn smoothed(plane: &[f32], width: usize) -> Vec<f32> {
    let mut means = plane.to_vec();
    for (means, row) in means.chunks_exact_mut(width).zip(plane.chunks_exact(width)).filter(|_| width > 2) {
        for (mean, ((left, own), right)) in
            means[1..].iter_mut().zip(row.iter().zip(&row[1..]).zip(&row[2..]))
        {
            *mean = (left + own + right) * (1.0 / 3.0);
        }
    }
    means
}

/// Takes log brightness relative to the whole image's, as an ideal automatic exposure would, so that cameras agree.
fn remove_exposure(brightness: &mut [f32]) {
    // Every seventh cell is plenty, and does not keep time with the columns.
    let levels = brightness.iter().step_by(7).map(|level| level.exp());
    let mean = (levels.clone().sum::<f32>() / levels.len() as f32).ln();
    brightness.iter_mut().for_each(|level| *level -= mean);
}
