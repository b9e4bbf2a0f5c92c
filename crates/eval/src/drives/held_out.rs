//! Takes readings out of a frame. A shorter near range would not do, as geometry looks some way past it.

use farfield_geometry::{Range, Readings, Samples, Sensors, stereo_depth_m};
use farfield_parallel::Cpu;
use farfield_raster::Appearance;

/// A stereo pair becomes the depth that it is matched to at `near_range_m`.
pub(super) fn erase_readings_beyond(
    appearance: &Appearance,
    sensors: &mut Sensors,
    limit_m: f32,
    near_range_m: f32,
) {
    if let Some(depth_m) = stereo_depth_m(appearance, sensors, near_range_m, Cpu::best()) {
        sensors.range =
            Some(Range::Depth(Readings { samples: Samples::F32(depth_m), scale: 1.0, from_jpeg: false }));
    }
    let camera = sensors.camera.unwrap_or_default();
    match &mut sensors.range {
        Some(Range::Depth(readings)) => erase(readings, |depth_m| depth_m > limit_m),
        Some(Range::Disparity(readings)) => {
            erase(readings, |disparity_px| disparity_px * limit_m < camera.focal_x_px * camera.baseline_m);
        }
        Some(Range::Points(cloud)) => {
            for point in cloud.data.to_mut().chunks_exact_mut(cloud.point_stride) {
                let squares =
                    point[..12].as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes).powi(2));
                if squares.sum::<f32>() > limit_m * limit_m {
                    point.fill(0);
                }
            }
        }
        Some(Range::Right(_) | Range::RightGrey(_)) | None => {}
    }
}

fn erase(Readings { samples, scale, .. }: &mut Readings, is_far: impl Fn(f32) -> bool) {
    let is_far = |sample: f32| is_far(sample * *scale);
    *samples = match samples {
        Samples::U16(all) => Samples::U16(all.map(|sample| if is_far(sample.into()) { 0 } else { sample })),
        Samples::F32(all) => Samples::F32(all.map(|sample| if is_far(sample) { 0.0 } else { sample })),
    };
}

#[cfg(test)]
mod tests {
    use farfield_engine::Engine;
    use farfield_geometry::{Camera, PointCloud, Range, Readings, Samples, Sensors, kind};
    use farfield_parallel::Cpu;
    use farfield_raster::{Appearance, OBSTACLE, Raster, UNKNOWN};
    use farfield_sim::{Lidar, Rig, Thing, World};

    use crate::drives::LabelledFrame;

    #[test]
    fn no_sensor_measures_what_is_scored() {
        let (engine, rig) = (Engine::new(Default::default()).unwrap(), Rig::new(320, 240));
        let world = World::open(1).with(Thing::bale(4.5, 1.5)).with(Thing::bale(8.0, -1.5));
        let (shot, scan) = (world.shoot(&rig), world.scan(&rig, &Lidar::new(64)));
        let readings = |samples| Readings { samples: Samples::F32(samples), scale: 1.0, from_jpeg: false };
        let data: Vec<u8> = scan.points.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
        let camera_from_cloud = scan.camera_from_cloud.into();
        for (name, range) in [
            ("depth", Range::Depth(readings(shot.depth_m.clone()))),
            (
                "disparity",
                Range::Disparity(readings(shot.depth_m.map(|z| rig.focal_px * rig.baseline_m / z))),
            ),
            ("stereo", Range::Right(shot.right.clone())),
            ("points", Range::Points(PointCloud { data: data.into(), point_stride: 12, camera_from_cloud })),
        ] {
            let camera = Some(Camera { mounting: Some(rig.mounting()), ..shot.camera });
            let sensors = Sensors { range: Some(range), camera, ..Sensors::default() };
            let frame = engine.check(Appearance::Colour(shot.left.clone()), sensors).unwrap();
            let blank = Raster::filled(320, 240, UNKNOWN);
            let mut frame =
                LabelledFrame { name: name.into(), frame, truth: blank.clone(), far: blank, far_rows: 0..0 };
            frame.hold_out_range(&engine);

            let near = engine.observe(&frame.frame, Cpu::best()).near;
            assert_eq!(near.fault, None, "{name}");
            let kinds = near.kinds.unwrap();
            let scored = || frame.far.pixels().iter().zip(kinds.pixels()).filter(|(far, _)| **far != UNKNOWN);
            let obstacles = scored().filter(|(far, _)| **far == OBSTACLE).count();
            let measured = scored().filter(|(_, known)| **known & kind::MEASURED != 0).count();
            assert!(obstacles > 100 && 200 * measured < scored().count(), "{name}: {obstacles}, {measured}");
            assert!(near.labels.unwrap().pixels().contains(&OBSTACLE), "{name}");
        }
    }
}
