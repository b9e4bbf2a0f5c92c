use serde::{Deserialize, Serialize};

/// A `camera.toml`. The names and meanings are those of the API's `Camera` and `Thresholds`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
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
    pub mounting: Option<MountingFile>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct MountingFile {
    pub height_m: f32,
    pub pitch_deg: f32,
    pub roll_deg: f32,
    pub yaw_deg: f32,
    pub forward_m: f32,
    pub left_m: f32,
}
