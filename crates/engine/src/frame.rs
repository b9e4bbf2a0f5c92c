use farfield_check::{Invalid, within};
use farfield_geometry::{Params, Range, Sensors};
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, FeatureImage};

use crate::map::Visit;

/// Twice the largest UTM coordinate.
const FURTHEST_POSE_M: f64 = 2e7;

/// In an image of this many pixels the default method reads every one, and in a larger one it skips the rest.
const PIXELS_READ: usize = 640 * 360;
/// At this focal length, a row of pixels is 2 m of ground at 30 m from a camera 1.2 m up.
const LEAST_FOCAL_PX: f32 = 400.0;

/// A frame whose parts agree with each other, wherever they were read from.
#[derive(Clone, Debug)]
pub struct Frame<'a> {
    appearance: Appearance<'a>,
    embedding: Option<FeatureImage<'a>>,
    sensors: Sensors<'a>,
}

/// The part at fault. Each caller knows it by another name: a field of a request, or a file.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FrameError {
    #[error("{0}")]
    Labels(String),
    #[error("{0}")]
    Ignore(String),
    #[error("{0}")]
    Range(String),
    #[error("expected intrinsics with depth, stereo or points, but found none")]
    NoCamera,
    #[error(transparent)]
    Camera(Invalid),
    #[error(transparent)]
    Thresholds(Invalid),
    #[error(transparent)]
    Points(Invalid),
    #[error(transparent)]
    Footprint(Invalid),
    #[error(transparent)]
    Pose(Invalid),
    #[error("expected one with a pose, and its height unless there is range, but found none")]
    NoMounting,
    #[error("{0}")]
    Difficulty(String),
}

impl<'a> Frame<'a> {
    pub(crate) fn new(
        appearance: Appearance<'a>,
        mut sensors: Sensors<'a>,
        defaults: &Params,
    ) -> Result<Self, FrameError> {
        if let Some(labels) = &sensors.labels {
            appearance.require_covered_by(labels.size()).map_err(FrameError::Labels)?;
        }
        if let Some(mask) = &sensors.ignore {
            appearance.require_covered_by(mask.size()).map_err(FrameError::Ignore)?;
        }
        if let Some(range) = &sensors.range {
            range.require_match(&appearance).map_err(FrameError::Range)?;
            sensors.camera.ok_or(FrameError::NoCamera)?;
        }
        let needs_baseline = sensors.range.as_ref().is_some_and(Range::needs_baseline);
        let camera =
            sensors.camera.map(|camera| camera.checked(sensors.label_size(&appearance), needs_baseline));
        sensors.camera = camera.transpose().map_err(FrameError::Camera)?;
        sensors.thresholds.over(defaults.thresholds).check().map_err(FrameError::Thresholds)?;
        within("crossable_m", sensors.thresholds.crossable_m.unwrap_or(0.0), 0.0..=10.0)
            .map_err(FrameError::Thresholds)?;
        if let Some(difficulty) = sensors.difficulty {
            within("difficulty", difficulty, 0.0..=1.0)
                .map_err(|fault| FrameError::Difficulty(fault.problem))?;
            let problem = "expected a pose with it, to say where it was felt, but found none";
            sensors.pose.ok_or_else(|| FrameError::Difficulty(problem.into()))?;
        }
        sensors.footprint.insert(sensors.footprint(defaults)).check().map_err(FrameError::Footprint)?;
        if let Some(Range::Points(cloud)) = &sensors.range {
            cloud.check().map_err(FrameError::Points)?;
        }
        let frame = Self { appearance, embedding: None, sensors };
        if let Some(pose) = &frame.sensors.pose {
            pose.check(FURTHEST_POSE_M).map_err(FrameError::Pose)?;
            // Beyond 60 degrees no robot drives, and the pose is far more likely a mistake.
            let tilt_deg =
                (pose.isometry().rotation * nalgebra::Vector3::z()).z.clamp(-1.0, 1.0).acos().to_degrees();
            if tilt_deg > 60.0 {
                let problem = format!(
                    "expected an upright robot, but found one tilted by {tilt_deg:.0} degrees; check the quaternion's order, and that this is not a camera's pose"
                );
                return Err(FrameError::Pose(Invalid::new("qx, qy, qz and qw", problem)));
            }
            let mounting = frame.sensors.camera.and_then(|camera| camera.mounting);
            mounting.filter(|_| frame.can_place_ground()).ok_or(FrameError::NoMounting)?;
        }
        Ok(frame)
    }

    /// With the robot's own features of its colour image, which take the place of the encoder's.
    pub fn with_embedding(self, embedding: FeatureImage<'a>) -> Result<Self, String> {
        let image =
            self.appearance.colour().ok_or("expected a colour image beside it, but found features")?;
        // One that cannot tell a frame's parts apart tells frames apart instead, and misleads.
        let FeatureImage { width, height, .. } = embedding;
        if width.min(height) < 4 {
            return Err(format!(
                "expected a grid of at least 4x4, as rows x columns x depth, but found {width}x{height}"
            ));
        }
        embedding.require_covered_by(image.size()).map_err(|_| {
            let ((width, height), FeatureImage { width: across, height: down, .. }) =
                (image.size(), &embedding);
            format!("expected a grid over the {width}x{height} image, but {across}x{down} is on its side")
        })?;
        Ok(Self { embedding: Some(embedding), ..self })
    }

    /// Cuts a large colour image down to the detail that the default method, a grid and a map can use.
    /// Range keeps every reading, since a wire may be one pixel thick. A stereo pair is range, and stays whole.
    pub fn shrink(&mut self, cpu: Cpu) {
        let (Appearance::Colour(image), Some(camera)) = (&self.appearance, &mut self.sensors.camera) else {
            return;
        };
        let ((width, height), focal_px) = (image.size(), camera.focal_x_px.min(camera.focal_y_px));
        let factor = (width * height / PIXELS_READ).isqrt().min((focal_px / LEAST_FOCAL_PX) as usize);
        if factor < 2 || matches!(self.sensors.range, Some(Range::Right(_) | Range::RightGrey(_))) {
            return;
        }
        let size = (width.div_ceil(factor), height.div_ceil(factor));
        if let Some(Range::Disparity(readings)) = &mut self.sensors.range {
            readings.scale *= size.0 as f32 / width as f32;
        }
        *camera = camera.resized((width, height), size);
        self.appearance = Appearance::Colour(image.borrowed().resized_on(cpu, size).into_owned());
    }

    pub fn embedding(&self) -> Option<&FeatureImage<'a>> {
        self.embedding.as_ref()
    }

    /// `None` if it has no pose.
    pub fn visit<'c>(&self, camera: &'c str, stamp_ns: i64) -> Option<Visit<'c>> {
        Some(Visit {
            camera,
            stamp_ns,
            pose: self.sensors.pose?,
            footprint: self.sensors.footprint?,
            difficulty: self.sensors.difficulty,
        })
    }

    pub fn appearance(&self) -> &Appearance<'a> {
        &self.appearance
    }

    pub fn sensors(&self) -> &Sensors<'a> {
        &self.sensors
    }

    /// A changed frame must be checked again.
    pub fn into_parts(self) -> (Appearance<'a>, Sensors<'a>) {
        (self.appearance, self.sensors)
    }

    /// Whether it has what it takes to place its pixels on the ground: range, or its camera's height.
    pub fn can_place_ground(&self) -> bool {
        let mounting = self.sensors.camera.and_then(|camera| camera.mounting);
        self.sensors.range.is_some() || mounting.is_some_and(|mounting| mounting.height_m != 0.0)
    }
}
