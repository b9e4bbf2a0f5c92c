//! The number that a pixel's depth is compared as. Zero is no reading.

use crate::depth::Depth;
use crate::polar::whole;

/// Metres, or else a sensor's own whole units, twice as many of which fit a vector.
pub trait Reading: Copy + Default + PartialOrd + Send {
    /// Fills `out` with row `y`.
    fn read(depth: &Depth, y: usize, out: &mut [Self]);

    /// `unit_m` is what one stands for.
    fn metres(self, unit_m: f32) -> f32;

    fn from_metres(depth_m: f32, unit_m: f32) -> Self;

    /// Whether the other differs by at most this many 32nds of this one.
    fn is_within(self, parts: u16, other: Self) -> bool;

    /// Zero only if both are.
    fn nearer(self, other: Self) -> Self;
}

impl Reading for f32 {
    #[inline(always)]
    fn read(depth: &Depth, y: usize, out: &mut [Self]) {
        depth.read(y, out);
    }

    #[inline(always)]
    fn metres(self, _: f32) -> f32 {
        self
    }

    #[inline(always)]
    fn from_metres(depth_m: f32, _: f32) -> Self {
        depth_m
    }

    #[inline(always)]
    fn is_within(self, parts: u16, other: Self) -> bool {
        (self - other).abs() <= self * (f32::from(parts) / 32.0)
    }

    #[inline(always)]
    fn nearer(self, other: Self) -> Self {
        Self::from_bits(self.to_bits().wrapping_sub(1).min(other.to_bits().wrapping_sub(1)).wrapping_add(1))
    }
}

impl Reading for u16 {
    #[inline(always)]
    fn read(depth: &Depth, y: usize, out: &mut [Self]) {
        depth.read_whole(y, out);
    }

    #[inline(always)]
    fn metres(self, unit_m: f32) -> f32 {
        unit_m * f32::from(self)
    }

    #[inline(always)]
    fn from_metres(depth_m: f32, unit_m: f32) -> Self {
        whole(depth_m / unit_m + 0.5) as Self
    }

    #[inline(always)]
    fn is_within(self, parts: u16, other: Self) -> bool {
        self.abs_diff(other) <= ((u32::from(self) * u32::from(parts << 11)) >> 16) as Self
    }

    #[inline(always)]
    fn nearer(self, other: Self) -> Self {
        self.wrapping_sub(1).min(other.wrapping_sub(1)).wrapping_add(1)
    }
}
