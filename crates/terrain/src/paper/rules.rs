//! The alternatives that the papers name (Procopio et al., II-E, IV-A and V), as rules over one kernel.

use serde::{Deserialize, Serialize};

use super::fold::{Fold, Say};
use super::model::Model;
use crate::Voter;

/// Departures from the published method. The default is none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rules {
    pub combination: Combination,
    /// As [`Params::min_voter_score`](super::Params).
    pub min_score: f32,
    /// Learns sparse models, with at most this many weights that are not zero.
    pub kept_weights: Option<usize>,
}

/// Settings can name only those that have been measured to win somewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Combination {
    /// The paper's: the mean of the outputs that are not zero.
    #[default]
    NonZeroMean,
    /// The most confident model decides.
    Maximum,
    /// Outputs count by the size of their log-odds, so the very high and very low dominate.
    #[serde(skip)]
    LogOdds,
    /// Models count by their score.
    #[serde(skip)]
    ByScore,
    /// Models count by their likelihood: each scored point is a trial, and the score its chance.
    Bayesian,
    /// The share of the bare SVMs on each side, without their histograms.
    #[serde(skip)]
    SvmVote,
}

/// How much an output counts, by its own value.
type Trust = fn(u8) -> u8;

impl Combination {
    /// `priors` are further weights, one for each voter.
    pub(super) fn fold(self, voters: &[Voter<Model>], priors: Option<&[f32]>, scored_points: usize) -> Fold {
        let score = |voter: &Voter<Model>| voter.score.unwrap_or(1.0).max(1e-3);
        let best = voters.iter().map(score).fold(0.0, f32::max);
        let recognises: Trust = |density| density.min(1);
        let (weight, trust): (&dyn Fn(f32) -> f32, Trust) = match self {
            Self::NonZeroMean if priors.is_none() => return Fold::NonZeroMean,
            Self::Maximum => return Fold::Maximum,
            Self::NonZeroMean => (&|_| 1.0, recognises),
            Self::LogOdds => (&|_| 1.0, log_odds),
            Self::ByScore => (&|score| score, recognises),
            Self::Bayesian => (&|score| (score / best).powi(scored_points as i32), recognises),
            Self::SvmVote => (&|_| 1.0, |_| 1),
        };
        let say = |(n, voter): (usize, &Voter<Model>)| Say {
            // The floor keeps a model's say where no other recognises the point.
            weight: (weight(score(voter)) * priors.map_or(1.0, |priors| priors[n])).max(1e-20),
            trust: voter.model.densities.map(|table| table.map(trust)),
        };
        Fold::WeightedMean(voters.iter().enumerate().map(say).collect())
    }
}

fn log_odds(density: u8) -> u8 {
    let chance = (f32::from(density) + 0.5) / 256.0;
    if density == 0 { 0 } else { (40.0 * (chance / (1.0 - chance)).ln().abs()).ceil() as u8 }
}
