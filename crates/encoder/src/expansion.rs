//! A block's first layer, which makes many channels of few.
//!
//! Its sums are so short that one of RTen's matrix products would spend much of its time gathering their inputs
//! and activating their outputs. Here they stay in registers.

use std::borrow::Cow;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::Activations;
use crate::layers::{Activation, Filters};
use crate::vector::{LONG_TILE, SHORT_TILE, Vector, has_long_tiles};

pub struct Expansion {
    /// By vector of channels, and input.
    weights: Vec<Vector>,
    biases: Vec<Vector>,
    side: usize,
    stride: usize,
    activation: Activation,
}

impl Expansion {
    pub fn new(filters: Filters, stride: usize, activation: Activation) -> Self {
        let (weights, biases) = filters.vectors();
        Self { weights, biases, side: filters.side, stride, activation }
    }

    pub fn size(&self, input: &Activations) -> (usize, usize) {
        (input.width / self.stride, input.height / self.stride)
    }

    /// Writes row `y` as a line of pixels for each vector of channels, between margins of zeros.
    pub fn fill(&self, input: &Activations, y: usize, lines: &mut [Vector], margin: usize, level: Level) {
        let (channels, width) = (input.channels, self.size(input).0);
        let rows = self.padded_rows(input, y);
        dispatch!(level, simd => match has_long_tiles(simd) {
            true => self.unrolled::<_, LONG_TILE>(simd, &rows, channels, lines, (margin, width)),
            false => self.unrolled::<_, SHORT_TILE>(simd, &rows, channels, lines, (margin, width)),
        });
    }

    /// The input under row `y`, with zeros on its left and enough on its right for whole tiles.
    fn padded_rows<'a>(&self, input: &'a Activations, y: usize) -> Cow<'a, [f32]> {
        let (reach, channels) = (self.side / 2, input.channels);
        let length = (self.size(input).0.next_multiple_of(LONG_TILE) * self.stride + reach) * channels;
        if length == input.row(y).len() {
            return input.row(y).into();
        }
        // With a stride of two and even sides, the kernel passes only the top and left edges.
        let mut rows = Vec::with_capacity(self.side * length);
        for row in 0..self.side {
            rows.resize(row * length + reach * channels, 0.0);
            rows.extend_from_slice((y * self.stride + row).checked_sub(reach).map_or(&[], |y| input.row(y)));
            rows.resize((row + 1) * length, 0.0);
        }
        rows.into()
    }

    /// With the sizes known, the inner loops check no bounds.
    #[inline(always)]
    fn unrolled<S: Simd, const TILE: usize>(
        &self,
        simd: S,
        rows: &[f32],
        channels: usize,
        lines: &mut [Vector],
        place: (usize, usize),
    ) {
        match (self.side, self.stride, channels) {
            (3, 2, 3) => self.convolve::<_, TILE, 3, 2, 3>(simd, rows, lines, place),
            (1, 1, 16) => self.convolve::<_, TILE, 1, 1, 16>(simd, rows, lines, place),
            (1, 1, 24) => self.convolve::<_, TILE, 1, 1, 24>(simd, rows, lines, place),
            (1, 1, 40) => self.convolve::<_, TILE, 1, 1, 40>(simd, rows, lines, place),
            other => unreachable!("the network has no expansion of {other:?}"),
        }
    }

    #[inline(always)]
    fn convolve<S: Simd, const TILE: usize, const SIDE: usize, const STRIDE: usize, const CHANNELS: usize>(
        &self,
        simd: S,
        rows: &[f32],
        lines: &mut [Vector],
        (margin, width): (usize, usize),
    ) {
        let (run, step, length) = (SIDE * CHANNELS, STRIDE * CHANNELS, rows.len() / SIDE);
        let (line, activation) = (lines.len() / self.biases.len(), self.activation);
        let filters = self.weights.chunks_exact(SIDE * run).zip(&self.biases);
        for ((weights, biases), line) in filters.zip(lines.chunks_exact_mut(line)) {
            let tiles = line[margin..][..width.next_multiple_of(TILE)].as_chunks_mut::<TILE>().0;
            for (tile, outputs) in tiles.iter_mut().enumerate() {
                let mut sums = [biases.load(simd); TILE];
                for y in 0..SIDE {
                    let inputs = &rows[y * length + tile * TILE * step..][..(TILE - 1) * step + run];
                    for tap in 0..run {
                        let weights = weights[y * run + tap].load(simd);
                        for (pixel, sum) in sums.iter_mut().enumerate() {
                            *sum = weights.mul_add(inputs[pixel * step + tap], *sum);
                        }
                    }
                }
                activation.apply(&mut sums);
                for (sum, output) in sums.iter().zip(outputs) {
                    sum.store_slice(&mut output.0);
                }
            }
            line[margin + width..][..margin].fill(Vector::default());
        }
    }
}
