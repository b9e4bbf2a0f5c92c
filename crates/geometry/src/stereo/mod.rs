//! A semi-global stereo matcher (after Hirschmüller, 2008) that needs one sweep of the image.
//!
//! Each lane of a vector is a pixel, and the loops run over disparities. So no step reduces across
//! lanes, any number of disparities suits any vector width, and only one row of costs is ever held.

mod paths;
#[cfg(test)]
mod tests;
mod texture;
mod tidy;
mod winners;

use farfield_parallel::Cpu;
use farfield_raster::Raster;
use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use nalgebra::Vector3;
use paths::Paths;
pub use texture::Picture;
use texture::{OUTSIDE, Texture};

use super::Camera;

/// Matches are given in this many parts of a working pixel.
const SUBPIXELS: f32 = 64.0;
/// Rows are padded to the widest vector.
const PADDING: usize = 64;
/// A strip's paths start this far below it, by when they have all but forgotten where they started.
const RUN_UP_ROWS: usize = 16;

/// The resolution and the disparities at which a pair is matched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MatchPlan {
    /// Image pixels along the side of a working pixel.
    step: usize,
    disparities: usize,
    width: usize,
    height: usize,
}

impl MatchPlan {
    /// Working pixels of disparity at the near range: as many as are useful, as few as label well,
    /// and as few as mean anything.
    const AMPLE_PX: f32 = 6.0;
    const ENOUGH_PX: f32 = 2.5;
    const LEAST_PX: f32 = 1.5;
    /// Fewer working rows than this blur the feet of obstacles.
    const ENOUGH_ROWS: usize = 112;
    /// Pixels times disparities: what is usually spent, and the most.
    const USUAL_WORK: usize = 6_000_000;
    const MOST_WORK: usize = 40_000_000;

    /// `None` if the images are too small to match.
    pub fn new(camera: &Camera, near_range_m: f32, (width, height): (usize, usize)) -> Option<Self> {
        let near_px = camera.focal_x_px * camera.baseline_m / near_range_m;
        // Matching reaches in to six baselines, an eighth of the near range or the nearest ground in view.
        let ground_px = camera.mounting.and_then(|mounting| mounting.plane()).map_or(0.0, |plane| {
            let lowest = Vector3::new(0.0, (height as f32 - camera.centre_y_px) / camera.focal_y_px, 1.0);
            1.1 * camera.focal_x_px * camera.baseline_m * plane.down.dot(&lowest) / plane.camera_height_m
        });
        let widest_px = (camera.focal_x_px / 6.0).max(8.0 * near_px).max(ground_px).min(width as f32 / 3.0);
        let plans = (1..=(width / 32).min(height / 8)).map(|step| Self {
            step,
            disparities: (widest_px as usize / step).max(8),
            width: width / step,
            height: height / step,
        });
        let work = |plan: &Self| plan.width * plan.height * plan.disparities;
        let mut plans =
            plans.filter(|plan| plan.disparities < 250 && work(plan) <= Self::MOST_WORK).peekable();
        let mut plan = plans.next()?;
        while let Some(coarser) = plans.next_if(|coarser| {
            let least_px = if work(&plan) > Self::USUAL_WORK { Self::ENOUGH_PX } else { Self::AMPLE_PX };
            near_px / coarser.step as f32 >= least_px && coarser.height >= Self::ENOUGH_ROWS
        }) {
            plan = coarser;
        }
        Some(plan)
    }

    /// Pixels of the full image for each unit of a match.
    pub fn scale(&self) -> f32 {
        self.step as f32 / SUBPIXELS
    }

    /// The least disparity, in pixels of the full image, that measures anything.
    pub fn least_px(&self) -> f32 {
        self.step as f32 * Self::LEAST_PX
    }

    /// A large pair is matched in two strips, on any number of cores, so that the answer is the same.
    fn strip_rows(&self) -> usize {
        let is_large = self.width * self.height * self.step * self.step >= 2 * Cpu::PIXELS_PER_CORE;
        if is_large { self.height.div_ceil(2) } else { self.height }
    }

    fn padded_width(&self) -> usize {
        self.width.next_multiple_of(PADDING)
    }
}

/// The left image's disparities, in units of [`MatchPlan::scale`]. Zero where there is no sure match.
pub fn disparity(left: Picture, right: Picture, plan: &MatchPlan, cpu: Cpu) -> Raster<'static, u16> {
    let texture = |picture, outside| dispatch!(cpu.level, simd => Texture::of(simd, picture, outside, plan));
    let (left, right) = cpu.join(|| texture(left, OUTSIDE[0]), || texture(right, OUTSIDE[1]));
    let (mut matches, rows) = (Raster::filled(plan.width, plan.height, 0), plan.strip_rows());
    let mut leads = Raster::filled(plan.width, plan.height, 0);
    let strips = matches
        .pixels_mut()
        .chunks_mut(rows * plan.width)
        .zip(leads.pixels_mut().chunks_mut(rows * plan.width));
    cpu.for_each((0..).step_by(rows).zip(strips), |(first_row, (matches, leads))| {
        dispatch!(cpu.level, simd => sweep(simd, [&left, &right], plan, first_row, matches, leads));
    });
    dispatch!(cpu.level, _ => tidy::drop_chance_matches(&mut matches, &leads));
    tidy::tidy(&matches, cpu)
}

/// Drops the matches on and beside a mask, since what it hides spreads its disparity that far.
pub fn drop_around(matches: &mut Raster<u16>, mask: &Raster<u8>) {
    const SPREAD: usize = paths::REACH + 2;
    let (width, height) = matches.size();
    let mask = mask.borrowed().resized(width, height);
    let mut columns = vec![0; width + 2 * SPREAD];
    for (y, row) in matches.pixels_mut().chunks_exact_mut(width).enumerate() {
        columns.fill(0);
        for y in y.saturating_sub(SPREAD)..height.min(y + SPREAD + 1) {
            columns[SPREAD..].iter_mut().zip(mask.row(y)).for_each(|(column, masked)| *column |= masked);
        }
        for offset in 0..=2 * SPREAD {
            row.iter_mut()
                .zip(&columns[offset..])
                .for_each(|(found, &masked)| *found *= u16::from(masked == 0));
        }
    }
}

/// Matches one strip of rows, from the bottom up, so that the paths start on the ground and not in the blank sky.
#[inline(always)]
fn sweep<S: Simd>(
    simd: S,
    [left, right]: [&Texture; 2],
    plan: &MatchPlan,
    first_row: usize,
    matches: &mut [u16],
    leads: &mut [i8],
) {
    let end = first_row + matches.len() / plan.width;
    let rows = first_row..plan.height.min(end + RUN_UP_ROWS);
    let (mut paths, mut winners) =
        (Paths::new(&MatchPlan { height: rows.len(), ..*plan }), winners::Winners::new(plan));
    for y in rows.rev() {
        paths.advance(simd, left.row(y), right.row(y));
        if y < end {
            let row = (y - first_row) * plan.width..(y + 1 - first_row) * plan.width;
            winners.choose(simd, &paths, &mut matches[row.clone()], &mut leads[row]);
        }
    }
}

/// For values from 0 to 65,535. Unlike `as`, this vectorises: the sum's low bits are the integer.
#[inline(always)]
fn rounded(value: f32) -> u16 {
    (value + (1 << 23) as f32).to_bits() as u16
}
