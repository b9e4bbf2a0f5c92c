//! What the tests in `it` share: the real binary as a child process, and frames to send it.

pub mod crowd;
pub mod golden;
mod process;
pub mod rover;
pub mod scenes;
pub mod shots;

pub use process::{Launch, Server, farfield, stdout_of, wait_until};

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
