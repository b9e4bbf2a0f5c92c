use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence};

use crate::learning::learn_if_needed;
use crate::selection::{Scorer, select, typed};
use crate::{Job, Learned, Memory, Method, Model, Outcome, Ranked, Scene, Space, Stage, Unteachable, Voter};

/// A [`Method`] whose answer is its voters' alone, as both published ones are.
pub trait Ensemble: Send + Sync {
    type Model: Model;
    /// Whatever the steps share about one scene, such as its features or sampled points.
    type Prepared<'a>;

    fn model_space(&self, appearance: &Appearance) -> Space;

    fn prepare<'a>(&self, scene: &Scene<'a>, cpu: Cpu) -> Self::Prepared<'a>;

    /// Each model's score, 0 to 1, on the near field; `None` if nothing in it is labelled.
    fn score(&self, scene: &Self::Prepared<'_>, models: &[&Self::Model]) -> Option<Vec<f32>>;

    /// A scene on which some model scores this well has nothing to teach.
    fn learn_below_score(&self) -> f32;

    fn learn(&self, scene: &Self::Prepared<'_>) -> Result<Self::Model, Unteachable>;

    /// Combines the voters, best first and possibly none, at the appearance's size.
    fn evaluate(&self, scene: &Self::Prepared<'_>, voters: &[Voter<Self::Model>]) -> Confidence;
}

impl<E: Ensemble> Method for E {
    fn space(&self, scene: &Scene) -> Space {
        self.model_space(scene.appearance)
    }

    fn train(&self, scene: &Scene, cpu: Cpu) -> Result<Learned, Unteachable> {
        Learned::new(self.space(scene), self.learn(&self.prepare(scene, cpu))?)
    }

    fn rank(&self, scene: &Scene, memory: &Memory, limit: usize, cpu: Cpu) -> Vec<Ranked> {
        let scorer = OnScene(self, &self.prepare(scene, cpu));
        select(&scorer, &self.space(scene), &Job::new(memory, limit, cpu))
    }

    fn classify(&self, scene: &Scene, job: Job, on_stage: &mut dyn FnMut(Stage)) -> Outcome {
        let (space, prepared) = (self.space(scene), self.prepare(scene, job.cpu));
        let scorer = OnScene(self, &prepared);
        on_stage(Stage::Features);
        let mut voters = select(&scorer, &space, &job);
        on_stage(Stage::Score);
        let update = learn_if_needed(&scorer, space, &job, &mut voters, || self.learn(&prepared));
        on_stage(Stage::Learn);
        let confidence = self.evaluate(&prepared, &typed(&voters));
        on_stage(Stage::Evaluate);
        Outcome { confidence, voters, update }
    }
}

struct OnScene<'a, 's, E: Ensemble>(&'a E, &'a E::Prepared<'s>);

impl<E: Ensemble> Scorer for OnScene<'_, '_, E> {
    type Model = E::Model;

    fn score(&self, models: &[&E::Model]) -> Option<Vec<f32>> {
        self.0.score(self.1, models)
    }

    fn is_explained_by(&self, voters: &[Voter<E::Model>]) -> bool {
        voters.first().and_then(|best| best.score).is_some_and(|score| score >= self.0.learn_below_score())
    }
}
