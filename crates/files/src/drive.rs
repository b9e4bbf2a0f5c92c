use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{ClassMap, Companions, FileError, frames_in, left_out_of, read_toml};

/// A recorded drive: a folder of images and whatever goes with them.
///
/// ```text
/// images/, left/ or rgb/       the frames
/// labels/                      with classes.toml unless they are 0, 1 and 2
/// depth/, disparity/, right/   with camera.toml, or camera/ holding a file for each frame
/// ignore.png                   the robot's own body
/// sequence.toml                the rows that stand in for near and far
/// ```
#[derive(Default)]
pub struct Drive {
    pub images: Vec<PathBuf>,
    /// Sentences that name what was left out of the images' folder.
    pub left_out: Vec<String>,
    pub labels: Option<Companions>,
    pub depth: Option<Companions>,
    pub disparity: Option<Companions>,
    pub right: Option<Companions>,
    pub camera: Option<Companions>,
    pub ignore: Option<Companions>,
    pub classes: ClassMap,
    pub rows: Option<Rows>,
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
    pub fn open(folder: &Path) -> Result<Option<Self>, FileError> {
        let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let entries = entries.map_err(|error| FileError::new(folder, error))?;
        let find = |names: &[&str]| {
            let named =
                |name: &&str| entries.iter().find(|entry| entry.file_name().eq_ignore_ascii_case(name));
            names.iter().find_map(named).map(|entry| entry.path())
        };
        let companions = |names: &[&str]| find(names).as_deref().map(Companions::open).transpose();
        let Some(images) = find(&["images", "left", "rgb"]) else { return Ok(None) };
        Ok(Some(Self {
            images: frames_in(&images)?,
            left_out: left_out_of(&images)?.into_iter().collect(),
            labels: companions(&["labels"])?,
            depth: companions(&["depth"])?,
            disparity: companions(&["disparity"])?,
            right: companions(&["right"])?,
            camera: companions(&["camera", "camera.toml"])?,
            ignore: companions(&["ignore", "ignore.png"])?,
            classes: find(&["classes.toml"]).as_deref().map(read_toml).transpose()?.unwrap_or_default(),
            rows: find(&["sequence.toml"]).as_deref().map(read_toml).transpose()?,
        }))
    }

    pub fn has_range(&self) -> bool {
        self.depth.is_some() || self.disparity.is_some() || self.right.is_some()
    }
}
