//! What is known of a reading or a pixel. The two low bits are its label, so a plain label is also a kind.

use farfield_raster::{GROUND, OBSTACLE, UNKNOWN};

pub const LABEL_BITS: u8 = 3;
/// Set on what range has measured, whatever its label.
pub const MEASURED: u8 = 4;
/// Set on what is measured not to be ground, though it is not labelled an obstacle.
pub const NOT_GROUND: u8 = 8;

pub const LEVEL: u8 = GROUND | MEASURED;
/// Stands above the ground, or is ground too steep to drive on.
pub const RAISED: u8 = OBSTACLE | MEASURED;
/// Lies below it.
pub const HOLE: u8 = OBSTACLE | MEASURED | 16;
/// Ground that is steeper than the robot's limit, but not so surely that it is lethal, and what lies on top of it.
pub const BANK: u8 = OBSTACLE | MEASURED | 32;
/// Between the two thresholds, but lying flat.
pub const ROUGH: u8 = UNKNOWN | MEASURED;
/// Smooth, but so near the robot's limit of slope that it should not teach what ground looks like.
pub const STEEP: u8 = ROUGH | 16;
/// A sheer face that is lower than an obstacle, such as a kerb's or a log's.
pub const STEP: u8 = UNKNOWN | MEASURED | NOT_GROUND;
/// Stands up just beyond the near range, where readings are not trusted enough to teach or to be lethal.
pub const BEYOND: u8 = STEP | 16;
/// Stands above the ground, but the caller says that it can be crossed.
pub const CROSSABLE: u8 = LEVEL | 16;
/// Stands above the ground, but is low, and looks like what robots have driven through. It has no label, since
/// it would teach robots that cannot cross it that it is ground.
pub const YIELDING: u8 = ROUGH | 32;

#[inline(always)]
pub fn is_not_ground(kind: u8) -> bool {
    kind & (OBSTACLE | NOT_GROUND) != 0
}

/// A measured kind with the caller's label on top.
#[inline]
pub fn overridden(measured: u8, label: u8) -> u8 {
    if label == UNKNOWN || label == measured & LABEL_BITS {
        measured
    } else if label == GROUND && measured & MEASURED != 0 {
        CROSSABLE
    } else {
        label
    }
}
