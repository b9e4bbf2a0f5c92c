//! Step 4: self-training. The boundary pseudo-labels the far field, and a regression learns from that.

use farfield_raster::UNKNOWN;

use super::boundary::Boundary;
use super::design_matrix::DesignMatrix;
use super::lanes::{exp, update};
use super::near::NearLabels;
use super::prior::BoundaryPrior;
use super::ridge::RidgeRegression;

/// The first pseudo-labels come from height in the image alone, and later ones from the weights so far.
pub fn self_train(
    design: &DesignMatrix,
    boundary: &Boundary,
    prior: BoundaryPrior,
    near: &NearLabels,
) -> Box<[f32]> {
    let regression =
        RidgeRegression::new(&design.terms, &sample_weights(near, prior), near.params.ridge, near.cpu.level);
    let mut weights: Box<[f32]> = vec![0.0; design.terms.depth() + 1].into();
    for round in 0..near.params.rounds {
        let scores = (round > 0).then(|| design.scores(&weights));
        let pseudo_labels = boundary.posterior(scores.as_deref(), &near.labels, prior);
        regression.refine(&mut weights, &pseudo_labels);
    }
    weights
}

fn sample_weights(NearLabels { labels, params, .. }: &NearLabels, prior: BoundaryPrior) -> Vec<f32> {
    let (width, height) = labels.size();
    let mut weights = vec![0.0; width * height];
    for (y, weights) in weights.chunks_exact_mut(width).enumerate() {
        let row = (y as f32 + 0.5) / height as f32;
        let (labelled, unlabelled) = prior.middle(params).map_or((1.0, 0.0), |middle| {
            let unit = prior.near.bottom - middle;
            match row > prior.near.top {
                true => (exp((prior.near.top - row) / (params.near_fade * unit)), 0.0),
                false => {
                    (1.0, if middle - row < params.ceiling * unit { 1.0 } else { params.ceiling_weight })
                }
            }
        });
        let unlabelled = params.pseudo_label_weight * unlabelled;
        update(weights, labels.row(y), |_, label| if label == UNKNOWN { unlabelled } else { labelled });
    }
    weights
}
