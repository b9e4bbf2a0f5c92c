//! Farfield's durable model store: a log of [`Change`]s in sled, and snapshots of what they add up to.
//!
//! Models are immutable and named by their content, and deletions are permanent marks, so changes
//! can be merged in any order and any number of times. Readers take a snapshot and never wait for
//! the disk. A change enters the snapshots only once it would survive a power cut.

mod archive;
mod cell;
mod change;
mod error;
mod folder;
mod log;
mod names;
mod query;
mod recovery;
mod salvage;
mod settings;
mod state;
mod store;
mod writer;

pub use archive::{Exported, ImportOptions};
pub use change::{BadRecord, Change, MAX_RECORD_BYTES, Scope, Switch, Teacher};
pub use error::StoreError;
pub use names::{BadName, MAX_NAME_BYTES, MemoryName, RobotName};
pub use query::{Filter, MemoryInfo, Page, PageToken};
pub use settings::Settings;
pub use state::StoredModel;
pub use store::{Health, Store, Taught};
pub use writer::Tally;

/// The version of the data folder, of each record and of an export file.
pub const FORMAT: u8 = 1;
