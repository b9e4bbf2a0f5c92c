//! The baselines that are not a rule over the paper's models.

use farfield_engine::Observation;
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence, GROUND, OBSTACLE, Raster};
use farfield_terrain::paper::Paper;
use farfield_terrain::samples::{Labelled, labels_on_grid, read_features};
use linfa::Dataset;
use linfa::traits::Fit;
use linfa_svm::Svm;
use ndarray::{Array1, Array2, Axis};

use crate::drives::LabelledFrame;

const EXAMPLES_PER_CLASS: usize = 100;
const MIN_EXAMPLES_PER_CLASS: usize = 16;
/// A kernel SVM costs hundreds of linear ones, so it judges a grid of about this many points.
const GRID_POINTS: usize = 6000;

/// Obstacles above the middle of the far field's rows and ground below, whatever the image shows.
pub(crate) fn by_image_row(frame: &LabelledFrame) -> Confidence {
    let (width, height) = frame.truth.size();
    let middle = frame.far_rows.start.midpoint(frame.far_rows.end);
    let side = |below: bool| Raster::from_fn(width, height, |_, y| 255 * u8::from((y >= middle) == below));
    Confidence { ground: side(true), obstacle: side(false) }
}

/// The classifier that Grudic's slides start from, which has an answer for everything.
pub(crate) struct GaussianSvm {
    mean: Array1<f64>,
    /// Makes the kernel `exp(-distance^2)`.
    scale: f64,
    support: Array2<f32>,
    alphas: Array1<f32>,
    rho: f32,
}

impl GaussianSvm {
    pub fn fit(paper: &Paper, observation: &Observation, seed: u64) -> Option<Self> {
        let labels = observation.near.labels.as_ref().filter(|_| observation.unteachable.is_none())?;
        let near = Labelled::new(labels_on_grid(labels, observation.appearance.size(), Cpu::best()));
        let per_class = near.count(GROUND).min(near.count(OBSTACLE)).min(EXAMPLES_PER_CLASS);
        if per_class < MIN_EXAMPLES_PER_CLASS {
            return None;
        }
        let mut rng = fastrand::Rng::with_seed(seed);
        let sample = [GROUND, OBSTACLE].map(|label| near.sample_of(label, per_class, &mut rng)).concat();
        let examples = features(
            paper,
            observation.appearance,
            &sample.iter().map(|point| point.index).collect::<Vec<_>>(),
        );
        // The kernel is as wide as the examples are spread, LIBSVM users' usual first choice.
        let (mean, scale) =
            (examples.mean_axis(Axis(0))?, examples.var_axis(Axis(0), 0.0).sum().sqrt().recip());
        let examples = scale.is_finite().then(|| (examples - &mean) * scale)?;
        let dataset =
            Dataset::new(examples, sample.iter().map(|point| point.label == OBSTACLE).collect::<Array1<_>>());
        let params = Svm::<f64, bool>::params().pos_neg_weights(1.0, 1.0).gaussian_kernel(1.0);
        let svm = params.eps(1e-3).shrinking(false).fit(&dataset).ok()?;
        let used: Vec<usize> = (0..sample.len()).filter(|&n| svm.alpha[n] != 0.0).collect();
        let support = dataset.records.select(Axis(0), &used).mapv(|value| value as f32);
        Some(Self {
            mean,
            scale,
            support,
            alphas: used.iter().map(|&n| svm.alpha[n] as f32).collect(),
            rho: svm.rho as f32,
        })
    }

    pub fn classify(&self, paper: &Paper, appearance: &Appearance) -> Confidence {
        let (width, height) = appearance.size();
        let step = (width * height).div_ceil(GRID_POINTS).isqrt();
        let (columns, rows) = (width.div_ceil(step), height.div_ceil(step));
        let indices = Raster::from_fn(columns, rows, |x, y| {
            (2 * y + 1) * height / (2 * rows) * width + (2 * x + 1) * width / (2 * columns)
        });
        let points = ((features(paper, appearance, indices.pixels()) - &self.mean) * self.scale)
            .mapv(|value| value as f32);
        let squares = |vectors: &Array2<f32>| vectors.map_axis(Axis(1), |vector| vector.dot(&vector));
        let exponents = points.dot(&self.support.t()) * 2.0
            - squares(&self.support)
            - squares(&points).insert_axis(Axis(1));
        let outputs = Raster::new(columns, rows, exponents.mapv_into(f32::exp).dot(&self.alphas).to_vec());
        let side = |obstacle: bool| outputs.map(|output| 255 * u8::from((output >= self.rho) == obstacle));
        Confidence { ground: side(false), obstacle: side(true) }
    }
}

fn features(paper: &Paper, appearance: &Appearance, points: &[usize]) -> Array2<f64> {
    match appearance {
        Appearance::Colour(image) => paper.histograms(image, points),
        Appearance::Features(grid) => {
            let (mut values, mut scratch) = (Vec::new(), Vec::new());
            for &cell in points {
                values.extend(
                    read_features(grid, cell..cell + 1, &mut scratch).iter().map(|&value| f64::from(value)),
                );
            }
            Array2::from_shape_vec((points.len(), grid.depth), values).expect("a row for each point")
        }
    }
}
