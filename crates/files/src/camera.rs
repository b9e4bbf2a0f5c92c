use farfield_geometry::{Camera, Distortion, DistortionModel, Footprint, Mounting, OwnThresholds};
use serde::Deserialize;

use crate::{PosesOf, Transform};

/// A `camera.toml`. The names and meanings are those of the API's messages.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CameraFile {
    pub focal_x_px: f32,
    pub focal_y_px: f32,
    pub centre_x_px: f32,
    pub centre_y_px: f32,
    pub baseline_m: Option<f32>,
    pub near_range_m: Option<f32>,
    pub width_px: Option<u32>,
    pub height_px: Option<u32>,
    /// Metres for each unit of a depth sample. Needed for integer samples.
    pub depth_scale: Option<f32>,
    /// Pixels for each unit of a disparity sample. Needed for integer samples.
    pub disparity_scale: Option<f32>,
    pub ground_m: Option<f32>,
    pub obstacle_m: Option<f32>,
    pub widening_per_m: Option<f32>,
    pub crossable_m: Option<f32>,
    pub poses_of: Option<PosesOf>,
    pub mounting: Option<Mounting>,
    #[serde(default, deserialize_with = "distortion")]
    pub distortion: Option<Distortion>,
    pub footprint: Option<Footprint>,
    pub camera_from_cloud: Option<Transform>,
}

fn distortion<'de, D: serde::Deserializer<'de>>(table: D) -> Result<Option<Distortion>, D::Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Table {
        model: DistortionModel,
        coefficients: Vec<f32>,
    }
    let Table { model, coefficients } = Table::deserialize(table)?;
    Distortion::new(model, &coefficients).map_err(serde::de::Error::custom)
}

impl CameraFile {
    pub fn camera(&self) -> Camera {
        let side = |side: Option<u32>| side.unwrap_or(0) as usize;
        Camera {
            focal_x_px: self.focal_x_px,
            focal_y_px: self.focal_y_px,
            centre_x_px: self.centre_x_px,
            centre_y_px: self.centre_y_px,
            baseline_m: self.baseline_m.unwrap_or(0.0),
            near_range_m: self.near_range_m.filter(|&range| range != 0.0),
            mounting: self.mounting,
            distortion: self.distortion,
            calibrated_px: Some((side(self.width_px), side(self.height_px))).filter(|&size| size != (0, 0)),
        }
    }

    pub fn thresholds(&self) -> OwnThresholds {
        OwnThresholds {
            ground_m: self.ground_m,
            obstacle_m: self.obstacle_m,
            widening_per_m: self.widening_per_m,
            crossable_m: self.crossable_m,
        }
    }
}
