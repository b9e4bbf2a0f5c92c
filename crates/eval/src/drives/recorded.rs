//! A drive's files as frames, checked as the server checks a request.

use std::path::Path;

use farfield_engine::{Engine, FrameError};
use farfield_files::{self as files, Companions, FileError, RangeFile, Rows, SensorFiles};
use farfield_geometry::{Range, Sensors};
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, FeatureImage, Raster, UNKNOWN};

use super::{LabelledFrame, Overrides, Truth};

pub(super) struct Recorded {
    pub files: files::Drive,
    scale: Option<f32>,
    /// Of the first frame. A model meets only frames of its own kind, so all must match.
    kind: String,
}

impl Recorded {
    pub fn open(folder: &Path, overrides: &Overrides) -> Result<Option<Self>, FileError> {
        let Some(mut files) = files::Drive::open(folder, overrides.sensor)? else { return Ok(None) };
        if let Some(name) = &overrides.labels {
            files.labels = Some(Companions::open(&folder.join(name))?);
        }
        if let Some(path) = &overrides.classes {
            files.classes = files::read_toml(path)?;
        }
        let far_top_row = overrides.far_top_row.or(files.rows.map(|rows| rows.far_top_row)).unwrap_or(0);
        let near_top_row = overrides.near_top_row.or(files.rows.map(|rows| rows.near_top_row));
        files.rows = near_top_row.map(|near_top_row| Rows { far_top_row, near_top_row });

        let refuse = |problem: &str| Err(FileError::new(folder, problem));
        match (files.range.is_some(), &files.camera, &files.labels, files.rows) {
            (true, None, ..) => return refuse("depth, disparity, stereo and points need a camera.toml"),
            (false, _, None, _) => {
                return refuse("expected a labels, depth, disparity, right or points folder, but found none");
            }
            (false, .., None) => {
                return refuse(
                    "labels alone need the row at which the near field starts: give --near-top-row, or near_top_row in a sequence.toml",
                );
            }
            (.., Some(Rows { near_top_row, .. })) if far_top_row >= near_top_row => {
                return refuse(&format!(
                    "expected far_top_row to be less than near_top_row, {near_top_row}, but found {far_top_row}"
                ));
            }
            _ => {}
        }
        let range = files.range.iter().map(|(_, files)| files);
        for companions in [&files.labels, &files.camera, &files.ignore].into_iter().flatten().chain(range) {
            files.images.iter().try_for_each(|image| companions.of(image).map(drop))?;
        }
        if !overrides.no_poses {
            files.read_poses(None)?;
        }
        let kind = kind(&appearance(&files.images[0])?);
        Ok(Some(Self { files, scale: overrides.scale, kind }))
    }

    pub fn frames(&self) -> usize {
        self.files.images.len()
    }

    pub fn truth(&self) -> Truth {
        match (&self.files.labels, self.files.rows) {
            (None, _) => Truth::HeldOutRange,
            (Some(_), None) => Truth::LabelsBeyondRange,
            (Some(_), Some(_)) => Truth::LabelsByRow,
        }
    }

    /// Zero if it is not known.
    pub fn stamp_ns(&self, index: usize) -> i64 {
        self.files.poses.get(&self.files.images[index]).map_or(0, |pose| pose.stamp_ns)
    }

    /// With all its range, and no far field yet.
    pub fn whole_frame(&self, index: usize, engine: &Engine) -> Result<LabelledFrame, FileError> {
        let image = &self.files.images[index];
        let appearance = appearance(image)?;
        if kind(&appearance) != self.kind {
            let problem =
                format!("expected {} like the first frame, but found {}", self.kind, kind(&appearance));
            return Err(FileError::new(image, problem));
        }
        let SensorFiles { camera, range, labels, ignore, pose } = self.files.sensors(image, self.scale)?;
        let (camera_path, range_path) =
            (camera.as_ref().map(|file| file.0), range.as_ref().map(|file| file.0));
        let truth = labels.map(|path| files::read_labels(path, &self.files.classes)).transpose()?;
        let sensors = Sensors {
            range: range.map(|(path, file)| read_range(path, file)).transpose()?,
            camera: camera.as_ref().map(|(_, file)| file.camera()),
            footprint: camera.as_ref().and_then(|(_, file)| file.footprint),
            thresholds: camera.map(|(_, file)| file.thresholds()).unwrap_or_default(),
            ignore: ignore.map(files::read_mask).transpose()?,
            labels: truth.clone(),
            pose: pose.map(|stamped| stamped.pose),
            difficulty: None,
        };
        // The truth is checked as labels would be, and then kept from the methods.
        let blame = |error: FrameError| {
            let path = match error {
                FrameError::Labels(_) => labels,
                FrameError::Ignore(_) => ignore,
                FrameError::Range(_) | FrameError::Points(_) => range_path,
                FrameError::Pose(_)
                | FrameError::Difficulty(_)
                | FrameError::NoMounting
                | FrameError::NoCamera
                | FrameError::Camera(_)
                | FrameError::Thresholds(_)
                | FrameError::Footprint(_) => camera_path,
            };
            FileError::new(path.unwrap_or(image), error)
        };
        let (appearance, sensors) = engine.check(appearance, sensors).map_err(blame)?.into_parts();
        let truth = truth.unwrap_or_else(|| unknown(sensors.label_size(&appearance)));
        // Rows are those of a colour image, whatever its labels' resolution.
        let (width, height) = appearance.colour().map_or(truth.size(), Raster::size);
        let mut truth = truth.resized(width, height);
        sensors.ignore.iter().for_each(|mask| truth.erase(mask, UNKNOWN, Cpu::best()));
        let frame = engine.check(appearance, Sensors { labels: None, ..sensors }).map_err(blame)?;

        let name = image.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(LabelledFrame { name, frame, truth, far: unknown((width, height)), far_rows: 0..0 })
    }

    pub fn frame(&self, index: usize, engine: &Engine) -> Result<LabelledFrame, FileError> {
        let mut frame = self.whole_frame(index, engine)?;
        let (image, height) = (&self.files.images[index], frame.truth.height());
        match (self.truth(), self.files.rows) {
            (Truth::HeldOutRange, _) => frame.hold_out_range(engine),
            (_, None) => frame.split_by_range(engine),
            (_, Some(rows)) if rows.near_top_row < height => frame.split_by_rows(rows, engine),
            (_, Some(Rows { near_top_row, .. })) => {
                return Err(FileError::new(
                    image,
                    format!("near_top_row is {near_top_row}, but it has {height} rows"),
                ));
            }
        }
        Ok(frame)
    }
}

fn read_range(path: &Path, file: RangeFile) -> Result<Range<'static>, FileError> {
    Ok(match file {
        RangeFile::Depth(readings) => Range::Depth(readings),
        RangeFile::Disparity(readings) => Range::Disparity(readings),
        RangeFile::Points(cloud) => Range::Points(cloud),
        RangeFile::Right => Range::Right(files::read_colour(path)?),
    })
}

fn unknown((width, height): (usize, usize)) -> Raster<'static, u8> {
    Raster::filled(width, height, UNKNOWN)
}

fn kind(appearance: &Appearance) -> String {
    match appearance {
        Appearance::Colour(_) => "a picture".into(),
        Appearance::Features(grid) => format!("{} features", grid.depth),
    }
}

fn appearance(path: &Path) -> Result<Appearance<'static>, FileError> {
    if !files::has_extension(path, "npy") {
        return files::read_colour(path).map(Appearance::Colour);
    }
    let files::Array { width, height, depth, values, .. } = files::read_array(path)?;
    if depth > FeatureImage::MAX_DEPTH {
        return Err(FileError::new(
            path,
            format!("expected at most {} features, but found {depth}", FeatureImage::MAX_DEPTH),
        ));
    }
    if let Some(value) = values.iter().find(|value| !value.is_finite()) {
        return Err(FileError::new(path, format!("expected finite features, but found {value}")));
    }
    let values = values.into_iter().collect();
    Ok(Appearance::Features(FeatureImage { space: "recorded".into(), width, height, depth, values }))
}
