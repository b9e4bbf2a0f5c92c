//! The default method: each frame teaches itself its far field, and memory steadies the lesson.
//!
//! A model holds what the near ground and obstacles looked like, a small classifier of cells against
//! that ground, and how far up the image the ground went. `docs/default-method.md` has the whole story.

mod answer;
mod boundary;
mod cells;
mod class;
mod colour;
mod enlarge;
mod extent;
mod features;
mod fit;
mod lanes;
mod look;
mod model;
mod planes;
mod recognition;
mod strangeness;
mod study;
mod terms;
#[cfg(test)]
mod tests;
mod verdict;
mod view;

use fearless_simd::dispatch;

pub use model::Model;
pub use view::View;

use crate::{Appearance, Confidence, Cpu, Method, MethodName, Scene, Space, Unteachable, Voter};

/// It has nothing to tune.
#[derive(Clone, Copy, Debug)]
pub struct Adaptive;

impl Method for Adaptive {
    type Model = Model;
    type View<'a> = View;

    fn space(&self, appearance: &Appearance) -> Space {
        let (features, depth) = match appearance {
            Appearance::Colour(_) => (None, colour::DEPTH),
            Appearance::Features(grid) => (Some(grid.space.clone()), grid.depth),
        };
        Space { method: MethodName::Adaptive, features, depth: depth as u32, settings: String::new() }
    }

    fn view<'a>(&self, scene: &Scene<'a>, cpu: Cpu) -> View {
        View::new(scene, cpu)
    }

    fn score(&self, view: &View, models: &[&Model]) -> Option<Vec<f32>> {
        let near = view.near();
        near.ground.or(near.obstacle)?;
        let mut scores = vec![0.0; models.len()];
        dispatch!(view.cpu.level, _ => for (score, model) in scores.iter_mut().zip(models) {
            *score = model.score(near);
        });
        Some(scores)
    }

    /// When some voter met a like near field, and every kind of terrain in it is known as its class.
    fn explains(&self, view: &View, voters: &[Voter<Model>]) -> bool {
        voters.iter().any(|voter| voter.score.is_some_and(|score| score >= model::EXPLAINED))
            && view.near().are_known_to(voters.iter().map(|voter| voter.model.classes()))
    }

    fn learn(&self, view: &View) -> Result<Model, Unteachable> {
        if view.band.is_none() {
            return Err(Unteachable("the frame has no near field".into()));
        }
        if view.cells.blank {
            return Err(Unteachable("the frame shows nothing: it is uniform, black or blown out".into()));
        }
        let (Some(ground), Some(lesson)) = (&view.ground, view.lesson()) else {
            let (found, needed) = (view.ground_cells.len(), view::least_cells(&view.cells));
            let cells = view.labels.len();
            return Err(Unteachable(format!(
                "too little ground is labelled: {found} of the frame's {cells} cells, and {needed} are needed"
            )));
        };

        Ok(Model {
            ground: ground.clone(),
            obstacle: view.obstacle.clone(),
            backdrop: lesson.study.backdrop.clone(),
            weights: lesson.weights.clone(),
            extent: lesson.study.extent,
        })
    }

    fn evaluate(&self, view: &View, voters: &[Voter<Model>]) -> Confidence {
        match voters {
            [] => Confidence::unknown(view.size.0, view.size.1),
            _ => answer::answer(view, voters),
        }
    }
}
