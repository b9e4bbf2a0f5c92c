//! The positions of the log that compaction left out of sled, where even an erased record would
//! cost 150 bytes for ever.

use std::io;
use std::path::Path;

use crate::change::add_checksum;
use crate::folder::{read_checked, write_whole};

const FILE: &str = "dropped";

/// One bit for each position, lowest first. It is kept in the database's folder.
pub struct DroppedPositions(Vec<u8>);

impl DroppedPositions {
    pub fn new(is_dropped: &[bool]) -> Self {
        let byte = |bits: &[bool]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
        Self(is_dropped.chunks(8).map(byte).collect())
    }

    /// A damaged file counts as empty. Its positions are then reported as lost, though no model is.
    pub fn load(database: &Path) -> io::Result<Self> {
        Ok(Self(read_checked(&database.join(FILE))?.unwrap_or_default()))
    }

    pub fn save(&self, database: &Path) -> io::Result<()> {
        write_whole(&database.join(FILE), &add_checksum(self.0.clone()))
    }

    pub fn contains(&self, position: u64) -> bool {
        self.0.get((position / 8) as usize).is_some_and(|byte| byte >> (position % 8) & 1 == 1)
    }
}
