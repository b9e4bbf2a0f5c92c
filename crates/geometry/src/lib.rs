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
pub mod polar;

mod beneath;
mod calibration;
mod camera;
mod canopy;
mod cloud;
mod depth;
mod drops;
mod free_ground;
mod jpeg;
mod labels;
mod lens;
mod measured;
mod near_field;
mod params;
mod placed;
mod plane;
mod pooling;
mod pose;
mod ransac;
mod rays;
mod reading;
mod relief;
mod sampled_points;
mod scan;
mod segmentation;
mod sensors;
mod site;
mod source;
mod specks;
mod stereo;
mod strip;
mod surface;

use std::sync::{Arc, OnceLock};

pub use camera::{Camera, Mounting};
pub use cloud::PointCloud;
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Raster, UNKNOWN};
pub use lens::{Distortion, DistortionModel, Lens};
pub use measured::{Measured, Reading};
pub use near_field::{NearField, Projection};
pub use params::{Footprint, OwnThresholds, Params, Thresholds};
pub use plane::Plane;
pub use pose::Pose;
pub use rays::Rays;
pub use relief::{Mark, Relief, cost};
use segmentation::{Segmentation, Setting};
pub use sensors::{Range, Readings, Samples, Sensors};
pub use site::{Incline, Site};
use source::Source;
pub use source::stereo_depth_m;

/// Labels the near field from whatever the robot sent, and says if that must teach nothing.
pub fn segment_ground<'a>(
    appearance: &Appearance,
    sensors: &'a Sensors,
    params: &Params,
    cpu: Cpu,
) -> NearField<'a> {
    segment_ground_with_priors(appearance, sensors, Priors::default(), params, cpu)
}

/// What driving has shown, which one frame's readings cannot.
#[derive(Clone, Copy, Default)]
pub struct Priors<'a> {
    /// How tall something with each pixel's looks may stand and still give way. It covers the view at any resolution.
    pub crossable_m: Option<&'a Raster<'a, f32>>,
    /// How far below this camera its earlier frames found the ground.
    pub usual_height_m: Option<f32>,
}

/// The same for a robot that may be in something that it drives through.
pub fn segment_ground_with_priors<'a>(
    appearance: &Appearance,
    sensors: &'a Sensors,
    priors: Priors,
    params: &Params,
    cpu: Cpu,
) -> NearField<'a> {
    let size = sensors.label_size(appearance);
    let lens = sensors.camera.map(|camera| Lens::new(&camera, size));
    let setting = lens.as_ref().map(|lens| Setting {
        mounting: sensors.camera.and_then(|camera| camera.mounting).unwrap_or_default(),
        pose: sensors.pose.as_ref(),
        thresholds: sensors.thresholds.over(params.thresholds),
        params,
        lens,
        is_on_the_ground: sensors.difficulty.is_some() || priors.crossable_m.is_some(),
        priors,
    });
    let ignore = sensors.ignore.as_ref().map(Raster::borrowed);
    let own_labels = || {
        let mut labels = sensors.labels.as_ref()?.borrowed().resized_on(cpu, size);
        ignore.iter().for_each(|mask| labels.erase(mask, UNKNOWN, cpu));
        Some(labels)
    };
    let near = match sensors.range.as_ref().zip(setting.as_ref()) {
        Some((range, setting)) => measure(appearance, sensors, range, setting, cpu).unwrap_or_else(|fault| {
            let labels = own_labels().or_else(|| Some(Raster::filled(size.0, size.1, UNKNOWN)));
            NearField { kinds: labels.clone(), labels, fault: Some(fault), ..NearField::default() }
        }),
        None => NearField {
            labels: own_labels(),
            fault: specks::too_few(sensors.labels.as_ref()),
            projection: setting.as_ref().and_then(projection_by_mounting),
            ..NearField::default()
        },
    };
    NearField { ignore, ..near }
}

/// The error says why the readings are of no use.
fn measure<'a>(
    appearance: &Appearance,
    sensors: &Sensors,
    range: &Range,
    setting: &Setting,
    cpu: Cpu,
) -> Result<NearField<'a>, String> {
    let (source, scan) = Source::scan(appearance, sensors, range, setting, cpu)?;
    let explain = |fault| source.stereo_fault(appearance, sensors, range, setting, cpu).unwrap_or(fault);
    let mut ground = Segmentation::of(&scan, setting).map_err(explain)?;
    let (mut kinds, out_of_view) =
        source.spread(&mut ground.kinds, &scan, sensors.labels.as_ref(), setting.lens);
    sensors.labels.iter().for_each(|labels| kinds.paint(labels, cpu, kind::overridden));
    sensors.ignore.iter().for_each(|mask| kinds.erase(mask, UNKNOWN, cpu));
    let (thresholds, params) = (setting.thresholds, *setting.params);
    Ok(NearField {
        labels: Some(NearField::labels_of(&kinds, cpu)),
        kinds: Some(kinds),
        projection: Some(Projection {
            lens: setting.lens.clone(),
            site: ground.site,
            ground: ground.beyond,
            unevenness_m: ground.unevenness_m,
            near_range_m: scan.near_range_m,
            is_radial: range.size().is_none(),
            thresholds: setting.thresholds,
        }),
        is_blocked: ground.plane.is_err(),
        plane: ground.plane.as_ref().ok().copied(),
        fault: out_of_view.or(ground.plane.clone().err().map(explain)).or_else(|| ground.hidden_by.clone()),
        measured: Some(Arc::new(Measured { scan, ground, thresholds, params, relief: OnceLock::new() })),
        ignore: None,
    })
}

/// With no range, the robot is taken to stand on a plane that goes on for ever.
fn projection_by_mounting(
    &Setting { ref mounting, pose, thresholds, lens, .. }: &Setting,
) -> Option<Projection> {
    let plane = mounting.plane()?;
    let site = Site::new(&plane, mounting, pose);
    Some(Projection {
        lens: lens.clone(),
        site,
        ground: site.incline(&plane),
        unevenness_m: 0.0,
        near_range_m: 0.0,
        is_radial: false,
        thresholds,
    })
}
