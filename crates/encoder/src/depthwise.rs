//! A convolution of each channel by itself. RTen's has no SIMD, and would make the network five times as slow.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::Activations;
use crate::expansion::Expansion;
use crate::layers::{Activation, Filters};
use crate::vector::{LANES, LONG_TILE, SHORT_TILE, Vector, has_long_tiles};

pub struct Depthwise {
    /// By vector of channels, row and column.
    kernels: Vec<Vector>,
    biases: Vec<Vector>,
    side: usize,
    pub stride: usize,
    activation: Activation,
}

impl Depthwise {
    pub fn new(filters: Filters, stride: usize, activation: Activation) -> Self {
        let (kernels, biases) = filters.vectors();
        Self { kernels, biases, side: filters.side, stride, activation }
    }

    /// Convolves the expansion of `input`, and also returns each channel's mean. Channels of zeros fill the last vector.
    ///
    /// Rows are expanded as they are needed, so only a few are held, and they stay in the cache.
    /// The result is written over `values`, which spares clearing new memory for each block.
    pub fn apply(
        &self,
        expansion: &Expansion,
        input: &Activations,
        mut values: Vec<f32>,
        level: Level,
    ) -> (Activations, Vec<f32>) {
        let (&Self { side, stride, .. }, (from_width, from_height)) = (self, expansion.size(input));
        let (width, height) = (from_width / stride, from_height / stride);
        let (vectors, channels, margin) = (self.biases.len(), self.biases.len() * LANES, side / 2);
        // Each row of the window has a line of pixels, between margins of zeros, for each vector of channels.
        let line = width.next_multiple_of(LONG_TILE) * stride + 2 * margin;
        let mut window = vec![vec![Vector::default(); line * vectors]; side];
        values.resize(width * height * channels, 0.0);
        let (mut totals, mut filled) = (vec![Vector::default(); vectors], 0);
        for (y, row) in values.chunks_exact_mut(width * channels).enumerate() {
            while filled <= y * stride + margin {
                window.rotate_left(1);
                match filled < from_height {
                    true => expansion.fill(input, filled, &mut window[side - 1], margin, level),
                    false => window[side - 1].fill(Vector::default()),
                }
                filled += 1;
            }
            dispatch!(level, simd => match has_long_tiles(simd) {
                true => self.unrolled::<_, LONG_TILE>(simd, &window, row, &mut totals),
                false => self.unrolled::<_, SHORT_TILE>(simd, &window, row, &mut totals),
            });
        }
        let means = totals.iter().flat_map(|totals| totals.0).map(|total| total / (width * height) as f32);
        (Activations { width, height, channels, values }, means.collect())
    }

    #[inline(always)]
    fn unrolled<S: Simd, const TILE: usize>(
        &self,
        simd: S,
        window: &[Vec<Vector>],
        row: &mut [f32],
        totals: &mut [Vector],
    ) {
        match (self.side, self.stride) {
            (3, 1) => self.convolve::<_, TILE, 3, 1>(simd, window, row, totals),
            (3, 2) => self.convolve::<_, TILE, 3, 2>(simd, window, row, totals),
            (5, 1) => self.convolve::<_, TILE, 5, 1>(simd, window, row, totals),
            (5, 2) => self.convolve::<_, TILE, 5, 2>(simd, window, row, totals),
            other => unreachable!("the network has no depthwise layer of {other:?}"),
        }
    }

    #[inline(always)]
    fn convolve<S: Simd, const TILE: usize, const SIDE: usize, const STRIDE: usize>(
        &self,
        simd: S,
        window: &[Vec<Vector>],
        row: &mut [f32],
        totals: &mut [Vector],
    ) {
        let (row, vectors, activation) = (row.as_chunks_mut::<LANES>().0, self.biases.len(), self.activation);
        let (kernels, line) =
            (self.kernels.as_chunks::<SIDE>().0.as_chunks::<SIDE>().0, window[0].len() / vectors);
        let window: [&[Vector]; SIDE] = std::array::from_fn(|y| &window[y][..line * vectors]);
        for (tile, outputs) in row.chunks_mut(TILE * vectors).enumerate() {
            for (c, ((kernel, biases), total)) in
                kernels.iter().zip(&self.biases).zip(&mut *totals).enumerate()
            {
                let mut sums = [biases.load(simd); TILE];
                for (lines, kernel) in window.iter().zip(kernel) {
                    let inputs = &lines[c * line + tile * TILE * STRIDE..][..(TILE - 1) * STRIDE + SIDE];
                    for (x, weight) in kernel.iter().enumerate() {
                        for (pixel, sum) in sums.iter_mut().enumerate() {
                            *sum = inputs[pixel * STRIDE + x].load(simd).mul_add(weight.load(simd), *sum);
                        }
                    }
                }
                activation.apply(&mut sums);
                let mut running = total.load(simd);
                for (pixel, value) in sums.into_iter().enumerate() {
                    let Some(output) = outputs.get_mut(pixel * vectors + c) else { break };
                    value.store_slice(output);
                    running += value;
                }
                running.store_slice(&mut total.0);
            }
        }
    }
}
