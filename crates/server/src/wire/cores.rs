//! How many cores a frame can keep busy. Sharing costs a little processor time, so small frames keep to one.

use farfield_proto::frame::{Appearance as SentAppearance, NearField};
use farfield_proto::{self as proto, Image};
use farfield_terrain::Appearance;

use super::pixels::is_file;

const PIXELS_PER_CORE: u64 = 700_000;
const FEATURE_VALUES_PER_CORE: u64 = 250_000;
/// Smaller files are decoded in about a millisecond.
const LARGE_FILE_BYTES: usize = 100_000;

/// For checking and decoding it, by what it claims to hold.
pub fn to_decode(sent: Option<&proto::Frame>) -> usize {
    let Some(proto::Frame { appearance: Some(appearance), near_field, .. }) = sent else { return 1 };
    match appearance {
        SentAppearance::Image(image) if is_file(image) => {
            let other = near_field.as_ref().and_then(|near_field| match near_field {
                NearField::Labels(image) | NearField::Right(image) => Some(image),
                NearField::Depth(range) | NearField::Disparity(range) => range.image.as_ref(),
            });
            let is_large = |image: &Image| is_file(image) && image.data.len() >= LARGE_FILE_BYTES;
            1 + usize::from(is_large(image) && other.is_some_and(is_large))
        }
        SentAppearance::Image(image) => cores([image.width, image.height].map(u64::from), PIXELS_PER_CORE),
        SentAppearance::Features(grid) => {
            cores([grid.width, grid.height, grid.depth].map(u64::from), FEATURE_VALUES_PER_CORE)
        }
    }
}

pub fn to_answer(appearance: &Appearance) -> usize {
    match appearance {
        Appearance::Colour(image) => cores([image.pixels().len() as u64], PIXELS_PER_CORE),
        Appearance::Features(grid) => {
            cores([grid.width, grid.height, grid.depth].map(|side| side as u64), FEATURE_VALUES_PER_CORE)
        }
    }
}

fn cores(sides: impl IntoIterator<Item = u64>, per_core: u64) -> usize {
    /// Past this, what one core must do alone is most of a frame's time.
    const MOST: u64 = 8;
    (sides.into_iter().fold(1, u64::saturating_mul) / per_core).min(MOST) as usize
}
