//! Rigid transforms as files give them.

use farfield_geometry::Pose;
use nalgebra::{Isometry3, Matrix3, Rotation3, UnitQuaternion, Vector3};
use serde::Deserialize;

/// A table of `x_m`, `y_m`, `z_m`, `qx`, `qy`, `qz` and `qw`, or of one `matrix`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Table")]
pub struct Transform(pub Pose);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rows {
    matrix: Vec<Vec<f64>>,
}

impl TryFrom<toml::Table> for Transform {
    type Error = String;

    fn try_from(table: toml::Table) -> Result<Self, String> {
        let problem = |error: toml::de::Error| error.message().to_owned();
        let pose: Pose = if table.contains_key("matrix") {
            let Rows { matrix } = table.try_into().map_err(problem)?;
            if matrix.iter().any(|row| row.len() != 4) {
                return Err("expected four numbers in each row of the matrix".into());
            }
            from_matrix(&matrix.concat())?.into()
        } else {
            table.try_into().map_err(problem)?
        };
        // As the server allows: further than this, the unit is not metres.
        pose.check(100.0).map_err(|fault| fault.to_string())?;
        Ok(Self(pose))
    }
}

/// From a matrix of 3 x 4 or 4 x 4, row by row.
pub(crate) fn from_matrix(values: &[f64]) -> Result<Isometry3<f64>, String> {
    if !matches!(values.get(12..), Some([] | [0.0, 0.0, 0.0, 1.0])) {
        return Err("expected a matrix of three rows, or of four that end with 0, 0, 0, 1".into());
    }
    let turn = Matrix3::from_fn(|row, column| values[4 * row + column]);
    // Loose enough for a matrix that was written with three decimals.
    if !(turn.is_orthogonal(0.01) && turn.determinant() > 0.0) {
        return Err("the matrix's first three columns are not a rotation".into());
    }
    let turn = UnitQuaternion::from_rotation_matrix(&Rotation3::from_matrix_unchecked(turn));
    let shift = Vector3::from_fn(|row, _| values[4 * row + 3]);
    Ok(Isometry3::from_parts(shift.into(), UnitQuaternion::new_normalize(turn.into_inner())))
}
