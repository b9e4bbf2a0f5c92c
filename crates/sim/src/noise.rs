use crate::Vector;

const SIDE: usize = 32;

/// Seeded value noise, from -1 to 1. It is fixed in the world, so both cameras see the same texture.
#[derive(Clone, Debug)]
pub struct Noise(Vec<f32>);

impl Noise {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self((0..SIDE.pow(3)).map(|_| 2.0 * random.f32() - 1.0).collect())
    }

    /// Varies over about one unit.
    pub fn at(&self, point: Vector) -> f32 {
        // Turned off the lattice's axes, which would show as a weave and repeat along the trail.
        let turned = [
            0.79 * point.x - 0.53 * point.y + 0.31 * point.z,
            0.57 * point.x + 0.82 * point.y - 0.07 * point.z,
            0.23 * (point.y - point.x) + 0.95 * point.z,
        ];
        let [(x, u), (y, v), (z, w)] = turned.map(|along| {
            let cell = along as i32 - i32::from(along < 0.0);
            let share = along - cell as f32;
            (cell as usize % SIDE, share * share * (3.0 - 2.0 * share))
        });
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        let line = |y: usize, z: usize| {
            let values = &self.0[(z % SIDE * SIDE + y % SIDE) * SIDE..][..SIDE];
            mix(values[x], values[(x + 1) % SIDE], u)
        };
        mix(mix(line(y, z), line(y + 1, z), v), mix(line(y, z + 1), line(y + 1, z + 1), v), w)
    }

    /// Detail from `coarsest_m` down, less whatever is too fine for a pixel of `pixel_m` to show.
    pub fn grain(&self, point: Vector, coarsest_m: f32, pixel_m: f32) -> f32 {
        let sizes_m = std::iter::successors(Some(coarsest_m), |size_m| Some(size_m * 0.4)).take(5);
        let shown = sizes_m.map(|size_m| (size_m, (1.5 * size_m / pixel_m - 0.75).min(1.0)));
        shown
            .take_while(|&(_, weight)| weight > 0.0)
            .map(|(size_m, weight)| weight * self.at(point / size_m))
            .sum()
    }
}
