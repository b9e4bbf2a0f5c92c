//! MobileNetV3-Small (Howard and others, 2019), as far as its sixth block.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use safetensors::SafeTensors;

use crate::Activations;
use crate::depthwise::Depthwise;
use crate::expansion::Expansion;
use crate::layers::Activation::{self, HardSwish, Relu};
use crate::layers::{Dense, Filters};
use crate::weights::Weights;

/// The later blocks take more time, and tell kinds of ground apart less well.
pub struct Network {
    /// With the stem as its expansion.
    first: Block,
    /// At strides 8 and 16.
    stages: [Vec<Block>; 2],
}

/// An inverted residual block: it widens its input, filters each channel, and narrows the result.
struct Block {
    expansion: Expansion,
    depthwise: Depthwise,
    /// Squeeze and excitation: two layers that turn the channels' means into their gains.
    excitation: Option<[Dense; 2]>,
    projection: Filters,
}

impl Network {
    pub fn new(weights: &Weights) -> Self {
        let tensors = &weights.tensors();
        let stage = |stage: usize, blocks: usize, activation: Activation| {
            let block = |block: usize| {
                let (name, stride) = (&format!("blocks.{stage}.{block}"), if block == 0 { 2 } else { 1 });
                let expansion = Expansion::new(normalised(tensors, name, ["conv_pw", "bn1"]), 1, activation);
                let depthwise =
                    Depthwise::new(normalised(tensors, name, ["conv_dw", "bn2"]), stride, activation);
                Block::new(tensors, name, expansion, depthwise, ["conv_pwl", "bn3"])
            };
            (0..blocks).map(block).collect()
        };
        let expansion = Expansion::new(Filters::read(tensors, "conv_stem", Some("bn1")), 2, HardSwish);
        let depthwise = Depthwise::new(normalised(tensors, "blocks.0.0", ["conv_dw", "bn1"]), 2, Relu);
        let first = Block::new(tensors, "blocks.0.0", expansion, depthwise, ["conv_pw", "bn2"]);
        Self { first, stages: [stage(1, 2, Relu), stage(2, 3, HardSwish)] }
    }

    /// The outputs at strides 4, 8 and 16, for an image whose sides are multiples of 16.
    pub fn run(&self, image: &Activations, level: Level) -> [Activations; 3] {
        // Room for the widest block's output, which has 96 channels at a stride of 8.
        let scratch = &mut Vec::with_capacity(image.width * image.height * 96 / 64);
        let fine = self.first.apply(image, scratch, level);
        let middle = run_stage(&self.stages[0], &fine, scratch, level);
        let coarse = run_stage(&self.stages[1], &middle, scratch, level);
        [fine, middle, coarse]
    }
}

fn run_stage(blocks: &[Block], input: &Activations, scratch: &mut Vec<f32>, level: Level) -> Activations {
    let mut run = |input: &Activations, block: &Block| block.apply(input, scratch, level);
    blocks[1..].iter().fold(run(input, &blocks[0]), |input, block| run(&input, block))
}

fn normalised(tensors: &SafeTensors, block: &str, [layer, norm]: [&str; 2]) -> Filters {
    Filters::read(tensors, &format!("{block}.{layer}"), Some(&format!("{block}.{norm}")))
}

impl Block {
    fn new(
        tensors: &SafeTensors,
        name: &str,
        expansion: Expansion,
        depthwise: Depthwise,
        projection: [&str; 2],
    ) -> Self {
        let layers = ["reduce", "expand"].map(|layer| format!("{name}.se.conv_{layer}"));
        let is_excited = tensors.tensor(&format!("{}.weight", layers[0])).is_ok();
        let excitation =
            is_excited.then(|| layers.map(|layer| Dense::new(Filters::read(tensors, &layer, None))));
        Self { expansion, depthwise, excitation, projection: normalised(tensors, name, projection) }
    }

    fn apply(&self, input: &Activations, scratch: &mut Vec<f32>, level: Level) -> Activations {
        /// Their products stay in the nearest cache.
        const PIXELS_AT_ONCE: usize = 96;
        /// Every block's outputs are a multiple of this.
        const NARROW_LANES: usize = 8;
        let (wide, means) = self.depthwise.apply(&self.expansion, input, std::mem::take(scratch), level);
        let (projection, channels) = (self.excited_projection(&means), self.projection.outputs());
        let mut values = match self.depthwise.stride {
            1 => input.values.clone(),
            _ => vec![0.0; wide.width * wide.height * channels],
        };
        let (batches, mut products) = (wide.values.chunks(PIXELS_AT_ONCE * wide.channels), Vec::new());
        for (batch, values) in batches.zip(values.chunks_mut(PIXELS_AT_ONCE * channels)) {
            let products = projection.products(batch, &mut products);
            dispatch!(level, simd => for (values, products) in values.chunks_exact_mut(channels).zip(products) {
                let terms = products.as_chunks::<NARROW_LANES>().0.iter().zip(projection.biases.as_chunks::<NARROW_LANES>().0);
                for (values, (products, biases)) in values.as_chunks_mut::<NARROW_LANES>().0.iter_mut().zip(terms) {
                    let added = f32x8::from_slice(simd, products) + f32x8::from_slice(simd, biases);
                    (f32x8::from_slice(simd, values) + added).store_slice(values);
                }
            });
        }
        *scratch = wide.values;
        Activations { channels, values, ..wide }
    }

    /// It is the same to scale the weights as the pixels, and there are far fewer.
    fn excited_projection(&self, means: &[f32]) -> Dense {
        let mut filters = self.projection.clone();
        // The wide channels come in whole vectors.
        filters.weights.resize(means.len() * filters.outputs(), 0.0);
        if let Some([reduce, expand]) = &self.excitation {
            let squeezed: Vec<f32> = reduce.of_one(means).into_iter().map(|x| x.max(0.0)).collect();
            for (weights, gain) in
                filters.weights.chunks_exact_mut(self.projection.outputs()).zip(expand.of_one(&squeezed))
            {
                weights.iter_mut().for_each(|weight| *weight *= (gain / 6.0 + 0.5).clamp(0.0, 1.0));
            }
        }
        Dense::new(filters)
    }
}
