//! Labelled points of a frame and their feature vectors, for any method to learn from or score on.

mod grid;
mod labelled;

pub use grid::{labels_on_grid, read_features};
pub use labelled::{Labelled, Point};
