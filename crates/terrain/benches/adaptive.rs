//! The default method through the pipeline, at each SIMD level: `cargo bench -p farfield-terrain --bench adaptive [LEVEL]`.

mod timing;

use farfield_parallel::Cpu;
use farfield_raster::*;
use farfield_terrain::adaptive::Adaptive;
use farfield_terrain::*;
use fastrand::Rng;
use timing::best_ms;

const K: usize = 20;

/// 0 for sky, 1 for ground and 2 for a hedge, which comes near on the left.
fn surface(x: f32, y: f32) -> u8 {
    u8::from(y > 0.25) + u8::from(y > 0.25 && y < 0.8 - x.min(0.3))
}

/// Colour if `depth` is 3. Each seed has its own ground and hedge.
fn frame(
    (width, height): (usize, usize),
    depth: usize,
    seed: u64,
) -> (Appearance<'static>, Raster<'static, u8>) {
    let mut rng = Rng::with_seed(seed);
    let truth =
        Raster::from_fn(width, height, |x, y| surface(x as f32 / width as f32, y as f32 / height as f32));
    let looks: Vec<u8> = (0..3 * depth).map(|_| rng.u8(40..180)).collect();
    let cells = truth.pixels().iter().flat_map(|&surface| &looks[usize::from(surface) * depth..][..depth]);
    let bytes: Vec<u8> = cells.map(|level| level + rng.u8(..40)).collect();
    let appearance = if depth == 3 {
        Appearance::Colour(Raster::new(width, height, bytes.as_chunks().0.to_vec()))
    } else {
        let values = bytes.into_iter().map(f32::from).collect();
        Appearance::Features(FeatureImage { space: "bench".into(), width, height, depth, values })
    };
    (
        appearance,
        Raster::from_fn(width, height, |x, y| if 3 * y < 2 * height { UNKNOWN } else { truth.at(x, y) }),
    )
}

fn memory(depth: usize, models: u64) -> Memory {
    let mut memory = Memory::default();
    for seed in 0..models {
        let (appearance, labels) = frame((24, 16), depth, seed);
        let scene = Scene::new(&appearance, Some(&labels));
        memory.insert(Adaptive::default().train(&scene, Cpu::best()).unwrap().known);
    }
    memory
}

fn main() {
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    for (size @ (width, height), depth, models) in [
        ((640, 480), 3, 100),
        ((640, 480), 3, 10_000),
        ((1280, 720), 3, 100),
        ((3840, 2160), 3, 100),
        ((160, 120), 8, 100),
        ((32, 24), 384, 100),
    ] {
        let ((appearance, labels), memory) = (frame(size, depth, 0), memory(depth, models));
        let scene = Scene::new(&appearance, Some(&labels));
        println!("{width}x{height}x{depth}, {models} models, K = {K}, learning included");
        for (level, cpu) in Cpu::levels().into_iter().filter(|(level, _)| level.contains(&only)) {
            let selection = Selection::Best { k: K, last_voters: &[] };
            let job = Job { memory: &memory, selection, learning: Learning::Always, cpu };
            let frame_ms = best_ms(|| Adaptive::default().classify(&scene, job, &mut |_| ()));
            let rank_ms = best_ms(|| Adaptive::default().rank(&scene, &memory, K, cpu));
            let rate = (width * height) as f64 / frame_ms / 1e3;
            println!(
                "  {level:>8} {frame_ms:8.3} ms a frame, {rank_ms:.3} for features and ranking {rate:8.1} Mpx/s"
            );
        }
    }
}
