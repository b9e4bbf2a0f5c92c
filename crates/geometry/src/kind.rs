//! What is known of a pixel. The two low bits are its label, so a plain label is also a kind.

use farfield_raster::{GROUND, OBSTACLE, UNKNOWN};

pub const LABEL_BITS: u8 = 3;

/// Measured to stand above the ground.
pub const RAISED: u8 = OBSTACLE | 4;
/// Measured to lie below it.
pub const HOLE: u8 = OBSTACLE | 8;
/// Measured, but between the two thresholds.
pub const ROUGH: u8 = UNKNOWN | 4;
/// Measured to stand above the ground, but the caller says that it can be crossed.
pub const CROSSABLE: u8 = GROUND | 4;

/// A measured kind with the caller's label on top.
#[inline]
pub fn overridden(measured: u8, label: u8) -> u8 {
    if label == UNKNOWN || label == measured & LABEL_BITS {
        measured
    } else if label == GROUND && (measured == RAISED || measured == ROUGH) {
        CROSSABLE
    } else {
        label
    }
}
