//! How far a lane has got, kept as a bookmark in the store.

use farfield_store::{Store, StoreError};
use serde::{Deserialize, Serialize};

use crate::stream::StreamPosition;

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// As saved, it says that the log up to `shared` and the stream up to `read` hold the same changes.
/// It lies in the log's own database, so it is as true of any copy of that. Its layout is stored data.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub shared: u64,
    pub read: StreamPosition,
    /// What the stream had dropped before this reading of it began.
    pub losses: u64,
    pub set_aside: u64,
    /// Another release may understand what this one set aside.
    pub release: String,
}

impl Checkpoint {
    /// The start of the stream is always a safe place to go on from, so it stands in for a
    /// checkpoint that cannot be read.
    pub fn load(store: &Store, filter: &str) -> Self {
        let saved = store.bookmark(filter).ok().flatten().and_then(|b| postcard::from_bytes::<Self>(&b).ok());
        saved.filter(|saved| saved.set_aside == 0 || saved.release == RELEASE).unwrap_or_default()
    }

    pub fn save(&self, store: &Store, filter: &str) -> Result<(), StoreError> {
        store.set_bookmark(filter, postcard::to_vec(self).expect("a checkpoint is plain data"))
    }
}
