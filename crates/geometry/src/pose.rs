use farfield_check::{Invalid, within};
use nalgebra::{Isometry3, Quaternion, UnitQuaternion, Vector3};
use serde::{Deserialize, Serialize};

/// A rigid transform as a caller gives it: it takes a point from an inner frame to an outer one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pose {
    pub x_m: f64,
    pub y_m: f64,
    pub z_m: f64,
    pub qx: f64,
    pub qy: f64,
    pub qz: f64,
    pub qw: f64,
}

impl Pose {
    /// Each coordinate must be within `reach_m` of zero.
    pub fn check(&self, reach_m: f64) -> Result<(), Invalid> {
        for (field, found) in [("x_m", self.x_m), ("y_m", self.y_m), ("z_m", self.z_m)] {
            within(field, found, -reach_m..=reach_m)?;
        }
        // Loose enough for a quaternion that was written with three decimals.
        match self.quaternion().norm() {
            0.99..=1.01 => Ok(()),
            length => Err(Invalid::new(
                "qx, qy, qz and qw",
                format!("expected a unit quaternion, but its length is {length:.3}"),
            )),
        }
    }

    fn quaternion(&self) -> Quaternion<f64> {
        Quaternion::new(self.qw, self.qx, self.qy, self.qz)
    }

    pub fn isometry(&self) -> Isometry3<f64> {
        Isometry3::from_parts(
            Vector3::new(self.x_m, self.y_m, self.z_m).into(),
            UnitQuaternion::new_normalize(self.quaternion()),
        )
    }

    /// Where the inner frame's x axis points, seen from above.
    pub fn heading_rad(&self) -> f64 {
        self.isometry().rotation.euler_angles().2
    }
}

impl From<Isometry3<f64>> for Pose {
    fn from(Isometry3 { translation: at, rotation: turn }: Isometry3<f64>) -> Self {
        Self { x_m: at.x, y_m: at.y, z_m: at.z, qx: turn.i, qy: turn.j, qz: turn.k, qw: turn.w }
    }
}
