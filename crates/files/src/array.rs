//! NumPy's `.npy` files.

use std::io;
use std::path::Path;

use npyz::half::f16;
use npyz::{Deserialize, NpyFile};

use crate::{FileError, codec, read_with};

/// A NumPy array of any shape.
pub struct Tensor {
    pub shape: Vec<usize>,
    /// Row-major, whatever the file's order.
    pub values: Vec<f32>,
    /// The file held whole numbers, which have no unit of their own.
    pub integers: bool,
}

/// A NumPy array of height x width, or height x width x depth.
pub struct Array {
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    /// Row-major, whatever the file's order.
    pub values: Vec<f32>,
    /// The file held whole numbers, which have no unit of their own.
    pub integers: bool,
}

/// Floats or integers of any width and byte order, as `f32`.
pub fn read_tensor(path: &Path) -> Result<Tensor, FileError> {
    read_with(path, |bytes| {
        let file = NpyFile::new(bytes)?;
        let shape: Vec<usize> = file.shape().iter().map(|&length| length as usize).collect();
        if shape.iter().fold(1, |count: usize, &length| count.saturating_mul(length)) > bytes.len() {
            return Err(io::Error::other(format!("too short to hold an array of shape {shape:?}")));
        }
        let strides: Vec<usize> = file.strides().iter().map(|&stride| stride as usize).collect();
        let (kind, is_row_major) = (file.dtype().descr(), file.order() == npyz::Order::C);
        let stored = match kind.trim_matches(['\'', '<', '>', '|']) {
            "f2" => converted(file, f16::to_f32),
            "f4" => file.into_vec(),
            "f8" => converted(file, |value: f64| value as f32),
            "u1" => converted::<u8>(file, f32::from),
            "u2" => converted::<u16>(file, f32::from),
            "u4" => converted(file, |value: u32| value as f32),
            "u8" => converted(file, |value: u64| value as f32),
            "i1" => converted::<i8>(file, f32::from),
            "i2" => converted::<i16>(file, f32::from),
            "i4" => converted(file, |value: i32| value as f32),
            "i8" => converted(file, |value: i64| value as f32),
            _ => Err(io::Error::other(format!("expected floats or integers, but found {kind}"))),
        }?;
        let values = if is_row_major { stored } else { row_major(&stored, &shape, &strides) };
        Ok(Tensor { shape, values, integers: !kind.contains('f') })
    })
}

/// [`read_tensor`] for an array that lies over an image.
pub fn read_array(path: &Path) -> Result<Array, FileError> {
    let Tensor { shape, values, integers } = read_tensor(path)?;
    let (height, width, depth) = match shape[..] {
        [height, width] => (height, width, 1),
        [height, width, depth] if depth > 0 => (height, width, depth),
        _ => return Err(FileError::new(path, format!("expected 2 or 3 axes, but found {shape:?}"))),
    };
    let side = |length| u32::try_from(length).unwrap_or(u32::MAX);
    codec::check_size(side(width), side(height)).map_err(|error| FileError::new(path, error))?;
    Ok(Array { width, height, depth, values, integers })
}

fn converted<T: Deserialize>(file: NpyFile<&[u8]>, convert: impl Fn(T) -> f32) -> io::Result<Vec<f32>> {
    Ok(file.into_vec()?.into_iter().map(convert).collect())
}

fn row_major(stored: &[f32], shape: &[usize], strides: &[usize]) -> Vec<f32> {
    let value = |mut index: usize| {
        let mut offset = 0;
        for (length, stride) in shape.iter().zip(strides).rev() {
            offset += index % length * stride;
            index /= length;
        }
        stored[offset]
    };
    (0..stored.len()).map(value).collect()
}
