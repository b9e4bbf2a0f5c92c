//! Shares the short steps of one frame among cores. It holds all of Farfield's `unsafe`.
//!
//! A step can be shorter than the time that a thread takes to wake, and a robot's other cores may be
//! busy. So a caller works too, and never waits for a helper that has not begun. Rayon gives neither
//! to a thread outside its pool, and inside one, a frame that waits may take up another robot's.

mod board;
mod buffer;
mod helper;
mod placement;
mod team;

pub use buffer::filled;
pub use helper::Loan;
use parking_lot::Mutex;
pub use team::lend_core;

/// Runs `task` on this thread while further cores start on the parts, then joins them.
///
/// When it returns, every part is done. `task` may share work of its own, which helpers then take first.
pub fn beside<Part, R>(
    cores: usize,
    task: impl FnOnce() -> R,
    parts: impl Iterator<Item = Part> + Send,
    work: impl Fn(Part) + Sync,
) -> R {
    let parts = Mutex::new(parts.fuse());
    let take_part = || {
        let next = parts.lock().next();
        next.map(&work).is_some()
    };
    team::with_help(cores.saturating_sub(1), &take_part, || {
        let result = task();
        while take_part() {}
        result
    })
}

#[cfg(test)]
mod tests;
