//! Step 5: the frame's own weights, averaged with those of the models that it chose.

use super::design_matrix::DesignMatrix;
use super::gaussian::DiagonalGaussian;
use super::lanes::{exp, update};
use super::model::Model;
use super::near::NearLabels;
use super::params::Params;
use crate::Voter;

/// More voters than this change nothing but the cost.
const MOST_VOTERS: usize = 64;

/// Those that do not contradict the near field.
pub fn trusted<'a>(voters: &[Voter<'a, Model>], near: &NearLabels) -> Vec<Voter<'a, Model>> {
    let trusted = voters.iter().filter(|voter| !voter.model.contradicts(near.classes(), near.params));
    trusted.take(MOST_VOTERS).map(|&Voter { model, score }| Voter { model, score }).collect()
}

/// A voter counts by its score, and by how alike the scene beyond its near field was. All zeros with no votes.
pub fn mean_weights(
    own: Option<&Model>,
    voters: &[Voter<Model>],
    backdrop: &DiagonalGaussian,
    design: &DesignMatrix,
    params: &Params,
) -> Vec<f32> {
    let votes = voters.iter().map(|&Voter { model, score }| {
        (model, score.unwrap_or(1.0) * exp(-params.backdrop_weight * backdrop.distance(&model.backdrop)))
    });
    let (mut sums, mut total) = (vec![0.0; design.terms.depth() + 1], f32::MIN_POSITIVE);
    for (model, vote) in votes.chain(own.map(|own| (own, params.own_votes))) {
        update(&mut sums, &model.weights, |sum, weight| sum + vote * weight);
        total += vote;
    }
    sums.iter().map(|sum| sum / total).collect()
}
