//! The record format, which the disk, export files and the fleet share.
//!
//! A record is one byte of format, a [`Change`] in postcard, and a CRC-32 of both. Every layout in
//! this file is stored data: add enum variants only at the end, and change nothing else.

use std::fmt;

use farfield_terrain::{BadModel, Learned, ModelId, StoredModel};
use serde::{Deserialize, Serialize};

use crate::{FORMAT, MemoryName, RobotName};

pub const MAX_RECORD_BYTES: usize = 256 << 20;

/// Keeps a record of tombstones within one chunk, and one message.
const IDS_PER_RECORD: usize = 200;

/// One step of a store's history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change<M = Learned> {
    Taught { memory: MemoryName, teacher: Teacher, model: M },
    Deleted { memory: MemoryName, ids: Vec<ModelId> },
    PauseSet { scope: Scope, flag: PauseFlag },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Teacher {
    pub robot: Option<RobotName>,
    /// For people to read and filter by. No merge depends on which clock was ahead.
    pub taught_at_unix_ms: i64,
}

/// What a pause of learning covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scope {
    Memory(MemoryName),
    /// This robot, in every memory.
    Robot(RobotName),
}

/// A last-writer-wins register. The higher version wins, and in a tie the pause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PauseFlag {
    /// One more than that of the flag which its setter knew.
    pub version: u64,
    pub paused: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum BadRecord {
    #[error("its checksum does not match")]
    Checksum,
    #[error("it is in format {0}, but this release reads only format {FORMAT}")]
    Format(u8),
    #[error("it does not decode, and may come from a newer release: {0}")]
    Undecodable(#[from] postcard::DeserializerError<postcard::UnexpectedEnd, std::convert::Infallible>),
    #[error(transparent)]
    Model(#[from] BadModel),
}

impl Change {
    /// The changes that give these ids their tombstones.
    pub(crate) fn deleting(memory: &MemoryName, ids: &[ModelId]) -> Vec<Self> {
        ids.chunks(IDS_PER_RECORD)
            .map(|ids| Self::Deleted { memory: memory.clone(), ids: ids.into() })
            .collect()
    }

    pub fn encode(&self) -> Vec<u8> {
        let stored = match self {
            Self::Taught { memory, teacher, model } => {
                Change::Taught { memory: memory.clone(), teacher: teacher.clone(), model: &model.bytes[..] }
            }
            Self::Deleted { memory, ids } => Change::Deleted { memory: memory.clone(), ids: ids.clone() },
            Self::PauseSet { scope, flag } => Change::PauseSet { scope: scope.clone(), flag: *flag },
        };
        add_checksum(postcard::to_vec(&(FORMAT, stored)).expect("changes hold only plain data"))
    }

    /// Reads and checks a record, and the model in it.
    pub fn decode(record: &[u8]) -> Result<Self, BadRecord> {
        let (&format, body) =
            strip_checksum(record).and_then(<[u8]>::split_first).ok_or(BadRecord::Checksum)?;
        if format != FORMAT {
            return Err(BadRecord::Format(format));
        }
        Ok(match postcard::from_bytes::<Change<&[u8]>>(body)? {
            Change::Taught { memory, teacher, model } => {
                let model = Learned { known: StoredModel::decode(model)?, bytes: model.into() };
                Self::Taught { memory, teacher, model }
            }
            Change::Deleted { memory, ids } => Self::Deleted { memory, ids },
            Change::PauseSet { scope, flag } => Self::PauseSet { scope, flag },
        })
    }

    /// `None` for the pause of a robot, which belongs to no one memory.
    pub fn memory(&self) -> Option<&MemoryName> {
        match self {
            Self::Taught { memory, .. }
            | Self::Deleted { memory, .. }
            | Self::PauseSet { scope: Scope::Memory(memory), .. } => Some(memory),
            Self::PauseSet { scope: Scope::Robot(_), .. } => None,
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Memory(memory) => write!(f, "memory \"{memory}\""),
            Self::Robot(robot) => write!(f, "robot \"{robot}\""),
        }
    }
}

/// Appends a checksum.
pub(crate) fn add_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The bytes before the checksum, if it matches.
pub(crate) fn strip_checksum(checked: &[u8]) -> Option<&[u8]> {
    let (bytes, checksum) = checked.split_last_chunk()?;
    (crc32fast::hash(bytes).to_le_bytes() == *checksum).then_some(bytes)
}
