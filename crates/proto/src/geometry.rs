//! The one place where a camera meets its message.

use farfield_geometry as geometry;

use crate::{Camera, Mounting, Thresholds};

impl From<&Camera> for geometry::Camera {
    fn from(sent: &Camera) -> Self {
        let mounting = |Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m }| {
            geometry::Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m }
        };
        Self {
            focal_x_px: sent.focal_x_px,
            focal_y_px: sent.focal_y_px,
            centre_x_px: sent.centre_x_px,
            centre_y_px: sent.centre_y_px,
            baseline_m: sent.baseline_m,
            near_range_m: Some(sent.near_range_m).filter(|&range| range != 0.0),
            mounting: sent.mounting.map(mounting),
            calibrated_px: Some((sent.width_px as usize, sent.height_px as usize))
                .filter(|&size| size != (0, 0)),
        }
    }
}

impl From<geometry::Camera> for Camera {
    fn from(camera: geometry::Camera) -> Self {
        let mounting = |geometry::Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m }| {
            Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m }
        };
        let (width, height) = camera.calibrated_px.unwrap_or_default();
        Self {
            focal_x_px: camera.focal_x_px,
            focal_y_px: camera.focal_y_px,
            centre_x_px: camera.centre_x_px,
            centre_y_px: camera.centre_y_px,
            baseline_m: camera.baseline_m,
            near_range_m: camera.near_range_m.unwrap_or_default(),
            mounting: camera.mounting.map(mounting),
            width_px: width as u32,
            height_px: height as u32,
        }
    }
}

impl From<Thresholds> for geometry::OwnThresholds {
    fn from(Thresholds { ground_m, obstacle_m, widening_per_m }: Thresholds) -> Self {
        Self { ground_m, obstacle_m, widening_per_m }
    }
}

impl From<geometry::OwnThresholds> for Thresholds {
    fn from(
        geometry::OwnThresholds { ground_m, obstacle_m, widening_per_m }: geometry::OwnThresholds,
    ) -> Self {
        Self { ground_m, obstacle_m, widening_per_m }
    }
}
