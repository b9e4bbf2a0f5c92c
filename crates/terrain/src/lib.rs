//! Features, the three methods, their models, and the memory that holds them.
//!
//! Nothing here knows of cameras, does I/O, reads a clock or draws unseeded random numbers, so the same
//! memory and the same scene always give the same answer.
//!
//! ```
//! use farfield_parallel::Cpu;
//! use farfield_raster::{Appearance, GROUND, Raster, UNKNOWN};
//! use farfield_terrain::{Job, Memory, Method, Scene, adaptive::Adaptive};
//!
//! // Sand below a hedge, with only the nearest sand labelled.
//! let image = Raster::from_fn(160, 120, |_, y| if y < 60 { [30, 70, 30] } else { [190, 160, 110] });
//! let labels = Raster::from_fn(160, 120, |_, y| if y < 80 { UNKNOWN } else { GROUND });
//! let image = Appearance::Colour(image);
//! let scene = Scene::new(&image, Some(&labels));
//!
//! let memory = Memory::default();
//! let answer = Adaptive::default().classify(&scene, Job::new(&memory, 20, Cpu::best()), &mut |_stage| ()).confidence;
//! assert!(answer.ground.at(80, 70) > 200 && answer.ground.at(80, 30) < 20);
//! ```

pub mod adaptive;
pub mod difficulty;
pub mod paper;
pub mod path;
pub mod samples;

mod block;
mod ensemble;
mod learning;
mod memory;
mod method;
mod methods;
mod model;
mod pruning;
mod selection;

pub use ensemble::Ensemble;
pub use learning::{Learned, Learning, MemoryUpdate, Unteachable};
pub use memory::Memory;
pub use method::{Horizon, Job, Method, Outcome, Scene, Stage};
pub use methods::{MethodParams, Methods};
pub use model::{BadModel, MethodName, Model, ModelId, Space, StoredModel};
pub use selection::{DEFAULT_K, Ranked, Selection, Voter};
