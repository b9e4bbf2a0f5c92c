//! Reads the pictures, labels, depth and camera files that Farfield's users bring, once, for the
//! server, the CLI and the evaluation.

pub mod codec;

mod array;
mod camera;
mod classes;
mod drive;
mod folder;
mod sensors;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use array::{Array, read_array};
pub use camera::{CameraFile, MountingFile};
pub use classes::{ClassMap, Code};
pub use drive::{Drive, Rows};
use farfield_terrain::{Raster, Rgb};
pub use folder::{Companions, folders_in, frames_in, has_extension};
pub use sensors::{RangeFile, SensorFiles};

/// What is wrong, and with which file.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub problem: String,
}

impl FileError {
    pub fn new(path: &Path, problem: impl Display) -> Self {
        Self { path: path.to_owned(), problem: problem.to_string() }
    }
}

fn read_with<T, E: Display>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T, E>) -> Result<T, FileError> {
    let bytes = std::fs::read(path).map_err(|error| FileError::new(path, error))?;
    parse(&bytes).map_err(|error| FileError::new(path, error))
}

pub fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, FileError> {
    read_with(path, |bytes| toml::from_slice(bytes))
}

/// A PNG or JPEG of any colour type.
pub fn read_colour(path: &Path) -> Result<Raster<'static, Rgb>, FileError> {
    read_with(path, codec::decode_colour)
}

/// A grey, palette or colour PNG, as 0 unknown, 1 ground and 2 obstacle.
pub fn read_labels(path: &Path, classes: &ClassMap) -> Result<Raster<'static, u8>, FileError> {
    read_with(path, |bytes| classes.apply(codec::decode_coded(bytes).map_err(|error| error.to_string())?))
}

/// 1 on the robot's own body.
pub fn read_mask(path: &Path) -> Result<Raster<'static, u8>, FileError> {
    read_with(path, codec::decode_mask)
}
