//! A convolution of each channel by itself. RTen's has no SIMD, and alone takes longer than all the rest.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};

use crate::Activations;
use crate::layers::{Activation, Filters, LANES};

/// Pixels that are computed together, and share their loads.
const TILE: usize = 4;

type Vector = [f32; LANES];

pub struct Depthwise {
    pub filters: Filters,
    pub stride: usize,
    pub activation: Activation,
}

impl Depthwise {
    /// `fill` writes each row of the input as it is needed, so only a few are held, and they stay in the cache.
    /// Also returns each channel's mean.
    pub fn apply(
        &self,
        (from_width, from_height): (usize, usize),
        level: Level,
        mut fill: impl FnMut(usize, &mut [f32]),
    ) -> (Activations, Vec<f32>) {
        let (side, stride, channels) = (self.filters.side, self.stride, self.filters.outputs());
        let (width, height, margin) = (from_width / stride, from_height / stride, side / 2);
        let padded = (width.next_multiple_of(TILE) * stride + 2 * margin) * channels;
        let (mut window, mut totals) = (vec![vec![0.0; padded]; side], vec![0.0; channels]);
        let (mut values, mut row, mut filled) =
            (Vec::with_capacity(width * height * channels), vec![0.0; width * channels], 0);
        for y in 0..height {
            while filled <= y * stride + margin {
                window.rotate_left(1);
                let newest = &mut window[side - 1][margin * channels..][..from_width * channels];
                if filled < from_height {
                    fill(filled, newest)
                } else {
                    newest.fill(0.0)
                }
                filled += 1;
            }
            dispatch!(level, simd => match (side, stride) {
                (3, 1) => self.convolve::<_, 3, 1>(simd, &window, &mut row, &mut totals),
                (3, _) => self.convolve::<_, 3, 2>(simd, &window, &mut row, &mut totals),
                (_, 1) => self.convolve::<_, 5, 1>(simd, &window, &mut row, &mut totals),
                (_, _) => self.convolve::<_, 5, 2>(simd, &window, &mut row, &mut totals),
            });
            values.extend_from_slice(&row);
        }
        totals.iter_mut().for_each(|total| *total /= (width * height) as f32);
        (Activations { width, height, channels, values }, totals)
    }

    #[inline(always)]
    fn convolve<S: Simd, const SIDE: usize, const STRIDE: usize>(
        &self,
        simd: S,
        window: &[Vec<f32>],
        row: &mut [f32],
        totals: &mut [f32],
    ) {
        let load = |vector: &Vector| f32x8::from_slice(simd, vector);
        let (weights, biases): (&[Vector], &[Vector]) =
            (self.filters.weights.as_chunks().0, self.filters.biases.as_chunks().0);
        let (row, vectors) = (row.as_chunks_mut::<LANES>().0, biases.len());
        for (c, total) in totals.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let kernel: [[f32x8<S>; SIDE]; SIDE] = std::array::from_fn(|y| {
                std::array::from_fn(|x| load(&weights[(y * SIDE + x) * vectors + c]))
            });
            let mut running = load(total);
            for (tile, outputs) in row.chunks_mut(TILE * vectors).enumerate() {
                let mut sums = [load(&biases[c]); TILE];
                for (inputs, kernel) in window.iter().zip(&kernel) {
                    let inputs = &inputs.as_chunks::<LANES>().0[tile * TILE * STRIDE * vectors + c..];
                    for x in 0..(TILE - 1) * STRIDE + SIDE {
                        let input = load(&inputs[x * vectors]);
                        for (pixel, sum) in sums.iter_mut().enumerate() {
                            if let Some(&weight) = kernel.get(x.wrapping_sub(pixel * STRIDE)) {
                                *sum = input.mul_add(weight, *sum);
                            }
                        }
                    }
                }
                for (pixel, sum) in sums.into_iter().enumerate() {
                    if let Some(output) = outputs.get_mut(pixel * vectors + c) {
                        let value = self.activation.of(sum);
                        value.store_slice(output);
                        running += value;
                    }
                }
            }
            running.store_slice(total);
        }
    }
}
