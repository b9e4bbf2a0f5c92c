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

use fastrand::Rng;
use ndarray::Array2;

use block::Block;
pub use model::Model;
pub use params::Params;
use project::{Slots, project};
pub use rules::{Combination, Rules};
use score::Exam;
use windows::Window;

use crate::samples::{Labelled, labels_on_grid};
use crate::{
    Appearance, Confidence, Cpu, GROUND, Method, MethodName, OBSTACLE, Raster, Rgb, Scene, Space,
    Unteachable, Voter,
};

/// The paper's method, with checked parameters.
#[derive(Clone, Debug)]
pub struct Paper {
    params: Params,
    window: Window,
    rules: Rules,
}

/// A frame's labels. Its features are never held: each step makes those that it needs.
pub struct View<'a> {
    appearance: &'a Appearance<'a>,
    near: Option<Labelled<'a>>,
    exam: OnceCell<Exam>,
    cpu: Cpu,
}

impl Paper {
    /// The error names the parameter, with the expected and found values.
    pub fn new(params: Params) -> Result<Self, String> {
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

    /// [`Method::evaluate`], with a weight for each voter from what only the caller knows, such as its age.
    pub fn evaluate_weighted(
        &self,
        view: &View,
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

        let (appearance, cpu) = (view.appearance, view.cpu);
        let ((), mut confidence) = Confidence::unknown_beside(|| (), appearance.size(), cpu);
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

impl Method for Paper {
    type Model = Model;
    type View<'a> = View<'a>;

    fn space(&self, appearance: &Appearance) -> Space {
        let Window { bins, width, height } = self.window;
        let (features, depth, settings) = match appearance {
            Appearance::Colour(_) => (None, 3 * bins, format!("bins={bins} window={width}x{height}")),
            Appearance::Features(grid) => (Some(grid.space.clone()), grid.depth, String::new()),
        };
        Space { method: MethodName::Paper, features, depth: depth as u32, settings }
    }

    fn view<'a>(&self, scene: &Scene<'a>, cpu: Cpu) -> View<'a> {
        let near =
            scene.labels.map(|labels| Labelled::new(labels_on_grid(labels, scene.appearance.size(), cpu)));
        let near = near.filter(|near| near.count(GROUND) + near.count(OBSTACLE) > 0);
        View { appearance: scene.appearance, near, exam: OnceCell::new(), cpu }
    }

    fn score(&self, view: &View, models: &[&Model]) -> Option<Vec<f32>> {
        let near = view.near.as_ref()?;
        let exam = view.exam.get_or_init(|| {
            let points = near.sample(self.params.scored_points, &mut Rng::with_seed(!self.params.seed));
            Exam::new(view.appearance, self.window, &points)
        });
        Some(exam.scores(view.cpu.level, models))
    }

    fn explains(&self, _: &View, voters: &[Voter<Model>]) -> bool {
        voters.first().and_then(|best| best.score).is_some_and(|score| score >= self.params.learn_below_score)
    }

    fn learn(&self, view: &View) -> Result<Model, Unteachable> {
        let near =
            view.near.as_ref().ok_or_else(|| Unteachable("nothing in the near field is labelled".into()))?;
        self.build(view.cpu.level, view.appearance, near)
    }

    fn evaluate(&self, view: &View, voters: &[Voter<Model>]) -> Confidence {
        self.evaluate_weighted(view, voters, None)
    }
}
