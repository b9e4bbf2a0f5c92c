//! Scalar steps that leave the loop around them free to run on vectors.

/// `if`, with no branch. Nested `if`s may compile to a jump table, and their loop then stays scalar.
pub use std::hint::select_unpredictable as pick;

/// One instruction, unlike `f32::min`. A NaN in `value` gives `limit`.
#[inline(always)]
pub fn at_most(value: f32, limit: f32) -> f32 {
    if value < limit { value } else { limit }
}

#[inline(always)]
pub fn at_least(value: f32, limit: f32) -> f32 {
    if value > limit { value } else { limit }
}

#[inline(always)]
pub fn replace_if(is_due: bool, held: &mut f32, new: f32) {
    // Without the sum this compiles to a masked store, which is many times slower on AMD.
    *held = pick(is_due, new, *held) + 0.0;
}
