//! The one path from a scene to confidences, shared by the server and the evaluation.
//!
//! It returns a newly learned model and does not store it.

use std::sync::Arc;

use crate::{Appearance, Confidence, Cpu, Known, Memory, Method, ModelId, Scene, Space, Unteachable, Voter};

#[derive(Clone, Debug, Default)]
pub enum Learning {
    /// When the memory does not explain the frame.
    #[default]
    AsNeeded,
    Always,
    /// Never, for this reason.
    Never(Unteachable),
}

#[derive(Clone, Debug)]
pub enum Selection<'a> {
    /// The `k` best on the near field. With no near field, those of `last_served` that the memory
    /// still holds, or else the `k` newest.
    Best { k: usize, last_served: &'a [ModelId] },
    /// Exactly these. Any of another space are left out.
    Exactly(&'a [Arc<Known>]),
}

/// A model that was scored or that voted.
#[derive(Clone, Debug)]
pub struct Ranked<K = Arc<Known>> {
    pub known: K,
    pub score: Option<f32>,
}

/// A model that has just been learned, and the bytes to store.
#[derive(Clone, Debug)]
pub struct Learned {
    pub known: Arc<Known>,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub enum Lesson {
    Learned(Learned),
    /// The frame taught a model that this memory has deleted, which stays deleted.
    Deleted(ModelId),
    /// The memory already explains the frame.
    NotNeeded,
    Declined(Unteachable),
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub confidence: Confidence,
    /// Best first.
    pub voters: Vec<Ranked>,
    pub lesson: Lesson,
}

/// Reported as each ends, so that a caller with a clock can time them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Features,
    Score,
    Learn,
    Evaluate,
}

/// The pipeline over any [`Method`], with its types hidden.
pub trait Pipeline: Send + Sync {
    fn space_of(&self, appearance: &Appearance) -> Space;

    fn train(&self, scene: &Scene, cpu: Cpu) -> Result<Learned, Unteachable>;

    /// The `limit` best models, best first; with no near field, the newest, unscored.
    fn rank(&self, scene: &Scene, memory: &Memory, limit: usize, cpu: Cpu) -> Vec<Ranked>;

    fn classify(&self, scene: &Scene, job: Job, on_stage: &mut dyn FnMut(Stage)) -> Outcome;
}

/// How one scene is to be classified.
#[derive(Clone)]
pub struct Job<'a> {
    pub memory: &'a Memory,
    pub selection: Selection<'a>,
    pub learning: Learning,
    pub cpu: Cpu,
}

type Candidate<'a> = Ranked<&'a Arc<Known>>;

impl<M: Method + Send + Sync> Pipeline for M {
    fn space_of(&self, appearance: &Appearance) -> Space {
        self.space(appearance)
    }

    fn train(&self, scene: &Scene, cpu: Cpu) -> Result<Learned, Unteachable> {
        learn(self, &self.view(scene, cpu), self.space(scene.appearance))
    }

    fn rank(&self, scene: &Scene, memory: &Memory, limit: usize, cpu: Cpu) -> Vec<Ranked> {
        let selection = Selection::Best { k: limit, last_served: &[] };
        owned(select(self, &self.view(scene, cpu), &self.space(scene.appearance), memory, &selection))
    }

    fn classify(&self, scene: &Scene, job: Job, on_stage: &mut dyn FnMut(Stage)) -> Outcome {
        let (space, view) = (self.space(scene.appearance), self.view(scene, job.cpu));
        on_stage(Stage::Features);

        let mut chosen = select(self, &view, &space, job.memory, &job.selection);
        on_stage(Stage::Score);

        let scored = chosen.first().is_some_and(|best| best.score.is_some());
        let lesson = match job.learning {
            Learning::Never(reason) => Lesson::Declined(reason),
            Learning::AsNeeded if scored && self.explains(&view, &voters::<M>(&chosen)) => Lesson::NotNeeded,
            Learning::AsNeeded | Learning::Always => match learn(self, &view, space) {
                Ok(new) if job.memory.is_deleted(new.known.id) => Lesson::Deleted(new.known.id),
                Ok(new) => Lesson::Learned(new),
                Err(reason) => Lesson::Declined(reason),
            },
        };
        if let (Lesson::Learned(new), Selection::Best { k, .. }) = (&lesson, &job.selection)
            && job.memory.get(new.known.id).is_none()
        {
            chosen.extend(best(self, &view, [&new.known].into_iter(), 1));
            keep_best(&mut chosen, *k);
        }
        on_stage(Stage::Learn);

        let confidence = self.evaluate(&view, &voters::<M>(&chosen));
        on_stage(Stage::Evaluate);
        Outcome { confidence, voters: owned(chosen), lesson }
    }
}

fn learn<M: Method>(method: &M, view: &M::View<'_>, space: Space) -> Result<Learned, Unteachable> {
    let model = method.learn(view)?;
    // Whatever is stored must load again, so it takes the loader's check now.
    crate::Model::check(&model, &space).map_err(Unteachable)?;
    let (known, bytes) = Known::encode(space, model);
    Ok(Learned { known, bytes })
}

fn select<'a, M: Method>(
    method: &M,
    view: &M::View<'_>,
    space: &Space,
    memory: &'a Memory,
    selection: &Selection<'a>,
) -> Vec<Candidate<'a>> {
    let unscored = |known| Ranked { known, score: None };
    let in_space = |known: &&Arc<Known>| known.space == *space;
    match *selection {
        Selection::Exactly(named) => best(method, view, named.iter().filter(in_space), named.len()),
        Selection::Best { k, .. } if method.score(view, &[]).is_some() => {
            best(method, view, memory.shelf(space), k)
        }
        Selection::Best { k, last_served } => {
            let still_held = last_served.iter().filter_map(|&id| memory.get(id)).filter(in_space);
            let recent: Vec<_> = still_held.take(k).map(unscored).collect();
            if recent.is_empty() { memory.shelf(space).rev().take(k).map(unscored).collect() } else { recent }
        }
    }
}

/// The `k` best, best first. A batch at a time, so that each model is fetched from memory once.
fn best<'a, M: Method>(
    method: &M,
    view: &M::View<'_>,
    mut shelf: impl Iterator<Item = &'a Arc<Known>>,
    k: usize,
) -> Vec<Candidate<'a>> {
    const BATCH: usize = 1024;
    let (mut chosen, mut score_to_match) = (Vec::new(), None);
    let (mut known, mut models) = (Vec::with_capacity(BATCH), Vec::with_capacity(BATCH));
    loop {
        for (each, model) in
            shelf.by_ref().filter_map(|each| Some((each, each.model::<M::Model>()?))).take(BATCH)
        {
            known.push(each);
            models.push(model);
        }
        let (scores, is_last) = (method.score(view, &models), models.len() < BATCH);
        let ranked = |(i, known)| Ranked { known, score: scores.as_ref().map(|scores: &Vec<f32>| scores[i]) };
        chosen.extend(known.drain(..).enumerate().map(ranked).filter(|each| each.score >= score_to_match));
        models.clear();
        if is_last {
            keep_best(&mut chosen, k);
            return chosen;
        }
        if chosen.len() / 2 >= k {
            keep_best(&mut chosen, k);
            score_to_match = chosen.last().and_then(|worst| worst.score);
        }
    }
}

/// Ties go by id, not by arrival, so that nodes with the same models give the same answer.
fn keep_best(candidates: &mut Vec<Candidate>, k: usize) {
    let better = |a: &Candidate, b: &Candidate| {
        let by_score = b.score.unwrap_or(0.0).total_cmp(&a.score.unwrap_or(0.0));
        by_score.then_with(|| a.known.id.cmp(&b.known.id))
    };
    if candidates.len() > k {
        candidates.select_nth_unstable_by(k, better);
        candidates.truncate(k);
    }
    candidates.sort_unstable_by(better);
}

fn voters<'a, M: Method>(chosen: &[Candidate<'a>]) -> Vec<Voter<'a, M::Model>> {
    chosen.iter().filter_map(|c| Some(Voter { model: c.known.model()?, score: c.score })).collect()
}

fn owned(chosen: Vec<Candidate>) -> Vec<Ranked> {
    chosen.into_iter().map(|c| Ranked { known: c.known.clone(), score: c.score }).collect()
}

#[cfg(test)]
mod tests;
