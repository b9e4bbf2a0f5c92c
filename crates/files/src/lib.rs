//! Reads the pictures, labels, depth, point clouds, poses and camera files that Farfield's users bring, once, for the
//! server, the CLI and the evaluation.
//!
//! A [`Drive`] is a folder of images and whatever goes with them. Its frames are in the order of the
//! numbers in their names, and [`Companions`] finds each one's labels, depth or camera file by name
//! or by timestamp. The `read_` functions decode one file, and [`codec`] does the same for the bytes
//! of a request. Every [`FileError`] names its file.
//!
//! ```
//! use farfield_files::{Drive, read_colour};
//!
//! let folder = tempfile::tempdir()?;
//! for name in ["rgb/1700000000.5.ppm", "rgb/1700000000.125.ppm", "depth/1700000000.13.pgm"] {
//!     let path = folder.path().join(name);
//!     std::fs::create_dir_all(path.parent().unwrap())?;
//!     std::fs::write(path, "P2 2 1 255 7 9\n")?;
//! }
//! let drive = Drive::open(folder.path(), None)?.unwrap();
//! let (first, (_, depth)) = (&drive.images[0], drive.range.unwrap());
//! assert_eq!(read_colour(first)?.size(), (2, 1));
//! assert!(depth.of(first)?.ends_with("1700000000.13.pgm"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod codec;

mod array;
mod camera;
mod classes;
mod cloud;
mod drive;
mod folder;
mod name;
mod pcd;
mod poses;
mod sensors;
mod text;
mod transform;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use array::{Array, Tensor, read_array, read_tensor};
pub use camera::CameraFile;
pub use classes::{ClassMap, Code};
pub use cloud::read_cloud;
use codec::{CodecError, Coded, Picture};
pub use drive::{Drive, Rows, Sensor};
use farfield_raster::{Raster, Rgb};
pub use folder::{Companions, folders_in, frames_in, has_extension, left_out_of};
pub use poses::{PosesOf, StampedPose};
pub use sensors::{RangeFile, SensorFiles};
pub use text::printable;
pub use transform::Transform;

/// What is wrong, and with which file.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", printable(path.display()))]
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

fn read_picture<T>(
    path: &Path,
    decode: impl FnOnce(Picture) -> Result<T, CodecError>,
) -> Result<T, FileError> {
    read_with(path, |bytes| decode(Picture::of_file(bytes, path)?))
}

/// A picture of any colour type, turned as its EXIF orientation says.
pub fn read_colour(path: &Path) -> Result<Raster<'static, Rgb>, FileError> {
    read_picture(path, |picture| picture.colour())
}

/// A picture as the API takes it: the file itself if it is a PNG or JPEG, or else a PNG of it.
pub fn read_as_png_or_jpeg(path: &Path) -> Result<Vec<u8>, FileError> {
    read_with(path, |bytes| match Picture::png_or_jpeg(bytes) {
        Ok(_) => Ok(bytes.to_vec()),
        Err(_) => Picture::of_file(bytes, path)?.colour().map(|colours| codec::encode_colour_png(&colours)),
    })
}

/// A grey, palette or colour picture, or a `.npy` array of codes, as 0 unknown, 1 ground and 2 obstacle.
pub fn read_labels(path: &Path, classes: &ClassMap) -> Result<Raster<'static, u8>, FileError> {
    let coded = if has_extension(path, "npy") {
        read_codes(path)?
    } else {
        read_picture(path, |picture| picture.coded())?
    };
    classes.apply(coded).map_err(|problem| FileError::new(path, problem))
}

fn read_codes(path: &Path) -> Result<Coded, FileError> {
    let Array { width, height, depth, values, .. } = read_array(path)?;
    if depth != 1 {
        return Err(FileError::new(path, format!("expected one label for each pixel, but found {depth}")));
    }
    if let Some(found) = values.iter().find(|&&value| f32::from(value as u16) != value) {
        return Err(FileError::new(
            path,
            format!("expected whole numbers from 0 to 65535, but found {found}"),
        ));
    }
    Ok(Coded::Grey(Raster::new(width, height, values).map(|value| value as u16)))
}

/// 1 on the robot's own body.
pub fn read_mask(path: &Path) -> Result<Raster<'static, u8>, FileError> {
    read_picture(path, |picture| picture.mask())
}

/// [`codec::require_unturned`] for a file. A feature image has no orientation.
fn require_unturned(path: &Path) -> Result<(), FileError> {
    if has_extension(path, "npy") { Ok(()) } else { read_picture(path, |picture| picture.require_unturned()) }
}
