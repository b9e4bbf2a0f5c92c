//! Images, labels and confidences, and pictures of them. Nothing here knows of cameras or models.
//!
//! ```
//! use farfield_raster::{GROUND, OBSTACLE, Raster, picture};
//!
//! let labels = Raster::from_fn(4, 2, |_, y| if y == 0 { OBSTACLE } else { GROUND });
//! assert_eq!(picture::labels(&labels.resized(8, 4)).size(), (8, 4));
//! ```

pub mod picture;

mod appearance;
mod labels;
mod raster;

pub use appearance::{Appearance, Encoder, FeatureImage, FeatureValues};
pub use labels::{Confidence, GROUND, OBSTACLE, UNKNOWN};
pub use raster::{Raster, Rgb, nearest, same_view, span};
