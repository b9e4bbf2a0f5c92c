//! Rolling ground, as a sum of waves.

use std::array::from_fn;
use std::f32::consts::PI;

use crate::{Hit, Material, Ray, Vector, WHOLE};

/// Shares of the chosen wavelength. No two are in a simple ratio, so the ground never repeats.
const WAVELENGTHS: [f32; 4] = [1.0, 0.79, 1.31, 0.57];
/// The greatest first and second derivatives of [`wave`].
const WAVE_SLOPE: f32 = 3.0792;
const WAVE_BEND: f32 = 32.0;
/// Rays that are traced side by side, which lets the compiler use SIMD.
const LANES: usize = 16;
/// Ground further away than this is sky.
const HORIZON_M: f32 = 1000.0;

/// Seeded crests, dips and side slopes. See [`Relief::rolling`](crate::Relief::rolling).
#[derive(Clone, Copy, Debug)]
pub struct Hills {
    waves: [Wave; WAVELENGTHS.len()],
    /// Rise over run.
    pub(crate) steepest: f32,
}

#[derive(Clone, Copy, Debug)]
struct Wave {
    cycles_per_m: Vector,
    phase: f32,
    height_m: f32,
}

/// A smooth wave from 0 to 1 with a period of 1, and its derivative. It is far cheaper than a sine.
#[inline(always)]
fn wave(cycles: f32) -> (f32, f32) {
    let off_crest = cycles - ((cycles + WHOLE) - WHOLE);
    let root = 1.0 - 4.0 * off_crest * off_crest;
    (root * root, -16.0 * off_crest * root)
}

impl Hills {
    pub(crate) fn new(seed: u64, steepest_deg: f32, wavelength_m: f32) -> Self {
        assert!((0.0..90.0).contains(&steepest_deg), "the steepest slope must be from 0 to 90 degrees");
        assert!(wavelength_m > 0.0, "the wavelength must be positive");
        let mut random = fastrand::Rng::with_seed(seed);
        let first_rad = PI * random.f32();
        let bearings = from_fn::<_, { WAVELENGTHS.len() }, _>(|index| {
            let share = (index as f32 + 0.6 * random.f32()) / WAVELENGTHS.len() as f32;
            let (sin, cos) = (first_rad + PI * share).sin_cos();
            Vector::new(cos, sin, 0.0)
        });
        // The ground is steepest where every wave is at its steepest, rising or falling.
        let together = (0..1 << bearings.len()).map(|falling: u32| {
            let signed = |index: usize| bearings[index] * if falling >> index & 1 == 1 { -1.0 } else { 1.0 };
            (0..bearings.len()).map(signed).sum::<Vector>().norm()
        });
        let steepest = steepest_deg.to_radians().tan();
        let slope = steepest / together.fold(0.0, f32::max);
        let waves = from_fn(|index| {
            let length_m = wavelength_m * WAVELENGTHS[index];
            let height_m = slope * length_m / WAVE_SLOPE;
            Wave { cycles_per_m: bearings[index] / length_m, phase: random.f32(), height_m }
        });
        Self { waves, steepest }
    }

    /// The ground's height and normal, over or under `point`.
    pub(crate) fn at(&self, point: Vector) -> (f32, Vector) {
        let (mut ground_m, mut normal) = (0.0, Vector::z());
        for Wave { cycles_per_m, phase, height_m } in self.waves {
            let (share, slope) = wave(cycles_per_m.dot(&point) + phase);
            ground_m += height_m * share;
            normal -= cycles_per_m * (height_m * slope);
        }
        (ground_m, normal.normalize())
    }

    pub(crate) fn hits(&self, rays: &[Ray]) -> Vec<Option<Hit>> {
        let mut hits = Vec::with_capacity(rays.len());
        for rays in rays.chunks(LANES) {
            let distances_m = self.trace(from_fn(|lane| rays[lane.min(rays.len() - 1)]));
            hits.extend(rays.iter().zip(distances_m).map(|(ray, distance_m)| {
                (distance_m > 0.0 && distance_m < HORIZON_M).then(|| Hit {
                    distance_m,
                    normal: self.at(ray.at(distance_m)).1,
                    material: Material::Grass,
                })
            }));
        }
        hits
    }

    /// Each step goes to where the ground would be if it curved up as fast as it can. So it never
    /// passes a crest, and near the ground it closes in as Newton's method does.
    fn trace(&self, rays: [Ray; LANES]) -> [f32; LANES] {
        let starts = self.waves.map(|wave| rays.map(|ray| wave.cycles_per_m.dot(&ray.origin) + wave.phase));
        let rates = self.waves.map(|wave| rays.map(|ray| wave.cycles_per_m.dot(&ray.direction)));
        let (origin_m, rise) = (rays.map(|ray| ray.origin.z), rays.map(|ray| ray.direction.z));
        let top_m: f32 = self.waves.iter().map(|wave| wave.height_m).sum();
        let mut bend = [1e-9; LANES];
        for (wave, rates) in self.waves.iter().zip(&rates) {
            bend = from_fn(|lane| bend[lane] + WAVE_BEND * wave.height_m * rates[lane] * rates[lane]);
        }
        let mut distance_m = [0.0; LANES];
        loop {
            let ray_m: [f32; LANES] = from_fn(|lane| origin_m[lane] + rise[lane] * distance_m[lane]);
            let (mut gap_m, mut closing) = (ray_m, rise.map(|rise| -rise));
            for (index, Wave { height_m, .. }) in self.waves.iter().enumerate() {
                for lane in 0..LANES {
                    let (share, slope) = wave(starts[index][lane] + rates[index][lane] * distance_m[lane]);
                    gap_m[lane] -= height_m * share;
                    closing[lane] += height_m * slope * rates[index][lane];
                }
            }
            let mut any_moved = false;
            for lane in 0..LANES {
                let (gap_m, closing, so_far_m) = (gap_m[lane], closing[lane], distance_m[lane]);
                let step_m = 2.0 * gap_m / (closing + (closing * closing + 2.0 * bend[lane] * gap_m).sqrt());
                let has_escaped = (ray_m[lane] > top_m) & (rise[lane] >= 0.0);
                // The tolerance grows with range, as the rounding of a distance does.
                let moves = (gap_m > 1e-4 + 2e-6 * so_far_m) & (so_far_m < HORIZON_M);
                let next_m = if has_escaped { HORIZON_M } else { so_far_m + step_m };
                distance_m[lane] = if moves { next_m } else { so_far_m };
                any_moved |= distance_m[lane] > so_far_m;
            }
            if !any_moved {
                return distance_m;
            }
        }
    }
}
