use std::borrow::Cow;

use crate::{Raster, Rgb};

pub const UNKNOWN: u8 = 0;
pub const GROUND: u8 = 1;
pub const OBSTACLE: u8 = 2;

/// What a method is shown of a frame.
#[derive(Clone, Debug)]
pub struct Scene<'a> {
    pub appearance: &'a Appearance<'a>,
    /// [`UNKNOWN`], [`GROUND`] or [`OBSTACLE`]. For a colour image these have its size; for a
    /// feature image they cover the same view at any resolution, often a finer one.
    pub labels: Option<&'a Raster<'a, u8>>,
    /// The highest row that the ground's horizon reaches, from 0 at the top of the image to 1 at
    /// its bottom, or outside that. `None` if geometry does not say.
    pub horizon: Option<f32>,
}

#[derive(Clone, Debug)]
pub enum Appearance<'a> {
    Colour(Raster<'a, Rgb>),
    Features(FeatureImage<'a>),
}

impl Appearance<'_> {
    /// The width and height at which confidences are given.
    pub fn size(&self) -> (usize, usize) {
        match self {
            Self::Colour(image) => image.size(),
            Self::Features(grid) => (grid.width, grid.height),
        }
    }
}

/// A robot's own features: `height` x `width` x `depth` values, depth fastest.
#[derive(Clone, Debug)]
pub struct FeatureImage<'a> {
    pub space: String,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub values: FeatureValues<'a>,
}

#[derive(Clone, Debug)]
pub enum FeatureValues<'a> {
    /// 255 stands for 1.
    Bytes(Cow<'a, [u8]>),
    /// All finite, at any scale. Held as bytes, since a message's are seldom aligned, and large to copy.
    Floats(Cow<'a, [[u8; 4]]>),
}

impl FromIterator<f32> for FeatureValues<'_> {
    fn from_iter<I: IntoIterator<Item = f32>>(floats: I) -> Self {
        Self::Floats(floats.into_iter().map(f32::to_le_bytes).collect())
    }
}
