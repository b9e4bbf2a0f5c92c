//! Tells a robot that has driven on, perhaps unheard, from one whose pose has jumped.

use farfield_geometry::Pose;
use nalgebra::Vector2;

use super::Visit;

/// A localiser's ordinary corrections are smaller than this.
const SLACK_M: f64 = 2.0;
/// Past this, so little of the old map is near that starting afresh loses nothing.
const LONGEST_GAP_M: f64 = 30.0;
/// Between frames that have no stamps.
const UNTIMED_GAP_M: f64 = 10.0;
/// A robot may have doubled its speed, and gained this many metres a second, since it was last heard.
const SPEED_GAIN: f64 = 5.0;
/// Taken for its speed until that is known: a car's, in town.
const FIRST_SPEED: f64 = 20.0;
/// No robot turns more than this, plus a whole turn each second.
const SLACK_DEG: f64 = 45.0;
/// A view is another one after this much movement. Less may be the noise of a parked robot's pose.
const MOVED_M: f64 = 0.15;
const MOVED_DEG: f64 = 3.0;
/// A robot that has kept still for this many frames is parked, and no longer dithering.
const PARKED_FRAMES: u32 = 20;

/// Why a frame began a new map.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Started {
    #[error("this is the robot's first frame since its map was reset or expired, or the node started")]
    First,
    #[error("the pose jumped by {moved_m:.1} m and {turned_deg:.0} degrees")]
    Jumped { moved_m: f64, turned_deg: f64 },
}

pub struct Odometry {
    pub pose: Pose,
    pub stamp_ns: i64,
    /// In metres a second.
    speed: f64,
    /// Where the last new view was from.
    viewpoint: Pose,
    still_frames: u32,
    /// Whether its last turn on the spot was to the left.
    went_left: Option<bool>,
    reversals: u32,
}

/// How a robot has been turning on the spot.
#[derive(Clone, Copy)]
pub struct Turning {
    /// Since its last view.
    pub has_turned: bool,
    /// How often it has turned back the other way, since it last drove or was parked.
    pub reversals: u32,
}

impl Odometry {
    pub fn new(&Visit { pose, stamp_ns, .. }: &Visit) -> Self {
        Self {
            pose,
            stamp_ns,
            speed: FIRST_SPEED,
            viewpoint: pose,
            still_frames: 0,
            went_left: None,
            reversals: 0,
        }
    }

    pub fn jump_to(&self, visit: &Visit) -> Option<Started> {
        let ((moved_m, turned_deg), seconds) = (apart(&self.pose, &visit.pose), self.seconds_to(visit));
        let is_possible = seconds.map_or(moved_m < UNTIMED_GAP_M, |seconds| {
            moved_m < (SLACK_M + seconds * (2.0 * self.speed + SPEED_GAIN)).min(LONGEST_GAP_M)
                && turned_deg < SLACK_DEG + 360.0 * seconds
        });
        // Odometry that has restarted is back at zero, and that takes a while.
        let has_restarted = seconds.is_some_and(|seconds| seconds > 2.0)
            && moved_m > SLACK_M
            && visit.pose.x_m.hypot(visit.pose.y_m) < MOVED_M;
        (!is_possible || has_restarted).then_some(Started::Jumped { moved_m, turned_deg })
    }

    pub fn advance(&mut self, visit: &Visit) -> Turning {
        // Over a shorter time, as between two cameras, noise would pass for speed.
        if let Some(seconds) = self.seconds_to(visit).filter(|&seconds| seconds > 0.02) {
            self.speed = (apart(&self.pose, &visit.pose).0 / seconds).max(0.5 * self.speed);
        }
        // Another camera's late frame only seems to turn back.
        let is_late = visit.stamp_ns < self.stamp_ns;
        (self.pose, self.stamp_ns) = (visit.pose, visit.stamp_ns);
        let (moved_m, turned_deg) = apart(&self.viewpoint, &visit.pose);
        let has_driven = moved_m > MOVED_M;
        let has_turned = !has_driven && turned_deg > MOVED_DEG;
        if has_turned && !is_late {
            let is_left = (visit.pose.heading_rad() - self.viewpoint.heading_rad()).sin() > 0.0;
            self.reversals += u32::from(self.went_left.replace(is_left) == Some(!is_left));
        }
        if has_driven || has_turned {
            (self.viewpoint, self.still_frames) = (visit.pose, 0);
        } else {
            self.still_frames = self.still_frames.saturating_add(1);
        }
        if has_driven || self.still_frames >= PARKED_FRAMES {
            (self.went_left, self.reversals) = (None, 0);
        }
        Turning { has_turned, reversals: self.reversals }
    }

    /// Either way, since two cameras' frames may arrive out of order.
    fn seconds_to(&self, visit: &Visit) -> Option<f64> {
        (self.stamp_ns != 0 || visit.stamp_ns != 0)
            .then(|| self.stamp_ns.abs_diff(visit.stamp_ns) as f64 / 1e9)
    }
}

/// Metres and degrees, seen from above, so that a drifting height does no harm.
fn apart(from: &Pose, to: &Pose) -> (f64, f64) {
    let turn = to.heading_rad() - from.heading_rad();
    (Vector2::new(to.x_m - from.x_m, to.y_m - from.y_m).norm(), turn.cos().acos().to_degrees())
}

#[cfg(test)]
mod tests {
    use nalgebra::{Isometry3, Vector3};

    use super::*;

    #[test]
    fn turning_back_is_a_reversal_and_a_late_frame_is_not() {
        let reversals = |stamps_ns: [i64; 4]| {
            let visits =
                [0.0, 0.2, 0.1, 0.3].into_iter().zip(stamps_ns).map(|(heading_rad, stamp_ns)| Visit {
                    camera: "",
                    stamp_ns,
                    pose: Isometry3::rotation(Vector3::z() * heading_rad).into(),
                    footprint: Default::default(),
                    difficulty: None,
                });
            let mut odometry = None;
            visits.fold(0, |_, visit| {
                odometry.get_or_insert_with(|| Odometry::new(&visit)).advance(&visit).reversals
            })
        };
        assert_eq!([reversals([1, 2, 3, 4]), reversals([1, 3, 2, 4])], [2, 0]);
    }
}
