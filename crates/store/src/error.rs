use std::io;
use std::path::PathBuf;

use farfield_terrain::ModelId;

use crate::{FORMAT, MAX_RECORD_BYTES, MemoryName, Scope};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StoreError {
    #[error("model {id} was deleted from memory \"{memory}\", and deletions are permanent")]
    Deleted { memory: MemoryName, id: ModelId },
    #[error(
        "memory \"{memory}\" is at its limit of {limit} models: delete or prune some, or raise \
         max_models_per_memory"
    )]
    MemoryFull { memory: MemoryName, limit: usize },
    #[error("memory \"{memory}\" would pass the limit of {limit} memories: empty one, or raise max_memories")]
    TooManyMemories { memory: MemoryName, limit: usize },
    #[error("learning is paused for {0}")]
    Paused(Scope),
    #[error("a stored model may take {MAX_RECORD_BYTES} bytes, but this one takes {found}")]
    TooLarge { found: usize },
    #[error(
        "the disk of the data folder is full: nothing stored is lost, and writing resumes once there is \
         room; free some space, or delete half of the models"
    )]
    DiskFull,
    #[error("the disk is too slow or has stalled: {models} models are already waiting to be stored")]
    QueueFull { models: usize },
    #[error("another Farfield server is using {}: give each its own data folder", .0.display())]
    InUse(PathBuf),
    #[error("{what} is in format {found}, but this release reads only format {FORMAT}: upgrade Farfield")]
    NewerFormat { what: String, found: u32 },
    #[error("the data folder is damaged: {0}")]
    Damaged(String),
    /// The file given to an import is at fault.
    #[error("{0}")]
    BadArchive(String),
    #[error("{0}")]
    Io(String),
    #[error("the store is closed")]
    Closed,
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            _ => Self::Io(format!("cannot use the data folder: {error}")),
        }
    }
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        match error {
            // sled reports a file that ends too soon as a failed read.
            sled::Error::Io(error) if error.kind() != io::ErrorKind::UnexpectedEof => error.into(),
            other => Self::Damaged(other.to_string()),
        }
    }
}
