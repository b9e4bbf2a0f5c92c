use farfield_raster::OBSTACLE;

use super::distances::ClassDistances;
use super::frame::Frame;
use super::gaussian::{DiagonalGaussian, thinned};
use super::near::NearLabels;
use super::planes::median;
use super::prior::Band;
use super::votes::Vote;
use crate::Unteachable;

/// Of the rows of ground in an image, the top share lies too far away to stand in for a near field.
const FAR_SHARE: f32 = 0.3;

/// The ground that a frame's cells are compared with, and where it lies.
pub struct Reference {
    pub means: Vec<f32>,
    /// In order.
    pub cells: Vec<usize>,
    pub band: Band,
    /// With no labelled ground, where the ground ended in the voters' frames.
    pub remembered_middle: Option<f32>,
}

impl Reference {
    pub fn labelled(near: &NearLabels) -> Result<Self, Unteachable> {
        let (means, band) =
            (near.ground()?.whole.means().into(), near.band.expect("labelled ground has labels"));
        Ok(Self { means, cells: near.ground_cells.clone(), band, remembered_middle: None })
    }

    /// With no labelled ground, what memory recognises in the foreground stands in for it.
    pub fn recalled(
        Frame { cells, near, .. }: &Frame,
        distances: &ClassDistances,
        votes: &[Vote],
    ) -> Option<Self> {
        let (best, labels) = (votes.first()?.model, near.labels.pixels());
        let remembered_middle = median(votes.iter().filter_map(|vote| vote.model.middle()).collect());
        let end = near.horizon.or(remembered_middle).unwrap_or(0.0).clamp(0.0, 0.9);
        let band = Band { top: end + FAR_SHARE * (1.0 - end), bottom: 1.0 };
        let first = (band.top * cells.planes.height as f32) as usize * cells.planes.width;
        let is_ground =
            |&cell: &usize| labels[cell] != OBSTACLE && distances.is_clearly_ground(cell, &near.params);
        let ground: Vec<usize> = (first..labels.len()).filter(is_ground).collect();
        let seen = (ground.len() >= cells.least_in_a_class())
            .then(|| DiagonalGaussian::of(cells, &thinned(&ground)));
        let means = seen.as_ref().unwrap_or(&best.ground.whole).means().into();
        Some(Self { means, cells: ground, band, remembered_middle })
    }
}
