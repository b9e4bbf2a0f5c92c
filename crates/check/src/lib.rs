//! An error that names the field at fault, for settings, camera files and requests alike.
//!
//! The field is data, so that each caller can say where it came from.
//!
//! ```
//! let error = farfield_check::within("height_m", -1.0, 0.0..=100.0).unwrap_err();
//! assert_eq!(error.under("mounting").to_string(), "mounting.height_m: expected 0 to 100, but found -1");
//! ```

use std::fmt::Display;
use std::ops::RangeInclusive;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct Invalid {
    pub field: String,
    pub problem: String,
}

impl Invalid {
    pub fn new(field: impl Display, problem: impl Display) -> Self {
        Self { field: field.to_string(), problem: problem.to_string() }
    }

    /// The same fault, seen from the message or table that holds the field.
    pub fn under(self, parent: &str) -> Self {
        Self { field: format!("{parent}.{}", self.field), ..self }
    }
}

/// A NaN is within no range.
pub fn within<T: PartialOrd + Display>(
    field: &str,
    found: T,
    range: RangeInclusive<T>,
) -> Result<(), Invalid> {
    match range.contains(&found) {
        true => Ok(()),
        false => Err(Invalid::new(
            field,
            format!("expected {} to {}, but found {found}", range.start(), range.end()),
        )),
    }
}
