use nalgebra::Vector3;

/// A plane in the camera's frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plane {
    /// Unit normal, pointing from the camera to the plane.
    pub down: Vector3<f32>,
    pub camera_height_m: f32,
}

impl Plane {
    pub(crate) const LEVEL: Self = Self { down: Vector3::new(0.0, 1.0, 0.0), camera_height_m: 1.0 };

    pub(crate) fn from_pose(camera_height_m: f32, pitch_deg: f32, roll_deg: f32) -> Self {
        let (pitch, roll) = (pitch_deg.to_radians(), roll_deg.to_radians());
        let down = Vector3::new(roll.sin() * pitch.cos(), roll.cos() * pitch.cos(), pitch.sin());
        Self { down, camera_height_m }
    }

    /// The plane on which a ray's inverse depth is its dot product with `gradient`.
    pub(crate) fn from_gradient(gradient: Vector3<f32>) -> Self {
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
    pub(crate) fn height_m(&self, point: &Vector3<f32>) -> f32 {
        self.camera_height_m - self.down.dot(point)
    }

    pub(crate) fn tilt_deg(&self, other: &Self) -> f32 {
        self.down.dot(&other.down).clamp(-1.0, 1.0).acos().to_degrees()
    }
}
