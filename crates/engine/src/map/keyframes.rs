//! Chooses the frames whose far field is merged. From almost the same place, it would only say the same again.

use std::collections::VecDeque;

use super::Visit;

/// A twentieth of the usual near range, past which predictions begin.
const APART_M: f64 = 0.5;
const APART_DEG: f64 = 2.0;
/// What appears far from a parked robot is in its map within this time.
const APART_NS: u64 = 500_000_000;
/// More than any robot has cameras.
const MOST_HELD: usize = 32;

/// Latest first.
#[derive(Default)]
pub struct Keyframes(VecDeque<Keyframe>);

struct Keyframe {
    camera: String,
    stamp_ns: i64,
    place_m: [f64; 2],
    heading_rad: f64,
}

impl Keyframes {
    /// Whether a frame is one. `yaw_rad` is its camera's, from the robot's heading. With no stamps, every frame is.
    pub fn admit(&mut self, &Visit { camera, stamp_ns, pose, .. }: &Visit, yaw_rad: f32) -> bool {
        let heading_rad = pose.heading_rad() + f64::from(yaw_rad);
        let is_alike = |held: &Keyframe| {
            held.camera == camera
                && (1..APART_NS).contains(&held.stamp_ns.abs_diff(stamp_ns))
                && (held.place_m[0] - pose.x_m).hypot(held.place_m[1] - pose.y_m) < APART_M
                && (held.heading_rad - heading_rad).cos() > APART_DEG.to_radians().cos()
        };
        if self.0.iter().any(is_alike) {
            return false;
        }
        self.0.truncate(MOST_HELD - 1);
        self.0.push_front(Keyframe {
            camera: camera.into(),
            stamp_ns,
            place_m: [pose.x_m, pose.y_m],
            heading_rad,
        });
        true
    }
}
