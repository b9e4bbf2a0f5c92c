use std::fmt::Display;
use std::ops::RangeInclusive;

/// The error starts with the name of the field. A NaN is within no range.
pub fn within<T: PartialOrd + Display>(
    field: &str,
    found: T,
    range: RangeInclusive<T>,
) -> Result<(), String> {
    match range.contains(&found) {
        true => Ok(()),
        false => Err(format!("{field}: expected {} to {}, but found {found}", range.start(), range.end())),
    }
}
