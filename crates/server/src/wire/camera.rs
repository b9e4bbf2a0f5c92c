use farfield_proto as proto;
use farfield_terrain::geometry::{Camera, GridSpec, Mounting, Thresholds};

use crate::error::Refusal;

/// Intrinsics for an image of `size`.
pub fn camera(sent: &proto::Camera, size: (usize, usize), needs_baseline: bool) -> Result<Camera, Refusal> {
    let mounting = |sent: &proto::Mounting| {
        let proto::Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m } = *sent;
        Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m }
    };
    let camera = Camera {
        focal_x_px: sent.focal_x_px,
        focal_y_px: sent.focal_y_px,
        centre_x_px: sent.centre_x_px,
        centre_y_px: sent.centre_y_px,
        baseline_m: sent.baseline_m,
        near_range_m: Some(sent.near_range_m).filter(|&range| range != 0.0),
        mounting: sent.mounting.as_ref().map(mounting),
    };
    let calibrated = Some((sent.width_px as usize, sent.height_px as usize)).filter(|&size| size != (0, 0));
    camera.checked(calibrated, size, needs_baseline).map_err(|fault| nested("frame.camera", &fault))
}

pub fn thresholds(sent: proto::Thresholds, defaults: Thresholds) -> Result<Thresholds, Refusal> {
    let thresholds = Thresholds {
        ground_m: sent.ground_m.unwrap_or(defaults.ground_m),
        obstacle_m: sent.obstacle_m.unwrap_or(defaults.obstacle_m),
        widening_per_m: sent.widening_per_m.unwrap_or(defaults.widening_per_m),
    };
    thresholds.check().map(|()| thresholds).map_err(|fault| nested("frame.thresholds", &fault))
}

pub fn grid_spec(sent: proto::CostGridSpec) -> Result<GridSpec, Refusal> {
    let (or, defaults) = (|sent: f32, default| if sent == 0.0 { default } else { sent }, GridSpec::default());
    let spec = GridSpec {
        resolution_m: or(sent.resolution_m, defaults.resolution_m),
        length_m: or(sent.length_m, defaults.length_m),
        width_m: or(sent.width_m, defaults.width_m),
    };
    spec.check().map(|()| spec).map_err(|fault| nested("cost_grid", &fault))
}

/// `fault` reads "field: problem".
fn nested(parent: &str, fault: &str) -> Refusal {
    let (field, problem) = fault.split_once(": ").unwrap_or(("", fault));
    Refusal::invalid(format!("{parent}.{field}"), problem)
}
