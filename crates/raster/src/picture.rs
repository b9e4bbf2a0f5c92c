//! Results as pictures for people: green is ground, red is obstacle, dark is unknown.

use std::ops::Range;
use std::sync::LazyLock;

use farfield_parallel::Cpu;
use fearless_simd::dispatch;

use crate::{Confidence, GROUND, OBSTACLE, Raster, Rgb};

const GREEN: Rgb = [40, 220, 90];
const RED: Rgb = [245, 55, 45];
pub const VIOLET: Rgb = [190, 70, 255];
const DARK: Rgb = [0, 0, 0];

/// The paper's Figure 1: the winning class, as bright as its lead over the other.
pub fn confidence(confidence: &Confidence) -> Raster<'static, Rgb> {
    let (width, height) = confidence.ground.size();
    Raster::from_bands(width, height, Cpu::best(), |rows, pixels| tint(confidence, rows, pixels))
}

/// The same, over an image of its size.
pub fn confidence_over(image: &Raster<Rgb>, confidence: &Confidence, cpu: Cpu) -> Raster<'static, Rgb> {
    Raster::from_bands(image.width(), image.height(), cpu, |rows, band| {
        for (y, pixels) in rows.zip(band.chunks_exact_mut(image.width())) {
            tint(confidence, y..y + 1, pixels);
            dispatch!(cpu.level, _ => blend(pixels, image.row(y)));
        }
    })
}

fn tint(confidence: &Confidence, rows: Range<usize>, pixels: &mut [Rgb]) {
    static TINTS: LazyLock<[Rgb; 511]> = LazyLock::new(|| {
        std::array::from_fn(|i| {
            let lead = i as i32 - 255;
            mix(DARK, if lead > 0 { GREEN } else { RED }, lead.unsigned_abs() as u8)
        })
    });
    let (tints, levels) =
        (&*TINTS, confidence.ground.rows(rows.clone()).iter().zip(confidence.obstacle.rows(rows)));
    for (pixel, (&ground, &obstacle)) in pixels.iter_mut().zip(levels) {
        *pixel = tints[255 + usize::from(ground) - usize::from(obstacle)];
    }
}

/// Turns a picture violet where the ground is difficult. `difficulty` has its size, with 255 for 1.
pub fn mark_difficulty(picture: &mut Raster<Rgb>, difficulty: &Raster<u8>) {
    /// Less than this is firm ground's ordinary slip.
    const SHOWN: u8 = 40;
    for (pixel, &level) in
        picture.pixels_mut().iter_mut().zip(difficulty.pixels()).filter(|(_, level)| **level > SHOWN)
    {
        *pixel = mix(*pixel, VIOLET, level - level / 4);
    }
}

pub fn labels(labels: &Raster<u8>) -> Raster<'static, Rgb> {
    labels.map(|label| match label {
        GROUND => GREEN,
        OBSTACLE => RED,
        _ => DARK,
    })
}

/// `tint`, one of this module's pictures, laid over the image that it describes.
pub fn overlay(image: &Raster<Rgb>, tint: Raster<Rgb>) -> Raster<'static, Rgb> {
    let mut blended = tint.resized(image.width(), image.height()).into_owned();
    blend(blended.pixels_mut(), image.pixels());
    blended
}

#[inline(always)]
fn blend(tints: &mut [Rgb], image: &[Rgb]) {
    for (tint, &seen) in tints.as_flattened_mut().iter_mut().zip(image.as_flattened()) {
        *tint = ((u16::from(*tint) * 7 + u16::from(seen) * 9) / 16) as u8;
    }
}

/// Occupancy cells, `forward` to a row, seen from above with the robot at the bottom.
pub fn cost_grid(cells: &[i8], forward: usize) -> Raster<'static, Rgb> {
    let (across, amber) = (cells.len() / forward, [240, 180, 40]);
    Raster::from_fn(across, forward, |x, y| match cells[(across - 1 - x) * forward + forward - 1 - y] {
        ..0 => [6, 7, 9],
        100.. => RED,
        cost => mix([36, 150, 80], amber, (cost as u32 * 255 / 98) as u8),
    })
}

/// `share` is that of `to`, with 255 standing for 1.
pub fn mix(from: Rgb, to: Rgb, share: u8) -> Rgb {
    let share = u32::from(share);
    std::array::from_fn(|c| ((u32::from(from[c]) * (255 - share) + u32::from(to[c]) * share) / 255) as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conflict_and_ignorance_are_both_dark() {
        let (ground, obstacle) = (vec![255, 0, 0, 200], vec![0, 255, 0, 200]);
        let answer = Confidence { ground: Raster::new(4, 1, ground), obstacle: Raster::new(4, 1, obstacle) };
        assert_eq!(confidence(&answer).pixels(), [GREEN, RED, DARK, DARK]);
    }

    #[test]
    fn far_left_of_the_robot_is_top_left_of_the_picture() {
        let picture = cost_grid(&[0, 0, 0, 0, 0, 100], 3);
        assert_eq!((picture.size(), picture.at(0, 0)), ((2, 3), RED));
    }
}
