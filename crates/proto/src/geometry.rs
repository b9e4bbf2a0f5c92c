//! The one place where a camera, a pose and their like meet their messages.

use farfield_check::Invalid;
use farfield_geometry as geometry;

use crate::distortion::Model;
use crate::{Camera, Distortion, Footprint, Mounting, Pose, Thresholds};

const MODELS: [(Model, geometry::DistortionModel); 3] = [
    (Model::PlumbBob, geometry::DistortionModel::PlumbBob),
    (Model::Rational, geometry::DistortionModel::Rational),
    (Model::Equidistant, geometry::DistortionModel::Equidistant),
];

fn distortion(sent: &Distortion) -> Result<Option<geometry::Distortion>, Invalid> {
    match MODELS.iter().find(|&&(model, _)| sent.model == i32::from(model)) {
        Some(&(_, model)) => geometry::Distortion::new(model, &sent.coefficients),
        None if sent.model == 0 && sent.coefficients.iter().all(|&value| value == 0.0) => Ok(None),
        None => Err(Invalid::new(
            "distortion.model",
            format!("expected PLUMB_BOB, RATIONAL or EQUIDISTANT, but found {}", sent.model),
        )),
    }
}

impl TryFrom<&Camera> for geometry::Camera {
    type Error = Invalid;

    fn try_from(sent: &Camera) -> Result<Self, Invalid> {
        let mounting = |Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m }| {
            geometry::Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m }
        };
        Ok(Self {
            distortion: sent.distortion.as_ref().map_or(Ok(None), distortion)?,
            focal_x_px: sent.focal_x_px,
            focal_y_px: sent.focal_y_px,
            centre_x_px: sent.centre_x_px,
            centre_y_px: sent.centre_y_px,
            baseline_m: sent.baseline_m,
            near_range_m: Some(sent.near_range_m).filter(|&range| range != 0.0),
            mounting: sent.mounting.map(mounting),
            calibrated_px: Some((sent.width_px as usize, sent.height_px as usize))
                .filter(|&size| size != (0, 0)),
        })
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
            distortion: camera.distortion.map(|distortion| Distortion {
                model: MODELS
                    .iter()
                    .find(|(_, own)| *own == distortion.model())
                    .map_or(0, |&(sent, _)| sent.into()),
                coefficients: distortion.coefficients().into(),
            }),
        }
    }
}

impl From<Thresholds> for geometry::OwnThresholds {
    fn from(Thresholds { ground_m, obstacle_m, widening_per_m, crossable_m }: Thresholds) -> Self {
        Self { ground_m, obstacle_m, widening_per_m, crossable_m }
    }
}

impl From<geometry::OwnThresholds> for Thresholds {
    fn from(
        geometry::OwnThresholds { ground_m, obstacle_m, widening_per_m, crossable_m }: geometry::OwnThresholds,
    ) -> Self {
        Self { ground_m, obstacle_m, widening_per_m, crossable_m }
    }
}

impl From<Pose> for geometry::Pose {
    fn from(Pose { x_m, y_m, z_m, qx, qy, qz, qw }: Pose) -> Self {
        Self { x_m, y_m, z_m, qx, qy, qz, qw }
    }
}

impl From<geometry::Pose> for Pose {
    fn from(geometry::Pose { x_m, y_m, z_m, qx, qy, qz, qw }: geometry::Pose) -> Self {
        Self { x_m, y_m, z_m, qx, qy, qz, qw }
    }
}

impl From<Footprint> for geometry::Footprint {
    fn from(Footprint { length_m, width_m }: Footprint) -> Self {
        Self { length_m, width_m }
    }
}

impl From<geometry::Footprint> for Footprint {
    fn from(geometry::Footprint { length_m, width_m }: geometry::Footprint) -> Self {
        Self { length_m, width_m }
    }
}
