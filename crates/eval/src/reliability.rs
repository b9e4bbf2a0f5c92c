//! Whether a confidence means what it says: of the pixels given 80% for ground, 80% should be ground.

use std::ops::AddAssign;

use farfield_raster::{GROUND, UNKNOWN};
use serde::Serialize;

const BINS: usize = 10;

/// Pixels, in bins of equal width by their confidence in ground.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reliability([Sums; BINS]);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Sums {
    pixels: f64,
    ground: f64,
    confidence: f64,
}

/// One point of a reliability diagram. Figures are percentages.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bin {
    /// The mean confidence in ground of its pixels.
    pub confidence: f64,
    /// The share of them that are ground.
    pub ground: f64,
    /// Their share of all the pixels.
    pub pixels: f64,
}

impl Reliability {
    /// A pixel that is left unknown claims nothing, so it is not counted.
    pub fn of(truth: &[u8], ground: &[u8], obstacle: &[u8]) -> Self {
        let mut counts = [[0u32; 2]; 256];
        for ((&truth, &ground), &obstacle) in truth.iter().zip(ground).zip(obstacle) {
            counts[usize::from(ground)][usize::from(truth == GROUND)] +=
                u32::from(truth != UNKNOWN && ground | obstacle != 0);
        }
        let mut bins = Self::default();
        for (level, [obstacle, ground]) in counts.into_iter().enumerate() {
            let (bin, pixels) = (&mut bins.0[level * BINS / 256], f64::from(obstacle + ground));
            bin.pixels += pixels;
            bin.ground += f64::from(ground);
            bin.confidence += pixels * level as f64 / 255.0;
        }
        bins
    }

    /// Each of `parts` counts the same, however many pixels it has.
    pub fn mean(parts: impl Iterator<Item = Self>) -> Self {
        let mut mean = Self::default();
        parts.for_each(|part| mean.add(&part, part.pixels().max(1.0).recip()));
        mean
    }

    /// Those that hold any pixel, from the least confident up.
    pub fn bins(&self) -> Vec<Bin> {
        let percent = |part: f64, whole: f64| (1e5 * part / whole).round() / 1e3;
        let bin = |sums: &Sums| Bin {
            confidence: percent(sums.confidence, sums.pixels),
            ground: percent(sums.ground, sums.pixels),
            pixels: percent(sums.pixels, self.pixels()),
        };
        self.0.iter().filter(|sums| sums.pixels > 0.0).map(bin).collect()
    }

    /// The expected calibration error, in percent: the mean over the pixels of the gap in their bin.
    pub fn calibration_error(&self) -> Option<f64> {
        let gaps: f64 = self.0.iter().map(|sums| (sums.confidence - sums.ground).abs()).sum();
        (self.pixels() > 0.0).then(|| 100.0 * gaps / self.pixels())
    }

    fn pixels(&self) -> f64 {
        self.0.iter().map(|sums| sums.pixels).sum()
    }

    fn add(&mut self, other: &Self, weight: f64) {
        for (sums, other) in self.0.iter_mut().zip(other.0) {
            sums.pixels += weight * other.pixels;
            sums.ground += weight * other.ground;
            sums.confidence += weight * other.confidence;
        }
    }
}

impl AddAssign for Reliability {
    fn add_assign(&mut self, other: Self) {
        self.add(&other, 1.0);
    }
}

#[cfg(test)]
mod tests {
    use farfield_raster::OBSTACLE;

    use super::*;

    #[test]
    fn honest_confidences_have_no_error_and_boasts_have_their_gap() {
        let mut rng = fastrand::Rng::with_seed(1);
        let honest: Vec<u8> = (0..200_000).map(|_| rng.u8(..)).collect();
        let truth = Vec::from_iter(honest.iter().map(|&p| if rng.u8(..255) < p { GROUND } else { OBSTACLE }));
        let error = |ground: &[u8]| {
            let obstacle = Vec::from_iter(ground.iter().map(|p| 255 - p));
            Reliability::of(&truth, ground, &obstacle).calibration_error().unwrap()
        };
        assert!(error(&honest) < 0.5);
        // Each half is right three times in four, and claims to be certain.
        let boastful = Vec::from_iter(honest.iter().map(|&p| if p > 127 { 255 } else { 0 }));
        assert!((error(&boastful) - 25.0).abs() < 0.5);
    }

    #[test]
    fn unknown_and_unscored_pixels_are_left_out_and_each_drive_counts_the_same() {
        let long = Reliability::of(&[GROUND, OBSTACLE, GROUND, UNKNOWN], &[204, 204, 0, 255], &[0; 4]);
        assert_eq!(long.bins(), [Bin { confidence: 80.0, ground: 50.0, pixels: 100.0 }]);
        let short = Reliability::of(&[GROUND], &[204], &[0]);
        assert_eq!(Reliability::mean([long, short].into_iter()).bins()[0].ground, 75.0);
        assert_eq!(Reliability::of(&[GROUND], &[0], &[0]).calibration_error(), None);
    }
}
