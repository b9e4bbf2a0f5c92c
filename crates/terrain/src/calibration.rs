//! Checks that a camera and a frame's rasters describe one view, wherever they were read from.

use crate::geometry::{Camera, Mounting};
use crate::{Appearance, FeatureImage};

type Size = (usize, usize);

impl Camera {
    /// These intrinsics, which describe an image of `calibrated` size if that is known, for one of `size`.
    ///
    /// The error starts with the name of the field at fault.
    pub fn checked(self, calibrated: Option<Size>, size: Size, needs_baseline: bool) -> Result<Self, String> {
        let described = calibrated.unwrap_or(size);
        same_view(described, size).map_err(|problem| format!("width_px and height_px: {problem}"))?;
        let scale = (size.0 as f32 / described.0 as f32, size.1 as f32 / described.1 as f32);
        let camera = Self {
            focal_x_px: within("focal_x_px", self.focal_x_px, 1.0, 1e6)? * scale.0,
            focal_y_px: within("focal_y_px", self.focal_y_px, 1.0, 1e6)? * scale.1,
            centre_x_px: (within("centre_x_px", self.centre_x_px, -1e5, 1e5)? + 0.5) * scale.0 - 0.5,
            centre_y_px: (within("centre_y_px", self.centre_y_px, -1e5, 1e5)? + 0.5) * scale.1 - 0.5,
            baseline_m: if needs_baseline {
                within("baseline_m", self.baseline_m, 0.001, 10.0)?
            } else {
                0.0
            },
            near_range_m: self
                .near_range_m
                .map(|range| within("near_range_m", range, 0.1, 1e3))
                .transpose()?,
            mounting: self.mounting.map(checked_mounting).transpose()?,
        };
        if calibrated.is_none() {
            require_own_intrinsics(&camera, size)?;
        }
        Ok(camera)
    }
}

/// A centre that is far off in both directions alike means intrinsics of a larger or smaller image.
/// They would tilt and stretch the whole map, with nothing else to show for it.
fn require_own_intrinsics(camera: &Camera, (width, height): Size) -> Result<(), String> {
    let (x, y) = (camera.centre_x_px, camera.centre_y_px);
    let of_middle = [(2.0 * x + 1.0) / width as f32, (2.0 * y + 1.0) / height as f32];
    if of_middle.iter().all(|&share| share < 0.82) || of_middle.iter().all(|&share| share > 1.2) {
        return Err(format!(
            "centre_x_px and centre_y_px: expected a point near the middle of the {width}x{height} image, \
             but found ({x}, {y}): set width_px and height_px to the size that these intrinsics describe"
        ));
    }
    Ok(())
}

fn checked_mounting(mounting: Mounting) -> Result<Mounting, String> {
    within("mounting.height_m", mounting.height_m, 0.0, 100.0)?;
    within("mounting.pitch_deg", mounting.pitch_deg, -90.0, 90.0)?;
    within("mounting.roll_deg", mounting.roll_deg, -180.0, 180.0)?;
    within("mounting.yaw_deg", mounting.yaw_deg, -360.0, 360.0)?;
    within("mounting.forward_m", mounting.forward_m, -50.0, 50.0)?;
    within("mounting.left_m", mounting.left_m, -50.0, 50.0)?;
    Ok(mounting)
}

fn within(field: &str, found: f32, low: f32, high: f32) -> Result<f32, String> {
    crate::limits::within(field, found, low..=high).map(|()| found)
}

impl FeatureImage<'_> {
    pub const MAX_DEPTH: usize = 1024;
}

impl Appearance<'_> {
    /// Whether labels, range or a mask of this size can cover the same view.
    pub fn require_covered_by(&self, found: Size) -> Result<(), String> {
        let view = self.size();
        // Networks squash an image to a square, so a feature grid's shape tells only which side is the longer.
        let on_its_side = found.0.cmp(&found.1) == view.1.cmp(&view.0) && view.0 != view.1;
        match self {
            Self::Features(_) if !on_its_side => Ok(()),
            _ => same_view(found, view),
        }
    }
}

/// Whether one is the other at another resolution, give or take a rounded pixel.
fn same_view(found: Size, view: Size) -> Result<(), String> {
    let mismatch = (found.0 as u64 * view.1 as u64).abs_diff(found.1 as u64 * view.0 as u64);
    if found.0 > 0 && found.1 > 0 && mismatch <= found.0.max(found.1).max(view.0).max(view.1) as u64 {
        return Ok(());
    }
    Err(format!(
        "expected {}x{} or another size of that aspect ratio, but found {}x{}",
        view.0, view.1, found.0, found.1
    ))
}
