//! The *site* is the frame that the ground is measured in: the robot's own, levelled.
//!
//! Its z axis is gravity's if the frame has a pose, and otherwise square to the ground nearest the robot.

use nalgebra::{Matrix3, Rotation3, Vector2, Vector3};

use crate::{Mounting, Plane, Pose};

#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// Turns the camera's axes into the site's.
    pub rotation: Matrix3<f32>,
    pub camera_m: Vector3<f32>,
    pub has_gravity: bool,
}

impl Site {
    pub(crate) fn new(plane: &Plane, mounting: &Mounting, pose: Option<&Pose>) -> Self {
        // The optical axis would do, but for a camera that looks straight down.
        let heading = match mounting.plane() {
            Some(_) => Plane::from_pose(1.0, mounting.pitch_deg + 90.0, mounting.roll_deg).down,
            None => Vector3::z(),
        };
        let under_robot = pose.and(mounting.plane()).unwrap_or(*plane);
        let left = heading.cross(&under_robot.down).normalize();
        let axes =
            Matrix3::from_columns(&[under_robot.down.cross(&left), left, -under_robot.down]).transpose();
        let yaw = Rotation3::from_euler_angles(0.0, 0.0, mounting.yaw_deg.to_radians());
        let (roll, pitch, _) = pose.map_or((0.0, 0.0, 0.0), |pose| pose.isometry().rotation.euler_angles());
        let tilt = Rotation3::from_euler_angles(roll as f32, pitch as f32, 0.0);
        Self {
            rotation: tilt * yaw * axes,
            camera_m: tilt * Vector3::new(mounting.forward_m, mounting.left_m, under_robot.camera_height_m),
            has_gravity: pose.is_some(),
        }
    }

    #[inline(always)]
    pub fn point(&self, in_camera: &Vector3<f32>) -> Vector3<f32> {
        self.rotation * in_camera + self.camera_m
    }

    /// A plane of the camera's frame, in the site's.
    pub(crate) fn incline(&self, plane: &Plane) -> Incline {
        let down = self.rotation * plane.down;
        // Steeper than 80 degrees is no ground, and would divide by zero.
        let upright = (-down.z).max(0.17);
        let slope = down.xy() / upright;
        Incline {
            slope,
            z_m: self.camera_m.z - plane.camera_height_m / upright - slope.dot(&self.camera_m.xy()),
        }
    }
}

/// A plane in the site's frame.
#[derive(Clone, Copy, Debug)]
pub struct Incline {
    /// Metres of rise for each metre along x and y.
    pub slope: Vector2<f32>,
    /// At the site's origin.
    pub z_m: f32,
}

impl Incline {
    #[inline(always)]
    pub fn z_at(&self, place_m: Vector2<f32>) -> f32 {
        self.z_m + self.slope.dot(&place_m)
    }
}
