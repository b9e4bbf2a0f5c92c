//! The paper's method through the pipeline, at each SIMD level: `cargo bench -p farfield-terrain --bench paper [LEVEL]`.

mod timing;

use farfield_parallel::Cpu;
use farfield_raster::*;
use farfield_terrain::paper::{Model, Paper, Params};
use farfield_terrain::*;
use fastrand::Rng;
use timing::best_ms;

const K: usize = 20;

fn labels(width: usize, height: usize) -> Raster<'static, u8> {
    Raster::from_fn(width, height, |x, y| if y < height / 2 { UNKNOWN } else { 1 + (2 * x / width) as u8 })
}

/// Noisy values whose two halves overlap, as real classes do.
fn values(width: usize, height: usize, depth: usize) -> impl Iterator<Item = u8> {
    let mut rng = Rng::with_seed(1);
    (0..width * height * depth).map(move |n| rng.u8(..240) + 15 * (2 * (n / depth % width) / width) as u8)
}

fn colour(width: usize, height: usize) -> Appearance<'static> {
    let bytes: Vec<u8> = values(width, height, 3).collect();
    Appearance::Colour(Raster::new(width, height, bytes.as_chunks().0.to_vec()))
}

fn features(width: usize, height: usize, depth: usize, floats: bool) -> Appearance<'static> {
    let values = match floats {
        true => values(width, height, depth).map(f32::from).collect(),
        false => FeatureValues::Bytes(values(width, height, depth).collect()),
    };
    Appearance::Features(FeatureImage { space: "bench".into(), width, height, depth, values })
}

/// One learned model with its obstacle densities redrawn, since learning 10,000 would take minutes.
fn memory(paper: &Paper, scene: &Scene, models: u32) -> Memory {
    let learned = paper.train(scene, Cpu::best()).unwrap();
    let mut body = postcard::to_vec(learned.known.model::<Model>().unwrap()).unwrap();
    let (mut memory, mut rng) = (Memory::default(), Rng::with_seed(2));
    for _ in 0..models {
        rng.fill(&mut body.last_chunk_mut::<35>().unwrap()[..30]);
        memory
            .insert(StoredModel::encode(paper.space(scene), postcard::from_bytes::<Model>(&body).unwrap()).0);
    }
    memory
}

fn main() {
    let paper = Paper::new(Params::default()).unwrap();
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let cases = [
        ("colour", colour(320, 240), 100),
        ("colour", colour(320, 240), 2000),
        ("colour", colour(640, 480), 100),
        ("colour", colour(640, 480), 10_000),
        ("colour", colour(1280, 720), 100),
        ("8 bytes", features(160, 120, 8, false), 100),
        ("32 floats", features(160, 120, 32, true), 100),
        ("384 floats", features(57, 31, 384, true), 100),
        ("1024 bytes", features(57, 31, 1024, false), 100),
    ];
    for (name, appearance, models) in cases {
        let (width, height) = appearance.size();
        let labels = labels(width, height);
        let scene = Scene::new(&appearance, Some(&labels));
        let memory = memory(&paper, &scene, models);
        let train_ms = best_ms(|| paper.train(&scene, Cpu::best()));
        println!("{width}x{height} {name}, {models} models, K = {K}; training takes {train_ms:.2} ms");
        for (level, cpu) in Cpu::levels().into_iter().filter(|(level, _)| level.contains(&only)) {
            let job = Job {
                memory: &memory,
                selection: Selection::Best { k: K, last_voters: &[] },
                learning: Learning::Never,
                cpu,
            };
            let frame_ms = best_ms(|| paper.classify(&scene, job, &mut |_| ()));
            let rank_ms = best_ms(|| paper.rank(&scene, &memory, K, cpu));
            let rate = (width * height) as f64 / frame_ms / 1e3;
            println!("  {level:>8} {frame_ms:8.3} ms a frame, {rank_ms:.3} of them ranking {rate:8.1} Mpx/s");
        }
    }
}
