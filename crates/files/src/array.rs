use std::io;
use std::path::Path;

use crate::{FileError, codec, read_with};

/// A NumPy array of height x width, or height x width x depth.
pub struct Array {
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    /// Row-major, whatever the file's order.
    pub values: Vec<f32>,
    /// The file held uint8 or uint16.
    pub integers: bool,
}

pub fn read_array(path: &Path) -> Result<Array, FileError> {
    read_with(path, |bytes| {
        let file = npyz::NpyFile::new(bytes)?;
        let (height, width, depth) = match *file.shape() {
            [height, width] => (height, width, 1),
            [height, width, depth] if depth > 0 => (height, width, depth as usize),
            ref shape => return Err(io::Error::other(format!("expected 2 or 3 axes, but found {shape:?}"))),
        };
        let side = |length| u32::try_from(length).unwrap_or(u32::MAX);
        let (width, height) = codec::check_size(side(width), side(height)).map_err(io::Error::other)?;
        if (width * height).saturating_mul(depth) > bytes.len() {
            return Err(io::Error::other(format!("too short to hold {height}x{width}x{depth} values")));
        }
        let strides: Vec<usize> = file.strides().iter().map(|&stride| stride as usize).chain([0]).collect();
        let (kind, is_row_major) = (file.dtype().descr(), file.order() == npyz::Order::C);
        let (stored, integers): (Vec<f32>, _) = match kind.trim_matches(['\'', '<', '>', '|']) {
            "f4" => (file.into_vec()?, false),
            "f8" => (file.into_vec::<f64>()?.into_iter().map(|value| value as f32).collect(), false),
            "u1" => (file.into_vec::<u8>()?.into_iter().map(f32::from).collect(), true),
            "u2" => (file.into_vec::<u16>()?.into_iter().map(f32::from).collect(), true),
            _ => {
                let expected = "float32, float64, uint8 or uint16";
                return Err(io::Error::other(format!("expected {expected}, but found {kind}")));
            }
        };
        if is_row_major {
            return Ok(Array { width, height, depth, values: stored, integers });
        }
        let mut values = Vec::with_capacity(stored.len());
        for pixel in 0..width * height {
            let start = pixel / width * strides[0] + pixel % width * strides[1];
            values.extend((0..depth).map(|d| stored[start + d * strides[2]]));
        }
        Ok(Array { width, height, depth, values, integers })
    })
}
