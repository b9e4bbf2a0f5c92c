//! Steps 2 to 4: what a frame makes of itself. If it has labelled ground, no voter has a part in this.

use super::boundary::Boundary;
use super::design_matrix::DesignMatrix;
use super::frame::Frame;
use super::model::{Model, Sample};
use super::prior::{BoundaryPrior, Expectation, measured_middle};
use super::reference::Reference;
use super::sampling;
use super::self_training::self_train;
use crate::Unteachable;

pub struct Survey<'a> {
    pub frame: &'a Frame<'a>,
    pub reference: Reference,
    pub design: DesignMatrix,
    prior: BoundaryPrior,
    pub expected: Option<Expectation>,
    pub boundary: Boundary<'a>,
}

impl<'a> Survey<'a> {
    pub fn new(frame: &'a Frame, reference: Reference) -> Self {
        let Frame { cells, near, .. } = frame;
        let design = DesignMatrix::new(cells, &reference.means, &reference.cells, &near.params, near.cpu);
        let prior = BoundaryPrior::of(&design, reference.band, near.horizon, &near.params);
        let expected = prior.expectation(reference.remembered_middle, &near.params);
        let boundary = Boundary::new(frame, &design, expected);
        Self { frame, reference, design, prior, expected, boundary }
    }

    /// The frame's own weights, fitted to the boundary that it finds with these `scores`, or with none.
    pub fn self_train(&self, scores: Option<&[f32]>) -> Option<Vec<f32>> {
        let near = &self.frame.near;
        self_train(&self.design, &self.boundary.posterior(scores, &near.labels), self.expected, near)
    }

    /// What the frame teaches, given its own weights.
    pub fn lesson(&self, weights: Option<&[f32]>) -> Result<Model, Unteachable> {
        let (frame, near) = (self.frame, &self.frame.near);
        let (ground, weights) = (near.ground()?.clone(), weights.expect("labelled ground is fitted"));
        let posterior = self.boundary.posterior(Some(&self.design.scores(weights)), &near.labels);
        let middle = self.expected.map(|_| measured_middle(&posterior, near.labels.width()));
        let labelled = sampling::labelled(frame);
        let exemplars = frame.exemplars(labelled.chain(sampling::far(frame, &posterior, middle)));
        Ok(Model {
            ground,
            obstacle: near.classes().obstacle.cloned(),
            foreground: frame.foreground(),
            weights: weights.into(),
            prior: self.prior,
            sample: Some(Box::new(Sample { middle, exemplars })),
        })
    }
}
