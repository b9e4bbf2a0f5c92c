//! The default method: each frame labels its own far field and learns from that, and memory steadies it.
//!
//! [`Adaptive::classify`] has the six steps, and `docs/default-method.md` their equations.

mod boundary;
pub(crate) mod cells;
mod colour;
mod confidence;
mod design_matrix;
mod distances;
mod features;
mod forward_backward;
mod gaussian;
pub(crate) mod lanes;
mod mahalanobis;
mod mixture;
mod model;
mod near;
mod params;
mod planes;
mod prior;
mod reference;
mod ridge;
mod self_training;
#[cfg(test)]
mod tests;
mod upsample;
mod votes;

use boundary::Boundary;
use cells::Cells;
use confidence::CellConfidence;
use design_matrix::DesignMatrix;
use distances::ClassDistances;
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence};
pub use model::Model;
use near::NearLabels;
use params::Params;
pub use params::Part;
use prior::BoundaryPrior;
use reference::Reference;
use self_training::self_train;
use upsample::upsample;

use crate::learning::learn_if_needed;
use crate::selection::{select, typed};
use crate::{Job, Learned, Memory, Method, MethodName, Outcome, Ranked, Scene, Space, Stage, Unteachable};

/// Users have nothing to tune.
#[derive(Clone, Copy, Debug)]
pub struct Adaptive {
    params: Params,
}

impl Default for Adaptive {
    fn default() -> Self {
        Self { params: Params::TUNED }
    }
}

impl Adaptive {
    /// For an ablation.
    pub fn without(part: Part) -> Self {
        Self { params: Params::TUNED.without(part) }
    }
}

impl Method for Adaptive {
    fn classify(&self, scene: &Scene, job: Job, on_stage: &mut dyn FnMut(Stage)) -> Outcome {
        let (params, cpu, space, size) =
            (&self.params.under(scene.horizon), job.cpu, self.space(scene), scene.appearance.size());

        // 1. Describe each cell, and the classes that are labelled. Choose the models that met the like.
        let cells = Cells::of(scene.appearance, cpu);
        let near = NearLabels::of(scene, &cells, params, cpu);
        on_stage(Stage::Features);
        let mut voters = select(&near, &space, &job);
        on_stage(Stage::Score);

        // 2. Take each cell relative to the near ground, or else to the ground that memory recognises.
        let reference = Reference::labelled(&near)
            .or_else(|why| Reference::recalled(&cells, &near, &typed(&voters)).ok_or(why));
        let reference = match reference {
            Ok(reference) => reference,
            Err(why) => {
                let update = learn_if_needed(&near, space, &job, &mut voters, || Err(why));
                return Outcome { confidence: Confidence::unknown(size), voters, update };
            }
        };
        let design = DesignMatrix::new(&cells, &reference.means, &reference.cells, params, cpu);

        // 3. Expect the ground to end about where geometry, or else the image, suggests.
        let prior = BoundaryPrior::of(&design, reference.band, reference.horizon, params);
        let (boundary, backdrop) = (Boundary::new(&cells, &design, &near), reference.backdrop(&cells));

        // 4. Pseudo-label the far field by that boundary, and fit a ridge regression to it.
        let own = near.ground().map(|ground| {
            Model::new(
                ground,
                near.classes().obstacle,
                &backdrop,
                prior,
                self_train(&design, &boundary, prior, &near),
            )
        });
        let update = learn_if_needed(&near, space, &job, &mut voters, || own.clone());
        on_stage(Stage::Learn);

        // 5. Average those weights with the voters', and find the boundary again.
        let trusted = votes::trusted(&typed(&voters), &near);
        let distances = ClassDistances::new(&cells, &near, &trusted);
        let scores =
            design.scores(&votes::mean_weights(own.as_ref().ok(), &trusted, &backdrop, &design, params));
        let prior = prior.steadied(trusted.iter().map(|voter| voter.model.prior), params);
        let posterior =
            boundary.posterior(Some(&scores), &distances.with_recalled_ground(&near, prior), prior);

        // 6. Keep the small things that a boundary passes over, and say how familiar each cell is.
        let confidence =
            upsample(&CellConfidence::new(&posterior, &scores, &distances, params, cpu), size, cpu);
        on_stage(Stage::Evaluate);
        Outcome { confidence, voters, update }
    }

    fn train(&self, scene: &Scene, cpu: Cpu) -> Result<Learned, Unteachable> {
        let (params, cells) = (&self.params.under(scene.horizon), Cells::of(scene.appearance, cpu));
        let near = NearLabels::of(scene, &cells, params, cpu);
        let reference = Reference::labelled(&near)?;
        let design = DesignMatrix::new(&cells, &reference.means, &reference.cells, params, cpu);
        let prior = BoundaryPrior::of(&design, reference.band, reference.horizon, params);
        let weights = self_train(&design, &Boundary::new(&cells, &design, &near), prior, &near);
        let model =
            Model::new(near.ground()?, near.classes().obstacle, &reference.backdrop(&cells), prior, weights);
        Learned::new(self.space(scene), model)
    }

    fn rank(&self, scene: &Scene, memory: &Memory, limit: usize, cpu: Cpu) -> Vec<Ranked> {
        let near = NearLabels::of(scene, &Cells::of(scene.appearance, cpu), &self.params, cpu);
        select(&near, &self.space(scene), &Job::new(memory, limit, cpu))
    }

    fn uses_embedding(&self) -> bool {
        true
    }

    fn space(&self, scene: &Scene) -> Space {
        let (features, depth) = match scene.appearance {
            Appearance::Colour(_) => (None, colour::DEPTH),
            Appearance::Features(grid) => (Some(grid.space.clone()), grid.depth),
        };
        Space { method: MethodName::Adaptive, features, depth: depth as u32, settings: String::new() }
    }
}
