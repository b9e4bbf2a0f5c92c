//! The surface that the robot drives on: a plane, and perhaps one ramp that leaves it.

use fearless_simd::prelude::*;
use nalgebra::Vector3;

use super::Mounting;

/// A plane in the camera's frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plane {
    /// Unit normal, pointing from the camera to the plane.
    pub down: Vector3<f32>,
    pub camera_height_m: f32,
}

impl Plane {
    pub const LEVEL: Self = Self { down: Vector3::new(0.0, 1.0, 0.0), camera_height_m: 1.0 };

    pub fn from_pose(camera_height_m: f32, pitch_deg: f32, roll_deg: f32) -> Self {
        let (pitch, roll) = (pitch_deg.to_radians(), roll_deg.to_radians());
        let down = Vector3::new(roll.sin() * pitch.cos(), roll.cos() * pitch.cos(), pitch.sin());
        Self { down, camera_height_m }
    }

    /// The plane on which a ray's inverse depth is its dot product with `gradient`.
    pub fn from_gradient(gradient: Vector3<f32>) -> Self {
        Self { down: gradient.normalize(), camera_height_m: gradient.norm().recip() }
    }

    /// Positive when the camera looks down.
    pub fn pitch_deg(&self) -> f32 {
        self.down.z.clamp(-1.0, 1.0).asin().to_degrees()
    }

    /// Positive when the camera's right side is the lower.
    pub fn roll_deg(&self) -> f32 {
        self.down.x.atan2(self.down.y).to_degrees()
    }

    #[inline]
    pub fn height_m(&self, point: &Vector3<f32>) -> f32 {
        self.camera_height_m - self.down.dot(point)
    }

    pub fn tilt_deg(&self, other: &Self) -> f32 {
        self.down.dot(&other.down).clamp(-1.0, 1.0).acos().to_degrees()
    }
}

/// Metres ahead of the camera and to its left, along the plane.
pub type Place = [f32; 2];

/// A second plane that meets the first. Past its end the ground is level again.
#[derive(Clone, Copy, Debug)]
pub struct Ramp {
    /// Metres of rise for each metre ahead and to the left.
    pub slope: [f32; 2],
    pub rise_at_camera_m: f32,
    /// The least and the most that it rises. One of them is zero.
    pub rise_m: [f32; 2],
    /// Its right and left edges.
    pub left_m: [f32; 2],
}

impl Ramp {
    #[inline]
    pub fn rise_m(&self, [ahead_m, left_m]: Place) -> f32 {
        let rise_m = self.slope[0] * ahead_m + self.slope[1] * left_m + self.rise_at_camera_m;
        let on_it = left_m > self.left_m[0] && left_m < self.left_m[1];
        if on_it { rise_m.max(self.rise_m[0]).min(self.rise_m[1]) } else { 0.0 }
    }

    /// [`Self::rise_m`] of several places.
    #[inline(always)]
    pub fn rises_m<S: Simd>(&self, ahead_m: S::f32s, left_m: S::f32s) -> S::f32s {
        let rise_m = ahead_m * self.slope[0] + left_m * self.slope[1] + self.rise_at_camera_m;
        let on_it = left_m.simd_gt(self.left_m[0]) & left_m.simd_lt(self.left_m[1]);
        on_it.select(rise_m.max(self.rise_m[0]).min(self.rise_m[1]), S::f32s::splat(rise_m.token(), 0.0))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Ground {
    pub plane: Plane,
    /// The axes of a [`Place`], in the camera's frame.
    pub ahead: Vector3<f32>,
    pub left: Vector3<f32>,
    pub ramp: Option<Ramp>,
}

impl Ground {
    pub fn new(plane: Plane, mounting: &Mounting) -> Self {
        // The optical axis would do, but for a camera that looks straight down.
        let heading = match mounting.plane() {
            Some(_) => Plane::from_pose(1.0, mounting.pitch_deg + 90.0, mounting.roll_deg).down,
            None => Vector3::z(),
        };
        let left = heading.cross(&plane.down).normalize();
        Self { plane, ahead: plane.down.cross(&left), left, ramp: None }
    }

    #[inline]
    pub fn place(&self, point: &Vector3<f32>) -> Place {
        [self.ahead.dot(point), self.left.dot(point)]
    }

    #[inline]
    pub fn height_m(&self, point: &Vector3<f32>) -> f32 {
        self.plane.height_m(point) - self.ramp.map_or(0.0, |ramp| ramp.rise_m(self.place(point)))
    }

    /// The depth at which `ray` first meets the ground.
    pub fn meets(&self, ray: &Vector3<f32>) -> Option<f32> {
        let (height_m, descent) = (self.plane.camera_height_m, self.plane.down.dot(ray));
        let in_front = |depth_m: &f32| *depth_m > 0.0 && depth_m.is_finite();
        let Some(ramp) = self.ramp else {
            return Some(height_m / descent).filter(in_front);
        };
        let [ahead, left] = self.place(ray);
        let on_slope =
            (height_m - ramp.rise_at_camera_m) / (descent + ramp.slope[0] * ahead + ramp.slope[1] * left);
        let [lower, upper] = ramp.rise_m.map(|rise_m| (height_m - rise_m) / descent);
        [lower, upper, on_slope]
            .into_iter()
            .filter(|depth_m| in_front(depth_m) && self.height_m(&(ray * *depth_m)).abs() < 0.01)
            .reduce(f32::min)
    }
}
