//! What is compared between the two images: gradients, compressed so that exposure matters little.

use farfield_raster::Raster;
use fearless_simd::i16x16;
use fearless_simd::prelude::*;

use super::{MatchPlan, PADDING};

/// Grey is held in eighths of a level, which keeps the detail that averaging finds in deep shade.
const GREY_PARTS: usize = 8;
/// At most this many rows and columns are averaged, so that their sum fits 16 bits.
const MOST_AVERAGED: usize = 9;
/// For the left and the right: unlike any gradient or each other, so nothing matches past an edge.
pub const OUTSIDE: [u8; 2] = [128, 255];
/// Room before each row, for the widest disparity.
pub const MARGIN: usize = 256;

/// Interleaved bytes, in colour or grey.
#[derive(Clone, Copy)]
pub struct Picture<'a> {
    bytes: &'a [u8],
    channels: usize,
    width: usize,
}

impl<'a> Picture<'a> {
    pub fn new<T: bytemuck::Pod>(image: &'a Raster<T>) -> Self {
        Self { bytes: bytemuck::cast_slice(image.pixels()), channels: size_of::<T>(), width: image.width() }
    }
}

pub struct Texture {
    /// Across and down. Each row starts [`MARGIN`] bytes early.
    gradients: [Raster<'static, u8>; 2],
}

impl Texture {
    #[inline(always)]
    pub(super) fn of<S: Simd>(simd: S, picture: Picture, outside: u8, plan: &MatchPlan) -> Self {
        let grey = shrink(picture, plan);
        let (width, height, stride) = (plan.width, plan.height, MARGIN + plan.padded_width() + 2 * PADDING);
        let [mut across, mut down] = [(); 2].map(|()| Raster::filled(stride, height, outside));
        for y in 0..height {
            let rows = [y.saturating_sub(1), y, (y + 1).min(height - 1)].map(|y| grey.row(y));
            let across = &mut across.pixels_mut()[y * stride + MARGIN..][..width];
            let down = &mut down.pixels_mut()[y * stride + MARGIN..][..width];
            sobel(simd, rows, [across, down]);
        }
        Self { gradients: [across, down] }
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> [&[u8]; 2] {
        [self.gradients[0].row(y), self.gradients[1].row(y)]
    }
}

/// Pixels that are done at once. No plan is narrower.
const RUN: usize = 32;

/// Fills one row of the gradients across, and one of those down.
#[inline(always)]
fn sobel<S: Simd>(simd: S, rows: [&[i16]; 3], mut out: [&mut [u8]; 2]) {
    let width = out[0].len();
    for x in (0..width).step_by(RUN) {
        let x = x.min(width - RUN);
        let (first, second) = (gradients(simd, rows, x), gradients(simd, rows, x + RUN / 2));
        for (kind, out) in out.iter_mut().enumerate() {
            first[kind].relaxed_narrow(second[kind]).cast_unsigned().store_slice(&mut out[x..x + RUN]);
        }
    }
}

#[inline(always)]
fn gradients<S: Simd>(simd: S, [above, level, below]: [&[i16]; 3], x: usize) -> [i16x16<S>; 2] {
    let (above, level, below) = (three(simd, above, x), three(simd, level, x), three(simd, below, x));
    let across = above[2] - above[0] + ((level[2] - level[0]) << 1) + below[2] - below[0];
    let down = below[0] - above[0] + ((below[1] - above[1]) << 1) + below[2] - above[2];
    [compressed(across), compressed(down)]
}

#[inline(always)]
fn three<S: Simd>(simd: S, row: &[i16], x: usize) -> [i16x16<S>; 3] {
    let row = &row[x..x + 18];
    [
        i16x16::from_slice(simd, &row[..16]),
        i16x16::from_slice(simd, &row[1..17]),
        i16x16::from_slice(simd, &row[2..]),
    ]
}

/// Steep for faint texture, flatter for strong, and level for edges.
#[inline(always)]
fn compressed<S: Simd>(gradient: i16x16<S>) -> i16x16<S> {
    (gradient >> 5).max(-6).min(6) + (gradient >> 6).max(-8).min(8) + 16
}

/// Grey at the working resolution, with the first and last columns repeated.
#[inline(always)]
fn shrink(picture: Picture, plan: &MatchPlan) -> Raster<'static, i16> {
    let (row_bytes, averaged) = (picture.width * picture.channels, plan.step.min(MOST_AVERAGED));
    let (run, rows) = (averaged * picture.channels, picture.bytes.len() / row_bytes);
    let scale = ((GREY_PARTS << 12) / (averaged * run)) as u32;
    let [mut columns, mut blocks] = [(); 2].map(|()| vec![0_u16; row_bytes + run]);
    let mut grey = Raster::filled(plan.width + 2, plan.height, 0);
    for (y, grey) in grey.pixels_mut().chunks_exact_mut(plan.width + 2).enumerate() {
        columns.fill(0);
        for row in picture.bytes[y * rows / plan.height * row_bytes..].chunks_exact(row_bytes).take(averaged)
        {
            columns.iter_mut().zip(row).for_each(|(sum, &level)| *sum += u16::from(level));
        }
        // Summing at every offset wastes most of the sums, but it vectorises.
        sum_along(&columns, averaged, picture.channels, &mut blocks);
        sum_along(&blocks, picture.channels, 1, &mut columns);
        for (grey, block) in grey[1..].iter_mut().zip(columns.chunks_exact(plan.step * picture.channels)) {
            *grey = ((u32::from(block[0]) * scale) >> 12) as i16;
        }
        (grey[0], grey[plan.width + 1]) = (grey[1], grey[plan.width]);
    }
    grey
}

/// Each of `sums` becomes that of `count` values, `apart` places apart, from its own place on.
#[inline(always)]
fn sum_along(values: &[u16], count: usize, apart: usize, sums: &mut [u16]) {
    sums.copy_from_slice(values);
    for later in 1..count {
        sums.iter_mut().zip(&values[later * apart..]).for_each(|(sum, &value)| *sum += value);
    }
}
