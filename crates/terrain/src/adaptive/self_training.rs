//! Step 4: self-training. The boundary pseudo-labels the far field, and a regression learns from that.

use farfield_parallel::pick;
use farfield_raster::UNKNOWN;
use fearless_simd::dispatch;

use super::design_matrix::DesignMatrix;
use super::lanes::{exp, update2};
use super::near::NearLabels;
use super::prior::Expectation;
use super::ridge::{self, ridge_for};
use super::sampling::spread;

/// Twenty-five for each term of a colour image.
const MOST_SAMPLES: usize = 768;

/// `None` if nothing is labelled and there is no boundary to pseudo-label by.
pub fn self_train(
    design: &DesignMatrix,
    pseudo_labels: &[f32],
    expected: Option<Expectation>,
    near: &NearLabels,
) -> Option<Vec<f32>> {
    let cell_weights = match expected {
        Some(expected) => cell_weights(near, expected),
        None => near.labels.map(|label| f32::from(label != UNKNOWN)).into_pixels(),
    };
    let cells = spread(
        &Vec::from_iter((0..cell_weights.len()).filter(|&cell| cell_weights[cell] > 0.0)),
        MOST_SAMPLES,
    );
    let (targets, weights): (Vec<_>, Vec<_>) =
        cells.iter().map(|&cell| (2.0 * pseudo_labels[cell] - 1.0, cell_weights[cell])).unzip();
    let ridge = ridge_for(design.terms.depth(), near.params.ridge);
    (!cells.is_empty())
        .then(|| ridge::fit(design.terms.sample(&cells), &targets, &weights, ridge, near.cpu.level))
}

fn cell_weights(near: &NearLabels, Expectation { middle, unit, near_top }: Expectation) -> Vec<f32> {
    let (labels, params, shear) = (&near.labels, near.params, near.shear());
    let ((width, height), fade) = (labels.size(), 1.0 / (params.near_fade * unit));
    // What a near field leaves unlabelled is what range could not judge.
    let unlabelled_near = f32::from(near.ground().is_err());
    let mut weights = vec![0.0; width * height];
    dispatch!(near.cpu.level, _ => for (y, weights) in weights.chunks_exact_mut(width).enumerate() {
        update2(weights, labels.row(y), &shear, |_, label, shear| {
            let row = (y as f32 + 0.5) / height as f32 + shear;
            let far = params.pseudo_label_weight * pick(middle - row < params.ceiling * unit, 1.0, params.ceiling_weight);
            let faded = exp((near_top - row) * fade) * pick(label == UNKNOWN, unlabelled_near, 1.0);
            pick(row > near_top, faded, pick(label == UNKNOWN, far, 1.0))
        });
    });
    weights
}
