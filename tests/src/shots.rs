//! The simulator's shots, as frames.

use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::{Camera, Encoding, FeatureImage, Frame, Image, RangeImage};
use farfield_raster::Raster;
use farfield_sim::Shot;

use crate::scenes::rgb8;

/// The intrinsics alone.
pub fn camera(shot: &Shot) -> Camera {
    Camera { near_range_m: 0.0, mounting: None, ..shot.camera.into() }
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

/// Shaped like DINOv2-small's: 384 values for each patch of 14 pixels.
pub fn features(shot: &Shot) -> FeatureImage {
    const DEPTH: usize = 384;
    let mut rng = fastrand::Rng::with_seed(0);
    let mixes = [(); DEPTH].map(|()| [(); 4].map(|()| rng.f32() - 0.5));
    let patches = shot.left.borrowed().resized(shot.left.width() / 14, shot.left.height() / 14);
    let describe = |&[red, green, blue]: &[u8; 3]| {
        let mix = |[r, g, b, noise]: [f32; 4]| {
            r * f32::from(red) + g * f32::from(green) + b * f32::from(blue) + 30.0 * noise * rng.f32()
        };
        mixes.map(mix)
    };
    let values: Vec<f32> = patches.pixels().iter().flat_map(describe).collect();
    FeatureImage {
        space: "patches".into(),
        width: patches.width() as u32,
        height: patches.height() as u32,
        depth: DEPTH as u32,
        encoding: Encoding::Float32.into(),
        data: bytemuck::cast_slice(&values).to_vec().into(),
    }
}
