//! Procopio, Mulligan and Grudic (2007): a memory of linear SVMs, each of which knows where it applies.

mod block;
mod cover;
mod fold;
mod lanes;
mod learn;
mod model;
mod params;
mod planes;
mod project;
mod rules;
mod score;
mod svm;
#[cfg(test)]
mod tests;
mod windows;

use std::cell::OnceCell;

use block::Block;
use farfield_check::Invalid;
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence, GROUND, OBSTACLE, Raster, Rgb};
use fastrand::Rng;
pub use model::Model;
use ndarray::Array2;
pub use params::Params;
use project::{Slots, project};
pub use rules::{Combination, Rules};
use score::ScoringSet;
use windows::Window;

use crate::samples::{Labelled, labels_on_grid};
use crate::{Ensemble, MethodName, Scene, Space, Unteachable, Voter};

/// The paper's method, with checked parameters.
#[derive(Clone, Debug)]
pub struct Paper {
    params: Params,
    window: Window,
    rules: Rules,
}

/// A frame's labels. Its features are never held: each step makes those that it needs.
pub struct Prepared<'a> {
    appearance: &'a Appearance<'a>,
    near: Option<Labelled<'a>>,
    scoring_set: OnceCell<ScoringSet>,
    cpu: Cpu,
}

impl Paper {
    pub fn new(params: Params) -> Result<Self, Invalid> {
        params.check()?;
        let rules =
            Rules { combination: params.combination, min_score: params.min_voter_score, kept_weights: None };
        Ok(Self { window: Window::of(&params), params, rules })
    }

    /// These rules take the place of those in the parameters.
    pub fn with_rules(self, rules: Rules) -> Self {
        Self { rules, ..self }
    }

    /// The paper's features of these row-major pixels, a row for each: every channel's histogram, as
    /// shares of the window.
    pub fn histograms(&self, image: &Raster<Rgb>, pixels: &[usize]) -> Array2<f64> {
        planes::histograms(image, self.window, pixels)
    }

    /// [`Ensemble::evaluate`], with a weight for each voter from what only the caller knows, such as its age.
    pub fn evaluate_weighted(
        &self,
        prepared: &Prepared,
        voters: &[Voter<Model>],
        priors: Option<&[f32]>,
    ) -> Confidence {
        let passes = |voter: &&Voter<Model>| voter.score.is_none_or(|score| score >= self.rules.min_score);
        let voters = &voters[..voters.iter().take_while(passes).count().max(1).min(voters.len())];
        let fold = self.rules.combination.fold(voters, priors, self.params.scored_points);
        let mut models: Vec<&Model> = voters.iter().map(|voter| voter.model).collect();
        let bare: Vec<Model>;
        if self.rules.combination == Combination::SvmVote {
            bare = models.iter().map(|model| model.as_svm()).collect();
            models = bare.iter().collect();
        }
        let densities: Vec<_> = models.iter().map(|model| model.densities).collect();

        let (appearance, cpu) = (prepared.appearance, prepared.cpu);
        let mut confidence = Confidence::unknown(appearance.size());
        if models.is_empty() {
            return confidence;
        }
        cpu.for_each(confidence.bands(cpu), |(rows, [ground, obstacle])| {
            let mut slots = vec![Slots::NOWHERE; models.len()];
            Block::for_each(cpu.level, appearance, self.window, rows, |block, place| {
                project(cpu.level, block, &models, &mut slots);
                let combined = fold.apply(cpu.level, &densities, &slots);
                ground[place.clone()].copy_from_slice(&combined[0][..place.len()]);
                obstacle[place.clone()].copy_from_slice(&combined[1][..place.len()]);
            });
        });
        confidence
    }
}

impl Ensemble for Paper {
    type Model = Model;
    type Prepared<'a> = Prepared<'a>;

    fn model_space(&self, appearance: &Appearance) -> Space {
        let Window { bins, width, height } = self.window;
        let (features, depth, settings) = match appearance {
            Appearance::Colour(_) => (None, 3 * bins, format!("bins={bins} window={width}x{height}")),
            Appearance::Features(grid) => (Some(grid.space.clone()), grid.depth, String::new()),
        };
        Space { method: MethodName::Paper, features, depth: depth as u32, settings }
    }

    fn prepare<'a>(&self, scene: &Scene<'a>, cpu: Cpu) -> Prepared<'a> {
        let near =
            scene.labels.map(|labels| Labelled::new(labels_on_grid(labels, scene.appearance.size(), cpu)));
        let near = near.filter(|near| near.count(GROUND) + near.count(OBSTACLE) > 0);
        Prepared { appearance: scene.appearance, near, scoring_set: OnceCell::new(), cpu }
    }

    fn score(&self, prepared: &Prepared, models: &[&Model]) -> Option<Vec<f32>> {
        let near = prepared.near.as_ref()?;
        let scoring_set = prepared.scoring_set.get_or_init(|| {
            let points = near.sample(self.params.scored_points, &mut Rng::with_seed(!self.params.seed));
            ScoringSet::new(prepared.appearance, self.window, &points)
        });
        Some(scoring_set.scores(prepared.cpu.level, models))
    }

    fn learn_below_score(&self) -> f32 {
        self.params.learn_below_score
    }

    fn learn(&self, prepared: &Prepared) -> Result<Model, Unteachable> {
        let near = prepared
            .near
            .as_ref()
            .ok_or_else(|| Unteachable("nothing in the near field is labelled".into()))?;
        self.build(prepared.cpu.level, prepared.appearance, near)
    }

    fn evaluate(&self, prepared: &Prepared, voters: &[Voter<Model>]) -> Confidence {
        self.evaluate_weighted(prepared, voters, None)
    }
}
