//! A block of points through many hyperplanes (Procopio et al., II-C, step 3): the inner loop.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::block::{BLOCK, Block, FloatRow, PairRow};
use super::lanes::{dot_bytes, load, mul_high, store};
use super::model::{ColourProjection, FeatureProjection, Model, Projection, SLOTS, Term};

/// Sums in flight at once: enough to hide the adders' latency, few enough to stay in registers.
const SUMS: usize = 8;
/// Features that every model meets before the next are read, so that they come from the nearest cache.
const PANEL: usize = 32;
/// Models whose sums wait between panels.
const BATCH: usize = 32;

/// Where each point of a block falls in one model's tables.
#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Slots(pub [i8; BLOCK]);

impl Slots {
    /// Outside the histograms, where a model abstains.
    pub const NOWHERE: Self = Self([*SLOTS.start(); BLOCK]);
}

/// Fills one [`Slots`] for each model.
pub(super) fn project(level: Level, block: &Block, models: &[&Model], slots: &mut [Slots]) {
    match block {
        Block::Colour(rows) => dispatch!(level, simd => project_colour(simd, rows, models, slots)),
        Block::Features(rows) => dispatch!(level, simd => project_features(simd, rows, models, slots)),
    }
}

/// One plane's weighted sums before its offset and gain, which are chosen from them.
pub(super) fn weighted_sums(level: Level, block: &Block, plane: &Projection) -> [f32; BLOCK] {
    dispatch!(level, simd => sum_one_plane(simd, block, plane))
}

#[inline(always)]
fn sum_one_plane<S: Simd>(simd: S, block: &Block, plane: &Projection) -> [f32; BLOCK] {
    let mut sums = [0.0; BLOCK];
    match (block, plane) {
        (Block::Colour(rows), Projection::Colour(plane)) => {
            let (mut integers, vectors) = ([0; BLOCK], colour_vectors::<S>());
            for first in (0..BLOCK / S::i16s::LEN).step_by(vectors) {
                for (n, &sum) in sum_pairs(simd, rows, plane, 0, first)[..vectors].iter().enumerate() {
                    store(sum, &mut integers, first + n);
                }
            }
            sums.iter_mut().zip(integers).for_each(|(sum, integer)| *sum = f32::from(integer));
        }
        (Block::Features(rows), Projection::Features(plane)) => {
            add_terms(simd, rows, &plane.terms, &mut sums)
        }
        _ => unreachable!("a plane is made for its frame"),
    }
    sums
}

#[inline(always)]
fn colour_vectors<S: Simd>() -> usize {
    SUMS.min(BLOCK / S::i16s::LEN)
}

#[inline(always)]
fn sum_pairs<S: Simd>(
    simd: S,
    rows: &[PairRow],
    plane: &ColourProjection,
    offset: i16,
    first: usize,
) -> [S::i16s; SUMS] {
    let mut sums = [S::i16s::splat(simd, offset); SUMS];
    for (row, &weights) in rows.iter().zip(&plane.weights) {
        let weights = S::i16s::splat(simd, i16::from_le_bytes(bytemuck::cast(weights)));
        for (n, sum) in sums[..colour_vectors::<S>()].iter_mut().enumerate() {
            *sum += dot_bytes(simd, load(simd, &row.0, first + n), weights);
        }
    }
    sums
}

#[inline(always)]
fn project_colour<S: Simd>(simd: S, rows: &[PairRow], models: &[&Model], slots: &mut [Slots]) {
    let vectors = colour_vectors::<S>();
    for (model, slots) in models.iter().zip(slots) {
        let Projection::Colour(plane) = &model.plane else {
            *slots = Slots::NOWHERE;
            continue;
        };
        // Hidden from the compiler, which would widen it and narrow it again for every model.
        let gain = std::hint::black_box(S::i16s::splat(simd, plane.gain));
        for group in 0..BLOCK / S::i16s::LEN / vectors {
            let sums = sum_pairs(simd, rows, plane, plane.offset, group * vectors);
            for n in 0..vectors / 2 {
                let bins = mul_high(simd, sums[2 * n], gain).saturating_narrow(mul_high(
                    simd,
                    sums[2 * n + 1],
                    gain,
                ));
                store(bins.max(*SLOTS.start()).min(*SLOTS.end()), &mut slots.0, group * vectors / 2 + n);
            }
        }
    }
}

#[inline(always)]
fn add_terms<S: Simd>(simd: S, rows: &[FloatRow], terms: &[Term], totals: &mut [f32; BLOCK]) {
    for group in 0..BLOCK / S::f32s::LEN / SUMS {
        let mut sums = [S::f32s::splat(simd, 0.0); SUMS];
        for (n, sum) in sums.iter_mut().enumerate() {
            *sum = load(simd, totals, group * SUMS + n);
        }
        for (row, term) in rows.iter().zip(terms) {
            for (n, sum) in sums.iter_mut().enumerate() {
                *sum = (load::<S, S::f32s>(simd, &row.0, group * SUMS + n) - term.centre)
                    .mul_add(term.weight, *sum);
            }
        }
        for (n, &sum) in sums.iter().enumerate() {
            store(sum, totals, group * SUMS + n);
        }
    }
}

#[inline(always)]
fn project_features<S: Simd>(simd: S, rows: &[FloatRow], models: &[&Model], slots: &mut [Slots]) {
    #[repr(align(64))]
    struct Totals([[f32; BLOCK]; BATCH]);

    for (models, slots) in models.chunks(BATCH).zip(slots.chunks_mut(BATCH)) {
        let mut totals = Totals([[0.0; BLOCK]; BATCH]);
        for (panel, rows) in rows.chunks(PANEL).enumerate() {
            for (model, totals) in models.iter().zip(&mut totals.0) {
                if let Projection::Features(plane) = &model.plane {
                    add_terms(simd, rows, plane.terms.get(panel * PANEL..).unwrap_or_default(), totals);
                }
            }
        }
        for ((model, totals), slots) in models.iter().zip(&totals.0).zip(slots) {
            let Projection::Features(plane) = &model.plane else {
                *slots = Slots::NOWHERE;
                continue;
            };
            for n in 0..BLOCK / S::i8s::LEN {
                let low =
                    slot(simd, plane, totals, 4 * n).relaxed_narrow(slot(simd, plane, totals, 4 * n + 1));
                let high =
                    slot(simd, plane, totals, 4 * n + 2).relaxed_narrow(slot(simd, plane, totals, 4 * n + 3));
                store(low.relaxed_narrow(high), &mut slots.0, n);
            }
        }
    }
}

#[inline(always)]
fn slot<S: Simd>(simd: S, plane: &FeatureProjection, totals: &[f32; BLOCK], index: usize) -> S::i32s {
    let bins = load::<S, S::f32s>(simd, totals, index) * plane.gain + plane.offset;
    let first = S::f32s::splat(simd, f32::from(*SLOTS.start()));
    // A sum that overflowed into NaN fails the comparison, and so is out of range.
    bins.simd_gt(first).select(bins, first).min(f32::from(*SLOTS.end())).floor().to_int()
}
