//! Which models vote on a scene: Best-K (Procopio et al., II-D).

use std::borrow::Borrow;
use std::sync::Arc;

use crate::block::{Block, KeyPlane};
use crate::{Job, Model, ModelId, Space, StoredModel};

/// The K of the paper's Table II.
pub const DEFAULT_K: usize = 20;

#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    /// The `k` best on the near field. With no near field, those of `last_voters` that the memory
    /// still holds, or else the `k` newest; but the default method takes those of the most alike places.
    Best { k: usize, last_voters: &'a [ModelId] },
    /// Exactly these. Any of another space are left out.
    Exactly(&'a [Arc<StoredModel>]),
}

/// A model that was scored or that voted.
#[derive(Clone, Debug)]
pub struct Ranked<K = Arc<StoredModel>> {
    pub known: K,
    /// `None` when the scene has no near field to score on.
    pub score: Option<f32>,
}

/// The same, as its own method sees it.
#[derive(Debug)]
pub struct Voter<'a, M> {
    pub model: &'a M,
    pub score: Option<f32>,
}

/// One scene's near field, as a judge of one method's models.
pub(crate) trait Scorer {
    type Model: Model;

    /// Each model's score, 0 to 1; `None` if nothing is labelled.
    fn score(&self, models: &[&Self::Model]) -> Option<Vec<f32>>;

    /// The very same scores, from a block's [keys](Model::key). `None` if it needs the models themselves.
    fn score_keys(&self, _keys: &[KeyPlane]) -> Option<KeyPlane> {
        None
    }

    /// Whether these voters, best first, make a new model unnecessary.
    fn is_explained_by(&self, voters: &[Voter<Self::Model>]) -> bool;
}

/// Best first.
pub(crate) fn select(scorer: &impl Scorer, space: &Space, job: &Job) -> Vec<Ranked> {
    let unscored = |known: &Arc<StoredModel>| Ranked { known: known.clone(), score: None };
    let (memory, in_space) = (job.memory, |known: &&Arc<StoredModel>| known.space.family() == space.family());
    match job.selection {
        Selection::Exactly(named) => {
            let mut voters = scored(scorer, Vec::from_iter(named.iter().filter(in_space).cloned()));
            keep_best(&mut voters, named.len());
            voters
        }
        Selection::Best { k, .. } if scorer.score(&[]).is_some() => best(scorer, memory.blocks_in(space), k),
        Selection::Best { k, last_voters } => {
            let still_held = last_voters.iter().filter_map(|&id| memory.get(id)).filter(in_space);
            let recent: Vec<_> = still_held.take(k).map(unscored).collect();
            if recent.is_empty() {
                memory.models_in(space).rev().take(k).map(unscored).collect()
            } else {
                recent
            }
        }
    }
}

/// Lets a new model compete with the voters for their `k` places.
pub(crate) fn admit(scorer: &impl Scorer, new: &Arc<StoredModel>, voters: &mut Vec<Ranked>, k: usize) {
    voters.extend(scored(scorer, vec![new.clone()]));
    keep_best(voters, k);
}

pub(crate) fn typed<M: Model>(voters: &[Ranked]) -> Vec<Voter<'_, M>> {
    voters
        .iter()
        .filter_map(|voter| Some(Voter { model: voter.known.model()?, score: voter.score }))
        .collect()
}

fn scores<S: Scorer>(scorer: &S, models: &[Arc<StoredModel>]) -> Option<Vec<f32>> {
    scorer.score(&models.iter().map(|known| known.model()).collect::<Option<Vec<_>>>()?)
}

fn scored(scorer: &impl Scorer, models: Vec<Arc<StoredModel>>) -> Vec<Ranked> {
    let mut scores = scores(scorer, &models).into_iter().flatten();
    models.into_iter().map(|known| Ranked { known, score: scores.next() }).collect()
}

/// The `k` best, best first.
fn best<'a, S: Scorer>(scorer: &S, blocks: impl Iterator<Item = &'a Block>, k: usize) -> Vec<Ranked> {
    let (mut chosen, mut worst_score, mut worst_prefix) = (Vec::new(), f32::MIN, u32::MAX);
    for block in blocks {
        let by_keys = scorer.score_keys(block.keys::<S::Model>()).map(Vec::from);
        let by_copies = || scorer.score(&Vec::from_iter(block.copies()?));
        let scores =
            by_keys.or_else(by_copies).or_else(|| scores(scorer, block.models())).unwrap_or_default();
        for ((known, &prefix), score) in block.models().iter().zip(block.id_prefixes()).zip(scores) {
            // One test, which nearly always fails, however many near copies tie.
            if (score > worst_score) | (score == worst_score) & (prefix <= worst_prefix) {
                chosen.push(Ranked { known, score: Some(score) });
            }
        }
        if chosen.len() / 2 >= k {
            keep_best(&mut chosen, k);
            if let Some(Ranked { known, score: Some(score) }) = chosen.last() {
                (worst_score, worst_prefix) = (*score, known.id.prefix());
            }
        }
    }
    keep_best(&mut chosen, k);
    chosen.into_iter().map(|each| Ranked { known: each.known.clone(), score: each.score }).collect()
}

/// Ties go by id, not by arrival, so that nodes with the same models give the same answer.
fn keep_best<K: Borrow<Arc<StoredModel>>>(candidates: &mut Vec<Ranked<K>>, k: usize) {
    let better = |a: &Ranked<K>, b: &Ranked<K>| {
        let by_score = b.score.unwrap_or(0.0).total_cmp(&a.score.unwrap_or(0.0));
        by_score.then_with(|| a.known.borrow().id.cmp(&b.known.borrow().id))
    };
    if candidates.len() > k {
        candidates.select_nth_unstable_by(k, better);
        candidates.truncate(k);
    }
    candidates.sort_unstable_by(better);
}

#[cfg(test)]
mod tests;
