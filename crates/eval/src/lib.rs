//! Replays drives through the engine that the server runs, and compares methods on them. It scores the map
//! too: by [`Driving`] on it in the simulator, and with [`hindsight`] on a recorded drive.
//!
//! ```no_run
//! use farfield_eval::{Drive, Plan, Suite, Visit, evaluate};
//!
//! let plan = Plan { suites: vec![Suite::Methods], visits: vec![Visit::First], runs: 1, engine: Default::default() };
//! for row in evaluate(&Drive::simulated(), &plan, &|| ())?.rows() {
//!     println!("{}: {:?}% error on {}", row.method, row.far_error, row.drive);
//! }
//! # Ok::<(), farfield_eval::Error>(())
//! ```

mod ablations;
mod baselines;
mod drives;
mod driving;
mod hindsight;
mod mapper;
mod mistakes;
mod plan;
mod reliability;
mod replay;
mod report;
mod results;
mod tally;
mod under_test;
mod without_encoder;
mod worst;

pub use drives::{Drive, Overrides};
pub use driving::{Driving, DrivingRow, Eye};
pub use hindsight::{HindsightRow, Measured, hindsight};
pub use plan::{Plan, Suite, Visit};
pub use reliability::Bin;
pub use report::Report;
pub use results::{OVERALL, Results, Row};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] farfield_files::FileError),
    #[error(transparent)]
    Settings(#[from] farfield_check::Invalid),
    #[error("{0}: no frame has any ground or obstacle in its far field, so there is nothing to score")]
    NothingToScore(String),
    #[error("{0}: hindsight needs range, a poses.txt, and a [mounting] with height_m in the camera file")]
    NoHindsight(String),
}

/// Replays each drive, on all cores. `on_frame` is called [`Plan::steps`] times.
pub fn evaluate(drives: &[Drive], plan: &Plan, on_frame: &(dyn Fn() + Sync)) -> Result<Results, Error> {
    let entries = plan.entries();
    let replayed = drives.iter().map(|drive| replay::replay(drive, plan, &entries, on_frame));
    Ok(Results { drives: replayed.collect::<Result<_, _>>()?, entries, plan: plan.clone() })
}
