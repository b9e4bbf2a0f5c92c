//! Sixteen columns of a scan side by side, so that a walk up each of them runs on vectors.

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

const LANES: usize = 16;

#[derive(Clone, Copy)]
pub struct Strip<S: Simd> {
    pub simd: S,
    first: usize,
    width: usize,
}

impl<S: Simd> Strip<S> {
    #[inline(always)]
    pub fn all(simd: S, width: usize) -> impl Iterator<Item = Self> {
        (0..width).step_by(LANES).map(move |first| Self { simd, first, width })
    }

    /// The lanes that lie within the scan. What the others read means nothing.
    #[inline(always)]
    pub fn inside(self) -> mask32x16<S> {
        mask32x16::from_bitmask(self.simd, (1 << LANES.min(self.width - self.first)) - 1)
    }

    #[inline(always)]
    pub fn sample(self, y: usize, lane: usize) -> usize {
        y * self.width + self.first + lane
    }

    /// Row `y` of a plane. Below the last row there are zeros.
    #[inline(always)]
    pub fn read<T: Copy + Default, V: SimdFrom<[T; LANES], S>>(self, plane: &[T], y: usize) -> V {
        self.values(plane, y).simd_into(self.simd)
    }

    #[inline(always)]
    pub fn kinds(self, kinds: &[u8], y: usize) -> Kinds<S> {
        let mut wide = [0; LANES];
        for (wide, kind) in wide.iter_mut().zip(self.values(kinds, y)) {
            *wide = u32::from(kind);
        }
        Kinds(wide.simd_into(self.simd))
    }

    #[inline(always)]
    fn values<T: Copy + Default>(self, plane: &[T], y: usize) -> [T; LANES] {
        let rest = plane.get(self.sample(y, 0)..).unwrap_or_default();
        if let Some(values) = rest.first_chunk() {
            return *values;
        }
        let mut values = [T::default(); LANES];
        values[..rest.len()].copy_from_slice(rest);
        values
    }
}

/// A [kind](crate::kind) in each lane.
#[derive(Clone, Copy)]
pub struct Kinds<S: Simd>(u32x16<S>);

impl<S: Simd> Kinds<S> {
    #[inline(always)]
    pub fn are(self, kind: u8) -> mask32x16<S> {
        self.0.simd_eq(u32::from(kind))
    }

    #[inline(always)]
    pub fn have(self, bits: u8) -> mask32x16<S> {
        (self.0 & u32::from(bits)).simd_ne(0)
    }
}

/// The lanes that are set, for the few readings that need scalar work.
#[inline(always)]
pub fn lanes<S: Simd>(mask: mask32x16<S>) -> impl Iterator<Item = usize> {
    let mut bits = mask.to_bitmask();
    std::iter::from_fn(move || {
        let lane = (bits != 0).then_some(bits.trailing_zeros() as usize % LANES);
        bits &= bits.wrapping_sub(1);
        lane
    })
}
