//! Cameras, stereo, the ground, and labels by height above it. Nothing here learns.
//!
//! A camera's frame has x right, y down and z along the optical axis. Depth and range are z.
//!
//! ```
//! use farfield_geometry::{Camera, Params, Range, Readings, Samples, Sensors, segment_ground};
//! use farfield_parallel::Cpu;
//! use farfield_raster::{Appearance, GROUND, Raster};
//!
//! // A level camera, one metre above a floor.
//! let depth_m = Raster::from_fn(160, 120, |_, y| 100.0 / (y as f32 - 59.5));
//! let camera = Camera { focal_x_px: 100.0, focal_y_px: 100.0, centre_x_px: 79.5, centre_y_px: 59.5, ..Camera::default() };
//! let readings = Readings { samples: Samples::F32(depth_m), scale: 1.0, from_jpeg: false };
//! let sensors = Sensors { range: Some(Range::Depth(readings)), camera: Some(camera), ..Sensors::default() };
//! let image = Appearance::Colour(Raster::filled(160, 120, [90; 3]));
//!
//! let near = segment_ground(&image, &sensors, &Params::default(), Cpu::best());
//! assert_eq!(near.labels.unwrap().at(80, 110), GROUND);
//! ```

pub mod kind;

mod calibration;
mod camera;
mod depth;
mod ground;
mod jpeg;
mod labels;
mod near_field;
mod params;
mod ramp;
mod ransac;
mod sampled_points;
mod sensors;
mod specks;
mod stereo;

pub use camera::{Camera, Mounting, Pinhole};
pub use depth::Depth;
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Raster, UNKNOWN};
pub use ground::{Ground, Place, Plane};
pub use near_field::{Measured, NearField, Projection};
pub use params::{OwnThresholds, Params, Thresholds};
use ransac::NoPlane;
use sampled_points::SampledPoints;
pub use sensors::{Range, Readings, Samples, Sensors};

/// Labels the near field from whatever the robot sent, and decides whether the frame may teach.
pub fn segment_ground<'a>(
    appearance: &Appearance,
    sensors: &'a Sensors,
    params: &Params,
    cpu: Cpu,
) -> NearField<'a> {
    let size = sensors.label_size(appearance);
    let thresholds = sensors.thresholds.over(params.thresholds);
    let unmeasured = |fault| NearField::unmeasured(sensors, size, thresholds, fault, cpu);
    let (Some(range), Some(camera)) = (&sensors.range, &sensors.camera) else {
        return unmeasured(specks::too_few(sensors.labels.as_ref()));
    };
    Depth::of(range, appearance, sensors.ignore.as_ref(), camera, params, cpu)
        .and_then(|depth| measure(depth, sensors, camera, params, size, cpu))
        .unwrap_or_else(|fault| unmeasured(Some(fault)))
}

fn measure<'a>(
    depth: Depth<'a>,
    sensors: &'a Sensors,
    camera: &Camera,
    params: &Params,
    size: (usize, usize),
    cpu: Cpu,
) -> Result<NearField<'a>, String> {
    let thresholds = sensors.thresholds.over(params.thresholds);
    let mounting = camera.mounting.unwrap_or_default();
    let sampled = SampledPoints::of(&depth, sensors.ignore.as_ref(), cpu);
    let (ground, mut kinds, fault) = match ransac::floor(&sampled, &mounting, &thresholds, cpu) {
        Ok(plane) => {
            let level = Ground::new(plane, &mounting);
            let ground = Ground { ramp: ramp::find(&sampled, &level, &thresholds, params, cpu), ..level };
            let mut kinds = Raster::filled(depth.pinhole.size.0, depth.pinhole.size.1, UNKNOWN);
            labels::by_height(&mut kinds, &depth, &ground, &thresholds, cpu);
            (ground, kinds, None)
        }
        Err(NoPlane::Blocked(reason)) => {
            let assumed = Ground::new(mounting.plane().unwrap_or(Plane::LEVEL), &mounting);
            (assumed, labels::all_raised(&depth), Some(reason))
        }
        Err(NoPlane::Unusable(reason)) => return Err(reason),
    };
    // Before specks are judged, or a fringe that the mask missed would pass as part of the robot.
    if let Some(ignore) = &sensors.ignore {
        kinds.erase(ignore, UNKNOWN, cpu);
    }
    specks::remove(&mut kinds, &depth, &ground, &thresholds, sampled.density, cpu);
    let kinds: Raster<u8> = kinds.resized_on(cpu, size);
    let measured = Measured { depth, headroom_m: params.headroom_m, blocked: fault.is_some() };
    Ok(NearField::measured(sensors, kinds, ground, measured, thresholds, fault, cpu))
}
