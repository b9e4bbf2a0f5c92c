//! Spots a frame with nothing in it: a lens cap, a dead sensor or a blown-out exposure.

use farfield_raster::{Appearance, FeatureValues, Raster, Rgb, nearest};
use farfield_terrain::Unteachable;

const PROBES_A_SIDE: usize = 16;
const CLIPPED: u8 = 252;
const BLOWN_OUT_SHARE: f32 = 0.8;
/// Below this level a sensor records little but its own noise.
const DARK: u8 = 4;
const BLACK_SHARE: f32 = 0.9;
/// Blocks of pixels are averaged, so that a sensor's noise does not pass for a scene.
const BLOCK_SIDE: usize = 8;
/// A blank image's blocks are all within this many levels of each other, in each channel.
const BLANK_LEVELS: u32 = 5;

pub(super) fn reason(appearance: &Appearance) -> Option<Unteachable> {
    let reason = match appearance {
        Appearance::Colour(image) => blown_out(image).or_else(|| blank(image)).or_else(|| black(image)),
        Appearance::Features(grid) => {
            let same = match &grid.values {
                FeatureValues::Bytes(values) => values[grid.depth..] == values[..values.len() - grid.depth],
                FeatureValues::Floats(values) => values[grid.depth..] == values[..values.len() - grid.depth],
            };
            same.then(|| "the feature image is blank: every cell is the same".into())
        }
    };
    reason.map(Unteachable)
}

fn share_of(image: &Raster<Rgb>, holds: impl Fn(u8) -> bool) -> f32 {
    let probes = |length: usize| (0..PROBES_A_SIDE).map(move |at| nearest(at, PROBES_A_SIDE, length));
    let pixels = probes(image.height()).flat_map(|y| probes(image.width()).map(move |x| image.at(x, y)));
    pixels.filter(|pixel| pixel.iter().all(|&level| holds(level))).count() as f32
        / PROBES_A_SIDE.pow(2) as f32
}

fn blown_out(image: &Raster<Rgb>) -> Option<String> {
    let share = share_of(image, |level| level >= CLIPPED);
    (share >= BLOWN_OUT_SHARE)
        .then(|| format!("the image is blown out: {:.0}% of it is pure white", 100.0 * share))
}

fn black(image: &Raster<Rgb>) -> Option<String> {
    let share = share_of(image, |level| level <= DARK);
    (share >= BLACK_SHARE).then(|| format!("the image is too dark: {:.0}% of it is black", 100.0 * share))
}

/// Stops at the first sign of a scene, which an ordinary frame gives within a few blocks.
fn blank(image: &Raster<Rgb>) -> Option<String> {
    let side = BLOCK_SIDE.min(image.width() / 8).min(image.height() / 8).max(1);
    let (across, down) = (image.width() / side, image.height() / side);
    let (mut least, mut most) = ([u32::MAX; 3], [0; 3]);
    for column in 0..across {
        for row in 0..down {
            let mut sums = [0; 3];
            for pixel in (row * side..(row + 1) * side).flat_map(|y| &image.row(y)[column * side..][..side]) {
                sums = [0, 1, 2].map(|channel| sums[channel] + u32::from(pixel[channel]));
            }
            for channel in 0..3 {
                least[channel] = least[channel].min(sums[channel]);
                most[channel] = most[channel].max(sums[channel]);
                if most[channel] - least[channel] > BLANK_LEVELS * (side * side) as u32 {
                    return None;
                }
            }
        }
    }
    Some(format!("the image is blank: its brightness varies by no more than {BLANK_LEVELS} levels in 255"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_frame_that_shows_nothing_is_named() {
        let of = |level: fn(usize, usize) -> u8| {
            reason(&Appearance::Colour(Raster::from_fn(320, 240, |x, y| [level(x, y); 3]))).map(|why| why.0)
        };
        assert!(of(|_, y| if y < 220 { 255 } else { 90 }).unwrap().contains("blown out"));
        assert!(of(|x, y| 100 + ((x + y) % 2) as u8 * 20).unwrap().contains("blank"));
        assert!(of(|x, y| if x < 30 && y < 30 { 200 } else { 2 }).unwrap().contains("black"));
        assert_eq!(of(|_, y| if y < 120 { 255 } else { 3 }), None);
    }
}
