use serde::{Deserialize, Serialize};

use crate::{Distortion, Plane};

/// Intrinsics of the colour image. With a feature image they are those of the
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
    /// `None` for a rectified image.
    pub distortion: Option<Distortion>,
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
    /// The clockwise quarter turns that bring this camera's image nearest to upright.
    pub fn quarter_turns(&self) -> usize {
        if self.height_m > 0.0 { ((self.roll_deg / 90.0).round() as i32).rem_euclid(4) as usize } else { 0 }
    }

    /// The ground under a robot that stands level on it.
    pub fn plane(&self) -> Option<Plane> {
        (self.height_m > 0.0).then(|| Plane::from_pose(self.height_m, self.pitch_deg, self.roll_deg))
    }
}
