//! The Farfield server, as a library.
//!
//! A frame goes one way: `gate` (token, admission), `rpc`, `wire` (checked types), `frames` (the
//! pipeline and the store), and `wire` again.

mod access;
mod admission;
mod error;
mod frames;
mod gate;
mod lessons;
mod manage;
mod metrics;
mod node;
mod rpc;
mod serve;
mod settings;
mod usage;
mod view;
mod wire;

pub use access::{AccessFolder, Grants};
pub use farfield_store::RobotName;
pub use serve::{Server, StartError};
pub use settings::{DEFAULT_CONFIG, Flags, Settings};
