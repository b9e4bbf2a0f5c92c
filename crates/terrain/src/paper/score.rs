//! Continuous accuracy on a few labelled points (Procopio et al., II-D).

use farfield_raster::{Appearance, OBSTACLE};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::block::{BLOCK, Block};
use super::lanes::{dot_bytes, load, look_up};
use super::model::Model;
use super::project::{Slots, project};
use super::windows::Window;
use crate::samples::Point;

/// Models projected at once; they and their slots are still in the cache when their tables are read.
const BATCH: usize = 32;

/// The points that models are scored on.
pub(super) struct ScoringSet {
    /// Each block's answers are 1 for an obstacle, -1 for ground and 0 past the last point.
    blocks: Vec<(Block, [i8; BLOCK])>,
    points: usize,
}

impl ScoringSet {
    pub fn new(appearance: &Appearance, window: Window, points: &[Point]) -> Self {
        let block = |points: &[Point]| {
            let answer =
                |lane| points.get(lane).map_or(0, |p: &Point| if p.label == OBSTACLE { 1 } else { -1 });
            (Block::gather(appearance, window, points), std::array::from_fn(answer))
        };
        Self { blocks: points.chunks(BLOCK).map(block).collect(), points: points.len() }
    }

    /// The mean of |y + q| / 2 for each model. As y is 1 or -1 and q lies between, that is (1 + yq) / 2.
    pub fn scores(&self, level: Level, models: &[&Model]) -> Vec<f32> {
        let (mut slots, mut agreements) = ([Slots::NOWHERE; BATCH], vec![0; models.len()]);
        for (block, answers) in &self.blocks {
            for (models, agreements) in models.chunks(BATCH).zip(agreements.chunks_mut(BATCH)) {
                project(level, block, models, &mut slots);
                dispatch!(level, simd => add_agreements(simd, answers, models, &slots, agreements));
            }
        }
        let perfect = 255.0 * self.points as f32;
        agreements.into_iter().map(|agreement| 0.5 + 0.5 * agreement as f32 / perfect).collect()
    }
}

/// Adds each model's sum of yq, with 255 standing for 1.
#[inline(always)]
fn add_agreements<S: Simd>(
    simd: S,
    answers: &[i8; BLOCK],
    models: &[&Model],
    slots: &[Slots],
    agreements: &mut [i32],
) {
    for ((model, slots), agreement) in models.iter().zip(slots).zip(agreements) {
        let mut sum = S::i16s::splat(simd, 0);
        for n in 0..BLOCK / S::i8s::LEN {
            let (slots, answers) = (load(simd, &slots.0, n), load::<S, S::i8s>(simd, answers, n).bitcast());
            sum -= dot_bytes(simd, look_up(simd, &model.densities[0], slots).bitcast(), answers);
            sum += dot_bytes(simd, look_up(simd, &model.densities[1], slots).bitcast(), answers);
        }
        *agreement += i32::from(sum.reduce_sum());
    }
}
