use farfield_geometry::{Camera, Mounting};
use nalgebra::{Isometry3, Rotation3, UnitQuaternion, Vector2, Vector3};

use crate::{Lens, Ray, Relief, Vector};

/// A stereo camera, where it is on its robot, and where the robot stands.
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
    /// The left camera's place, from the robot's origin.
    pub forward_m: f32,
    pub left_m: f32,
    /// The robot's origin, in the world.
    pub x_m: f32,
    pub y_m: f32,
    /// Where the robot faces, to the left of the trail's direction.
    pub heading_deg: f32,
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
            forward_m: 0.0,
            left_m: 0.0,
            x_m: 0.0,
            y_m: 0.0,
            heading_deg: 0.0,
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
            ..Camera::default()
        }
    }

    /// Where the left camera is on the robot.
    pub fn mounting(&self) -> Mounting {
        let Self { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m, .. } = *self;
        Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m }
    }

    /// From the left camera's optical frame: x right, y down, z forward.
    pub fn robot_from_camera(&self) -> Isometry3<f64> {
        let optical = UnitQuaternion::from_basis_unchecked(&[-Vector3::y(), -Vector3::z(), Vector3::x()]);
        robot_from_sensor(&self.mounting()) * optical
    }

    /// The robot's origin and axes, in the world.
    pub(crate) fn stance(&self, relief: &Relief) -> (Vector, Rotation3<f32>) {
        let Self { x_m, y_m, heading_deg, .. } = *self;
        (Vector::new(x_m, y_m, relief.standing_m(x_m, y_m)), relief.attitude(x_m, y_m, heading_deg))
    }

    /// Differs from place to place, so that a sensor's noise does.
    pub(crate) fn seed(&self) -> u64 {
        let bits = [self.x_m, self.y_m, self.heading_deg].map(|value| u64::from(value.to_bits()));
        bits[0] ^ bits[1] << 16 ^ bits[2] << 32
    }

    /// The eye that is `right_m` to the right of the left camera.
    pub(crate) fn eye(&self, relief: &Relief, right_m: f32) -> Eye {
        let (robot, attitude) = self.stance(relief);
        let [roll, pitch, yaw] = [self.roll_deg, self.pitch_deg, self.yaw_deg].map(f32::to_radians);
        let turn = attitude * Rotation3::from_euler_angles(roll, pitch, yaw);
        let left = robot + attitude * Vector::new(self.forward_m, self.left_m, self.height_m);
        Eye { origin: left - turn * Vector::y() * right_m, turn, camera: self.camera() }
    }
}

/// From the frame of a sensor that has x forward, y left and z up.
pub(crate) fn robot_from_sensor(mounting: &Mounting) -> Isometry3<f64> {
    let [roll, pitch, yaw] =
        [mounting.roll_deg, mounting.pitch_deg, mounting.yaw_deg].map(|angle| f64::from(angle).to_radians());
    let place = [mounting.forward_m, mounting.left_m, mounting.height_m].map(f64::from);
    Isometry3::from_parts(place.into(), UnitQuaternion::from_euler_angles(roll, pitch, yaw))
}

pub(crate) struct Eye {
    origin: Vector,
    turn: Rotation3<f32>,
    camera: Camera,
}

impl Eye {
    pub fn ray(&self, x: usize, y: usize, lens: Option<&Lens>) -> Option<Ray> {
        let Camera { focal_x_px, centre_x_px, centre_y_px, .. } = self.camera;
        let mut seen = Vector::new(focal_x_px, centre_x_px - x as f32, centre_y_px - y as f32);
        if let Some(lens) = lens {
            let optical = lens.ray(Vector2::new(seen.y, seen.z).cast() / -f64::from(focal_x_px))?;
            seen = Vector3::new(optical.z, -optical.x, -optical.y).cast();
        }
        Some(Ray { origin: self.origin, direction: self.turn * seen.normalize() })
    }

    pub fn depth_m(&self, ray: &Ray, distance_m: f32) -> f32 {
        distance_m * ray.direction.dot(&self.turn.matrix().column(0))
    }
}
