//! The top of something that a robot drives through, such as tall grass. It lies as flat as ground, and hides it.

use farfield_raster::{Raster, UNKNOWN, nearest};

use crate::Incline;
use crate::kind::{BANK, HOLE, LEVEL, YIELDING};
use crate::placed::{NOWHERE, Placed};
use crate::scan::Scan;
use crate::segmentation::Setting;

/// The doubt in a height, for each metre from the last ground that was seen.
const DOUBT_PER_M: f32 = 0.025;
/// What stands this soon after a reading of the canopy is in it, and is no more the ground than that is.
const WITHIN_M: f32 = 1.0;
/// Readings belong to one upright face if their distances differ by less than this.
const FACE_M: f32 = 0.15;
/// The share of each reading of ground that is believed. The rest is taken for noise.
const GROUND_GAIN: f32 = 0.3;

/// How tall a reading may stand and still give way, by its looks.
pub fn up_to_m(scan: &Scan, Setting { priors, lens, .. }: &Setting, sample: usize) -> f32 {
    let ((width, height), pixel) = (lens.size, lens.pixel_of(&scan.point(sample)));
    priors.crossable_m.zip(pixel).map_or(0.0, |(cells, pixel)| {
        cells.at(nearest(pixel % width, width, cells.width()), nearest(pixel / width, height, cells.height()))
    })
}

/// The readings that stand, look like what gives way, and are low enough.
pub struct Canopy(Vec<usize>);

impl Canopy {
    /// Walks up each column. Gives the canopy's readings their height as a step, so that the surface stays beneath them.
    pub fn find(scan: &Scan, placed: &mut Placed, ground: &Incline, setting: &Setting) -> Self {
        let ((width, height), thresholds, mut samples) = (scan.size(), &setting.thresholds, Vec::new());
        for x in (0..width).filter(|_| setting.priors.crossable_m.is_some()) {
            // How far the last ground was above the plane, and how far away.
            let (mut offset_m, mut ground_m) = (0.0, 0.0);
            // Whether the last reading stood, which the first may do with no step up to it.
            let (mut stands, mut canopy_m, mut last, first) = (true, f32::MIN, None, samples.len());
            for sample in (0..height).rev().map(|y| y * width + x).filter(|&n| placed.cells[n] != NOWHERE) {
                let (range_m, distance_m) = (scan.range_m.pixels()[sample], placed.distance_m[sample]);
                let place_m = placed.viewpoint_m.xy() + placed.place(sample);
                let height_m = placed.z_m[sample] - ground.z_at(place_m) - offset_m;
                let (step_m, least_m) = (placed.step_m[sample], thresholds.ground_at(range_m));
                // With no step to go by, only an obstacle's height shows that this is not ground that rises.
                let begins = last.map_or(height_m > thresholds.obstacle_m, |_| stands || step_m > least_m);
                (stands, last) = (begins && height_m > thresholds.ground_m, Some(sample));
                if !stands && step_m < 0.25 * least_m {
                    (offset_m, ground_m) = (offset_m + GROUND_GAIN * height_m, distance_m);
                }
                // The foot of a face is too low to stand, but gives way with the rest.
                if !stands && (step_m == 0.0 || height_m < -thresholds.ground_m) {
                    continue;
                }
                let most_m = up_to_m(scan, setting, sample);
                if most_m > 0.0 && height_m <= most_m + DOUBT_PER_M * (distance_m - ground_m).max(0.0) {
                    samples.push(sample);
                    canopy_m = distance_m;
                } else if most_m > 0.0 {
                    drop_face(&mut samples, first, placed, distance_m);
                }
                if stands && distance_m < canopy_m + WITHIN_M {
                    placed.step_m[sample] = step_m.max(height_m);
                }
            }
            // A face that goes on out of view may be of any height.
            if let Some(top) = last.filter(|&top| top < 2 * width && stands) {
                drop_face(&mut samples, first, placed, placed.distance_m[top]);
            }
        }
        Self(samples)
    }

    /// Beyond the near range it is left to be judged by its looks, as all else is.
    pub fn relabel(&self, kinds: &mut Raster<u8>, scan: &Scan) {
        let kinds = kinds.pixels_mut();
        for &sample in self.0.iter().filter(|&&sample| scan.range_m.pixels()[sample] > 0.0) {
            let is_near = scan.range_m.pixels()[sample] <= scan.near_range_m;
            kinds[sample] = match kinds[sample] {
                kind @ (LEVEL | HOLE | BANK) => kind,
                _ if is_near => YIELDING,
                _ => UNKNOWN,
            };
        }
    }
}

/// Takes back the lower part of a face that has proved too tall. The column's own samples start at `first`.
fn drop_face(samples: &mut Vec<usize>, first: usize, placed: &Placed, distance_m: f32) {
    let is_on_it = |sample: &&usize| (placed.distance_m[**sample] - distance_m).abs() < FACE_M;
    samples.truncate(samples.len() - samples[first..].iter().rev().take_while(is_on_it).count());
}
