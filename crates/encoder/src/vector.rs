//! Sixteen channels of one pixel: one register with AVX-512, two with AVX2, and four with NEON.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

pub const LANES: usize = 16;
/// Pixels that are computed together. It takes eight registers of sums to hide the latency of a multiply-add,
/// and more do not fit AVX2's sixteen.
pub const LONG_TILE: usize = 8;
pub const SHORT_TILE: usize = 4;

#[inline(always)]
pub fn has_long_tiles<S: Simd>(_: S) -> bool {
    size_of::<S::f32s>() == size_of::<Vector>()
}

/// Aligned, since a load that straddles two cache lines costs two.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Vector(pub [f32; LANES]);

impl Vector {
    /// Zeros follow the last of `values`.
    pub fn padded(values: &[f32]) -> Self {
        Self(std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(0.0)))
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::from_slice(simd, &self.0)
    }
}
