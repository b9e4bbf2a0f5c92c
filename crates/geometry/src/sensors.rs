use farfield_raster::{Appearance, Raster, Rgb};

use super::{Camera, OwnThresholds};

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
    pub fn size(&self) -> (usize, usize) {
        match self {
            Self::Depth(readings) | Self::Disparity(readings) => readings.samples.size(),
            Self::Right(image) => image.size(),
            Self::RightGrey(image) => image.size(),
        }
    }

    /// Readings must cover the appearance's view, and a right image must be the size of the left.
    pub fn require_match(&self, appearance: &Appearance) -> Result<(), String> {
        let shown = |(width, height): (usize, usize)| format!("{width}x{height}");
        match (self, appearance) {
            (Self::Depth(_) | Self::Disparity(_), _) => appearance.require_covered_by(self.size()),
            (_, Appearance::Features(_)) => {
                Err("expected a left image to match it with, but found features".into())
            }
            (_, Appearance::Colour(left)) if self.size() == left.size() => Ok(()),
            (_, Appearance::Colour(left)) => Err(format!(
                "expected the left image's {}, but found {}",
                shown(left.size()),
                shown(self.size())
            )),
        }
    }
}

impl Sensors<'_> {
    /// The size of the near-field labels, which is also the size that the intrinsics describe.
    pub fn label_size(&self, appearance: &Appearance) -> (usize, usize) {
        match (appearance, &self.range, &self.labels) {
            (Appearance::Features(_), Some(range), _) => range.size(),
            (Appearance::Features(_), None, Some(labels)) => labels.size(),
            _ => appearance.size(),
        }
    }
}
