//! A frame's files, as its message.

use std::path::Path;

use anyhow::{Context, ensure};
use farfield_client::proto::frame::{Appearance, NearField};
use farfield_client::proto::{self, Encoding, Image};
use farfield_files::{RangeFile, codec};
use farfield_geometry::{Readings, Samples};
use farfield_raster::UNKNOWN;

use crate::inputs::Frames;

pub fn load(frames: &Frames, image: &Path) -> anyhow::Result<proto::Frame> {
    let files = frames.drive.sensors(image, frames.scale)?;
    let camera = files.camera.map(|(_, camera)| camera);
    let range = match files.range {
        Some((_, RangeFile::Depth(readings))) => Some(NearField::Depth(range(&readings))),
        Some((_, RangeFile::Disparity(readings))) => Some(NearField::Disparity(range(&readings))),
        Some((path, RangeFile::Right)) => Some(NearField::Right(picture(path)?)),
        Some((_, RangeFile::Points(cloud))) => Some(NearField::Points(proto::PointCloud {
            data: cloud.data.into_owned().into(),
            point_stride: cloud.point_stride as u32,
            camera_from_cloud: Some(cloud.camera_from_cloud.into()),
        })),
        None => None,
    };
    let labels = files.labels.map(|path| labels(frames, path)).transpose()?;
    let (near_field, label_overrides) = match range {
        Some(range) => (Some(range), labels),
        None => (labels.map(NearField::Labels), None),
    };
    Ok(proto::Frame {
        appearance: Some(appearance(frames, image)?),
        embedding: frames.embedding.as_ref().map(|files| features(frames, files.of(image)?)).transpose()?,
        near_field,
        label_overrides,
        pose: files.pose.map(|stamped| stamped.pose.into()),
        stamp_ns: files.pose.map_or(0, |stamped| stamped.stamp_ns),
        difficulty: files.pose.and_then(|stamped| stamped.difficulty),
        ignore: files.ignore.map(mask).transpose()?,
        thresholds: camera.as_ref().map(|file| file.thresholds().into()),
        footprint: camera.as_ref().and_then(|file| file.footprint).map(Into::into),
        camera: camera.as_ref().map(|file| file.camera().into()),
        ..proto::Frame::default()
    })
}

fn appearance(frames: &Frames, path: &Path) -> anyhow::Result<Appearance> {
    match farfield_files::has_extension(path, "npy") {
        true => features(frames, path).map(Appearance::Features),
        false => picture(path).map(Appearance::Image),
    }
}

fn features(frames: &Frames, path: &Path) -> anyhow::Result<proto::FeatureImage> {
    let space =
        frames.space.clone().with_context(|| format!("{}: a feature image needs --space", path.display()))?;
    let array = farfield_files::read_array(path)?;
    Ok(proto::FeatureImage {
        space,
        width: array.width.try_into()?,
        height: array.height.try_into()?,
        depth: array.depth.try_into()?,
        encoding: Encoding::Float32.into(),
        data: bytemuck::cast_slice(&array.values).to_vec().into(),
    })
}

/// A PNG or JPEG goes as it is, which spares the radio.
fn picture(path: &Path) -> anyhow::Result<Image> {
    let data = farfield_files::read_as_png_or_jpeg(path)?;
    let encoding = if codec::is_jpeg(&data) { Encoding::Jpeg } else { Encoding::Png };
    Ok(Image { encoding: encoding.into(), data: data.into(), ..Image::default() })
}

fn mask(path: &Path) -> anyhow::Result<Image> {
    Ok(Image::raw(0, 0, Encoding::Png, codec::encode_grey_png(&farfield_files::read_mask(path)?)))
}

fn labels(frames: &Frames, path: &Path) -> anyhow::Result<Image> {
    let mut labels = farfield_files::read_labels(path, &frames.drive.classes)?;
    let (width, height) = labels.size();
    let top = frames.drive.rows.map_or(0, |rows| rows.near_top_row);
    ensure!(top < height, "{}: near_top_row is {top}, but it has {height} rows", path.display());
    labels.pixels_mut()[..top * width].fill(UNKNOWN);
    Ok(Image::mono8(width, height, labels.into_pixels()))
}

fn range(readings: &Readings) -> proto::RangeImage {
    let image = match &readings.samples {
        Samples::F32(samples) => raw(samples, Encoding::Float32),
        Samples::U16(samples) => raw(samples, Encoding::Uint16),
    };
    proto::RangeImage { image: Some(image), scale: readings.scale }
}

pub fn raw<T: bytemuck::Pod>(raster: &farfield_raster::Raster<T>, encoding: Encoding) -> Image {
    Image::raw(raster.width(), raster.height(), encoding, bytemuck::cast_slice(raster.pixels()).to_vec())
}
