use std::array::from_fn;

use crate::{Vector, WHOLE};

const SIDE: usize = 32;

type Lanes = [f32; 4];

/// Close to a standard normal deviate: the sum of four uniform ones, so never beyond 3.5.
pub fn gaussian(random: &mut fastrand::Rng) -> f32 {
    let bits = random.u64(..);
    let sum: f32 = [0, 16, 32, 48].map(|shift| f32::from((bits >> shift) as u16)).iter().sum();
    (sum / f32::from(u16::MAX) - 2.0) * 3f32.sqrt()
}

/// Seeded value noise, from -1 to 1. It is fixed in the world, so both cameras see the same texture.
#[derive(Clone, Debug)]
pub struct Noise(Box<[f32; SIDE.pow(3)]>);

impl Noise {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self(Box::new(from_fn(|_| 2.0 * random.f32() - 1.0)))
    }

    /// Varies over about one unit. Most of a picture's time goes here, so it takes up to four points
    /// at once, side by side, which lets the compiler use SIMD.
    #[inline(always)]
    pub fn at<const N: usize>(&self, points: [Vector; N]) -> [f32; N] {
        let [x, y, z] = [0, 1, 2].map(|axis| from_fn(|lane| points[lane.min(N - 1)][axis]));
        let values = self.at_lanes(&x, &y, &z);
        from_fn(|lane| values[lane])
    }

    fn at_lanes(&self, x: &Lanes, y: &Lanes, z: &Lanes) -> Lanes {
        // Turned off the lattice's axes, which would show as a weave and repeat along the trail.
        let (column, u) = lattice(from_fn(|lane| 0.79 * x[lane] - 0.53 * y[lane] + 0.31 * z[lane]));
        let (row, v) = lattice(from_fn(|lane| 0.57 * x[lane] + 0.82 * y[lane] - 0.07 * z[lane]));
        let (layer, w) = lattice(from_fn(|lane| 0.23 * (y[lane] - x[lane]) + 0.95 * z[lane]));
        let mut corners = [[0.0; 4]; 8];
        for (corner, values) in (0..).zip(&mut corners) {
            let wrapped = |cell: u32, bit: u32| (cell + (corner >> bit & 1)) as usize % SIDE;
            for (lane, value) in values.iter_mut().enumerate() {
                *value = self.0[(wrapped(layer[lane], 2) * SIDE + wrapped(row[lane], 1)) * SIDE
                    + wrapped(column[lane], 0)];
            }
        }
        let mix =
            |a: Lanes, b: Lanes, share: Lanes| from_fn(|lane| a[lane] + (b[lane] - a[lane]) * share[lane]);
        let line = |first: usize| mix(corners[first], corners[first + 1], u);
        mix(mix(line(0), line(2), v), mix(line(4), line(6), v), w)
    }

    /// Detail from `coarsest_m` down, less whatever is too fine for a pixel of `pixel_m` to show.
    pub fn grain(&self, point: Vector, coarsest_m: f32, pixel_m: f32) -> f32 {
        let mut sizes_m = [coarsest_m; 4];
        for octave in 1..4 {
            sizes_m[octave] = sizes_m[octave - 1] * 0.4;
        }
        let weight = |size_m: f32| (1.5 * size_m / pixel_m - 0.75).clamp(0.0, 1.0);
        let values = self.at(sizes_m.map(|size_m| point / size_m));
        let grain: f32 = sizes_m.iter().zip(values).map(|(&size_m, value)| weight(size_m) * value).sum();
        // A fifth size shows only from close by.
        let finest_m = sizes_m[3] * 0.4;
        if weight(finest_m) > 0.0 { grain + weight(finest_m) * self.at([point / finest_m])[0] } else { grain }
    }
}

/// Each coordinate's cell, in the low bits, and its eased share of the way across that cell.
#[inline(always)]
fn lattice(along: Lanes) -> ([u32; 4], Lanes) {
    let (mut cells, mut shares) = ([0; 4], [0.0; 4]);
    for (lane, along) in along.into_iter().enumerate() {
        let nearest = (along + WHOLE) - WHOLE;
        // A border belongs to the cell that is further from zero.
        let is_above = (nearest > along) | ((nearest == along) & (along < 0.0));
        let cell = nearest - if is_above { 1.0 } else { 0.0 };
        let share = along - cell;
        (cells[lane], shares[lane]) = ((cell + WHOLE).to_bits(), share * share * (3.0 - 2.0 * share));
    }
    (cells, shares)
}
