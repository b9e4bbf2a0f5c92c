//! Between pixels and rays, through a pinhole and perhaps a distortion.

use farfield_check::Invalid;
use nalgebra::Vector3;
use serde::{Deserialize, Serialize};

use crate::Camera;
use crate::polar::whole;

/// As OpenCV and ROS's `CameraInfo` name them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DistortionModel {
    PlumbBob,
    #[serde(alias = "rational_polynomial")]
    Rational,
    Equidistant,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distortion {
    model: DistortionModel,
    /// In OpenCV's order, with zeros for those not given.
    coefficients: [f32; 8],
}

impl Distortion {
    /// `None` if the coefficients leave a pinhole as it is.
    pub fn new(model: DistortionModel, given: &[f32]) -> Result<Option<Self>, Invalid> {
        let (least, most) = Self::counts(model);
        let mut coefficients = [0.0; 8];
        if given.len() < least || given.iter().skip(most).any(|&extra| extra != 0.0) {
            let problem = format!("expected {most} for {model:?}, but found {}", given.len());
            return Err(Invalid::new("distortion.coefficients", problem));
        }
        coefficients.iter_mut().zip(given).for_each(|(slot, &value)| *slot = value);
        Ok((model == DistortionModel::Equidistant || coefficients != [0.0; 8])
            .then_some(Self { model, coefficients }))
    }

    fn counts(model: DistortionModel) -> (usize, usize) {
        match model {
            DistortionModel::PlumbBob => (4, 5),
            DistortionModel::Rational => (8, 8),
            DistortionModel::Equidistant => (4, 4),
        }
    }

    pub fn model(&self) -> DistortionModel {
        self.model
    }

    pub fn coefficients(&self) -> &[f32] {
        &self.coefficients[..Self::counts(self.model).1]
    }

    pub(crate) fn check(&self, is_stereo: bool) -> Result<(), Invalid> {
        if is_stereo {
            return Err(Invalid::new(
                "distortion",
                "expected none with disparity or a right image, which must be rectified",
            ));
        }
        self.coefficients
            .iter()
            .try_for_each(|&value| farfield_check::within("distortion.coefficients", value, -1e4..=1e4))
    }

    /// From a ray at a depth of one, to where its pixel lies.
    #[inline]
    fn apply(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        let squared = x * x + y * y;
        if self.model == DistortionModel::Equidistant {
            let [k1, k2, k3, k4, ..] = self.coefficients;
            let (radius, angle) = (squared.sqrt().max(1e-9), squared.sqrt().max(1e-9).atan());
            let t = angle * angle;
            return [x, y]
                .map(|along| along * angle * (1.0 + t * (k1 + t * (k2 + t * (k3 + t * k4)))) / radius);
        }
        let [k1, k2, p1, p2, k3, k4, k5, k6] = self.coefficients;
        let series = |a: f32, b: f32, c: f32| 1.0 + squared * (a + squared * (b + squared * c));
        let radial = series(k1, k2, k3) / series(k4, k5, k6);
        [
            x * radial + 2.0 * p1 * x * y + p2 * (squared + 2.0 * x * x),
            y * radial + 2.0 * p2 * x * y + p1 * (squared + 2.0 * y * y),
        ]
    }
}

/// Intrinsics of one raster. Pixel centres have whole coordinates.
#[derive(Clone, Debug)]
pub struct Lens {
    pub size: (usize, usize),
    pub focal_px: [f32; 2],
    pub centre_px: [f32; 2],
    /// With the distorted radius at each of [`ANGLE_STEP`]'s multiples off the axis, for as long as it grows.
    /// Further out a polynomial folds back, and would put what is out of view into the image.
    distortion: Option<(Distortion, Vec<f32>)>,
}

/// Half a degree, in radians.
const ANGLE_STEP: f32 = 0.008_726_646;

impl Lens {
    pub fn new(camera: &Camera, size: (usize, usize)) -> Self {
        let with_radii = |distortion: Distortion| {
            let radii = (0..178).map(|step| {
                let tangent = (step as f32 * ANGLE_STEP).tan();
                // Opposite sides' tangential parts cancel.
                (distortion.apply([tangent, 0.0])[0] - distortion.apply([-tangent, 0.0])[0]) / 2.0
            });
            let mut last = -1.0;
            (distortion, radii.take_while(|&radius| std::mem::replace(&mut last, radius) < radius).collect())
        };
        Self {
            size,
            focal_px: [camera.focal_x_px, camera.focal_y_px],
            centre_px: [camera.centre_x_px, camera.centre_y_px],
            distortion: camera.distortion.map(with_radii),
        }
    }

    /// The same view at another resolution.
    pub fn resized(&self, size: (usize, usize)) -> Self {
        self.scaled([size.0 as f32 / self.size.0 as f32, size.1 as f32 / self.size.1 as f32], size)
    }

    pub(crate) fn scaled(&self, scale: [f32; 2], size: (usize, usize)) -> Self {
        Self {
            size,
            focal_px: [0, 1].map(|axis| self.focal_px[axis] * scale[axis]),
            centre_px: [0, 1].map(|axis| (self.centre_px[axis] + 0.5) * scale[axis] - 0.5),
            distortion: self.distortion.clone(),
        }
    }

    pub fn is_pinhole(&self) -> bool {
        self.distortion.is_none()
    }

    /// The point that this pixel would show at a depth of one metre. NaN if the lens sends no ray there.
    #[inline]
    pub fn ray(&self, x: f32, y: f32) -> Vector3<f32> {
        let seen = [(x - self.centre_px[0]) / self.focal_px[0], (y - self.centre_px[1]) / self.focal_px[1]];
        let [x, y] =
            self.distortion.as_ref().map_or(seen, |(distortion, radii)| undistort(seen, distortion, radii));
        Vector3::new(x, y, 1.0)
    }

    /// Where a point in the camera's frame appears, which may be outside the image.
    #[inline(always)]
    pub fn project(&self, point: &Vector3<f32>) -> Option<[f32; 2]> {
        let mut at = (point.z > 0.0).then(|| [point.x / point.z, point.y / point.z])?;
        if let Some((distortion, radii)) = &self.distortion {
            let is_unfolded = at[0].hypot(at[1]).atan() < radii.len().saturating_sub(1) as f32 * ANGLE_STEP;
            at = is_unfolded.then(|| distortion.apply(at))?;
        }
        Some([0, 1].map(|axis| at[axis] * self.focal_px[axis] + self.centre_px[axis]))
    }

    /// The row-major index of the pixel that shows a point.
    #[inline(always)]
    pub fn pixel_of(&self, point: &Vector3<f32>) -> Option<usize> {
        let [x, y] = self.project(point)?.map(|at| at + 0.5);
        let inside = x >= 0.0 && x < self.size.0 as f32 && y >= 0.0 && y < self.size.1 as f32;
        inside.then(|| y as u32 as usize * self.size.0 + x as u32 as usize)
    }

    /// In place of a pixel that is out of view.
    pub const OUTSIDE: u32 = u32::MAX;

    /// The pixel of `start + step * along` for each of `alongs`.
    #[inline(always)]
    pub fn pixels_along(&self, start: Vector3<f32>, step: Vector3<f32>, alongs: &[f32], pixels: &mut [u32]) {
        let ([width, height], [focal_x, focal_y], [centre_x, centre_y]) =
            ([self.size.0 as f32, self.size.1 as f32], self.focal_px, self.centre_px);
        if !self.is_pinhole() {
            let pixel = |along: f32| {
                self.pixel_of(&(start + step * along)).map_or(Self::OUTSIDE, |pixel| pixel as u32)
            };
            return pixels.iter_mut().zip(alongs).for_each(|(out, &along)| *out = pixel(along));
        }
        let stride = self.size.0 as u32;
        for (pixel, &along) in pixels.iter_mut().zip(alongs) {
            let z = start.z + step.z * along;
            let x = (start.x + step.x * along) / z * focal_x + centre_x + 0.5;
            let y = (start.y + step.y * along) / z * focal_y + centre_y + 0.5;
            let inside = (z > 0.0) & (x >= 0.0) & (x < width - 0.01) & (y >= 0.0) & (y < height - 0.01);
            let index = whole(y).wrapping_mul(stride).wrapping_add(whole(x));
            *pixel = if inside { index } else { Self::OUTSIDE };
        }
    }
}

/// The table undoes the radial part. A second pass undoes the tangential part, which is small.
fn undistort(seen: [f32; 2], distortion: &Distortion, radii: &[f32]) -> [f32; 2] {
    let radially = |[x, y]: [f32; 2]| {
        let radius = (x * x + y * y).sqrt().max(1e-9);
        let step = radii.partition_point(|&known| known <= radius).max(1);
        let Some(&[below, above]) = radii.get(step - 1..=step) else { return [f32::NAN; 2] };
        let tangent = (((step - 1) as f32 + (radius - below) / (above - below)) * ANGLE_STEP).tan();
        [x, y].map(|along| along * tangent / radius)
    };
    let found = distortion.apply(radially(seen));
    radially([0, 1].map(|axis| 2.0 * seen[axis] - found[axis]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lens(model: DistortionModel, coefficients: &[f32]) -> Lens {
        let distortion = Distortion::new(model, coefficients).unwrap();
        let (focal_x_px, focal_y_px, centre_x_px, centre_y_px) = (400.0, 410.0, 320.0, 240.0);
        Lens::new(
            &Camera { focal_x_px, focal_y_px, centre_x_px, centre_y_px, distortion, ..Camera::default() },
            (640, 480),
        )
    }

    #[test]
    fn a_pixels_ray_projects_back_to_it() {
        for lens in [
            lens(DistortionModel::PlumbBob, &[-0.28, 0.09, 0.001, -0.002, -0.005]),
            lens(DistortionModel::Rational, &[0.5, -2.6, 0.001, 0.0005, 1.6, 0.38, -2.4, 1.5]),
            lens(DistortionModel::Equidistant, &[-0.01, 0.04, -0.04, 0.007]),
        ] {
            for (x, y) in (0..100).map(|n| (40.0 + 62.0 * (n % 10) as f32, 30.0 + 46.0 * (n / 10) as f32)) {
                let [u, v] = lens.project(&lens.ray(x, y)).unwrap();
                assert!((u - x).hypot(v - y) < 0.2, "({x}, {y}) became ({u}, {v})");
            }
        }
    }

    #[test]
    fn a_point_far_out_of_view_does_not_fold_back_into_the_image() {
        let lens = lens(DistortionModel::PlumbBob, &[-0.3, 0.0, 0.0, 0.0]);
        assert_eq!(lens.pixel_of(&Vector3::new(1.8, 0.0, 1.0)), None);
        assert_eq!(lens.pixel_of(&Vector3::new(0.5, 0.0, 1.0)), Some(240 * 640 + 505));
    }
}
