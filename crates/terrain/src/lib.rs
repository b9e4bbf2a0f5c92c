//! The mathematics of Farfield: features, models, geometry and the pipeline that joins them.
//!
//! Nothing here does I/O, depends on a clock or draws unseeded random numbers, so the same memory and
//! the same frame always give the same answer.

pub mod adaptive;
pub mod geometry;
pub mod paper;
pub mod path;
pub mod picture;
pub mod pipeline;
pub mod samples;

mod calibration;
mod cpu;
mod limits;
mod memory;
mod method;
mod methods;
mod model;
mod observation;
mod raster;
mod scene;

pub use cpu::Cpu;
pub use limits::within;
pub use memory::Memory;
pub use method::{Confidence, Method, Unteachable, Voter};
pub use methods::{MethodParams, Methods};
pub use model::{BadModel, Known, MethodName, Model, ModelId, Space};
pub use observation::Observation;
pub use raster::{Raster, Rgb};
pub use scene::{Appearance, FeatureImage, FeatureValues, GROUND, OBSTACLE, Scene, UNKNOWN};
