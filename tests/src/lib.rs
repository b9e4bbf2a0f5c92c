//! What the tests in `tests/it` share: the real binary as a child process, and frames to send it.

mod process;
pub mod scenes;

pub use process::{Launch, Server, farfield, stdout_of, wait_until};
