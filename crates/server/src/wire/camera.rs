use farfield_proto as proto;
use farfield_terrain::geometry::{Camera, GridSpec, Mounting, Thresholds};

use super::frame::require_same_view;
use crate::error::Refusal;

/// Intrinsics for an image of `size`.
pub fn camera(sent: &proto::Camera, size: (usize, usize), needs_baseline: bool) -> Result<Camera, Refusal> {
    let calibrated = match (sent.width_px as usize, sent.height_px as usize) {
        (0, 0) => size,
        declared => declared,
    };
    require_same_view("frame.camera.width_px and height_px", calibrated, size)?;
    let scale = (size.0 as f32 / calibrated.0 as f32, size.1 as f32 / calibrated.1 as f32);
    let camera = Camera {
        focal_x_px: within("focal_x_px", sent.focal_x_px, 1.0, 1e6)? * scale.0,
        focal_y_px: within("focal_y_px", sent.focal_y_px, 1.0, 1e6)? * scale.1,
        centre_x_px: (within("centre_x_px", sent.centre_x_px, -1e5, 1e5)? + 0.5) * scale.0 - 0.5,
        centre_y_px: (within("centre_y_px", sent.centre_y_px, -1e5, 1e5)? + 0.5) * scale.1 - 0.5,
        baseline_m: if needs_baseline { within("baseline_m", sent.baseline_m, 0.001, 10.0)? } else { 0.0 },
        near_range_m: (sent.near_range_m != 0.0)
            .then(|| within("near_range_m", sent.near_range_m, 0.1, 1e3))
            .transpose()?,
        mounting: sent.mounting.as_ref().map(mounting).transpose()?,
    };
    if sent.width_px == 0 {
        require_own_intrinsics(&camera, size)?;
    }
    Ok(camera)
}

/// A centre that is far off in both directions alike means intrinsics of a larger or smaller image.
/// They would tilt and stretch the whole map, with nothing else to show for it.
fn require_own_intrinsics(camera: &Camera, (width, height): (usize, usize)) -> Result<(), Refusal> {
    let (x, y) = (camera.centre_x_px, camera.centre_y_px);
    let of_middle = [(2.0 * x + 1.0) / width as f32, (2.0 * y + 1.0) / height as f32];
    if of_middle.iter().all(|&share| share < 0.82) || of_middle.iter().all(|&share| share > 1.2) {
        let problem = format!(
            "expected a point near the middle of the {width}x{height} image, but found ({x}, {y}): set \
             width_px and height_px to the size that these intrinsics describe"
        );
        return Err(Refusal::invalid("frame.camera.centre_x_px and centre_y_px", problem));
    }
    Ok(())
}

fn mounting(sent: &proto::Mounting) -> Result<Mounting, Refusal> {
    Ok(Mounting {
        height_m: within("mounting.height_m", sent.height_m, 0.0, 100.0)?,
        pitch_deg: within("mounting.pitch_deg", sent.pitch_deg, -90.0, 90.0)?,
        roll_deg: within("mounting.roll_deg", sent.roll_deg, -180.0, 180.0)?,
        yaw_deg: within("mounting.yaw_deg", sent.yaw_deg, -360.0, 360.0)?,
        forward_m: within("mounting.forward_m", sent.forward_m, -50.0, 50.0)?,
        left_m: within("mounting.left_m", sent.left_m, -50.0, 50.0)?,
    })
}

fn within(field: &str, found: f32, low: f32, high: f32) -> Result<f32, Refusal> {
    let refusal = || {
        Refusal::invalid(
            format!("frame.camera.{field}"),
            format!("expected {low} to {high}, but found {found}"),
        )
    };
    (low..=high).contains(&found).then_some(found).ok_or_else(refusal)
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
