//! What the live view is told of each frame.

use std::ops::Deref;

use farfield_engine::{CostGrid, Evidence, Frame, GridSpec, Observation, RobotState};
use farfield_raster::Confidence;
use parking_lot::Mutex;

use crate::live::{FromAbove, Shot};

/// `evidence` is worked out only if it is read. `grid` is the one that the robot asked for.
pub fn shoot<'a>(
    frame: &Frame,
    observation: &Observation,
    confidence: &Confidence,
    evidence: &impl Deref<Target = Evidence<'a>>,
    grid: Option<&CostGrid>,
    state: &Mutex<RobotState>,
) -> Shot {
    let own_grid = || frame.can_place_ground().then(|| evidence.cost_grid(&GridSpec::default()));
    let above = match frame.sensors().pose {
        Some(_) => FromAbove::map(&state.lock().map),
        None => grid.cloned().or_else(own_grid).map(FromAbove::Grid),
    };
    Shot::new(frame.appearance().colour(), confidence, observation.near.labels.as_ref(), above)
}
