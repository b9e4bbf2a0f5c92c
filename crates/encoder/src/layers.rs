//! The layers that are matrix products, which RTen computes.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;
use safetensors::SafeTensors;

/// Every layer's channels, but the image's, come in whole vectors of this many.
pub const LANES: usize = 8;

thread_local!(static GEMM: GemmExecutor = GemmExecutor::new());

#[derive(Clone, Copy)]
pub enum Activation {
    Relu,
    HardSwish,
}

impl Activation {
    #[inline(always)]
    pub fn of<S: Simd>(self, x: f32x8<S>) -> f32x8<S> {
        match self {
            Self::Relu => x.max(0.0),
            Self::HardSwish => x * x.mul_add(1.0 / 6.0, 0.5).max(0.0).min(1.0),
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

    /// The weights times one vector, plus the biases.
    pub fn of_vector(&self, vector: &[f32]) -> Vec<f32> {
        let mut sums = self.biases.clone();
        multiply(vector, GemmInputB::Unpacked(self.matrix()), 1.0, &mut sums);
        sums
    }

    /// Adds the weights times each pixel, without the biases.
    pub fn add_products(&self, pixels: &[f32], sums: &mut [f32]) {
        multiply(pixels, GemmInputB::Unpacked(self.matrix()), 1.0, sums);
    }

    fn matrix(&self) -> NdTensorView<'_, f32, 2> {
        NdTensorView::from_data([self.weights.len() / self.outputs(), self.outputs()], &self.weights[..])
    }
}

/// A layer that meets an image a row at a time, so its weights are laid out for RTen once.
pub struct Dense {
    weights: PackedBMatrix<f32>,
    biases: Vec<f32>,
    activation: Activation,
}

impl Dense {
    pub fn new(filters: Filters, activation: Activation) -> Self {
        Self {
            weights: GEMM.with(|gemm| gemm.prepack_b(filters.matrix())),
            biases: filters.biases,
            activation,
        }
    }

    pub fn apply(&self, pixels: &[f32], outputs: &mut [f32], level: Level) {
        multiply(pixels, GemmInputB::Packed(&self.weights), 0.0, outputs);
        dispatch!(level, simd => activate(simd, outputs, &self.biases, self.activation));
    }
}

#[inline(always)]
fn activate<S: Simd>(simd: S, outputs: &mut [f32], biases: &[f32], activation: Activation) {
    for pixel in outputs.chunks_exact_mut(biases.len()) {
        for (values, biases) in pixel.chunks_exact_mut(LANES).zip(biases.chunks_exact(LANES)) {
            activation
                .of(f32x8::from_slice(simd, values) + f32x8::from_slice(simd, biases))
                .store_slice(values);
        }
    }
}

/// `outputs` becomes `pixels` times `weights`, plus `kept` times itself.
fn multiply(pixels: &[f32], weights: GemmInputB<f32>, kept: f32, outputs: &mut [f32]) {
    let pixels = NdTensorView::from_data([pixels.len() / weights.rows(), weights.rows()], pixels);
    let options = GemmOptions { beta: kept, ..GemmOptions::default() };
    GEMM.with(|gemm| gemm.gemm(outputs, GemmInputA::Unpacked(pixels), weights, options))
        .expect("the layers' sizes agree");
}
