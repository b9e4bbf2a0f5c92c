//! Whose poses a file holds, and from those, the robot's.

use std::f64::consts::FRAC_1_SQRT_2;

use farfield_geometry::{Mounting, Pose};
use nalgebra::{Isometry3, UnitQuaternion, Vector3};
use serde::Deserialize;

use super::table::Row;

/// The frame whose poses a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PosesOf {
    /// x forward, y left and z up, with its origin on the ground.
    Robot,
    /// The optical frame: x right, y down and z forward.
    Camera,
    /// The LiDAR's own frame.
    Cloud,
}

/// Turns each row into the robot's pose in a fixed frame whose z is up.
pub fn to_robot(
    rows: &mut [Row],
    subject: Option<PosesOf>,
    mounting: &Mounting,
    camera_from_cloud: Option<Pose>,
) -> Result<(), String> {
    let robot_from_subject = match subject {
        None if !is_upright(rows) || travels_along_z(rows) => {
            return Err("these do not look like a robot's poses, with x forward and z up. If they are the \
                camera's, as KITTI's and TUM's own are, put poses_of = \"camera\" in the camera file"
                .into());
        }
        None | Some(PosesOf::Robot) => Isometry3::identity(),
        Some(PosesOf::Camera) => robot_from_camera(mounting),
        Some(PosesOf::Cloud) => {
            let transform = camera_from_cloud.ok_or("poses_of = \"cloud\" needs camera_from_cloud")?;
            robot_from_camera(mounting) * transform.isometry()
        }
    };
    // Odometry takes the sensor's first place for its fixed frame, whose z need not be up.
    let starts_at_origin =
        rows[0].pose.translation.vector.norm() < 1e-3 && rows[0].pose.rotation.angle() < 1e-3;
    rows.iter_mut().for_each(|row| row.pose *= robot_from_subject.inverse());
    if starts_at_origin || !is_upright(rows) {
        rows.iter_mut().for_each(|row| row.pose = robot_from_subject * row.pose);
    }
    match is_upright(rows) {
        true => Ok(()),
        false => {
            Err("by these poses the robot is not upright: check poses_of and the mounting in the camera \
            file, and that qw comes last"
                .into())
        }
    }
}

/// Within 45 degrees, on average.
fn is_upright(rows: &[Row]) -> bool {
    let ups = rows.iter().map(|row| (row.pose.rotation * Vector3::z()).z);
    ups.sum::<f64>() > FRAC_1_SQRT_2 * rows.len() as f64
}

/// A camera moves along its own z axis, and a robot across it.
fn travels_along_z(rows: &[Row]) -> bool {
    let steps = || rows.windows(2).map(|pair| pair[0].pose.inv_mul(&pair[1].pose).translation.vector);
    let along_m = steps().map(|step| step.z).sum::<f64>().abs();
    // Less than this may be a parked robot's drifting height.
    along_m > 0.5 && along_m > steps().map(|step| step.xy().norm()).sum()
}

fn robot_from_camera(mounting: &Mounting) -> Isometry3<f64> {
    let Mounting { height_m, pitch_deg, roll_deg, yaw_deg, forward_m, left_m } = *mounting;
    let [roll, pitch, yaw] = [roll_deg, pitch_deg, yaw_deg].map(|angle| f64::from(angle).to_radians());
    let optical = UnitQuaternion::from_basis_unchecked(&[-Vector3::y(), -Vector3::z(), Vector3::x()]);
    let place = Vector3::new(forward_m, left_m, height_m).cast::<f64>();
    Isometry3::from_parts(place.into(), UnitQuaternion::from_euler_angles(roll, pitch, yaw) * optical)
}
