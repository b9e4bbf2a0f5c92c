//! Step 1: all that the later steps read of a scene.

use farfield_parallel::Cpu;

use super::cells::Cells;
use super::description::Description;
use super::design_matrix::SMOOTHED;
use super::embedding::Embedding;
use super::exemplars::Exemplars;
use super::gaussian::{DiagonalGaussian, thinned};
use super::near::NearLabels;
use super::params::Params;
use super::planes::blurred_at;
use crate::Scene;

pub struct Frame<'a> {
    pub cells: &'a Cells,
    pub embedding: Option<&'a Embedding>,
    pub near: NearLabels,
}

impl<'a> Frame<'a> {
    pub fn of(
        scene: &Scene,
        Description { cells, embedding }: &'a Description,
        params: &Params,
        cpu: Cpu,
    ) -> Self {
        Self { near: NearLabels::of(scene, cells, params, cpu), cells, embedding: embedding.as_ref() }
    }

    /// The lower half of the image, whatever its class: what a robot with no near field knows a place by.
    pub fn foreground(&self) -> DiagonalGaussian {
        let all = self.cells.planes.cells();
        DiagonalGaussian::of(self.cells, &thinned(&Vec::from_iter(all / 2..all)))
    }

    /// These cells' features, the same smoothed, and their embedding. Each comes with whether it is ground.
    pub fn exemplars(&self, chosen: impl Iterator<Item = (usize, bool)>) -> Exemplars {
        let ((chosen, labels), planes): ((Vec<_>, Vec<_>), _) = (chosen.unzip(), &self.cells.planes);
        let plain = planes.iter().map(|plane| chosen.iter().map(|&cell| plane[cell]).collect());
        let smoothed = planes.iter().take(SMOOTHED).map(|plane| blurred_at(plane, planes.width, &chosen));
        let embedded = self.embedding.iter().flat_map(|embedding| embedding.at(&chosen));
        Exemplars::new(labels, plain.chain(smoothed).chain(embedded))
    }
}
