//! Where the robot was at each of a drive's frames.

mod difficulty;
mod subject;
mod table;

use std::path::{Path, PathBuf};

use farfield_geometry::Pose;
pub use subject::PosesOf;
use table::Row;

use crate::name::FrameName;
use crate::{Drive, FileError, printable, read_with};

/// A frame this near in time to a pose takes it, as it would a depth image.
const SAME_MOMENT_S: f64 = 0.02;
/// A robot's path is taken as straight between two poses no further apart than this.
const LONGEST_GAP_S: f64 = 1.0;

/// The robot's frame in a fixed one whose z is up, as the API takes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StampedPose {
    pub pose: Pose,
    /// Zero if the file has no times.
    pub stamp_ns: i64,
    /// How the ground felt there, if a file beside the poses says.
    pub difficulty: Option<f32>,
}

impl Drive {
    /// Gives the frames their poses, from `given` or else from the drive's own file, if it has one.
    ///
    /// Poses need the camera's mounting. Without one, the drive's own are left out, and `given` is an error.
    pub fn read_poses(&mut self, given: Option<&Path>) -> Result<(), FileError> {
        let Some(path) = given.or(self.poses_file.as_deref()).map(Path::to_owned) else { return Ok(()) };
        let refuse = |problem: String| FileError::new(&path, problem);
        let camera = self.camera_file(&self.images[0])?.map(|(_, camera)| camera).unwrap_or_default();
        let Some(mounting) = camera.mounting.filter(|mounting| mounting.height_m > 0.0) else {
            let problem = "poses need a [mounting] with height_m in the camera file";
            self.left_out.push(format!("{}: left out, since {problem}", printable(path.display())));
            return if given.is_some() { Err(refuse(problem.into())) } else { Ok(()) };
        };
        let mut rows = read_with(&path, table::rows)?;
        subject::to_robot(&mut rows, camera.poses_of, &mounting, self.camera_from_cloud(&camera)?)
            .map_err(refuse)?;
        let rows = pair(&rows, &self.images).map_err(refuse)?;
        let frames_s = Vec::from_iter(rows.iter().map(|row| row.as_ref()?.seconds));
        let felt = match difficulty::beside(&path) {
            Some(path) => read_with(&path, |file| difficulty::of_frames(file, &frames_s))?,
            None => vec![None; rows.len()],
        };
        let paired = self.images.iter().zip(rows).zip(felt);
        let stamped = |Row { seconds, pose }, difficulty| StampedPose {
            difficulty,
            pose: pose.into(),
            stamp_ns: (seconds.unwrap_or(0.0) * 1e9).round() as i64,
        };
        let found: Vec<_> =
            paired.map(|((image, row), felt)| Some((image.clone(), stamped(row?, felt)))).collect();
        let (missing, total) = (found.iter().filter(|pose| pose.is_none()).count(), found.len());
        if missing > 0 {
            let name = printable(path.display());
            self.left_out.push(format!("{name}: no pose is near in time to {missing} of the {total} frames"));
        }
        self.poses = found.into_iter().flatten().collect();
        Ok(())
    }
}

/// By time if both have one, and otherwise row by row.
fn pair(rows: &[Row], images: &[PathBuf]) -> Result<Vec<Option<Row>>, String> {
    let taken = |image: &PathBuf| Some(FrameName::of(image).stamp()?.seconds());
    let times: Option<Vec<f64>> = rows.iter().map(|row| row.seconds).collect();
    match times.zip(images.iter().map(taken).collect::<Option<Vec<f64>>>()) {
        Some((times, taken)) => {
            let paired: Vec<_> = taken.iter().map(|&seconds| at_time(rows, &times, seconds)).collect();
            if paired.iter().all(Option::is_none) {
                let [poses, frames] =
                    [times, taken].map(|all| format!("{:.3} to {:.3} s", all[0], all[all.len() - 1]));
                return Err(format!(
                    "its poses, from {poses}, meet none of the frames, whose names say {frames}"
                ));
            }
            Ok(paired)
        }
        None if rows.len() == images.len() => Ok(rows.iter().copied().map(Some).collect()),
        None => Err(format!(
            "holds {} poses for {} frames: give one for each, or else times in this file and in the frames' names",
            rows.len(),
            images.len()
        )),
    }
}

fn at_time(rows: &[Row], times: &[f64], seconds: f64) -> Option<Row> {
    let next = times.partition_point(|&time| time < seconds);
    let (before, after) = (next.saturating_sub(1), next.min(times.len() - 1));
    let gap_s = times[after] - times[before];
    let pose = if gap_s > 0.0 && gap_s <= LONGEST_GAP_S {
        rows[before].pose.try_lerp_slerp(&rows[after].pose, (seconds - times[before]) / gap_s, 1e-12)
    } else {
        None
    };
    let nearest = || [before, after].into_iter().find(|&row| (times[row] - seconds).abs() <= SAME_MOMENT_S);
    Some(Row { seconds: Some(seconds), pose: pose.or_else(|| Some(rows[nearest()?].pose))? })
}
