//! Takes one checked frame to confidences and a cost grid. The server and `farfield eval` both call it.
//!
//! Nothing here does I/O or reads a clock. A newly learned model is returned, and is the caller's to store.
//!
//! ```
//! use farfield_engine::{Engine, GridSpec, Options, RobotState, Settings};
//! use farfield_parallel::Cpu;
//! use farfield_raster::Appearance;
//! use farfield_terrain::{Memory, MethodName};
//!
//! let shot = farfield_sim::Drive::new(1, 320, 240).shot(0);
//! let (engine, memory, mut robot) = (Engine::new(Settings::default())?, Memory::default(), RobotState::default());
//!
//! let frame = engine.check(Appearance::Colour(shot.left.borrowed()), shot.depth_sensors())?;
//! let observation = engine.observe(&frame, Cpu::best());
//! let options = Options::new(engine.methods().get(MethodName::Adaptive));
//! let perception = engine.perceive(&observation, &memory, &options, &mut |_stage| ());
//! robot.integrate("front", &perception);
//!
//! assert_eq!(observation.evidence(&perception.confidence).cost_grid(&GridSpec::default()).at(5.0, 0.0), Some(0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blank;
mod difficulty;
mod engine;
mod evidence;
mod experience;
mod far_field;
mod frame;
mod grid;
pub mod map;
mod observation;
mod robot;

pub use engine::{Engine, Options, Perception, Settings};
pub use evidence::Evidence;
pub use frame::{Frame, FrameError};
pub use grid::{CostGrid, GridSpec};
pub use observation::Observation;
pub use robot::RobotState;
