//! Step 4: self-training. The boundary pseudo-labels the far field, and a regression learns from that.

use farfield_raster::UNKNOWN;
use fearless_simd::dispatch;

use super::boundary::Boundary;
use super::design_matrix::DesignMatrix;
use super::lanes::{exp, update2};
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

fn sample_weights(near: &NearLabels, prior: BoundaryPrior) -> Vec<f32> {
    let (labels, params, shear) = (&near.labels, *near.params, near.shear());
    let Some(middle) = prior.middle(&params) else {
        return labels.map(|label| f32::from(label != UNKNOWN)).into_pixels();
    };
    let ((width, height), top, unit) = (labels.size(), prior.near.top, prior.near.bottom - middle);
    let mut weights = vec![0.0; width * height];
    dispatch!(near.cpu.level, _ => for (y, weights) in weights.chunks_exact_mut(width).enumerate() {
        update2(weights, labels.row(y), &shear, |_, label, shear| {
            let row = (y as f32 + 0.5) / height as f32 + shear;
            let far = params.pseudo_label_weight * if middle - row < params.ceiling * unit { 1.0 } else { params.ceiling_weight };
            let (labelled, unlabelled) = if row > top { (exp((top - row) / (params.near_fade * unit)), 0.0) } else { (1.0, far) };
            if label == UNKNOWN { unlabelled } else { labelled }
        });
    });
    weights
}
