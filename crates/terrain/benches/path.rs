//! The path method through the pipeline, at each SIMD level: `cargo bench -p farfield-terrain --bench path`.

mod timing;

use farfield_parallel::Cpu;
use farfield_raster::*;
use farfield_terrain::path::{DEFAULT_K, Distance, Params, Path};
use farfield_terrain::*;
use timing::best_ms;

const SIZE: (usize, usize) = (640, 480);

fn noise(seed: u64) -> Appearance<'static> {
    let mut rng = fastrand::Rng::with_seed(seed);
    Appearance::Colour(Raster::from_fn(SIZE.0, SIZE.1, |_, _| [(); 3].map(|()| rng.u8(60..200))))
}

fn main() {
    for distance in
        [Distance::Euclidean, Distance::Mahalanobis, Distance::Polynomial4, Distance::Polynomial32]
    {
        let (path, mut memory) =
            (Path::new(Params { distance, ..Params::default() }).unwrap(), Memory::default());
        for seed in 0..20 {
            memory.insert(path.train(&Scene::new(&noise(seed), None), Cpu::best()).unwrap().known);
        }
        println!("{}x{} {distance}, 20 models, K = {DEFAULT_K}", SIZE.0, SIZE.1);
        let image = noise(99);
        let scene = Scene::new(&image, None);
        for (level, cpu) in Cpu::levels() {
            let [frozen_ms, learning_ms] = [Learning::Never, Learning::Always].map(|learning| {
                let job = Job {
                    memory: &memory,
                    selection: Selection::Best { k: DEFAULT_K, last_voters: &[] },
                    learning,
                    cpu,
                };
                best_ms(|| path.classify(&scene, job, &mut |_| ()))
            });
            let rate = (SIZE.0 * SIZE.1) as f64 / frozen_ms / 1e3;
            println!(
                "  {level:>8} {frozen_ms:7.2} ms a frame {rate:7.1} Mpx/s, {learning_ms:6.2} ms when it learns"
            );
        }
    }
}
