use std::borrow::Cow;
use std::fmt::Debug;

use farfield_parallel::Cpu;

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
        match self {
            Self::Colour(image) => Appearance::Colour(image.borrowed().turned(quarters)),
            Self::Features(grid) => Appearance::Features(grid.turned(quarters)),
        }
    }

    /// Whether labels, range or a mask of this size can cover the same view.
    pub fn require_covered_by(&self, found: (usize, usize)) -> Result<(), String> {
        match self {
            Self::Colour(image) => same_view(found, image.size()),
            Self::Features(grid) => grid.require_covered_by(found),
        }
    }
}

/// A network's features: `height` x `width` x `depth` values, depth fastest.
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

    /// Networks squash an image to a square, so a grid's shape tells only which side is the longer.
    pub fn require_covered_by(&self, found: (usize, usize)) -> Result<(), String> {
        let view = (self.width, self.height);
        let on_its_side = found.0.cmp(&found.1) == view.1.cmp(&view.0) && view.0 != view.1;
        if on_its_side { same_view(found, view) } else { Ok(()) }
    }

    /// Turned clockwise by this many quarters.
    pub fn turned<'b>(&self, quarters: usize) -> FeatureImage<'b> {
        fn cells<T: Copy>(values: &[T], order: &Raster<usize>, depth: usize) -> Cow<'static, [T]> {
            order.pixels().iter().flat_map(|cell| &values[cell * depth..][..depth]).copied().collect()
        }
        let order = Raster::from_fn(self.width, self.height, |x, y| y * self.width + x).turned(quarters);
        let values = match &self.values {
            FeatureValues::Bytes(values) => FeatureValues::Bytes(cells(values, &order, self.depth)),
            FeatureValues::Floats(values) => FeatureValues::Floats(cells(values, &order, self.depth)),
        };
        let (width, height) = order.size();
        FeatureImage { space: self.space.clone(), width, height, depth: self.depth, values }
    }
}

/// A network that describes colour images.
pub trait Encoder: Debug + Send + Sync {
    /// The [space](FeatureImage::space) of its embeddings.
    fn space(&self) -> &str;

    /// Features on a grid over the same view as the image, which should be upright.
    fn embed(&self, image: &Raster<Rgb>, cpu: Cpu) -> FeatureImage<'static>;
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
