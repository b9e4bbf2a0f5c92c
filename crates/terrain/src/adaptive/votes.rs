//! The voters that a frame trusts, and what they say together.

use super::lanes::update;
use super::model::Model;
use super::near::NearLabels;
use super::params::Params;
use super::pool::Share;
use crate::{Ranked, Space};

/// More voters than this change nothing but the cost.
const MOST_VOTERS: usize = 64;

#[derive(Clone, Copy)]
pub struct Vote<'a> {
    pub model: &'a Model,
    pub score: f32,
    pub is_same_space: bool,
}

impl<'a> Vote<'a> {
    pub fn of(voter: &'a Ranked, space: &Space) -> Option<Self> {
        let (model, score) = (voter.known.model()?, voter.score.unwrap_or(1.0));
        Some(Self { model, score, is_same_space: voter.known.space == *space })
    }

    /// `None` for a model of format 1.
    pub fn share(&self) -> Option<Share<'a>> {
        let (exemplars, ground) = (&self.model.sample.as_ref()?.exemplars, self.model.ground.whole.means());
        Some(Share { exemplars, ground, vote: self.score })
    }
}

/// Those that do not contradict the near field.
pub fn trusted<'a>(votes: &[Vote<'a>], near: &NearLabels) -> Vec<Vote<'a>> {
    let trusted = votes.iter().filter(|vote| !vote.model.contradicts(near.classes(), &near.params));
    trusted.take(MOST_VOTERS).copied().collect()
}

/// A voter counts by its score. All zeros with no votes.
pub fn mean_weights(own: Option<&[f32]>, votes: &[Vote], terms: usize, params: &Params) -> Vec<f32> {
    let votes = votes.iter().map(|vote| (&*vote.model.weights, vote.score));
    let (mut sums, mut total) = (vec![0.0; terms + 1], f32::MIN_POSITIVE);
    for (weights, vote) in votes.chain(own.map(|own| (own, params.own_votes))) {
        update(&mut sums, weights, |sum, weight| sum + vote * weight);
        total += vote;
    }
    sums.iter().map(|sum| sum / total).collect()
}
