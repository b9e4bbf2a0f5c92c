//! The layers' parameters, and the long matrix products, which RTen computes.

use std::slice::ChunksExact;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;
use safetensors::SafeTensors;

use crate::vector::{LANES, Vector, has_long_tiles};

thread_local!(static GEMM: GemmExecutor = GemmExecutor::new());

#[derive(Clone, Copy)]
pub enum Activation {
    Relu,
    HardSwish,
}

impl Activation {
    #[inline(always)]
    pub fn apply<S: Simd>(self, sums: &mut [f32x16<S>]) {
        match self {
            Self::Relu => {
                for x in sums {
                    *x = x.max(0.0);
                }
            }
            Self::HardSwish => {
                for x in sums {
                    *x *= x.mul_add(1.0 / 6.0, 0.5).max(0.0).min(1.0);
                }
            }
        }
    }
}

/// A convolution's parameters, with the batch normalisation that follows it folded in.
#[derive(Clone)]
pub struct Filters {
    /// By kernel row, kernel column, input channel and output channel.
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
    /// Of the square kernel.
    pub side: usize,
}

impl Filters {
    pub fn read(tensors: &SafeTensors, name: &str, norm: Option<&str>) -> Self {
        /// PyTorch's default.
        const EPSILON: f32 = 1e-5;
        let tensor =
            |layer: &str, part: &str| tensors.tensor(&format!("{layer}.{part}")).expect("the file is pinned");
        let floats = |layer: &str, part: &str| -> Vec<f32> {
            tensor(layer, part).data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
        };
        let (stored, kernel) = (floats(name, "weight"), tensor(name, "weight"));
        let [outputs, inputs, side] = std::array::from_fn(|axis| kernel.shape()[axis]);
        let (gains, biases): (Vec<f32>, Vec<f32>) = match norm {
            None => (vec![1.0; outputs], floats(name, "bias")),
            Some(norm) => {
                let [weight, bias, mean, variance] =
                    ["weight", "bias", "running_mean", "running_var"].map(|part| floats(norm, part));
                let gain = |c: usize| weight[c] / (variance[c] + EPSILON).sqrt();
                (0..outputs).map(|c| (gain(c), bias[c] - gain(c) * mean[c])).unzip()
            }
        };
        let weight = |at: usize| {
            let (tap, input, output) = (at / outputs / inputs, at / outputs % inputs, at % outputs);
            gains[output] * stored[(output * inputs + input) * side * side + tap]
        };
        Self { weights: (0..stored.len()).map(weight).collect(), biases, side }
    }

    pub fn outputs(&self) -> usize {
        self.biases.len()
    }

    /// The weights and the biases of each vector of outputs in turn.
    pub fn vectors(&self) -> (Vec<Vector>, Vec<Vector>) {
        let by_vector = |values: &[f32]| {
            let rows = values.chunks_exact(self.outputs());
            let column = |first: usize| rows.clone().map(move |row| Vector::padded(&row[first..]));
            (0..self.outputs()).step_by(LANES).flat_map(column).collect()
        };
        (by_vector(&self.weights), by_vector(&self.biases))
    }
}

/// Filters that are applied to whole pixels, laid out for RTen.
pub struct Dense {
    weights: PackedBMatrix<f32>,
    pub biases: Vec<f32>,
}

impl Dense {
    pub fn new(filters: Filters) -> Self {
        // RTen computes two registers of outputs at a time, and is slow to store fewer.
        let tile = dispatch!(Level::new(), simd => if has_long_tiles(simd) { 2 * LANES } else { LANES });
        let (outputs, padded) = (filters.outputs(), filters.outputs().next_multiple_of(tile));
        let inputs = filters.weights.len() / outputs;
        let mut weights = vec![0.0; inputs * padded];
        for (padded, row) in weights.chunks_exact_mut(padded).zip(filters.weights.chunks_exact(outputs)) {
            padded[..outputs].copy_from_slice(row);
        }
        let weights =
            GEMM.with(|gemm| gemm.prepack_b(NdTensorView::from_data([inputs, padded], &weights[..])));
        Self { weights, biases: filters.biases }
    }

    /// Each pixel's outputs before their biases, and perhaps some zeros after them.
    pub fn products<'a>(&self, pixels: &[f32], scratch: &'a mut Vec<f32>) -> ChunksExact<'a, f32> {
        let weights = GemmInputB::Packed(&self.weights);
        let (count, inputs, outputs) = (pixels.len() / weights.rows(), weights.rows(), weights.cols());
        scratch.resize(count * outputs, 0.0);
        let pixels = GemmInputA::Unpacked(NdTensorView::from_data([count, inputs], pixels));
        GEMM.with(|gemm| gemm.gemm(scratch, pixels, weights, GemmOptions::default()))
            .expect("the layers' sizes agree");
        scratch.chunks_exact(outputs)
    }

    pub fn of_one(&self, pixel: &[f32]) -> Vec<f32> {
        self.products(pixel, &mut Vec::new())
            .flatten()
            .zip(&self.biases)
            .map(|(sum, bias)| sum + bias)
            .collect()
    }
}
