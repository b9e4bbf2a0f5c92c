//! The simulator's shots, as frames.

use farfield_client::proto::frame::{Appearance, NearField};
use farfield_client::proto::{self, Encoding};
use farfield_sim::{Scan, Shot};

use crate::frames::raw;

#[derive(Clone, Copy)]
pub enum Sensor<'a> {
    Labels,
    /// In 16-bit millimetres.
    Depth,
    Stereo,
    Points(&'a Scan),
}

pub fn frame(shot: &Shot, sensor: Sensor) -> proto::Frame {
    let near_field = match sensor {
        Sensor::Labels => NearField::Labels(raw(&shot.near_truth(), Encoding::Mono8)),
        Sensor::Depth => {
            let millimetres = shot.depth_m.map(|metres| u16::try_from((metres * 1000.0) as u32).unwrap_or(0));
            NearField::Depth(proto::RangeImage {
                image: Some(raw(&millimetres, Encoding::Uint16)),
                scale: 0.001,
            })
        }
        Sensor::Stereo => NearField::Right(raw(&shot.right, Encoding::Rgb8)),
        Sensor::Points(scan) => NearField::Points(proto::PointCloud {
            data: bytemuck::cast_slice(&scan.points).to_vec().into(),
            point_stride: 0,
            camera_from_cloud: Some(farfield_geometry::Pose::from(scan.camera_from_cloud).into()),
        }),
    };
    proto::Frame {
        appearance: Some(Appearance::Image(raw(&shot.left, Encoding::Rgb8))),
        near_field: Some(near_field),
        camera: Some(shot.camera.into()),
        ..proto::Frame::default()
    }
}

/// The whole drive, rendered on every core.
pub fn drive(seed: u64, width: usize, height: usize) -> Vec<Shot> {
    use rayon::prelude::*;
    let (drive, progress) =
        (farfield_sim::Drive::new(seed, width, height), crate::output::progress(farfield_sim::Drive::FRAMES));
    (0..farfield_sim::Drive::FRAMES)
        .into_par_iter()
        .map(|frame| drive.shot(frame))
        .inspect(|_| progress.inc(1))
        .collect()
}
