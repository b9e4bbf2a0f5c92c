//! Where frames come from, and how each is split into what a robot would know and what it is scored on.

mod held_out;
mod recorded;
mod split;

use std::ops::Range;
use std::path::{Path, PathBuf};

use farfield_engine::{Engine, Frame};
use farfield_files::{FileError, Sensor};
use farfield_geometry::{Pose, Range as RangeImage, Readings, Samples, Sensors};
use farfield_raster::{Appearance, Raster};
use farfield_sim::Shot;
use recorded::Recorded;
pub(crate) use split::labelled_rows;

/// The paper's image size and number of data sets.
const SIMULATED_SIZE: (usize, usize) = (320, 240);
const SIMULATED_DRIVES: u64 = 3;

pub struct Drive {
    pub(crate) name: String,
    source: Source,
}

enum Source {
    Recorded(Box<Recorded>),
    Simulated(Box<farfield_sim::Drive>),
}

/// What takes the place of every drive's own files.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// The name of the folder of truth within each drive.
    pub labels: Option<PathBuf>,
    pub classes: Option<PathBuf>,
    pub near_top_row: Option<usize>,
    pub far_top_row: Option<usize>,
    /// Of depth or disparity samples.
    pub scale: Option<f32>,
    /// For drives that have several.
    pub sensor: Option<Sensor>,
    /// Leaves out the drives' poses.
    pub no_poses: bool,
}

/// What a drive's far field is scored against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Truth {
    LabelsByRow,
    LabelsBeyondRange,
    HeldOutRange,
    Simulator,
}

/// A frame, and the truth that it is scored on.
#[derive(Clone)]
pub(crate) struct LabelledFrame {
    pub name: String,
    pub frame: Frame<'static>,
    /// Of the whole image.
    pub truth: Raster<'static, u8>,
    /// The truth in the far field alone, which lies within `far_rows`.
    pub far: Raster<'static, u8>,
    pub far_rows: Range<usize>,
}

impl Drive {
    /// The drive that `folder` is, or else those that it holds. Every frame's files are looked for now.
    pub fn all_in(folder: &Path, overrides: &Overrides) -> Result<Vec<Self>, FileError> {
        let open = |folder: &Path| {
            let whole = std::path::absolute(folder).map_err(|error| FileError::new(folder, error))?;
            let name = whole.file_name().unwrap_or(folder.as_os_str()).to_string_lossy().into_owned();
            Ok(Recorded::open(folder, overrides)?
                .map(|drive| Self { name, source: Source::Recorded(drive.into()) }))
        };
        if let Some(drive) = open(folder)? {
            return Ok(vec![drive]);
        }
        let folders = farfield_files::folders_in(folder)?;
        let drives = folders
            .iter()
            .filter_map(|folder| open(folder).transpose())
            .collect::<Result<Vec<_>, FileError>>()?;
        match drives.is_empty() {
            true => Err(FileError::new(
                folder,
                "neither it nor any folder in it holds an images, left or rgb folder",
            )),
            false => Ok(drives),
        }
    }

    pub fn simulated() -> Vec<Self> {
        let drive = |seed| Self {
            name: format!("simulated-{seed}"),
            source: Source::Simulated(
                farfield_sim::Drive::new(seed, SIMULATED_SIZE.0, SIMULATED_SIZE.1).into(),
            ),
        };
        (1..=SIMULATED_DRIVES).map(drive).collect()
    }

    pub fn frames(&self) -> usize {
        match &self.source {
            Source::Recorded(drive) => drive.frames(),
            Source::Simulated(_) => farfield_sim::Drive::FRAMES,
        }
    }

    /// What a reader of this drive's figures should know, if they are not scored on labels.
    pub fn caveat(&self) -> Option<String> {
        let caveat = "has no labels, so it is scored on the far end of its sensor's range, which is held out";
        (self.truth() == Truth::HeldOutRange).then(|| format!("{} {caveat}", self.name))
    }

    /// Sentences that name what was left out, such as files among its images that are not frames.
    pub fn left_out(&self) -> &[String] {
        if let Source::Recorded(drive) = &self.source { &drive.files.left_out } else { &[] }
    }

    pub(crate) fn truth(&self) -> Truth {
        match &self.source {
            Source::Recorded(drive) => drive.truth(),
            Source::Simulated(_) => Truth::Simulator,
        }
    }

    pub(crate) fn has_poses_and_range(&self) -> bool {
        match &self.source {
            Source::Recorded(drive) => drive.files.range.is_some() && !drive.files.poses.is_empty(),
            Source::Simulated(_) => true,
        }
    }

    /// A frame as its robot would send it, with nothing held out, and its stamp.
    pub(crate) fn whole_frame(
        &self,
        index: usize,
        engine: &Engine,
    ) -> Result<(Frame<'static>, i64), FileError> {
        match &self.source {
            Source::Recorded(drive) => Ok((drive.whole_frame(index, engine)?.frame, drive.stamp_ns(index))),
            Source::Simulated(drive) => {
                let mut shot = drive.shot(index);
                shot.camera.mounting = Some(drive.rig(index).mounting());
                Ok((simulated_frame(shot, Some(drive.pose(index).into()), engine), 0))
            }
        }
    }

    pub(crate) fn frame(&self, index: usize, engine: &Engine) -> Result<LabelledFrame, FileError> {
        let shot = match &self.source {
            Source::Recorded(drive) => return drive.frame(index, engine),
            Source::Simulated(drive) => drive.shot(index),
        };
        let (truth, far) = (shot.truth(), shot.far_truth());
        Ok(LabelledFrame {
            name: format!("frame {index}"),
            frame: simulated_frame(shot, None, engine),
            far_rows: split::labelled_rows(&far),
            truth,
            far,
        })
    }
}

pub(crate) fn simulated_frame(shot: Shot, pose: Option<Pose>, engine: &Engine) -> Frame<'static> {
    let depth = Readings { samples: Samples::F32(shot.depth_m), scale: 1.0, from_jpeg: false };
    let sensors = Sensors {
        range: Some(RangeImage::Depth(depth)),
        camera: Some(shot.camera),
        pose,
        ..Sensors::default()
    };
    engine.check(Appearance::Colour(shot.left), sensors).expect("the simulator's frames are sound")
}
