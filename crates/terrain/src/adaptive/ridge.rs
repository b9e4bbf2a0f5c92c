//! Weighted ridge regression, by conjugate gradients, whose cost grows only linearly with depth.

use fearless_simd::{Level, Simd, dispatch};

use super::lanes::{dot, update, update2};
use super::planes::Planes;

/// More terms than this can learn their samples by heart, so the ridge grows steeply with them.
const FEW_TERMS: f32 = 36.0;

/// More steps change no answer by much.
const STEPS: usize = 10;

pub fn ridge_for(terms: usize, least: f32) -> f32 {
    let excess = (terms as f32 / FEW_TERMS).max(1.0);
    least * excess * excess * excess
}

/// A weight for each term, and then an offset. All are zero if no sample has any weight.
pub fn fit(terms: Planes, targets: &[f32], sample_weights: &[f32], ridge: f32, level: Level) -> Vec<f32> {
    let total = sample_weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    dispatch!(level, simd => {
        let mut shares = vec![0.0; targets.len()];
        update(&mut shares, sample_weights, |_, weight| weight / total);
        descend(simd, terms, targets, &shares, ridge)
    })
}

#[inline(always)]
fn descend<S: Simd>(simd: S, mut terms: Planes, targets: &[f32], shares: &[f32], ridge: f32) -> Vec<f32> {
    // Centred, and times the roots of the samples' shares, it is a plain least-squares problem.
    let (mut roots, mut errors, mut means) = (shares.to_vec(), targets.to_vec(), Vec::new());
    update(&mut roots, shares, |_, share| share.sqrt());
    for values in terms.iter_mut().chain([&mut errors[..]]) {
        let mean = dot(simd, values, shares);
        update(values, &roots, |value, root| (value - mean) * root);
        means.push(mean);
    }
    let (mean_target, targets, mut change) = (means.pop().unwrap_or(0.0), errors.clone(), roots);
    let [mut weights, mut slope, mut direction] = [(); 3].map(|()| vec![0.0; means.len()]);
    let mut last_steepness = f32::INFINITY;
    for _ in 0..STEPS {
        for ((slope, term), weight) in slope.iter_mut().zip(terms.iter()).zip(&weights) {
            *slope = dot(simd, term, &errors) - ridge * weight;
        }
        let steepness = dot(simd, &slope, &slope);
        if steepness < 1e-9 {
            break;
        }
        update(&mut direction, &slope, |last, slope| slope + last * (steepness / last_steepness));
        terms.weigh(&direction, 0.0, &mut change);
        let length = steepness / (dot(simd, &change, &change) + ridge * dot(simd, &direction, &direction));
        update(&mut weights, &direction, |weight, direction| weight + length * direction);
        update(&mut errors, &change, |error, change| error - length * change);
        last_steepness = steepness;
    }
    // The ridge is there to choose a direction. Undo its shrinking, so that scores keep their meaning.
    update2(&mut change, &targets, &errors, |_, target, error| target - error);
    let stretch = dot(simd, &change, &targets) / (dot(simd, &change, &change) + 1e-9);
    let stretch = stretch.clamp(1.0, 1.0 + 4.0 * ridge);
    weights.iter_mut().for_each(|weight| *weight *= stretch);
    weights.push(mean_target - dot(simd, &weights, &means));
    weights
}
