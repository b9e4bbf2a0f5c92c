use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{ClassMap, Companions, FileError, StampedPose, frames_in, left_out_of, read_toml};

/// A recorded drive: a folder of images and whatever goes with them.
///
/// ```text
/// images/, left/ or rgb/       the frames
/// labels/                      with classes.toml unless they are 0, 1 and 2
/// depth/, disparity/, right/   with camera.toml, or camera/ holding a file for each frame
/// points/ or velodyne/         the same, and camera_from_cloud.toml unless the camera file has it
/// poses.txt                    in TUM's layout or KITTI's
/// difficulty.txt               how the ground felt
/// ignore.png                   the robot's own body
/// sequence.toml                the rows that stand in for near and far
/// ```
#[derive(Default)]
pub struct Drive {
    pub images: Vec<PathBuf>,
    /// Sentences that name what was left out.
    pub left_out: Vec<String>,
    pub labels: Option<Companions>,
    pub range: Option<(Sensor, Companions)>,
    pub camera: Option<Companions>,
    pub ignore: Option<Companions>,
    pub classes: ClassMap,
    pub rows: Option<Rows>,
    /// The file of that transform, for a camera file that lacks it.
    pub camera_from_cloud: Option<PathBuf>,
    pub poses_file: Option<PathBuf>,
    /// By image. Empty until [`Drive::read_poses`].
    pub poses: HashMap<PathBuf, StampedPose>,
}

/// What measures a drive's near field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sensor {
    Depth,
    Disparity,
    Stereo,
    Points,
}

impl Sensor {
    /// In order of preference.
    const ALL: [Self; 4] = [Self::Depth, Self::Disparity, Self::Stereo, Self::Points];

    fn folders(self) -> &'static [&'static str] {
        match self {
            Self::Depth => &["depth"],
            Self::Disparity => &["disparity"],
            Self::Stereo => &["right"],
            Self::Points => &["points", "velodyne"],
        }
    }

    /// Its readings, in one file or a folder.
    pub fn open(self, path: &Path) -> Result<(Self, Companions), FileError> {
        let files = if self == Self::Points { Companions::open_clouds(path) } else { Companions::open(path) };
        Ok((self, files?))
    }
}

/// For labels that cover the whole image: a robot would know them from `near_top_row` down, and
/// the far field lies between the two rows.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rows {
    #[serde(default)]
    pub far_top_row: usize,
    pub near_top_row: usize,
}

impl Drive {
    /// `None` if the folder has no `images`, `left` or `rgb` folder. Names may be in any letter case.
    /// Unless `sensor` says which, depth is taken before disparity, that before stereo, and points last.
    pub fn open(folder: &Path, sensor: Option<Sensor>) -> Result<Option<Self>, FileError> {
        let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let entries = entries.map_err(|error| FileError::new(folder, error))?;
        let find = |names: &[&str]| {
            let named =
                |name: &&str| entries.iter().find(|entry| entry.file_name().eq_ignore_ascii_case(name));
            names.iter().find_map(named).map(|entry| entry.path())
        };
        let companions = |names: &[&str]| find(names).as_deref().map(Companions::open).transpose();
        let Some(images) = find(&["images", "left", "rgb"]) else { return Ok(None) };
        let mut wanted = Sensor::ALL.into_iter().filter(|&kind| sensor.is_none_or(|sensor| sensor == kind));
        let range = wanted.find_map(|kind| Some(kind.open(&find(kind.folders())?)));
        if let (Some(sensor), None) = (sensor, &range) {
            return Err(FileError::new(folder, format!("holds no {} folder", sensor.folders().join(" or "))));
        }
        Ok(Some(Self {
            images: frames_in(&images)?,
            left_out: left_out_of(&images)?.into_iter().collect(),
            labels: companions(&["labels"])?,
            range: range.transpose()?,
            camera: companions(&["camera", "camera.toml"])?,
            ignore: companions(&["ignore", "ignore.png"])?,
            classes: find(&["classes.toml"]).as_deref().map(read_toml).transpose()?.unwrap_or_default(),
            rows: find(&["sequence.toml"]).as_deref().map(read_toml).transpose()?,
            camera_from_cloud: find(&["camera_from_cloud.toml"]),
            poses_file: find(&["poses.txt", "poses.csv"]),
            poses: HashMap::new(),
        }))
    }
}
