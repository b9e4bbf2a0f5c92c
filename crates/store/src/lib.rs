//! Farfield's durable model store: an append-only log of [`Change`]s in sled, and in-memory
//! snapshots of what they add up to.
//!
//! Models are immutable and named by their content, and a deletion leaves a permanent tombstone, so
//! changes can be merged in any order and any number of times. Readers take a snapshot and never
//! wait for the disk. A change enters the snapshots only once it would survive a power cut.
//!
//! ```
//! use farfield_store::{ImportOptions, MemoryName, Scope, Settings, Store, StoreError};
//!
//! # let (folder, other_folder) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let (store, farm) = (Store::open(&folder, Settings::default())?, "farm".parse::<MemoryName>()?);
//! store.set_paused(Scope::Memory(farm.clone()), true)?;
//! assert!(store.snapshot(&farm).is_empty());
//!
//! let mut backup = Vec::new();
//! store.export(&[], &mut backup)?;
//! let restored = Store::open(&other_folder, Settings::default())?;
//! restored.import(&backup[..], &ImportOptions::default())?;
//! std::assert_matches!(restored.may_teach(&farm, None), Err(StoreError::Paused(_)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where things are
//!
//! | Job | Modules |
//! |---|---|
//! | The calls on a [`Store`] | `store`, `pending`, `query`, `export`, `import`, `health` |
//! | The merge rule | `state` |
//! | A write, from the queue to the sync | `writer`, `batch`, `space` |
//! | Stored bytes | `change`, `chunk`, `log`, `dropped`, `folder` |
//! | Opening, repair and giving space back | `recovery`, `salvage`, `compaction` |

mod batch;
mod change;
mod chunk;
mod compaction;
mod dropped;
mod error;
mod export;
mod folder;
mod health;
mod import;
mod log;
mod names;
mod pending;
mod query;
mod recovery;
mod salvage;
mod settings;
mod space;
mod state;
mod store;
mod writer;

pub use batch::MergeCounts;
pub use change::{BadRecord, Change, MAX_RECORD_BYTES, PauseFlag, Scope, Teacher};
pub use error::StoreError;
pub use export::Exported;
pub use health::Health;
pub use import::ImportOptions;
pub use names::{BadName, MAX_NAME_BYTES, MemoryName, RobotName};
pub use pending::{MAX_PENDING_MODELS, PendingWrite};
pub use query::{Filter, MemoryInfo, Page, PageToken};
pub use settings::Settings;
pub use state::ModelRecord;
pub use store::{Store, Taught};

/// The version of the data folder, of each record and of an export file.
pub const FORMAT: u8 = 1;
