//! Shares the short steps of one frame among cores. It holds all of Farfield's `unsafe`.
//!
//! A step can be shorter than the time that a thread takes to wake, and a robot's other cores may be
//! busy. So a caller works too, and never waits for a helper that has not begun. Rayon gives neither
//! to a thread outside its pool, and inside one, a frame that waits may take up another robot's.

#![allow(unsafe_code)]

mod board;
mod helper;
mod placement;
mod team;

use bytemuck::Zeroable;
use parking_lot::Mutex;
pub use team::Awake;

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

/// Calls `fill` with the number and the values of each part, which are zero until then, [`beside`] a task.
///
/// Zeroing the whole first would take one core as long as many a step takes two.
pub fn filled<T: Zeroable + Copy + Send, R>(
    cores: usize,
    task: impl FnOnce() -> R,
    length: usize,
    part_length: usize,
    fill: impl Fn(usize, &mut [T]) + Sync,
) -> (R, Vec<T>) {
    let mut values = Vec::<T>::with_capacity(length);
    let parts = values.spare_capacity_mut()[..length].chunks_mut(part_length).enumerate();
    let zero_and_fill = |(number, part): (usize, &mut [std::mem::MaybeUninit<T>])| {
        // SAFETY: the part is borrowed alone, and zero bytes are a valid `T`.
        let part = unsafe {
            part.as_mut_ptr().write_bytes(0, part.len());
            part.assume_init_mut()
        };
        fill(number, part);
    };
    let result = beside(cores, task, parts, zero_and_fill);
    // SAFETY: `beside` has returned, so every part was written.
    unsafe { values.set_len(length) };
    (result, values)
}

#[cfg(test)]
mod tests;
