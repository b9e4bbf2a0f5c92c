//! Weighted ridge regression, by conjugate gradients, whose cost grows only linearly with depth.

use fearless_simd::{Level, Simd, dispatch};

use super::lanes::{dot, update, update2};
use super::planes::Planes;

/// Twenty-five for each term of a colour image.
const MOST_SAMPLES: usize = 768;
/// More terms than this can learn the first guess by heart, so the ridge grows steeply with them.
const FEW_TERMS: f32 = 36.0;
/// Each fit starts from the last, so a few steps are enough.
const STEPS: usize = 8;

/// A sample of the cells, ready to be fitted to any targets.
pub struct RidgeRegression {
    cells: Vec<usize>,
    /// Square roots of the samples' weights, which sum to one.
    roots: Vec<f32>,
    means: Vec<f32>,
    /// Less their means, times the roots.
    terms: Planes,
    ridge: f32,
    level: Level,
}

impl RidgeRegression {
    pub fn new(terms: &Planes, cell_weights: &[f32], ridge: f32, level: Level) -> Self {
        let mut cells: Vec<usize> = (0..terms.cells()).filter(|&cell| cell_weights[cell] > 0.0).collect();
        if cells.is_empty() {
            // A sample that counts for nothing, and so gives weights of zero.
            cells.push(0);
        } else if cells.len() > MOST_SAMPLES {
            // Each from its own stretch, at a seeded place, so that no pattern in the image is missed.
            let (mut rng, all) = (fastrand::Rng::with_seed(0), cells.len());
            let start = |sample: usize| (sample * all / MOST_SAMPLES) as u32;
            cells = (0..MOST_SAMPLES).map(|n| cells[rng.u32(start(n)..start(n + 1)) as usize]).collect();
        }
        let total: f32 = cells.iter().map(|&cell| cell_weights[cell]).sum::<f32>().max(f32::MIN_POSITIVE);
        let weights: Vec<f32> = cells.iter().map(|&cell| cell_weights[cell] / total).collect();
        let roots: Vec<f32> = weights.iter().map(|weight| weight.sqrt()).collect();
        let (mut sampled, mut means) = (terms.sample(&cells), Vec::new());
        dispatch!(level, simd => for out in sampled.iter_mut() {
            let mean = dot(simd, out, &weights);
            update(out, &roots, |value, root| (value - mean) * root);
            means.push(mean);
        });
        Self { cells, roots, means, terms: sampled, ridge, level }
    }

    /// Moves `weights`, which end in an offset, toward giving 1 for ground and -1 for the rest.
    pub fn refine(&self, weights: &mut [f32], posterior: &[f32]) {
        dispatch!(self.level, simd => self.descend(simd, weights, posterior));
    }

    #[inline(always)]
    fn descend<S: Simd>(&self, simd: S, weights: &mut [f32], posterior: &[f32]) {
        let excess = (self.means.len() as f32 / FEW_TERMS).max(1.0);
        let ridge = self.ridge * excess * excess * excess;
        let (weights, offset) = weights.split_at_mut(self.means.len());
        let mut errors = self.roots.clone();
        update(&mut errors, &self.cells, |root, cell| root * (2.0 * posterior[cell] - 1.0));
        let mean_target = dot(simd, &errors, &self.roots);
        let (targets, mut change) = (errors.clone(), vec![0.0; errors.len()]);
        self.terms.weigh(weights, 0.0, &mut change);
        update(&mut errors, &change, |target, fitted| target - fitted);

        let (mut slope, mut direction) = (vec![0.0; weights.len()], vec![0.0; weights.len()]);
        let mut last_steepness = f32::INFINITY;
        for _ in 0..STEPS {
            for ((slope, term), weight) in slope.iter_mut().zip(self.terms.iter()).zip(&*weights) {
                *slope = dot(simd, term, &errors) - ridge * weight;
            }
            let steepness = dot(simd, &slope, &slope);
            if steepness < 1e-9 {
                break;
            }
            update(&mut direction, &slope, |last, slope| slope + last * (steepness / last_steepness));
            self.terms.weigh(&direction, 0.0, &mut change);
            let length =
                steepness / (dot(simd, &change, &change) + ridge * dot(simd, &direction, &direction));
            update(weights, &direction, |weight, direction| weight + length * direction);
            update(&mut errors, &change, |error, change| error - length * change);
            last_steepness = steepness;
        }
        // The ridge is there to choose a direction. Undo its shrinking, so that scores keep their meaning.
        update2(&mut change, &targets, &errors, |_, target, error| target - error);
        let stretch = dot(simd, &change, &targets) / (dot(simd, &change, &change) + 1e-9);
        let stretch = stretch.clamp(1.0, 1.0 + 4.0 * ridge);
        weights.iter_mut().for_each(|weight| *weight *= stretch);
        offset[0] = mean_target - dot(simd, weights, &self.means);
    }
}
