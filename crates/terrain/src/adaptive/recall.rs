//! Steps 5 and 6: what memory says of each cell, and how that joins what the frame learned by itself.

use super::lanes::update;
use super::pool::{self, Share};
use super::sampling;
use super::survey::Survey;
use super::votes::{self, Vote};

pub struct Recall<'a> {
    survey: &'a Survey<'a>,
    votes: &'a [Vote<'a>],
    /// Each cell's score by the exemplars alone, if they hold both classes.
    pub pooled: Option<Vec<f32>>,
}

impl<'a> Recall<'a> {
    pub fn new(survey: &'a Survey, votes: &'a [Vote]) -> Self {
        let (frame, ground) = (survey.frame, &survey.reference.means);
        let exemplars = &frame.exemplars(sampling::labelled(frame));
        let own = Share { exemplars, ground, vote: frame.near.params.own_share };
        let is_alike = |vote: &Vote| {
            vote.is_same_space
                && vote.share().is_some_and(|share| share.exemplars.depth() == exemplars.depth())
        };
        let (mut pooled, others): (Vec<Vote>, Vec<Vote>) = votes.iter().copied().partition(is_alike);
        // Exemplars without this embedding cannot be fitted beside those with it, so one party is left out.
        // The embedding tells more, and is used as soon as a fair part of the vote has it.
        let total =
            |votes: &[Vote]| votes.iter().filter_map(Vote::share).map(|share| share.vote).sum::<f32>();
        let embedding = frame.embedding.filter(|_| 3.0 * total(&pooled) >= total(&others));
        if embedding.is_none() {
            pooled.extend(others);
        }
        let shares = Vec::from_iter(pooled.iter().filter_map(Vote::share).chain([own]));
        Self { survey, votes, pooled: pool::scores(survey, embedding, &shares) }
    }

    /// Each cell's score by the pool, the voters' weights and the frame's `own` together.
    pub fn scores(&self, own: Option<&[f32]>) -> Vec<f32> {
        let (Survey { design, frame, .. }, votes) = (self.survey, self.votes);
        let params = &frame.near.params;
        let mut scores = design.scores(&votes::mean_weights(own, votes, design.terms.depth(), params));
        if let Some(pooled) = &self.pooled {
            update(&mut scores, pooled, |averaged, pooled| {
                averaged + params.pool_share * (pooled - averaged)
            });
        }
        scores
    }
}
