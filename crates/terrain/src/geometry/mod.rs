//! From range readings to near-field labels, and from confidences to a cost grid.
//!
//! A camera's frame has x right, y down and z along the optical axis. Depth and range are z.

mod blank;
mod camera;
mod depth;
mod fit;
mod grid;
mod ground;
mod jpeg;
mod kind;
mod labels;
mod lattice;
mod near_field;
mod params;
mod ramp;
mod sensors;
mod specks;
mod stereo;

pub use camera::{Camera, Mounting};
pub use grid::{CostGrid, GridSpec, cost_grid};
pub use ground::Plane;
pub use near_field::NearField;
pub use params::{Params, Thresholds};
pub use sensors::{Range, Readings, Samples, Sensors};

use crate::{Appearance, Cpu, Raster, UNKNOWN, Unteachable};
use depth::Depth;
use fit::NoPlane;
use ground::Ground;
use lattice::Lattice;
use near_field::Measured;

/// Labels the near field from whatever the robot sent, and decides whether the frame may teach.
pub fn survey<'a>(
    appearance: &'a Appearance,
    sensors: &'a Sensors,
    params: &Params,
    cpu: Cpu,
) -> NearField<'a> {
    let size = sensors.label_size(appearance);
    let mut near = match (&sensors.range, &sensors.camera) {
        (Some(range), Some(camera)) => {
            match Depth::of(range, appearance, sensors.ignore.as_ref(), camera, params, cpu) {
                Ok(depth) => measure(depth, sensors, camera, params, size, cpu),
                Err(reason) => NearField::unmeasured(sensors, size, Some(reason), cpu),
            }
        }
        _ => NearField::unmeasured(sensors, size, specks::too_few(sensors.labels.as_ref()), cpu),
    };
    near.unteachable = blank::reason(appearance).or(near.unteachable);
    if let Appearance::Colour(image) = appearance {
        near.image = Some(image.borrowed());
    }
    near
}

fn measure<'a>(
    depth: Depth<'a>,
    sensors: &'a Sensors,
    camera: &Camera,
    params: &Params,
    size: (usize, usize),
    cpu: Cpu,
) -> NearField<'a> {
    let thresholds = sensors.thresholds.unwrap_or(params.thresholds);
    let mounting = camera.mounting.unwrap_or_default();
    let lattice = Lattice::of(&depth, sensors.ignore.as_ref(), cpu);
    let find_ground = || {
        let ground = Ground::new(fit::floor(&lattice, &mounting, &thresholds, cpu)?, &mounting);
        Ok(Ground { ramp: ramp::find(&lattice, &ground, &thresholds, params, cpu), ..ground })
    };
    let (found, mut kinds) = Raster::zeros_beside(find_ground, depth.pinhole.size, cpu);
    let (ground, unteachable) = match found {
        Ok(ground) => {
            labels::by_height(&mut kinds, &depth, &ground, &thresholds, cpu);
            (ground, None)
        }
        Err(NoPlane::Blocked(reason)) => {
            let assumed = Ground::new(mounting.plane().unwrap_or(Plane::LEVEL), &mounting);
            kinds = labels::all_raised(&depth);
            (assumed, Some(Unteachable(reason)))
        }
        Err(NoPlane::Unusable(reason)) => {
            return NearField::unmeasured(sensors, size, Some(Unteachable(reason)), cpu);
        }
    };
    // Before specks are judged, or a fringe that the mask missed would pass as part of the robot.
    if let Some(ignore) = &sensors.ignore {
        near_field::erase(&mut kinds, ignore, UNKNOWN, cpu);
    }
    specks::remove(&mut kinds, &depth, &ground, &thresholds, lattice.density, cpu);
    let kinds: Raster<u8> = kinds.resized_on(cpu, size);
    let measured = Measured { depth, headroom_m: params.headroom_m, blocked: unteachable.is_some() };
    NearField::measured(sensors, kinds, ground, measured, thresholds, unteachable, cpu)
}
