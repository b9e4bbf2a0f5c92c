//! OpenCV's lens models. They share no code with the product's, so that tests can compare the two.

use nalgebra::{Matrix2, Vector2, Vector3};

/// A lens's distortion, with its coefficients in OpenCV's order.
#[derive(Clone, Copy, Debug)]
pub enum Lens {
    /// k1, k2, p1, p2, k3.
    PlumbBob([f64; 5]),
    /// k1, k2, p1, p2, k3, k4, k5, k6.
    Rational([f64; 8]),
    /// A fisheye: k1, k2, k3, k4.
    Equidistant([f64; 4]),
}

impl Lens {
    /// The direction, in the optical frame, that is seen at `(pixel - centre) / focal`. There is none
    /// past where the model folds back on itself, or at a right angle or more to the axis.
    pub(crate) fn ray(&self, seen: Vector2<f64>) -> Option<Vector3<f64>> {
        let ideal = self.undistort(seen)?;
        let Self::Equidistant(_) = self else { return Some(ideal.push(1.0)) };
        let angle = ideal.norm();
        let (sin, cos) = angle.sin_cos();
        (angle < std::f64::consts::FRAC_PI_2).then(|| (ideal * sin / angle.max(1e-12)).push(cos))
    }

    /// The length of `ideal` is the angle from the axis for a fisheye, and otherwise its tangent.
    fn distort(&self, ideal: Vector2<f64>) -> Vector2<f64> {
        let (x, y, r2) = (ideal.x, ideal.y, ideal.norm_squared());
        let series = |ks: &[f64]| 1.0 + ks.iter().rev().fold(0.0, |sum, k| (sum + k) * r2);
        let (radial, p1, p2) = match *self {
            Self::PlumbBob([k1, k2, p1, p2, k3]) => (series(&[k1, k2, k3]), p1, p2),
            Self::Rational([k1, k2, p1, p2, k3, k4, k5, k6]) => {
                (series(&[k1, k2, k3]) / series(&[k4, k5, k6]), p1, p2)
            }
            Self::Equidistant(ks) => (series(&ks), 0.0, 0.0),
        };
        ideal * radial
            + Vector2::new(
                2.0 * p1 * x * y + p2 * (r2 + 2.0 * x * x),
                p1 * (r2 + 2.0 * y * y) + 2.0 * p2 * x * y,
            )
    }

    /// Newton's method, which gives up on crossing a fold.
    fn undistort(&self, seen: Vector2<f64>) -> Option<Vector2<f64>> {
        const NUDGE: f64 = 1e-7;
        let mut ideal = Vector2::zeros();
        for _ in 0..50 {
            let found = self.distort(ideal);
            let slopes =
                [Vector2::x(), Vector2::y()].map(|axis| (self.distort(ideal + axis * NUDGE) - found) / NUDGE);
            let jacobian = Matrix2::from_columns(&slopes);
            if jacobian.determinant() <= 0.0 || jacobian.trace() <= 0.0 {
                return None;
            }
            if (seen - found).norm() < 1e-9 {
                return Some(ideal);
            }
            // Short steps cannot leap over a fold.
            ideal += (jacobian.try_inverse()? * (seen - found)).cap_magnitude(0.25);
        }
        None
    }
}
