//! The engine, judged against the simulator's truth.

mod adaptive;
mod clouds;
mod grid;
mod hills;
mod labels;
mod map;
mod odd_values;

use farfield_engine::Observation;
use farfield_geometry::{NearField, Params, Range, Sensors, segment_ground};
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, UNKNOWN};
use farfield_sim::{Material, Rig, Shot};

fn rig() -> Rig {
    Rig::new(320, 240)
}

fn near_field<'a>(shot: &Shot, sensors: &'a Sensors) -> NearField<'a> {
    segment_ground(&Appearance::Colour(shot.left.borrowed()), sensors, &Params::default(), Cpu::best())
}

/// With no check of the frame, so that any values can be tried.
fn observe<'a>(appearance: &'a Appearance, sensors: &'a Sensors, cpu: Cpu) -> Observation<'a> {
    let near = segment_ground(appearance, sensors, &Params::default(), cpu);
    Observation::new(appearance, near, None, 0, cpu)
}

fn stereo_sensors(shot: &Shot) -> Sensors<'_> {
    Sensors { range: Some(Range::Right(shot.right.borrowed())), ..shot.depth_sensors() }
}

/// Of a material's pixels in the near range, the shares labelled unknown, ground and obstacle.
fn shares(shot: &Shot, near: &NearField, material: Material) -> [f32; 3] {
    let (mut counts, truth) = ([0.0; 3], shot.near_truth());
    for (at, &label) in near.labels.as_ref().unwrap().pixels().iter().enumerate() {
        if shot.materials.pixels()[at] == material && truth.pixels()[at] != UNKNOWN {
            counts[usize::from(label)] += 1.0;
        }
    }
    counts.map(|count| count / counts.iter().sum::<f32>())
}

/// Depth with this much relative noise either way.
fn roughened(shot: &Shot, noise: f32) -> Shot {
    let mut random = fastrand::Rng::with_seed(5);
    let depth_m = shot.depth_m.map(|depth_m| depth_m * (1.0 + noise * (random.f32() + random.f32() - 1.0)));
    Shot { depth_m, ..shot.clone() }
}
