//! What a drive holds for one frame, besides its image.

use std::path::Path;

use farfield_geometry::{Readings, Samples};
use farfield_raster::Raster;

use crate::{
    Array, CameraFile, Companions, Drive, FileError, has_extension, read_array, read_picture, read_toml,
    require_unturned,
};

/// Pictures are left unread, since a client sends them as they are.
pub struct SensorFiles<'a> {
    pub camera: Option<(&'a Path, CameraFile)>,
    pub range: Option<(&'a Path, RangeFile)>,
    pub labels: Option<&'a Path>,
    pub ignore: Option<&'a Path>,
}

pub enum RangeFile {
    Depth(Readings<'static>),
    Disparity(Readings<'static>),
    Right,
}

impl Drive {
    /// Depth is taken before disparity, and that before a right image. `scale` overrides the camera file's.
    pub fn sensors<'a>(&'a self, image: &Path, scale: Option<f32>) -> Result<SensorFiles<'a>, FileError> {
        let file = |files: &'a Option<Companions>| files.as_ref().map(|files| files.of(image)).transpose();
        let camera = file(&self.camera)?.map(|path| Ok((path, read_toml(path)?))).transpose()?;
        let scale = |key: fn(&CameraFile) -> Option<f32>| scale.or_else(|| key(&camera.as_ref()?.1));
        let range = if let Some(path) = file(&self.depth)? {
            Some((path, RangeFile::Depth(readings(path, scale(|camera| camera.depth_scale), "depth_scale")?)))
        } else if let Some(path) = file(&self.disparity)? {
            let scale = scale(|camera| camera.disparity_scale);
            Some((path, RangeFile::Disparity(readings(path, scale, "disparity_scale")?)))
        } else {
            file(&self.right)?
                .map(|path| require_unturned(path).map(|()| (path, RangeFile::Right)))
                .transpose()?
        };
        if camera.is_some() {
            require_unturned(image)?;
        }
        Ok(SensorFiles { camera, range, labels: file(&self.labels)?, ignore: file(&self.ignore)? })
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
