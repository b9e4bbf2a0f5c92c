//! A record is kept as one or more chunks, each a sled value.
//!
//! A chunk names its own place and carries its own checksum, so it can be found in the raw file
//! when sled can no longer read that.

use serde::{Deserialize, Serialize};

use crate::change::{add_checksum, strip_checksum};

pub const MAGIC: &[u8] = b"\xFAff1";

/// sled moves a page of over 128 KiB to a file that it never syncs, and a page holds some 20 values.
const MAX_PAYLOAD_BYTES: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct Chunk<'a> {
    /// The record's place in the log.
    pub position: u64,
    pub part: u32,
    /// Zero in the one chunk that stands for an erased record.
    pub parts: u32,
    pub payload: &'a [u8],
}

impl<'a> Chunk<'a> {
    pub fn split(position: u64, record: &'a [u8]) -> impl Iterator<Item = Self> {
        let parts = record.len().div_ceil(MAX_PAYLOAD_BYTES) as u32;
        let payloads = record.chunks(MAX_PAYLOAD_BYTES);
        (0..).zip(payloads).map(move |(part, payload)| Self { position, part, parts, payload })
    }

    pub fn erased(position: u64) -> Self {
        Self { position, part: 0, parts: 0, payload: &[] }
    }

    pub fn encode(&self) -> Vec<u8> {
        add_checksum([MAGIC, &postcard::to_vec(self).expect("chunks hold only plain data")].concat())
    }

    /// The chunk that `bytes` starts with, if it is whole, and its length.
    pub fn decode(bytes: &'a [u8]) -> Option<(Self, usize)> {
        let (chunk, rest) = postcard::take_from_bytes(bytes.strip_prefix(MAGIC)?).ok()?;
        let length = bytes.len() - rest.len() + size_of::<u32>();
        strip_checksum(bytes.get(..length)?).map(|_| (chunk, length))
    }
}

/// About what a record takes in sled, before sled's stale copies of it.
pub fn stored_bytes(record_bytes: usize) -> u64 {
    /// The key and the chunk's header take 30, and sled's own bookkeeping the rest.
    const OVERHEAD_BYTES: usize = 80;
    (record_bytes + record_bytes.div_ceil(MAX_PAYLOAD_BYTES) * OVERHEAD_BYTES) as u64
}

/// Keys sort in the order of the log.
pub fn key(position: u64, part: u32) -> Vec<u8> {
    [&position.to_be_bytes()[..], &part.to_be_bytes()].concat()
}
