//! MobileNetV3-Small (Howard and others, 2019), as far as its sixth block.

use fearless_simd::Level;
use safetensors::SafeTensors;

use crate::Activations;
use crate::depthwise::Depthwise;
use crate::layers::Activation::{self, HardSwish, Relu};
use crate::layers::{Dense, Filters};
use crate::weights::Weights;

/// The later blocks take more time, and tell kinds of ground apart less well.
pub struct Network {
    stem: Dense,
    first: Bottleneck,
    /// At strides 8 and 16. Each block widens its input for its bottleneck.
    stages: [Vec<(Dense, Bottleneck)>; 2],
}

/// A block from its depthwise convolution on.
struct Bottleneck {
    depthwise: Depthwise,
    /// Squeeze and excitation: two layers that turn the channels' means into their gains.
    excitation: Option<[Filters; 2]>,
    projection: Filters,
}

impl Network {
    pub fn new(weights: &Weights) -> Self {
        let tensors = &weights.tensors();
        let stage = |stage: usize, blocks: usize, activation: Activation| {
            let block = |block: usize| {
                let (name, stride) = (&format!("blocks.{stage}.{block}"), if block == 0 { 2 } else { 1 });
                let expansion = Dense::new(normalised(tensors, name, ["conv_pw", "bn1"]), activation);
                let layers = [["conv_dw", "bn2"], ["conv_pwl", "bn3"]];
                (expansion, Bottleneck::new(tensors, name, layers, stride, activation))
            };
            (0..blocks).map(block).collect()
        };
        Self {
            stem: Dense::new(Filters::read(tensors, "conv_stem", Some("bn1")), HardSwish),
            first: Bottleneck::new(tensors, "blocks.0.0", [["conv_dw", "bn1"], ["conv_pw", "bn2"]], 2, Relu),
            stages: [stage(1, 2, Relu), stage(2, 3, HardSwish)],
        }
    }

    /// The outputs at strides 4, 8 and 16, for an image whose sides are multiples of 16.
    pub fn run(&self, image: &Activations, level: Level) -> [Activations; 3] {
        let size = (image.width / 2, image.height / 2);
        let mut patches = vec![[[0.0; 9]; 3]; size.0];
        let fine = self.first.apply(size, None, level, |y, row| {
            gather_patches(image, y, &mut patches);
            self.stem.apply(patches.as_flattened().as_flattened(), row, level);
        });
        let middle = run_stage(&self.stages[0], &fine, level);
        let coarse = run_stage(&self.stages[1], &middle, level);
        [fine, middle, coarse]
    }
}

/// The 3x3 pixels under each of a row of the stem's outputs. Rows come in order, into patches that began as zeros.
fn gather_patches(image: &Activations, y: usize, patches: &mut [[[f32; 9]; 3]]) {
    for line in usize::from(y == 0)..3 {
        let row = image.row(2 * y + line - 1);
        patches[0][line][3..].copy_from_slice(&row[..6]);
        for (patch, pixels) in patches[1..].iter_mut().zip(row[3..].windows(9).step_by(6)) {
            patch[line].copy_from_slice(pixels);
        }
    }
}

fn run_stage(blocks: &[(Dense, Bottleneck)], input: &Activations, level: Level) -> Activations {
    let run = |input: &Activations, (expansion, bottleneck): &(Dense, Bottleneck)| {
        let residual = (bottleneck.depthwise.stride == 1).then_some(input);
        let expand = |y: usize, row: &mut [f32]| expansion.apply(input.row(y), row, level);
        bottleneck.apply((input.width, input.height), residual, level, expand)
    };
    blocks[1..].iter().fold(run(input, &blocks[0]), |input, block| run(&input, block))
}

fn normalised(tensors: &SafeTensors, block: &str, [layer, norm]: [&str; 2]) -> Filters {
    Filters::read(tensors, &format!("{block}.{layer}"), Some(&format!("{block}.{norm}")))
}

impl Bottleneck {
    fn new(
        tensors: &SafeTensors,
        name: &str,
        layers: [[&str; 2]; 2],
        stride: usize,
        activation: Activation,
    ) -> Self {
        let [filters, projection] = layers.map(|layer| normalised(tensors, name, layer));
        let excitation = ["reduce", "expand"].map(|layer| format!("{name}.se.conv_{layer}"));
        let is_excited = tensors.tensor(&format!("{}.weight", excitation[0])).is_ok();
        let excitation = is_excited.then(|| excitation.map(|layer| Filters::read(tensors, &layer, None)));
        Self { depthwise: Depthwise { filters, stride, activation }, excitation, projection }
    }

    fn apply(
        &self,
        size: (usize, usize),
        residual: Option<&Activations>,
        level: Level,
        fill: impl FnMut(usize, &mut [f32]),
    ) -> Activations {
        let (wide, means) = self.depthwise.apply(size, level, fill);
        let (mut projection, channels) = (self.projection.clone(), self.projection.outputs());
        if let Some([reduce, expand]) = &self.excitation {
            let squeezed: Vec<f32> = reduce.of_vector(&means).into_iter().map(|x| x.max(0.0)).collect();
            // It is the same to scale the weights as the pixels, and there are far fewer.
            for (weights, gain) in
                projection.weights.chunks_exact_mut(channels).zip(expand.of_vector(&squeezed))
            {
                weights.iter_mut().for_each(|weight| *weight *= (gain / 6.0 + 0.5).clamp(0.0, 1.0));
            }
        }
        let mut values = projection.biases.repeat(wide.width * wide.height);
        if let Some(residual) = residual {
            values.iter_mut().zip(&residual.values).for_each(|(value, skipped)| *value += skipped);
        }
        projection.add_products(&wide.values, &mut values);
        Activations { channels, values, ..wide }
    }
}
