//! Arithmetic on planes, inlined into each SIMD level's copy of its caller.
//!
//! Sums have a fixed order and nothing is fused, so that every processor learns the same bytes.

pub use farfield_parallel::{at_least, at_most};
use fearless_simd::f32x16;
use fearless_simd::prelude::*;

#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = f32x16::splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        sums += f32x16::from_slice(simd, a) * f32x16::from_slice(simd, b);
    }
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    sums.as_slice().iter().sum::<f32>() + rest
}

/// Of at least one value. In f64, as a robot's features come at any scale.
#[inline(always)]
pub fn mean_and_std_dev(values: &[f32]) -> (f32, f32) {
    let (mut sums, mut squares) = ([0.0; 8], [0.0; 8]);
    let mut add = |lane: usize, value: f32| {
        sums[lane] += f64::from(value);
        squares[lane] += f64::from(value) * f64::from(value);
    };
    let (chunks, rest) = values.as_chunks::<8>();
    for chunk in chunks {
        (0..8).for_each(|lane| add(lane, chunk[lane]));
    }
    rest.iter().enumerate().for_each(|(lane, &value)| add(lane, value));
    let [mean, mean_square] = [sums, squares].map(|sums| sums.iter().sum::<f64>() / values.len() as f64);
    (mean as f32, (mean_square - mean * mean).max(0.0).sqrt() as f32)
}

/// `out[i] = change(out[i], a[i])`.
#[inline(always)]
pub fn update<T: Copy, A: Copy>(out: &mut [T], a: &[A], change: impl Fn(T, A) -> T) {
    for (out, &a) in out.iter_mut().zip(a) {
        *out = change(*out, a);
    }
}

/// `out[i] = change(out[i], a[i], b[i])`.
#[inline(always)]
pub fn update2<T: Copy, A: Copy, B: Copy>(out: &mut [T], a: &[A], b: &[B], change: impl Fn(T, A, B) -> T) {
    for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
        *out = change(*out, a, b);
    }
}

#[inline(always)]
pub fn within(value: f32, limit: f32) -> f32 {
    at_least(at_most(value, limit), -limit)
}

/// To a part in a thousand, and constant beyond 30 either way, so that products stay normal numbers.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this leaves the nearest whole number in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    let doublings = within(x, 30.0) * std::f32::consts::LOG2_E;
    let rounded = doublings + ROUNDER;
    let rest = doublings - (rounded - ROUNDER);
    let power = 1.0 + rest * (0.693_12 + rest * (0.242_64 + rest * 0.055_92));
    f32::from_bits(power.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// Of a positive number, to within a thousandth.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let doublings = ((x.to_bits() >> 23) as i32 - 127) as f32;
    let rest = f32::from_bits(x.to_bits() & 0x7f_ffff | 0x3f80_0000) - 1.0;
    doublings * std::f32::consts::LN_2 + rest * (0.987_45 + rest * (-0.408_41 + rest * 0.114_64))
}

#[inline(always)]
pub fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + exp(-log_odds))
}

#[cfg(test)]
mod tests {
    use farfield_parallel::Cpu;
    use fearless_simd::dispatch;

    use super::*;

    #[test]
    fn exp_and_ln_follow_the_standard_library() {
        for x in (-3000..3000).map(|n| n as f32 / 100.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-3, "exp {x}");
            assert!((ln(x.exp()) - x).abs() < 1e-3, "ln of exp {x}");
        }
    }

    #[test]
    fn dot_matches_a_plain_sum_at_each_level() {
        for length in [0, 1, 16, 37, 500] {
            let a: Vec<f32> = (0..length).map(|i| (i % 7) as f32).collect();
            let b: Vec<f32> = (0..length).map(|i| (i % 5) as f32 - 1.0).collect();
            let plain: f32 = a.iter().zip(&b).map(|(a, b)| a * b).sum();
            for (name, cpu) in Cpu::levels() {
                assert_eq!(dispatch!(cpu.level, simd => dot(simd, &a, &b)), plain, "{name}");
            }
        }
    }
}
