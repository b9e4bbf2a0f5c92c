//! Replays drives through the pipeline that the server runs, and compares methods on them.

mod baselines;
mod contender;
mod drives;
mod plan;
mod replay;
mod report;
mod results;
mod tally;
mod worst;

pub use drives::{Drive, Overrides};
pub use plan::{Plan, Suite, Visit};
pub use report::html;
pub use results::{OVERALL, Results, Row};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] farfield_files::FileError),
    #[error("{0}")]
    Settings(String),
    #[error("{0}: no frame has any ground or obstacle in its far field, so there is nothing to score")]
    NothingToScore(String),
}

/// Replays each drive, on all cores. `on_frame` is called [`Plan::steps`] times.
pub fn evaluate(drives: &[Drive], plan: &Plan, on_frame: &(dyn Fn() + Sync)) -> Result<Results, Error> {
    let entries = plan.entries();
    let replayed = drives.iter().map(|drive| replay::replay(drive, plan, &entries, on_frame));
    Ok(Results { drives: replayed.collect::<Result<_, _>>()?, entries, plan: plan.clone() })
}
