//! The simulator's shots, as frames.

use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::{Camera, Encoding, Frame, Image, RangeImage};
use farfield_sim::Shot;
use farfield_terrain::Raster;

use crate::scenes::rgb8;

pub fn camera(shot: &Shot) -> Camera {
    Camera {
        focal_x_px: shot.camera.focal_x_px,
        focal_y_px: shot.camera.focal_y_px,
        centre_x_px: shot.camera.centre_x_px,
        centre_y_px: shot.camera.centre_y_px,
        baseline_m: shot.camera.baseline_m,
        ..Camera::default()
    }
}

pub fn frame(shot: &Shot, near_field: NearField) -> Frame {
    let appearance = Some(Appearance::Image(rgb8(&shot.left)));
    Frame { appearance, near_field: Some(near_field), camera: Some(camera(shot)), ..Frame::default() }
}

pub fn range<T: bytemuck::Pod>(samples: &Raster<T>, scale: f32) -> RangeImage {
    let encoding = if size_of::<T>() == 2 { Encoding::Uint16 } else { Encoding::Float32 };
    let data = bytemuck::cast_slice::<T, u8>(samples.pixels()).to_vec();
    RangeImage { image: Some(Image::raw(samples.width(), samples.height(), encoding, data)), scale }
}

pub fn depth_frame(shot: &Shot) -> Frame {
    frame(shot, NearField::Depth(range(&shot.depth_m, 1.0)))
}

pub fn stereo_frame(shot: &Shot) -> Frame {
    frame(shot, NearField::Right(rgb8(&shot.right)))
}
