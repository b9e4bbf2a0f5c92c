//! What a drive holds for one frame, besides its image.

use std::path::Path;

use farfield_geometry::{PointCloud, Pose, Readings, Samples};
use farfield_raster::Raster;

use crate::{
    Array, CameraFile, Companions, Drive, FileError, Sensor, StampedPose, Transform, has_extension,
    read_array, read_cloud, read_picture, read_toml, require_unturned,
};

/// Pictures are left unread, since a client sends them as they are.
pub struct SensorFiles<'a> {
    pub camera: Option<(&'a Path, CameraFile)>,
    pub range: Option<(&'a Path, RangeFile)>,
    pub labels: Option<&'a Path>,
    pub ignore: Option<&'a Path>,
    pub pose: Option<StampedPose>,
}

pub enum RangeFile {
    Depth(Readings<'static>),
    Disparity(Readings<'static>),
    Right,
    Points(PointCloud<'static>),
}

impl Drive {
    /// `scale` overrides the camera file's.
    pub fn sensors<'a>(&'a self, image: &Path, scale: Option<f32>) -> Result<SensorFiles<'a>, FileError> {
        let file = |files: &'a Option<Companions>| files.as_ref().map(|files| files.of(image)).transpose();
        let camera = self.camera_file(image)?;
        let settings = camera.as_ref().map(|(_, settings)| settings.clone()).unwrap_or_default();
        let range = self.range.as_ref().map(|(sensor, files)| {
            let path = files.of(image)?;
            Ok((path, self.read_range(*sensor, path, &settings, scale)?))
        });
        let range = range.transpose()?;
        if camera.is_some() {
            require_unturned(image)?;
        }
        let (labels, ignore) = (file(&self.labels)?, file(&self.ignore)?);
        Ok(SensorFiles { camera, range, labels, ignore, pose: self.poses.get(image).copied() })
    }

    pub(crate) fn camera_file(&self, image: &Path) -> Result<Option<(&Path, CameraFile)>, FileError> {
        let path = self.camera.as_ref().map(|files| files.of(image)).transpose()?;
        path.map(|path| Ok((path, read_toml(path)?))).transpose()
    }

    /// The camera file's, or else the drive's own file's.
    pub(crate) fn camera_from_cloud(&self, camera: &CameraFile) -> Result<Option<Pose>, FileError> {
        let beside = || self.camera_from_cloud.as_deref().map(read_toml);
        Ok(camera.camera_from_cloud.map(Ok).or_else(beside).transpose()?.map(|Transform(pose)| pose))
    }

    fn read_range(
        &self,
        sensor: Sensor,
        path: &Path,
        camera: &CameraFile,
        scale: Option<f32>,
    ) -> Result<RangeFile, FileError> {
        match sensor {
            Sensor::Depth => {
                readings(path, scale.or(camera.depth_scale), "depth_scale").map(RangeFile::Depth)
            }
            Sensor::Disparity => {
                readings(path, scale.or(camera.disparity_scale), "disparity_scale").map(RangeFile::Disparity)
            }
            Sensor::Stereo => require_unturned(path).map(|()| RangeFile::Right),
            Sensor::Points => {
                let missing = "points need a [camera_from_cloud] table in the camera file, or a camera_from_cloud.toml beside it";
                let transform =
                    self.camera_from_cloud(camera)?.ok_or_else(|| FileError::new(path, missing))?;
                read_cloud(path, transform).map(RangeFile::Points)
            }
        }
    }
}

fn readings(path: &Path, scale: Option<f32>, key: &str) -> Result<Readings<'static>, FileError> {
    let (samples, integers) = samples(path)?;
    match scale.or((!integers).then_some(1.0)) {
        Some(scale) if scale.is_normal() && scale > 0.0 => Ok(Readings { samples, scale, from_jpeg: false }),
        Some(scale) => {
            Err(FileError::new(path, format!("expected a positive --scale or {key}, but found {scale}")))
        }
        None => {
            Err(FileError::new(path, format!("integer samples need --scale, or {key} in the camera file")))
        }
    }
}

/// A grey picture of 8 or 16 bits or a two-dimensional `.npy` array, and whether it holds integers.
fn samples(path: &Path) -> Result<(Samples<'static>, bool), FileError> {
    if !has_extension(path, "npy") {
        return read_picture(path, |picture| picture.samples()).map(|samples| (Samples::U16(samples), true));
    }
    let Array { width, height, depth, values, integers } = read_array(path)?;
    if depth != 1 {
        return Err(FileError::new(path, format!("expected one value for each pixel, but found {depth}")));
    }
    let samples = Raster::new(width, height, values);
    // A negative integer, which is how OpenCV marks an unmatched pixel, becomes 0: no reading.
    let is_narrow = integers && samples.pixels().iter().all(|&value| value <= u16::MAX.into());
    Ok((
        if is_narrow { Samples::U16(samples.map(|value| value as u16)) } else { Samples::F32(samples) },
        integers,
    ))
}
