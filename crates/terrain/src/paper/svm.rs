//! A linear SVM from linfa-svm, fed only what it is known to finish on.

use linfa::Dataset;
use linfa::traits::Fit;
use linfa_svm::Svm;
use ndarray::{Array1, Array2, Axis};

use crate::Unteachable;

/// Obstacles are where `weights . features + offset` is positive.
pub(super) struct Hyperplane {
    pub weights: Vec<f64>,
    pub offset: f64,
}

/// Rows are examples, with features of about 0 to 1: larger ones take seconds.
///
/// With `kept`, the weakest feature is dropped and the SVM refitted until only that many are left.
pub(super) fn fit(
    mut examples: Array2<f64>,
    is_obstacle: &[bool],
    c: f64,
    kept: Option<usize>,
) -> Result<Hyperplane, Unteachable> {
    loop {
        let plane = fit_all(&examples, is_obstacle, c)?;
        let Some(kept) = kept else { return Ok(plane) };
        let spreads = examples.std_axis(Axis(0), 0.0);
        let mut used: Vec<usize> = (0..examples.ncols()).filter(|&i| plane.weights[i] != 0.0).collect();
        if used.len() <= kept {
            return Ok(plane);
        }
        let effect = |i: usize| plane.weights[i].abs() * spreads[i];
        used.sort_by(|&a, &b| effect(a).total_cmp(&effect(b)));
        // Half of the surplus at a time, so that deep features take few fits.
        for &weak in &used[..(used.len() - kept).div_ceil(2)] {
            examples.column_mut(weak).fill(0.0);
        }
    }
}

fn fit_all(examples: &Array2<f64>, is_obstacle: &[bool], c: f64) -> Result<Hyperplane, Unteachable> {
    let dataset = Dataset::new(examples.clone(), Array1::from(is_obstacle.to_vec()));
    // Its shrinking is broken, and its default tolerance takes far longer for the same plane.
    let params = Svm::<f64, bool>::params().pos_neg_weights(c, c).linear_kernel().eps(1e-3).shrinking(false);
    let svm = params.fit(&dataset).map_err(|error| Unteachable(format!("the SVM failed: {error}")))?;
    // Its hyperplane is private, but follows from the signed multipliers.
    let mut weights = Array1::zeros(examples.ncols());
    examples.rows().into_iter().zip(&svm.alpha).for_each(|(row, &alpha)| weights.scaled_add(alpha, &row));
    // It answers identical classes with a plane of zeros or of rounding errors.
    match svm.rho.is_finite() && weights.iter().any(|weight: &f64| weight.abs() > 1e-9) {
        true => Ok(Hyperplane { weights: weights.to_vec(), offset: -svm.rho }),
        false => Err(look_alike()),
    }
}

pub(super) fn look_alike() -> Unteachable {
    Unteachable("the ground and the obstacles in the near field look the same".into())
}
