//! Labelled points of a frame and their feature vectors, for any method to learn from or score on.

mod features;
mod grid;
mod labelled;

pub use features::{read_feature_rows, read_features};
pub use grid::{labels_on_grid, trimmed_labels_on_grid};
pub use labelled::{Labelled, Point};
