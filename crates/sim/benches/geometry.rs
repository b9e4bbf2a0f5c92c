//! Geometry's cost on a simulated frame: the best of several runs, on one core, at each SIMD level.

use std::hint::black_box;
use std::time::{Duration, Instant};

use farfield_sim::Drive;
use farfield_terrain::geometry::{GridSpec, Params, Range, Sensors, cost_grid, survey};
use farfield_terrain::{Appearance, Cpu};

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
    println!("range to labels to a 50 m cost grid");
    for (width, height) in [(320, 240), (640, 480), (1280, 720), (3840, 2160)] {
        let shot = Drive::new(1, width, height).shot(4);
        let (appearance, confidence) = (Appearance::Colour(shot.left.borrowed()), shot.true_confidence());
        let stereo = Sensors { range: Some(Range::Right(shot.right.borrowed())), ..shot.depth_sensors() };
        for (name, sensors) in [("depth", shot.depth_sensors()), ("stereo", stereo)] {
            for (level, cpu) in Cpu::levels() {
                let time = best_of(|| {
                    let near = survey(&appearance, &sensors, &Params::default(), cpu);
                    assert!(near.plane.is_some());
                    black_box(cost_grid(&near, &confidence, &GridSpec::default(), cpu));
                });
                let (ms, rate) =
                    (time.as_secs_f64() * 1e3, (width * height) as f64 / time.as_secs_f64() / 1e6);
                println!("{width:>4}x{height:<4} {name:<6} {level:<7} {ms:>7.2} ms {rate:>6.0} Mpx/s");
            }
        }
    }
}
