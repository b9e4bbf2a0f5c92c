//! The geometry of `farfield_terrain`, judged against the simulator's truth.

mod grid;
mod labels;
mod odd_values;

use farfield_sim::{Material, Rig, Shot};
use farfield_terrain::geometry::{NearField, Params, Range, Sensors, survey};
use farfield_terrain::{Appearance, Cpu, UNKNOWN};

fn rig() -> Rig {
    Rig::new(320, 240)
}

fn near_field<'a>(shot: &Shot, sensors: &'a Sensors) -> NearField<'a> {
    // The near field borrows its image, and these tests are short-lived.
    let appearance = Box::leak(Box::new(Appearance::Colour(shot.left.clone())));
    survey(appearance, sensors, &Params::default(), Cpu::best())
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
