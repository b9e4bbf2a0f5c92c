//! What driving teaches: how ground that looks a certain way feels, and which standing things give way.
//!
//! Each [`Model`] is one prototype: a point in feature space, with the difficulty that a robot felt there.
//! [`Prototypes`] answers a frame by kernel regression on them, and learns as a condensed nearest neighbour
//! classifier does (Hart, 1968): a stretch of driving adds a prototype only if it is new or was mispredicted.
//!
//! This is not a [`Method`](crate::Method), since it joins every method's answer and replaces none.

mod features;
mod learn;
mod metric;
mod model;
mod predict;
mod prototypes;
#[cfg(test)]
mod tests;

pub use features::{Features, space};
pub use learn::Stretch;
pub use model::Model;
pub use predict::Crossable;
pub use prototypes::Prototypes;

/// A difficulty below this is the ordinary slip of firm ground, and costs nothing.
pub const EASY: f32 = 0.15;
