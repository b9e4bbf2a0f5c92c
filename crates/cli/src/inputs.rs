//! Which files make up each frame.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use farfield_client::{Code, proto};
use farfield_files::{Companions, Drive, Rows, Sensor};

use crate::frames;
use crate::output::{self, Output};

#[derive(clap::Args)]
#[command(next_help_heading = "Frames (each PATH is a file, or a folder of files named like the images)")]
pub struct Inputs {
    /// Pictures, .npy feature images, folders of them, or a drive's folder (with images/ in it)
    #[arg(required = true, value_name = "IMAGES")]
    images: Vec<PathBuf>,
    /// Near-field labels: 0 unknown, 1 ground, 2 obstacle. With range, they override it
    #[arg(long, value_name = "PATH")]
    labels: Option<PathBuf>,
    /// A TOML file that lists the labels' own `ground` and `obstacle` codes
    #[arg(long, value_name = "FILE")]
    classes: Option<PathBuf>,
    /// Use the labels only from this row down
    #[arg(long, value_name = "ROW")]
    near_top_row: Option<usize>,
    /// Depth, as a grey picture or .npy
    #[arg(long, value_name = "PATH", group = "range")]
    depth: Option<PathBuf>,
    /// Disparity, as a grey picture or .npy
    #[arg(long, value_name = "PATH", group = "range")]
    disparity: Option<PathBuf>,
    /// The rectified right image
    #[arg(long, value_name = "PATH", group = "range")]
    right: Option<PathBuf>,
    /// A LiDAR's scan, as .npy, KITTI's .bin or .pcd
    #[arg(long, value_name = "PATH", group = "range")]
    points: Option<PathBuf>,
    /// Which range to use, in a drive that has several [default: the first that it has]
    #[arg(long, group = "range", ignore_case = true)]
    sensor: Option<SensorChoice>,
    /// The camera's TOML file
    #[arg(long, value_name = "PATH")]
    camera: Option<PathBuf>,
    /// Metres (depth) or pixels (disparity) for each unit of a sample, over the camera file's
    #[arg(long)]
    scale: Option<f32>,
    /// A picture that is not black on the robot's own body
    #[arg(long, value_name = "PATH")]
    ignore: Option<PathBuf>,
    /// Your own network's features of each picture, as .npy, to add to its colours
    #[arg(long, value_name = "PATH", requires = "space")]
    embedding: Option<PathBuf>,
    /// Names the extractor of .npy feature images and embeddings
    #[arg(long, value_name = "NAME")]
    space: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum SensorChoice {
    Depth,
    Disparity,
    Stereo,
    Points,
}

impl From<SensorChoice> for Sensor {
    fn from(choice: SensorChoice) -> Self {
        match choice {
            SensorChoice::Depth => Self::Depth,
            SensorChoice::Disparity => Self::Disparity,
            SensorChoice::Stereo => Self::Stereo,
            SensorChoice::Points => Self::Points,
        }
    }
}

pub struct Frames {
    pub drive: Drive,
    pub embedding: Option<Companions>,
    pub scale: Option<f32>,
    pub space: Option<String>,
}

impl Inputs {
    pub fn open(self) -> anyhow::Result<Frames> {
        let mut drive = self.drive()?;
        let count = drive.images.len();
        let one_each = |files: &Companions| match files {
            Companions::File(path) if count > 1 => {
                bail!("{} is one file for {count} images: give a folder", path.display())
            }
            _ => Ok(()),
        };
        let ranges = [
            (Sensor::Depth, &self.depth),
            (Sensor::Disparity, &self.disparity),
            (Sensor::Stereo, &self.right),
            (Sensor::Points, &self.points),
        ];
        if let Some((sensor, Some(path))) = ranges.into_iter().find(|(_, path)| path.is_some()) {
            one_each(&drive.range.insert(sensor.open(path)?).1)?;
        }
        if let Some(path) = &self.labels {
            one_each(drive.labels.insert(Companions::open(path)?))?;
        } else if drive.range.is_some() {
            // A drive's own labels are then its truth, which a robot would not have.
            drive.labels = None;
        }
        if let Some(path) = &self.camera {
            drive.camera = Some(Companions::open(path)?);
            let beside = path.with_file_name("camera_from_cloud.toml");
            drive.camera_from_cloud = beside.exists().then_some(beside).or(drive.camera_from_cloud);
        }
        if let Some(path) = &self.ignore {
            drive.ignore = Some(Companions::open(path)?);
        }
        ensure!(
            drive.range.is_none() || drive.camera.is_some(),
            "depth, disparity, stereo and points need --camera"
        );
        if let Some(path) = &self.classes {
            drive.classes = farfield_files::read_toml(path)?;
        }
        drive.rows =
            self.near_top_row.map(|near_top_row| Rows { far_top_row: 0, near_top_row }).or(drive.rows);
        let embedding = self.embedding.as_deref().map(Companions::open).transpose()?;
        embedding.iter().try_for_each(one_each)?;
        Ok(Frames { drive, embedding, scale: self.scale, space: self.space })
    }

    fn drive(&self) -> anyhow::Result<Drive> {
        let (mut images, mut left_out) = (Vec::new(), Vec::new());
        for path in &self.images {
            if !path.metadata().with_context(|| path.display().to_string())?.is_dir() {
                images.push(path.clone());
                continue;
            }
            match Drive::open(path, self.sensor.map(Into::into))? {
                Some(drive) if self.images.len() == 1 => return Ok(drive),
                Some(_) => bail!("{} is a drive: give it alone", path.display()),
                None => images.extend(
                    farfield_files::frames_in(path)
                        .context("expected a folder of images, or one drive's folder")?,
                ),
            }
            left_out.extend(farfield_files::left_out_of(path)?);
        }
        ensure!(
            self.sensor.is_none(),
            "--sensor chooses among the folders of a drive, but no drive was given"
        );
        Ok(Drive { images, left_out, ..Drive::default() })
    }
}

/// What to print of one frame.
pub struct Report {
    pub json: serde_json::Value,
    pub text: String,
    /// For standard error.
    pub notes: Vec<String>,
}

impl Frames {
    /// Sends each frame in order, printing what `send` returns. A bad frame is named and passed
    /// over; a fault that would meet every frame ends the run.
    pub async fn for_each(
        self,
        out: Output,
        mut send: impl AsyncFnMut(&Path, proto::Frame) -> anyhow::Result<Report>,
    ) -> anyhow::Result<()> {
        self.drive.left_out.iter().for_each(output::note);
        let (total, mut failed, mut declined) = (self.drive.images.len(), 0, 0);
        let progress = output::progress(total);
        // The next frame is read while the server works on this one.
        let (sender, mut loaded) = tokio::sync::mpsc::channel(1);
        let reader = tokio::task::spawn_blocking(move || {
            let load = |image, id| frames::load(&self, image).map(|frame| proto::Frame { id, ..frame });
            let mut images = self.drive.images.iter().zip(1..);
            images.all(|(image, id)| sender.blocking_send((image.clone(), load(image, id))).is_ok())
        });
        while let Some((image, frame)) = loaded.recv().await {
            let name = farfield_files::printable(image.display());
            let error = match frame {
                Err(error) => error,
                Ok(frame) => match send(&image, frame).await {
                    Ok(Report { mut json, text, notes }) => {
                        json["image"] = image.display().to_string().into();
                        progress.inc(1);
                        progress.suspend(|| {
                            notes.iter().for_each(|note| output::note(format_args!("{name}: {note}")));
                            out.print(&json, format_args!("{name}: {text}"))
                        })?;
                        continue;
                    }
                    Err(error) if is_about_one_frame(&error) => error.context(name),
                    Err(error) => return Err(error),
                },
            };
            if total == 1 {
                return Err(error);
            }
            // Any drive has frames with nothing to teach.
            let is_declined = refusal(&error).is_some_and(|(code, _)| code == Code::FailedPrecondition);
            let (count, word) = if is_declined { (&mut declined, "skipped") } else { (&mut failed, "error") };
            *count += 1;
            progress.inc(1);
            progress.suspend(|| output::note(format_args!("{word}: {error:#}")));
        }
        reader.await?;
        ensure!(failed == 0, "{failed} of {total} frames failed");
        ensure!(declined < total, "none of the {total} frames taught a model");
        Ok(())
    }
}

fn refusal(error: &anyhow::Error) -> Option<(Code, &str)> {
    match error.downcast_ref()? {
        farfield_client::Error::Refused { code, message } => Some((*code, message)),
        _ => None,
    }
}

fn is_about_one_frame(error: &anyhow::Error) -> bool {
    refusal(error).is_some_and(|(code, message)| match code {
        Code::InvalidArgument => message.starts_with("frame.") || message.starts_with("the request"),
        code => code == Code::FailedPrecondition,
    })
}
