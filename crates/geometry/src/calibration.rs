//! Checks a camera's calibration, and scales it to the image that came with it.

use farfield_check::{Invalid, within};
use farfield_raster::same_view;

use crate::{Camera, Mounting};

type Size = (usize, usize);

impl Camera {
    /// This camera, for an image of `size`.
    pub fn checked(self, size: Size, needs_baseline: bool) -> Result<Self, Invalid> {
        let described = self.calibrated_px.unwrap_or(size);
        same_view(described, size).map_err(|problem| Invalid::new("width_px and height_px", problem))?;
        within("focal_x_px", self.focal_x_px, 1.0..=1e6)?;
        within("focal_y_px", self.focal_y_px, 1.0..=1e6)?;
        within("centre_x_px", self.centre_x_px, -1e5..=1e5)?;
        within("centre_y_px", self.centre_y_px, -1e5..=1e5)?;
        if needs_baseline {
            within("baseline_m", self.baseline_m, 0.001..=10.0)?;
        }
        if let Some(distortion) = self.distortion {
            distortion.check(needs_baseline)?;
        }
        self.near_range_m.map_or(Ok(()), |range| within("near_range_m", range, 0.1..=1e3))?;
        self.mounting.map_or(Ok(()), check_mounting).map_err(|fault| fault.under("mounting"))?;
        if self.calibrated_px.is_none() {
            require_own_intrinsics(&self, size)?;
        }
        let baseline_m = if needs_baseline { self.baseline_m } else { 0.0 };
        Ok(Self { baseline_m, ..self.resized(described, size) })
    }

    /// For the same view at another resolution.
    pub fn resized(self, from: Size, to: Size) -> Self {
        let scale = (to.0 as f32 / from.0 as f32, to.1 as f32 / from.1 as f32);
        Self {
            focal_x_px: self.focal_x_px * scale.0,
            focal_y_px: self.focal_y_px * scale.1,
            centre_x_px: (self.centre_x_px + 0.5) * scale.0 - 0.5,
            centre_y_px: (self.centre_y_px + 0.5) * scale.1 - 0.5,
            calibrated_px: Some(to),
            ..self
        }
    }
}

/// A centre that is far off in both directions alike means intrinsics of a larger or smaller image.
/// They would tilt and stretch the whole map, with nothing else to show for it.
fn require_own_intrinsics(camera: &Camera, (width, height): Size) -> Result<(), Invalid> {
    let (x, y) = (camera.centre_x_px, camera.centre_y_px);
    let of_middle = [(2.0 * x + 1.0) / width as f32, (2.0 * y + 1.0) / height as f32];
    if of_middle.iter().all(|&share| share < 0.82) || of_middle.iter().all(|&share| share > 1.2) {
        let problem = format!(
            "expected a point near the middle of the {width}x{height} image, but found ({x}, {y}): \
             set width_px and height_px to the size that these intrinsics describe"
        );
        return Err(Invalid::new("centre_x_px and centre_y_px", problem));
    }
    Ok(())
}

fn check_mounting(mounting: Mounting) -> Result<(), Invalid> {
    within("height_m", mounting.height_m, 0.0..=100.0)?;
    within("pitch_deg", mounting.pitch_deg, -90.0..=90.0)?;
    within("roll_deg", mounting.roll_deg, -180.0..=180.0)?;
    within("yaw_deg", mounting.yaw_deg, -360.0..=360.0)?;
    within("forward_m", mounting.forward_m, -50.0..=50.0)?;
    within("left_m", mounting.left_m, -50.0..=50.0)
}
