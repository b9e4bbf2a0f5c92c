//! Shares a store's change log with a fleet through NATS JetStream.
//!
//! NATS is only transport, and may lose anything. Each node keeps one promise: every change in its
//! log that it has not itself read from the stream, it sends. When the stream has lost something,
//! the node reads it again from the start, and so finds out what to send again, whoever wrote it.

mod channel;
mod error;
mod lane;
mod link;
mod node;
mod outbox;
mod pull;
mod settings;
mod status;
mod subjects;

pub use error::FleetError;
pub use node::Fleet;
pub use settings::{MAX_FOLLOWED_MEMORIES, Settings};
pub use status::Status;
