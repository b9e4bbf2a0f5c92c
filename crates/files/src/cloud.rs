//! A LiDAR's scans: NumPy's `.npy`, KITTI's `.bin` and PCL's `.pcd`.

use std::path::Path;

use farfield_geometry::{PointCloud, Pose};

use crate::{FileError, Tensor, has_extension, pcd, read_tensor, read_with};

pub(crate) const FORMATS: &str = ".npy, .bin or .pcd";
/// x, y, z and reflectance, as 32-bit floats.
const KITTI_STRIDE: usize = 16;
/// More than any LiDAR gives a point, so that an array of 3 x N is not taken for three points.
const MAX_COLUMNS: usize = 32;

pub(crate) fn is_cloud(path: &Path) -> bool {
    ["npy", "bin", "pcd"].iter().any(|extension| has_extension(path, extension))
}

/// A scan in the format that its extension names, with x, y and z in metres.
pub fn read_cloud(path: &Path, camera_from_cloud: Pose) -> Result<PointCloud<'static>, FileError> {
    let packed = |points: Vec<[f32; 3]>| {
        let values: Vec<[u8; 4]> = points.into_flattened().into_iter().map(f32::to_le_bytes).collect();
        (values.into_flattened(), size_of::<[f32; 3]>())
    };
    let refuse = |problem: String| FileError::new(path, problem);
    let (data, point_stride) = if has_extension(path, "npy") {
        packed(rows(read_tensor(path)?).map_err(refuse)?)
    } else if has_extension(path, "pcd") {
        packed(read_with(path, pcd::points)?)
    } else if has_extension(path, "bin") {
        (kitti(path)?, KITTI_STRIDE)
    } else {
        return Err(refuse(format!("expected a point cloud: a {FORMATS} file")));
    };
    let cloud = PointCloud { data: data.into(), point_stride, camera_from_cloud };
    require_count(cloud.len() as u64).map_err(refuse)?;
    Ok(cloud)
}

pub(crate) fn require_count(points: u64) -> Result<(), String> {
    match (1..=PointCloud::MAX_POINTS as u64).contains(&points) {
        true => Ok(()),
        false => Err(format!("expected 1 to {} points, but found {points}", PointCloud::MAX_POINTS)),
    }
}

fn kitti(path: &Path) -> Result<Vec<u8>, FileError> {
    let bytes = std::fs::read(path).map_err(|error| FileError::new(path, error))?;
    if !bytes.len().is_multiple_of(KITTI_STRIDE) {
        let problem = format!(
            "expected KITTI's layout, four 32-bit floats to a point, but {} bytes are not a whole number of points",
            bytes.len()
        );
        return Err(FileError::new(path, problem));
    }
    Ok(bytes)
}

fn rows(Tensor { shape, values, integers }: Tensor) -> Result<Vec<[f32; 3]>, String> {
    let ([_, columns @ 3..=MAX_COLUMNS] | [_, _, columns @ 3..=MAX_COLUMNS]) = shape[..] else {
        return Err(format!(
            "expected a row for each point, of x, y, z and up to {} more values, but found shape {shape:?}",
            MAX_COLUMNS - 3
        ));
    };
    if integers {
        return Err("expected floats in metres, but found integers".into());
    }
    Ok(values.chunks_exact(columns).map(|row| [row[0], row[1], row[2]]).collect())
}
