//! The default method: each frame labels its own far field and learns from that, and memory adds
//! what other frames were taught.
//!
//! [`Adaptive::classify`] has the seven steps, and `docs/default-method.md` their equations.

mod boundary;
pub(crate) mod cells;
pub(crate) mod colour;
mod confidence;
mod description;
mod design_matrix;
mod distances;
mod embedding;
mod exceptions;
mod exemplars;
mod features;
mod forward_backward;
mod frame;
mod gaussian;
pub(crate) mod lanes;
mod mahalanobis;
mod mixture;
mod model;
mod near;
mod params;
mod places;
mod planes;
mod pool;
mod prior;
mod recall;
mod reference;
mod ridge;
mod sampling;
mod self_training;
mod standing;
mod survey;
#[cfg(test)]
mod tests;
mod upsample;
mod votes;

use std::borrow::Cow;

use confidence::CellConfidence;
pub use description::Description;
use distances::ClassDistances;
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence};
use frame::Frame;
pub use model::Model;
use params::Params;
pub use params::Part;
use places::LikePlaces;
use recall::Recall;
use reference::Reference;
use survey::Survey;
use upsample::upsample;
use votes::Vote;

use crate::learning::learn_if_needed;
use crate::selection::select;
use crate::{Job, Learned, Memory, Method, MethodName, Outcome, Ranked, Scene, Space, Stage, Unteachable};

/// How the settings of a model's space begin, if it holds exemplars.
pub(crate) const EXEMPLARS: &str = "exemplars";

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
        let (space, size) = (self.space(scene), scene.appearance.size());
        // 1. Describe each cell, and the classes that are labelled. Choose the models that met the like.
        let description = described(scene, job.cpu);
        let frame = Frame::of(scene, &description, &self.params, job.cpu);
        let near = &frame.near;
        on_stage(Stage::Features);
        let chosen = voters(&frame, &space, &job);
        on_stage(Stage::Score);

        // 2 to 4. Take each cell relative to the near ground, expect a boundary, and self-train by that.
        let labelled = Reference::labelled(near).map(|reference| Survey::new(&frame, reference));
        let own = labelled.as_ref().ok().and_then(|survey| survey.self_train(None));
        let lesson = || labelled.as_ref().map_err(Clone::clone)?.lesson(own.as_deref());
        let mut voters = as_reported(chosen.clone(), &frame);
        let update = learn_if_needed(near, space.clone(), &job, &mut voters, lesson);
        on_stage(Stage::Learn);

        // 5. Fit another regression to the exemplars of the frame and of its voters, a new model included.
        let votes = if near.is_empty() { &chosen } else { &voters };
        let votes = Vec::from_iter(votes.iter().filter_map(|voter| Vote::of(voter, &space)));
        let trusted = votes::trusted(&votes, near);
        let distances = ClassDistances::new(frame.cells, near, &trusted);
        // With no labelled ground, steps 2 to 4 must wait for what memory recognises.
        let recalled = || Some(Survey::new(&frame, Reference::recalled(&frame, &distances, &votes)?));
        let Some(survey) = labelled.ok().or_else(recalled) else {
            return Outcome { confidence: Confidence::unknown(size), voters, update };
        };
        let recall = Recall::new(&survey, &trusted);
        let own = own.or_else(|| survey.self_train(Some(&recall.scores(None))));

        // 6. Put the regressions together, and find the boundary again.
        let scores = recall.scores(own.as_deref());
        let labels = distances.with_recalled_ground(near, survey.expected.map(|expected| expected.middle));
        let posterior = survey.boundary.posterior(Some(&scores), &labels);

        // 7. Keep the things that a boundary passes over, and say how familiar each cell is.
        let margins = exceptions::margins(&survey, &scores, recall.pooled.as_deref(), &distances);
        let confidence =
            CellConfidence::new(&posterior, &scores, &margins, &distances, &near.params, job.cpu);
        let confidence = upsample(&confidence, size, job.cpu);
        on_stage(Stage::Evaluate);
        Outcome { confidence, voters, update }
    }

    fn train(&self, scene: &Scene, cpu: Cpu) -> Result<Learned, Unteachable> {
        let description = described(scene, cpu);
        let frame = Frame::of(scene, &description, &self.params, cpu);
        let survey = Survey::new(&frame, Reference::labelled(&frame.near)?);
        Learned::new(self.space(scene), survey.lesson(survey.self_train(None).as_deref())?)
    }

    fn rank(&self, scene: &Scene, memory: &Memory, limit: usize, cpu: Cpu) -> Vec<Ranked> {
        let description = described(scene, cpu);
        let frame = Frame::of(scene, &description, &self.params, cpu);
        as_reported(voters(&frame, &self.space(scene), &Job::new(memory, limit, cpu)), &frame)
    }

    fn is_scale_free(&self) -> bool {
        true
    }

    fn reads_description(&self) -> bool {
        true
    }

    fn space(&self, scene: &Scene) -> Space {
        let (features, depth) = match scene.appearance {
            Appearance::Colour(_) => (None, colour::DEPTH),
            Appearance::Features(grid) => (Some(grid.space.clone()), grid.depth),
        };
        // Models of format 1 have no settings, so the nodes that made them let none of these vote.
        let settings = match scene.embedding {
            Some(grid) => format!("{EXEMPLARS} embedding={}:{}", grid.space, grid.depth),
            None => EXEMPLARS.into(),
        };
        Space { method: MethodName::Adaptive, features, depth: depth as u32, settings }
    }
}

fn described<'a>(scene: &Scene<'a>, cpu: Cpu) -> Cow<'a, Description> {
    scene
        .description
        .map_or_else(|| Cow::Owned(Description::of(scene.appearance, scene.embedding, cpu)), Cow::Borrowed)
}

fn voters(frame: &Frame, space: &Space, job: &Job) -> Vec<Ranked> {
    if frame.near.is_empty() {
        select(&LikePlaces::of(frame), space, job)
    } else {
        select(&frame.near, space, job)
    }
}

/// To a caller, a score says how well a model did on the near field.
fn as_reported(voters: Vec<Ranked>, frame: &Frame) -> Vec<Ranked> {
    let reported = |voter: Ranked| Ranked { score: voter.score.filter(|_| !frame.near.is_empty()), ..voter };
    voters.into_iter().map(reported).collect()
}
