use farfield_geometry::{Camera, Mounting};
use nalgebra::Rotation3;

use crate::{Ray, Vector};

/// A stereo camera, and where it stands.
#[derive(Clone, Copy, Debug)]
pub struct Rig {
    pub width: usize,
    pub height: usize,
    pub focal_px: f32,
    pub baseline_m: f32,
    pub near_range_m: f32,
    pub height_m: f32,
    /// Positive looks down.
    pub pitch_deg: f32,
    /// Positive lowers the right side.
    pub roll_deg: f32,
    /// Positive looks left.
    pub yaw_deg: f32,
    pub x_m: f32,
    pub y_m: f32,
}

impl Rig {
    /// At the origin, seeing 60 degrees across and 10 m by stereo.
    pub fn new(width: usize, height: usize) -> Self {
        Self {
            width,
            height,
            focal_px: 0.866 * width as f32,
            baseline_m: 0.2,
            near_range_m: 10.0,
            height_m: 1.5,
            pitch_deg: 8.0,
            roll_deg: 0.0,
            yaw_deg: 0.0,
            x_m: 0.0,
            y_m: 0.0,
        }
    }

    /// With no mounting, which leaves the ground to be found.
    pub fn camera(&self) -> Camera {
        Camera {
            focal_x_px: self.focal_px,
            focal_y_px: self.focal_px,
            centre_x_px: (self.width as f32 - 1.0) / 2.0,
            centre_y_px: (self.height as f32 - 1.0) / 2.0,
            baseline_m: self.baseline_m,
            near_range_m: Some(self.near_range_m),
            mounting: None,
            calibrated_px: None,
        }
    }

    /// On a robot that faces along the trail, with its origin under the left camera.
    pub fn mounting(&self) -> Mounting {
        let Self { height_m, pitch_deg, roll_deg, yaw_deg, .. } = *self;
        Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m: 0.0, left_m: 0.0 }
    }

    /// The eye that is `right_m` to the right of the left camera.
    pub(crate) fn eye(&self, ground_m: f32, right_m: f32) -> Eye {
        let [roll, pitch, yaw] = [self.roll_deg, self.pitch_deg, self.yaw_deg].map(f32::to_radians);
        let turn = Rotation3::from_euler_angles(roll, pitch, yaw);
        let origin = Vector::new(self.x_m, self.y_m, ground_m + self.height_m) - turn * Vector::y() * right_m;
        Eye { origin, turn, camera: self.camera() }
    }
}

pub(crate) struct Eye {
    origin: Vector,
    turn: Rotation3<f32>,
    camera: Camera,
}

impl Eye {
    pub fn ray(&self, x: usize, y: usize) -> Ray {
        let Camera { focal_x_px, centre_x_px, centre_y_px, .. } = self.camera;
        let seen = Vector::new(focal_x_px, centre_x_px - x as f32, centre_y_px - y as f32);
        Ray { origin: self.origin, direction: self.turn * seen.normalize() }
    }

    pub fn depth_m(&self, ray: &Ray, distance_m: f32) -> f32 {
        distance_m * ray.direction.dot(&self.turn.matrix().column(0))
    }
}
