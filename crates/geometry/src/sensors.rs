use farfield_raster::{Appearance, Raster, Rgb};

use super::{Camera, Footprint, OwnThresholds, Params, PointCloud, Pose};

/// What a frame brings besides its appearance. Each raster covers the whole view, at any resolution.
#[derive(Clone, Debug, Default)]
pub struct Sensors<'a> {
    /// Unused without a camera.
    pub range: Option<Range<'a>>,
    pub camera: Option<Camera>,
    /// The caller's, alone or on top of geometry.
    pub labels: Option<Raster<'a, u8>>,
    /// Non-zero pixels teach nothing and are unknown.
    pub ignore: Option<Raster<'a, u8>>,
    pub thresholds: OwnThresholds,
    pub footprint: Option<Footprint>,
    /// The robot's, in a fixed frame whose z is up.
    pub pose: Option<Pose>,
    /// How the ground under the robot felt: 0 it rolled freely, 1 it was stuck.
    pub difficulty: Option<f32>,
}

#[derive(Clone, Debug)]
pub enum Range<'a> {
    /// In metres along the optical axis.
    Depth(Readings<'a>),
    /// In pixels of the image that the camera's intrinsics describe.
    Disparity(Readings<'a>),
    /// The rectified right image, at the size of the left.
    Right(Raster<'a, Rgb>),
    RightGrey(Raster<'a, u8>),
    Points(PointCloud<'a>),
}

#[derive(Clone, Debug)]
pub struct Readings<'a> {
    pub samples: Samples<'a>,
    /// A sample times this is the reading. What is not then positive and finite is no reading.
    pub scale: f32,
    /// They arrived as a JPEG file, whose ripples would pass for relief.
    pub from_jpeg: bool,
}

#[derive(Clone, Debug)]
pub enum Samples<'a> {
    U16(Raster<'a, u16>),
    F32(Raster<'a, f32>),
}

impl Samples<'_> {
    pub fn size(&self) -> (usize, usize) {
        match self {
            Self::U16(samples) => samples.size(),
            Self::F32(samples) => samples.size(),
        }
    }

    #[inline]
    pub(super) fn at(&self, x: usize, y: usize) -> f32 {
        match self {
            Self::U16(samples) => f32::from(samples.at(x, y)),
            Self::F32(samples) => samples.at(x, y),
        }
    }
}

impl Range<'_> {
    /// `None` for a cloud.
    pub fn size(&self) -> Option<(usize, usize)> {
        match self {
            Self::Depth(readings) | Self::Disparity(readings) => Some(readings.samples.size()),
            Self::Right(image) => Some(image.size()),
            Self::RightGrey(image) => Some(image.size()),
            Self::Points(_) => None,
        }
    }

    pub fn needs_baseline(&self) -> bool {
        matches!(self, Self::Disparity(_) | Self::Right(_) | Self::RightGrey(_))
    }

    /// Readings must cover the appearance's view, and a right image must be the size of the left.
    pub fn require_match(&self, appearance: &Appearance) -> Result<(), String> {
        let Some(size) = self.size() else { return Ok(()) };
        let shown = |(width, height): (usize, usize)| format!("{width}x{height}");
        match (self, appearance.colour()) {
            (Self::Depth(_) | Self::Disparity(_), _) => appearance.require_covered_by(size),
            (_, None) => Err("expected a left image to match it with, but found features".into()),
            (_, Some(left)) if size == left.size() => Ok(()),
            (_, Some(left)) => {
                Err(format!("expected the left image's {}, but found {}", shown(left.size()), shown(size)))
            }
        }
    }
}

impl Sensors<'_> {
    /// The size of the near-field labels, which is also the size that the intrinsics describe.
    pub fn label_size(&self, appearance: &Appearance) -> (usize, usize) {
        let own = self.range.as_ref().and_then(Range::size).or(self.labels.as_ref().map(Raster::size));
        // A cloud's intrinsics can only be those of the picture that the features were made from.
        let own = own.or_else(|| {
            self.range.as_ref().and(self.camera?.calibrated_px).filter(|size| size.0.max(size.1) <= 4096)
        });
        appearance
            .colour()
            .map(Raster::size)
            .or(own.filter(|size| size.0 * size.1 > 0))
            .unwrap_or(appearance.size())
    }

    pub fn footprint(&self, params: &Params) -> Footprint {
        self.footprint.map_or(params.footprint, |own| own.over(params.footprint))
    }
}
