use farfield_raster::OBSTACLE;

use super::cells::Cells;
use super::distances::ClassDistances;
use super::gaussian::{DiagonalGaussian, thinned};
use super::model::Model;
use super::near::NearLabels;
use super::prior::Band;
use super::votes;
use crate::{Unteachable, Voter};

/// The ground that a frame's cells are compared with, and where it lies.
pub struct Reference {
    pub means: Vec<f32>,
    /// In order.
    pub cells: Vec<usize>,
    pub band: Band,
    pub horizon: Option<f32>,
}

impl Reference {
    pub fn labelled(near: &NearLabels) -> Result<Self, Unteachable> {
        let (means, band) =
            (near.ground()?.whole.means().into(), near.band.expect("labelled ground has labels"));
        Ok(Self { means, cells: near.ground_cells.clone(), band, horizon: near.horizon })
    }

    /// With no labelled ground, what memory recognises where the near field used to be stands in for it.
    pub fn recalled(cells: &Cells, near: &NearLabels, voters: &[Voter<Model>]) -> Option<Self> {
        let trusted = votes::trusted(voters, near);
        let (best, distances) =
            (trusted.first().or(voters.first())?.model, ClassDistances::new(cells, near, &trusted));
        let (band, labels) = (best.prior.near, near.labels.pixels());
        let first = (band.top * cells.planes.height as f32) as usize * cells.planes.width;
        let is_ground =
            |&cell: &usize| labels[cell] != OBSTACLE && distances.is_clearly_ground(cell, near.params);
        let ground: Vec<usize> = (first..labels.len()).filter(is_ground).collect();
        let seen = (ground.len() >= cells.least_in_a_class())
            .then(|| DiagonalGaussian::of(cells, &thinned(&ground)));
        let means = seen.as_ref().unwrap_or(&best.ground.whole).means().into();
        Some(Self { means, cells: ground, band, horizon: near.horizon.or(best.prior.horizon) })
    }

    /// Everything just above the near field, in a band as tall as it.
    pub fn backdrop(&self, cells: &Cells) -> DiagonalGaussian {
        let (Band { top, bottom }, all) = (self.band, cells.planes.cells());
        let cell = |row: f32| (row * all as f32) as usize;
        let first = cell(top - (bottom - top)).min(all - 1);
        DiagonalGaussian::of(cells, &thinned(&Vec::from_iter(first..cell(top).max(first + 1))))
    }
}
