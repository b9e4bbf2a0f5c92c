//! Shares a store's change log with a fleet through NATS JetStream.
//!
//! NATS is only transport, and may lose anything. Each node keeps one promise: every change in its
//! log that it has not itself read from the stream, it sends. When the stream has lost something,
//! the node reads it again from the start, and so finds out what to send again, whoever wrote it.
//!
//! ```no_run
//! use farfield_fleet::{Fleet, Settings};
//! use farfield_store::Store;
//! use tokio_util::sync::CancellationToken;
//!
//! # async fn example() -> Result<(), farfield_fleet::FleetError> {
//! let (store, stop) = (Store::open("data", Default::default())?, CancellationToken::new());
//! let settings = Settings { urls: vec!["nats://127.0.0.1:4222".into()], ..Settings::default() };
//! let fleet = Fleet::start(store.clone(), &settings, stop.clone())?;
//! println!("{} changes are yet to be sent", fleet.status().outbox);
//!
//! stop.cancel();
//! fleet.stopped().await;
//! store.close();
//! # Ok(())
//! # }
//! ```
//!
//! # Where things are
//!
//! `node` keeps the `connection` up, opens the `stream`, and runs one `lane` for each of its
//! `subjects` filters. A lane is the replication loop: it merges what its `consumer` reads, sends
//! what is left in its `outbox`, and saves its `checkpoint` in the store.

mod checkpoint;
mod connection;
mod consumer;
mod error;
mod lane;
mod node;
mod outbox;
mod provision;
mod settings;
mod status;
mod stream;
mod subjects;

pub use error::FleetError;
pub use node::Fleet;
pub use settings::{MAX_FOLLOWED_MEMORIES, Settings};
pub use status::Status;
