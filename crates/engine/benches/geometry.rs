//! Geometry's cost on a simulated frame: the best of several runs, on one core, at each SIMD level.

use std::hint::black_box;
use std::time::{Duration, Instant};

use farfield_engine::{Engine, GridSpec};
use farfield_geometry::{Range, Sensors};
use farfield_parallel::Cpu;
use farfield_raster::Appearance;
use farfield_sim::Drive;

fn best_of(mut work: impl FnMut()) -> Duration {
    let (started, mut best) = (Instant::now(), Duration::MAX);
    while started.elapsed() < Duration::from_millis(300) {
        let run = Instant::now();
        work();
        best = best.min(run.elapsed());
    }
    best
}

fn main() {
    let engine = Engine::new(Default::default()).unwrap();
    println!("range to labels to a 50 m cost grid");
    for (width, height) in [(320, 240), (640, 480), (1280, 720), (3840, 2160)] {
        let shot = Drive::new(1, width, height).shot(4);
        let (appearance, confidence) = (Appearance::Colour(shot.left.borrowed()), shot.true_confidence());
        let stereo = Sensors { range: Some(Range::Right(shot.right.borrowed())), ..shot.depth_sensors() };
        for (name, sensors) in [("depth", shot.depth_sensors()), ("stereo", stereo)] {
            let frame = engine.check(appearance.clone(), sensors).unwrap();
            for (level, cpu) in Cpu::levels() {
                let time = best_of(|| {
                    let observation = engine.observe(&frame, cpu);
                    assert!(observation.near.plane.is_some());
                    black_box(observation.evidence(&confidence).cost_grid(&GridSpec::default()));
                });
                let (ms, rate) =
                    (time.as_secs_f64() * 1e3, (width * height) as f64 / time.as_secs_f64() / 1e6);
                println!("{width:>4}x{height:<4} {name:<6} {level:<7} {ms:>7.2} ms {rate:>6.0} Mpx/s");
            }
        }
    }
}
