//! Building a model (Procopio et al., II-B).

use farfield_raster::{Appearance, GROUND, OBSTACLE, UNKNOWN};
use fastrand::Rng;
use fearless_simd::{Level, dispatch};

use super::block::Block;
use super::model::{DENSITY_BINS, Model, Projection, SLOTS, Table};
use super::planes::{Scaled, brightness, colour_plane};
use super::project::weighted_sums;
use super::{Paper, svm};
use crate::Unteachable;
use crate::samples::Labelled;

impl Paper {
    pub(super) fn build(
        &self,
        level: Level,
        appearance: &Appearance,
        near: &Labelled,
    ) -> Result<Model, Unteachable> {
        let per_class = self.examples_per_class(appearance, near)?;
        let mut rng = Rng::with_seed(self.params.seed);
        let sample = [GROUND, OBSTACLE].map(|label| near.sample_of(label, per_class, &mut rng)).concat();
        let is_obstacle: Vec<bool> = sample.iter().map(|point| point.label == OBSTACLE).collect();
        let fit = |examples| svm::fit(examples, &is_obstacle, self.params.svm_c, self.rules.kept_weights);
        let (mut plane, boundary) = match appearance {
            Appearance::Colour(image) => {
                let pixels: Vec<usize> = sample.iter().map(|point| point.index).collect();
                let svm = fit(self.histograms(image, &pixels)).unwrap_or_else(|_| brightness(self.window));
                colour_plane(&svm, self.window)
            }
            Appearance::Features(grid) => {
                let scaled = Scaled::new(grid, &sample);
                scaled.plane(&fit(scaled.examples.clone())?)
            }
        };

        // The densities come from all the labelled points that the SVM has not seen.
        let (rows, width) = (near.rows(), near.labels().width());
        let mut remaining = near.labels().pixels()[rows.start * width..rows.end * width].to_vec();
        sample.iter().for_each(|point| remaining[point.index - rows.start * width] = UNKNOWN);
        let mut sums = Vec::with_capacity(remaining.len());
        Block::for_each(level, appearance, self.window, rows, |block, place| {
            sums.extend_from_slice(&weighted_sums(level, block, &plane)[..place.len()]);
        });
        let (low, high) = dispatch!(level, _ => labelled_range(&sums, &remaining));
        if !(low.is_finite() && high.is_finite()) {
            return Err(Unteachable(
                "the labelled features are too far apart to compare in 32-bit floats".into(),
            ));
        }
        plane.place(low, high)?;
        let (offset, gain) = plane.placement();
        let densities = densities(&plane, &sums, &remaining);
        Ok(Model { plane, densities, boundary: boundary as f32 * gain + offset })
    }

    /// A coarse grid has few cells, so it gives the SVM half of its rarer class, down to eight.
    fn examples_per_class(&self, appearance: &Appearance, near: &Labelled) -> Result<usize, Unteachable> {
        let wanted = self.params.examples_per_class;
        let (needed, unit) = match appearance {
            Appearance::Colour(_) => (2 * wanted, "pixels"),
            Appearance::Features(grid) => ((grid.width * grid.height / 100).clamp(16, 2 * wanted), "cells"),
        };
        match (near.count(GROUND), near.count(OBSTACLE)) {
            (ground, obstacle) if ground.min(obstacle) >= needed => Ok(wanted.min(ground.min(obstacle) / 2)),
            (ground, obstacle) => Err(Unteachable(format!(
                "learning needs {needed} labelled {unit} of each class, but the near field has {ground} of \
                 ground and {obstacle} of obstacle"
            ))),
        }
    }
}

/// The least and greatest labelled sums, with a NaN as one or the other.
#[inline(always)]
fn labelled_range(sums: &[f32], labels: &[u8]) -> (f32, f32) {
    // As integers in the floats' order, whose minimum and maximum vectorise. It is its own inverse.
    let ordered = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let (mut low, mut high) = (i32::MAX, i32::MIN);
    for (sum, &label) in sums.iter().zip(labels) {
        let key = ordered(sum.to_bits().cast_signed());
        low = low.min(if label == UNKNOWN { i32::MAX } else { key });
        high = high.max(if label == UNKNOWN { i32::MIN } else { key });
    }
    (f32::from_bits(ordered(low).cast_unsigned()), f32::from_bits(ordered(high).cast_unsigned()))
}

/// Each class's histogram over its tallest bin, rounded up from zero, which would mean "never seen".
fn densities(plane: &Projection, sums: &[f32], labels: &[u8]) -> [Table; 2] {
    let (offset, gain) = plane.placement();
    let offset = offset - f32::from(*SLOTS.start());
    // Neighbours tend to share a bin, and would wait for each other's increments in a single tally.
    let mut tallies = [[[0u32; 32]; 4]; 4];
    for (n, (sum, &label)) in sums.iter().zip(labels).enumerate() {
        tallies[n % 4][usize::from(label) % 4][(sum * gain + offset) as i32 as usize % 32] += 1;
    }
    [GROUND, OBSTACLE].map(|label| {
        let count =
            |slot: usize| tallies.iter().map(|tally| u64::from(tally[usize::from(label)][slot])).sum::<u64>();
        let tallest = (1..=DENSITY_BINS).map(count).max().unwrap_or(0).max(1);
        std::array::from_fn(|slot| match count(slot) {
            count if count > 0 && (1..=DENSITY_BINS).contains(&slot) => {
                ((255 * count + tallest / 2) / tallest).max(1) as u8
            }
            _ => 0,
        })
    })
}
