//! Fitting a Polynomial Mahalanobis distance: decompose, project, multiply the projections, repeat.

use fastrand::Rng;
use nalgebra::{DMatrix, DVector};

use super::Distance;
use super::model::{Axes, EXPANDED_AXES, GROUP, Level, MAX_AXES, Model};

/// The least variance in any direction, as a share of the greatest.
const VARIANCE_FLOOR: f64 = 4e-6;
/// Terms that vary less than this share of the liveliest are left out of the next level.
const TERM_FLOOR: f64 = 1e-8;
/// Axes kept of features deeper than [`MAX_AXES`]. A patch has too few samples to measure many more.
const DEEP_AXES: usize = 24;

/// Rows are samples. No variance is taken to be under `resolution` squared. The threshold is left at 1.
pub(super) fn fit(mut samples: DMatrix<f64>, distance: Distance, resolution: f64) -> Model {
    let mean: Vec<f32> = samples.column_iter().map(|column| column.mean() as f32).collect();
    for (mut column, &mean) in samples.column_iter_mut().zip(&mean) {
        column.add_scalar_mut(-f64::from(mean));
    }
    let spread = (samples.norm_squared() / samples.len() as f64).sqrt().max(resolution);
    let gain = (1.0 / spread).clamp(1e-37, 1e37) as f32;
    samples *= f64::from(gain);

    let mut levels = Vec::new();
    let mut floor = (resolution * f64::from(gain)).powi(2).max(1e-12);
    while levels.len() < distance.levels() && samples.ncols() > 0 {
        let (mut level, projections) = decompose(&samples, floor);
        if levels.len() + 1 < distance.levels() {
            samples = expand(&mut level, projections);
        }
        levels.push(level);
        floor = 1e-12;
    }
    if distance == Distance::Euclidean {
        levels.push(Level { axes: Vec::new(), residual_weight: 1.0, gain: 1.0, terms: Vec::new() });
    }
    Model { mean, gain, levels, threshold: 1.0 }
}

/// One level, and the samples' projections on its axes. Only the first level's samples are centred.
fn decompose(samples: &DMatrix<f64>, floor: f64) -> (Level, DMatrix<f64>) {
    let (count, depth) = (samples.nrows() as f64, samples.ncols());
    let span = leading_span(samples);
    let within = samples * &span;
    let eigen = (within.transpose() * &within / count).symmetric_eigen();
    let floor = floor.max(VARIANCE_FLOOR * eigen.eigenvalues.max());
    let mut kept: Vec<usize> = (0..span.ncols()).filter(|&axis| eigen.eigenvalues[axis] > floor).collect();
    kept.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    let turn = eigen.eigenvectors.select_columns(&kept);
    let (basis, variances) = (span * &turn, eigen.eigenvalues.select_rows(&kept));

    // Directions left out share what variance is left, as in probabilistic PCA.
    let left_over = (samples.norm_squared() / count - variances.sum()) / (depth - kept.len()).max(1) as f64;
    let residual_weight = if kept.len() == depth { 0.0 } else { 1.0 / floor.max(left_over) as f32 };
    let group = |first: usize| {
        let each = |value: &dyn Fn(usize) -> f64| {
            std::array::from_fn(|n| if first + n < kept.len() { value(first + n) as f32 } else { 0.0 })
        };
        Axes {
            parts: (0..depth).map(|feature| each(&|axis| basis[(feature, axis)])).collect(),
            weights: each(&|axis| 1.0 / (variances[axis] + floor)),
        }
    };
    let axes = (0..kept.len()).step_by(GROUP).map(group).collect();
    (Level { axes, residual_weight, gain: 1.0, terms: Vec::new() }, within * turn)
}

/// Orthonormal columns that span the samples' longest axes. For deep features they come from subspace
/// iteration, since a whole eigendecomposition of 1,024 takes seconds.
fn leading_span(samples: &DMatrix<f64>) -> DMatrix<f64> {
    let depth = samples.ncols();
    if depth <= MAX_AXES {
        return DMatrix::identity(depth, depth);
    }
    let (mut rng, transposed) = (Rng::with_seed(0), samples.transpose());
    let start = DMatrix::from_fn(depth, DEEP_AXES, |_, _| rng.f64() - 0.5);
    (0..3).fold(start, |span, _| (&transposed * (samples * span)).qr().q())
}

/// Chooses the level's terms, and returns the samples as the next level sees them.
fn expand(level: &mut Level, projections: DMatrix<f64>) -> DMatrix<f64> {
    let axes = projections.ncols().min(EXPANDED_AXES);
    if axes == 0 {
        return projections;
    }
    level.gain = projections.amax().recip() as f32;
    let scaled = projections * f64::from(level.gain);
    let column = |[a, b]: [usize; 2]| match b {
        EXPANDED_AXES => scaled.column(a).into_owned(),
        _ => scaled.column(a).component_mul(&scaled.column(b)),
    };
    let terms = (0..axes).flat_map(|a| (a..axes).chain([EXPANDED_AXES]).map(move |b| [a, b]));
    let mut terms: Vec<([usize; 2], DVector<f64>)> = terms.map(|term| (term, column(term))).collect();
    let liveliest = terms.iter().map(|(_, column)| column.variance()).fold(0.0, f64::max);
    terms.retain(|(_, column)| column.variance() > TERM_FLOOR * liveliest);
    level.terms = terms.iter().map(|(term, _)| term.map(|axis| axis as u8)).collect();
    DMatrix::from_fn(scaled.nrows(), terms.len(), |sample, term| terms[term].1[sample])
}
