//! A buffer that is zeroed by the cores that fill it.

use bytemuck::Zeroable;

use crate::beside;

/// Calls `fill` with the number and the values of each part, which are zero until then, [`beside`] a task.
///
/// Zeroing the whole first would take one core as long as many a step takes two.
#[expect(unsafe_code)]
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
