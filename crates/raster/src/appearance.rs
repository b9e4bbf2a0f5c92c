use std::borrow::Cow;

use crate::{Raster, Rgb, same_view};

/// What a camera saw, as pixels or as a network's features.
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

    pub fn colour(&self) -> Option<&Raster<'_, Rgb>> {
        match self {
            Self::Colour(image) => Some(image),
            Self::Features(_) => None,
        }
    }

    /// Turned clockwise by this many quarters.
    pub fn turned(&self, quarters: usize) -> Appearance<'_> {
        fn cells<T: Copy>(values: &[T], order: &Raster<usize>, depth: usize) -> Cow<'static, [T]> {
            order.pixels().iter().flat_map(|cell| &values[cell * depth..][..depth]).copied().collect()
        }
        match self {
            Self::Colour(image) => Appearance::Colour(image.borrowed().turned(quarters)),
            Self::Features(grid) => {
                let order =
                    Raster::from_fn(grid.width, grid.height, |x, y| y * grid.width + x).turned(quarters);
                let values = match &grid.values {
                    FeatureValues::Bytes(values) => FeatureValues::Bytes(cells(values, &order, grid.depth)),
                    FeatureValues::Floats(values) => FeatureValues::Floats(cells(values, &order, grid.depth)),
                };
                let (width, height) = order.size();
                Appearance::Features(FeatureImage {
                    space: grid.space.clone(),
                    width,
                    height,
                    depth: grid.depth,
                    values,
                })
            }
        }
    }

    /// Whether labels, range or a mask of this size can cover the same view.
    pub fn require_covered_by(&self, found: (usize, usize)) -> Result<(), String> {
        let view = self.size();
        // Networks squash an image to a square, so a feature grid's shape tells only which side is the longer.
        let on_its_side = found.0.cmp(&found.1) == view.1.cmp(&view.0) && view.0 != view.1;
        match self {
            Self::Features(_) if !on_its_side => Ok(()),
            _ => same_view(found, view),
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

impl FeatureImage<'_> {
    pub const MAX_DEPTH: usize = 1024;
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
