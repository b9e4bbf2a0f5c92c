//! How much free disk each kind of write needs.
//!
//! sled must be reopened once it has met a full disk, so writes are refused a little before that.
//! Models are refused first, which leaves room for the deletions that will make more.

use crate::state::State;

/// Tombstones, pauses and bookmarks are written down to here.
pub const MIN_FREE_BYTES: u64 = 2 << 20;
const MIN_HEADROOM_BYTES: u64 = 8 << 20;
/// About what a model's tombstone takes in sled, so that every model can be deleted.
const HEADROOM_BYTES_PER_RECORD: u64 = 32;
/// sled writes a value again each time its page is consolidated or split.
const WRITE_AMPLIFICATION: u64 = 6;

/// With less free than this, the disk counts as full.
pub fn headroom_bytes(state: &State) -> u64 {
    MIN_HEADROOM_BYTES + (state.log_end - state.obsolete_records) * HEADROOM_BYTES_PER_RECORD
}

/// The most that writing a value can take from the disk.
pub fn cost_bytes(value_bytes: usize) -> u64 {
    value_bytes as u64 * WRITE_AMPLIFICATION
}

/// The free space needed to write a model. The last one may take up to half of the headroom.
pub fn needed_for_model(record_bytes: usize, state: &State) -> u64 {
    let headroom = headroom_bytes(state);
    headroom.max(headroom / 2 + cost_bytes(record_bytes))
}

/// The free space needed to write anything but a model.
pub fn needed_for_other(value_bytes: usize) -> u64 {
    MIN_FREE_BYTES + cost_bytes(value_bytes)
}
