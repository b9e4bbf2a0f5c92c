//! How many cores a frame can keep busy. Sharing costs a little processor time, so small jobs keep to one.

use farfield_engine::Frame;
use farfield_geometry::Range;
use farfield_parallel::Cpu;
use farfield_proto::frame::{Appearance as SentAppearance, NearField};
use farfield_proto::{self as proto, Image};
use farfield_raster::{Appearance, FeatureImage};

use super::pixels::is_file;

const FEATURE_VALUES_PER_CORE: usize = 250_000;
/// Past this, what one core must do alone is most of a frame's time.
const MOST_CORES: usize = 8;
/// Smaller files are decoded in about a millisecond.
const LARGE_FILE_BYTES: usize = 100_000;

/// By its bytes, since its sizes are yet to be checked.
pub fn for_decoding(sent: Option<&proto::Frame>) -> usize {
    let Some(proto::Frame { appearance: Some(appearance), near_field, .. }) = sent else { return 1 };
    match appearance {
        SentAppearance::Image(image) if is_file(image) => {
            let other = near_field.as_ref().and_then(|near_field| match near_field {
                NearField::Labels(image) | NearField::Right(image) => Some(image),
                NearField::Depth(range) | NearField::Disparity(range) => range.image.as_ref(),
                NearField::Points(_) => None,
            });
            let is_large = |image: &Image| is_file(image) && image.data.len() >= LARGE_FILE_BYTES;
            1 + usize::from(is_large(image) && other.is_some_and(is_large))
        }
        SentAppearance::Image(Image { width, height, data, .. }) => {
            cores(data.len().min((*width as usize).saturating_mul(*height as usize)), Cpu::PIXELS_PER_CORE)
        }
        SentAppearance::Features(grid) => cores(grid.data.len() / size_of::<f32>(), FEATURE_VALUES_PER_CORE),
    }
}

pub fn for_answering(frame: &Frame) -> usize {
    let for_pixels = |(width, height): (usize, usize)| cores(width * height, Cpu::PIXELS_PER_CORE);
    let for_features =
        |grid: &FeatureImage| cores(grid.width * grid.height * grid.depth, FEATURE_VALUES_PER_CORE);
    let for_appearance = match frame.appearance() {
        Appearance::Colour(image) => for_pixels(image.size()),
        Appearance::Features(grid) => for_features(grid),
    };
    let for_embedding = frame.embedding().map_or(1, for_features);
    for_appearance
        .max(for_embedding)
        .max(frame.sensors().range.as_ref().and_then(Range::size).map_or(1, for_pixels))
}

fn cores(amount: usize, per_core: usize) -> usize {
    (amount / per_core).clamp(1, MOST_CORES)
}
