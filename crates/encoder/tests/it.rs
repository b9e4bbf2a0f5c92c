//! With the real weights, which the first run fetches.

use farfield_encoder::MobileNet;
use farfield_parallel::Cpu;
use farfield_raster::{Encoder, FeatureImage, FeatureValues, Raster, Rgb};

fn pattern(width: usize, height: usize) -> Raster<'static, Rgb> {
    Raster::from_fn(width, height, |x, y| [x * 7, y * 13, x * y].map(|n| n as u8))
}

fn floats(embedding: &FeatureImage) -> Vec<f32> {
    let FeatureValues::Floats(values) = &embedding.values else { panic!("expected floats") };
    values.iter().copied().map(f32::from_le_bytes).collect()
}

/// Each line of the fixture is a cell's column and row, and its features as ONNX Runtime computes them.
#[test]
fn the_encoder_agrees_with_onnx_runtime_at_every_simd_level() {
    let network = MobileNet::open("mobilenet").unwrap();
    for (level, cpu) in Cpu::levels() {
        let embedding = network.embed(&pattern(80, 48), cpu);
        let values = floats(&embedding);
        assert_eq!((embedding.width, embedding.height, embedding.depth), (10, 6, 80));
        for line in include_str!("onnx-runtime.txt").lines() {
            let numbers: Vec<f32> = line.split(' ').map(|number| number.parse().unwrap()).collect();
            let (cell, expected) = (numbers[1] as usize * 10 + numbers[0] as usize, &numbers[2..]);
            for (feature, found) in values[cell * 80..][..80].iter().enumerate() {
                assert!(
                    (found - expected[feature]).abs() < 0.01,
                    "{level}: feature {feature} of cell {cell} is {found}"
                );
            }
        }
    }
}

#[test]
fn the_encoder_takes_any_size_and_answers_alike_on_any_number_of_cores() {
    let network = MobileNet::open("mobilenet").unwrap();
    for (size, cells) in
        [((1, 1), (2, 2)), ((3, 700), (2, 88)), ((160, 120), (20, 16)), ((1920, 1080), (74, 42))]
    {
        let [one, three] =
            [1, 3].map(|cores| network.embed(&pattern(size.0, size.1), Cpu { cores, ..Cpu::best() }));
        assert_eq!((one.width, one.height), cells);
        assert!(
            floats(&one).iter().all(|value| value.is_finite()) && floats(&one) == floats(&three),
            "{size:?}"
        );
    }
}
