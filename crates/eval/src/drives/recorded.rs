//! A drive's files as frames, checked as the server checks a request.

use std::path::Path;

use farfield_files::{
    self as files, CameraFile, Companions, FileError, MountingFile, RangeFile, Rows, SensorFiles,
};
use farfield_terrain::geometry::{Camera, Mounting, Params, Range, Sensors, Thresholds};
use farfield_terrain::{Appearance, FeatureImage, Raster, UNKNOWN};

use super::{Frame, Overrides, Truth, split};

pub(super) struct Recorded {
    pub files: files::Drive,
    scale: Option<f32>,
    /// Of the first frame. A model meets only frames of its own kind, so all must match.
    kind: String,
}

impl Recorded {
    pub fn open(folder: &Path, overrides: &Overrides) -> Result<Option<Self>, FileError> {
        let Some(mut files) = files::Drive::open(folder)? else { return Ok(None) };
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
        match (files.has_range(), &files.camera, &files.labels, files.rows) {
            (true, None, ..) => return refuse("depth, disparity and stereo need a camera.toml"),
            (false, _, None, _) => {
                return refuse("expected a labels, depth, disparity or right folder, but found none");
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
        let companions =
            [&files.labels, &files.depth, &files.disparity, &files.right, &files.camera, &files.ignore];
        for companions in companions.into_iter().flatten() {
            files.images.iter().try_for_each(|image| companions.of(image).map(drop))?;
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

    pub fn frame(&self, index: usize, params: &Params) -> Result<Frame, FileError> {
        let image = &self.files.images[index];
        let appearance = appearance(image)?;
        if kind(&appearance) != self.kind {
            let problem =
                format!("expected {} like the first frame, but found {}", self.kind, kind(&appearance));
            return Err(FileError::new(image, problem));
        }
        let files = self.files.sensors(image, self.scale)?;
        let (labels, sensors) = (files.labels, sensors(files, &appearance, params)?);
        let truth = match labels {
            Some(path) => covering(path, &appearance, files::read_labels(path, &self.files.classes)?)?,
            None => unknown(sensors.label_size(&appearance)),
        };
        // Rows are those of a colour image, whatever its labels' resolution.
        let (width, height) =
            if let Appearance::Colour(image) = &appearance { image.size() } else { truth.size() };
        let mut truth = truth.resized(width, height);
        if let Some(ignore) = &sensors.ignore {
            split::blank(&mut truth, &ignore.borrowed().resized(width, height));
        }

        let name = image.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut frame =
            Frame { name, appearance, sensors, truth, far: unknown((width, height)), far_rows: 0..0 };
        match (self.truth(), self.files.rows) {
            (Truth::HeldOutRange, _) => frame.hold_out_range(params),
            (_, None) => frame.split_by_range(params),
            (_, Some(rows)) if rows.near_top_row < height => frame.split_by_rows(rows),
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

fn sensors(
    files: SensorFiles,
    appearance: &Appearance,
    params: &Params,
) -> Result<Sensors<'static>, FileError> {
    let mut sensors = Sensors::default();
    if let Some(path) = files.ignore {
        sensors.ignore = Some(covering(path, appearance, files::read_mask(path)?)?);
    }
    let Some((camera_path, file)) = files.camera else { return Ok(sensors) };
    sensors.range = files.range.map(|(path, file)| range(path, file, appearance)).transpose()?;

    let needs_baseline = sensors.range.as_ref().is_some_and(|range| !matches!(range, Range::Depth(_)));
    let calibrated = file
        .width_px
        .or(file.height_px)
        .map(|_| [file.width_px, file.height_px].map(|side| side.unwrap_or(0) as usize).into());
    let thresholds = Thresholds {
        ground_m: file.ground_m.unwrap_or(params.thresholds.ground_m),
        obstacle_m: file.obstacle_m.unwrap_or(params.thresholds.obstacle_m),
        widening_per_m: file.widening_per_m.unwrap_or(params.thresholds.widening_per_m),
    };
    let camera = thresholds
        .check()
        .and_then(|()| camera(&file).checked(calibrated, sensors.label_size(appearance), needs_baseline));
    let camera = camera.map_err(|fault| FileError::new(camera_path, fault))?;
    Ok(Sensors { camera: Some(camera), thresholds: Some(thresholds), ..sensors })
}

fn range(path: &Path, file: RangeFile, appearance: &Appearance) -> Result<Range<'static>, FileError> {
    let range = match file {
        RangeFile::Depth(readings) => Range::Depth(readings),
        RangeFile::Disparity(readings) => Range::Disparity(readings),
        RangeFile::Right => Range::Right(files::read_colour(path)?),
    };
    range.require_match(appearance).map(|()| range).map_err(|problem| FileError::new(path, problem))
}

fn unknown((width, height): (usize, usize)) -> Raster<'static, u8> {
    Raster::filled(width, height, UNKNOWN)
}

fn covering<T: Copy>(
    path: &Path,
    appearance: &Appearance,
    raster: Raster<'static, T>,
) -> Result<Raster<'static, T>, FileError> {
    appearance
        .require_covered_by(raster.size())
        .map(|()| raster)
        .map_err(|problem| FileError::new(path, problem))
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

fn camera(file: &CameraFile) -> Camera {
    let CameraFile { focal_x_px, focal_y_px, centre_x_px, centre_y_px, near_range_m, .. } = *file;
    let mounting =
        file.mounting.map(|MountingFile { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m }| {
            Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m }
        });
    Camera {
        focal_x_px,
        focal_y_px,
        centre_x_px,
        centre_y_px,
        baseline_m: file.baseline_m.unwrap_or(0.0),
        near_range_m,
        mounting,
    }
}
