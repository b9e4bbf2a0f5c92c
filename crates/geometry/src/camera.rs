use nalgebra::Vector3;
use serde::{Deserialize, Serialize};

use super::Plane;

/// Pinhole intrinsics of the rectified colour image. With a feature image they are those of the
/// range image, or else of the labels, or else of the features.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Camera {
    pub focal_x_px: f32,
    pub focal_y_px: f32,
    pub centre_x_px: f32,
    pub centre_y_px: f32,
    /// Needed with disparity or a right image.
    pub baseline_m: f32,
    /// Readings are trusted up to here. `None`: the server's default.
    pub near_range_m: Option<f32>,
    pub mounting: Option<Mounting>,
    /// The size of image that the intrinsics describe. `None`: that of the frame.
    pub calibrated_px: Option<(usize, usize)>,
}

/// Where the camera sits in the robot's frame (REP 103: x forward, y left, z up from the ground).
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mounting {
    /// Zero: not known, and neither are pitch and roll.
    pub height_m: f32,
    /// Positive looks down.
    pub pitch_deg: f32,
    /// Positive lowers the camera's right side.
    pub roll_deg: f32,
    /// Positive looks left.
    pub yaw_deg: f32,
    pub forward_m: f32,
    pub left_m: f32,
}

impl Mounting {
    /// The ground under a robot that stands level on it.
    pub fn plane(&self) -> Option<Plane> {
        (self.height_m > 0.0).then(|| Plane::from_pose(self.height_m, self.pitch_deg, self.roll_deg))
    }
}

/// Intrinsics of one raster. Pixel centres have whole coordinates.
#[derive(Clone, Copy, Debug)]
pub struct Pinhole {
    pub size: (usize, usize),
    pub focal_px: [f32; 2],
    pub centre_px: [f32; 2],
}

impl Pinhole {
    pub fn new(camera: &Camera, size: (usize, usize)) -> Self {
        let focal_px = [camera.focal_x_px, camera.focal_y_px];
        Self { size, focal_px, centre_px: [camera.centre_x_px, camera.centre_y_px] }
    }

    /// The same view at another resolution.
    pub fn resized(&self, size: (usize, usize)) -> Self {
        let scale = [size.0 as f32 / self.size.0 as f32, size.1 as f32 / self.size.1 as f32];
        Self {
            size,
            focal_px: [0, 1].map(|axis| self.focal_px[axis] * scale[axis]),
            centre_px: [0, 1].map(|axis| (self.centre_px[axis] + 0.5) * scale[axis] - 0.5),
        }
    }

    /// The point that this pixel would show at a depth of one metre.
    #[inline]
    pub fn ray(&self, x: f32, y: f32) -> Vector3<f32> {
        Vector3::new(
            (x - self.centre_px[0]) / self.focal_px[0],
            (y - self.centre_px[1]) / self.focal_px[1],
            1.0,
        )
    }
}
