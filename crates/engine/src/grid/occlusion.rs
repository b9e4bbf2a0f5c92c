//! How far can be seen on each bearing from the camera.
//!
//! Distance is |ahead| + |left| and bearing is measured along that diamond, which needs neither a
//! root nor an arc tangent.

use farfield_geometry::Place;
use fearless_simd::prelude::*;

/// A shadow is widened by this on each side, and by two bearings at least. A method that works on
/// a smaller image may put an edge several pixels out.
const BLUR_RAD: f32 = 0.012;

pub struct Occlusion {
    /// Bearings in a quarter turn.
    quarter: f32,
    reach_m: Vec<f32>,
}

impl Occlusion {
    /// Bearings are about a pixel apart in the middle of the image.
    pub fn new(focal_px: f32) -> Self {
        let quarter = focal_px.clamp(16.0, 1024.0).round();
        Self { quarter, reach_m: vec![f32::INFINITY; 4 * quarter as usize + 1] }
    }

    #[inline]
    fn locate(&self, [ahead_m, left_m]: Place) -> (usize, f32) {
        let distance_m = ahead_m.abs() + left_m.abs();
        let side = left_m / distance_m;
        let turn = if ahead_m < 0.0 { 2.0_f32.copysign(side) - side } else { side };
        (((turn + 2.0) * self.quarter) as u32 as usize, distance_m)
    }

    #[inline]
    pub fn cast(&mut self, place: Place) {
        let (bearing, distance_m) = self.locate(place);
        if distance_m < self.reach_m[bearing] {
            self.reach_m[bearing] = distance_m;
        }
    }

    /// For two places that are close together, as seen from the camera.
    pub fn cast_between(&mut self, a: Place, b: Place) {
        let ((a, a_m), (b, b_m)) = (self.locate(a), self.locate(b));
        // Bearings start again directly behind the camera.
        let last = if a.abs_diff(b) < self.quarter as usize { a.max(b) } else { a.min(b) };
        for reach_m in &mut self.reach_m[a.min(b)..=last] {
            *reach_m = reach_m.min(a_m.min(b_m));
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.reach_m.iter_mut().zip(&other.reach_m).for_each(|(own, other)| *own = own.min(*other));
    }

    pub fn blur(&mut self) {
        let mut before = self.reach_m.clone();
        for _ in 0..(BLUR_RAD * self.quarter).max(2.0).round() as usize {
            before.copy_from_slice(&self.reach_m);
            for (reach_m, around) in self.reach_m[1..].iter_mut().zip(before.windows(3)) {
                *reach_m = around[0].min(around[1]).min(around[2]);
            }
        }
    }

    /// Whether a place is well behind the nearest obstacle on its bearing.
    pub fn hides(&self, place: Place) -> bool {
        let (bearing, distance_m) = self.locate(place);
        distance_m > 1.15 * self.reach_m[bearing]
    }

    /// The bearings and distances of several places.
    #[inline(always)]
    pub fn locate_all<S: Simd>(&self, ahead_m: S::f32s, left_m: S::f32s) -> (S::i32s, S::f32s) {
        let distance_m = ahead_m.abs() + left_m.abs();
        let side = left_m / distance_m;
        let turn = ahead_m.simd_lt(0.0).select(S::f32s::splat(side.token(), 2.0).copysign(side) - side, side);
        (((turn + 2.0) * self.quarter).to_int(), distance_m)
    }

    #[inline(always)]
    pub fn reach_m(&self, bearing: i32) -> f32 {
        self.reach_m.get(bearing as usize).copied().unwrap_or(f32::INFINITY)
    }
}
