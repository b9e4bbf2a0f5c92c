//! Scores a map with no labels: what it said of far ground, against what range measured there later.

mod ledger;

use farfield_engine::{Engine, Settings};
use farfield_parallel::Cpu;
use ledger::{BANDS, Ledger, Viewpoint};
pub use ledger::{Measured, SLACK_M};
use rayon::prelude::*;
use serde::Serialize;

use crate::mapper::{Mapper, measured_only};
use crate::results::figure;
use crate::{Drive, Error};

/// One drive's cells of one kind, as they were called from one band of distances. Shares are percentages.
#[derive(Clone, Debug, Serialize)]
pub struct HindsightRow {
    pub drive: String,
    pub measured: Measured,
    pub from_m: f32,
    pub to_m: f32,
    pub cells: u64,
    pub called_free: Option<f64>,
    pub marked: Option<f64>,
    pub unknown: Option<f64>,
}

/// Maps each drive from an empty memory. `on_frame` is called for each of their frames.
pub fn hindsight(
    drives: &[Drive],
    settings: &Settings,
    on_frame: &(dyn Fn() + Sync),
) -> Result<Vec<HindsightRow>, Error> {
    if let Some(drive) = drives.iter().find(|drive| !drive.has_poses_and_range()) {
        return Err(Error::NoHindsight(drive.name.clone()));
    }
    let engine = Engine::new(settings.clone())?;
    let scored: Result<Vec<_>, _> = drives.par_iter().map(|drive| score(drive, &engine, on_frame)).collect();
    Ok(scored?.concat())
}

fn score(drive: &Drive, engine: &Engine, on_frame: &dyn Fn()) -> Result<Vec<HindsightRow>, Error> {
    let (mut mapper, mut ledger) = (Mapper::default(), None);
    for index in 0..drive.frames() {
        let (frame, stamp_ns) = drive.whole_frame(index, engine)?;
        let mut observation = engine.observe(&frame, Cpu::best());
        let confidence = mapper.perceive(engine, &observation);
        let started = mapper.integrate((&frame, stamp_ns), &observation, &confidence);
        on_frame();
        let Some(viewpoint) = Viewpoint::of(&frame) else { continue };
        let ledger = ledger.get_or_insert_with(|| {
            let own_m = frame.sensors().camera.and_then(|camera| camera.near_range_m);
            Ledger::new(own_m.unwrap_or(engine.settings().geometry.near_range_m))
        });
        if started.is_some() {
            ledger.settle(|_| true);
        }
        let unpredicted = measured_only(&mut observation);
        ledger.enter(&viewpoint, &observation.evidence(&unpredicted), mapper.map());
    }
    let mut ledger = ledger.ok_or_else(|| Error::NoHindsight(drive.name.clone()))?;
    ledger.settle(|_| true);

    let row = |measured: Measured, band: usize| {
        let calls = ledger.totals[measured as usize][band];
        let cells = calls.iter().sum::<f64>().round();
        let [called_free, marked, unknown] = calls.map(|calls| (cells > 0.0).then(|| 100.0 * calls / cells));
        let (drive, from_m, to_m) = (drive.name.clone(), ledger.edges_m[band], ledger.edges_m[band + 1]);
        HindsightRow { drive, measured, from_m, to_m, cells: cells as u64, called_free, marked, unknown }
    };
    let kinds = [Measured::Obstacle, Measured::OpenGround];
    Ok(kinds.into_iter().flat_map(|kind| (0..BANDS).map(move |band| row(kind, band))).collect())
}

impl HindsightRow {
    /// The headings of [`HindsightRow::cells`].
    pub const HEADINGS: [&str; 6] =
        ["Later measured as", "Seen from", "Called free %", "Marked %", "Unknown %", "Cells"];

    pub fn cells(&self) -> [String; 6] {
        [
            if self.measured == Measured::Obstacle { "Obstacle" } else { "Open ground" }.into(),
            format!("{} to {} m", self.from_m, self.to_m),
            figure(self.called_free, None),
            figure(self.marked, None),
            figure(self.unknown, None),
            self.cells.to_string(),
        ]
    }
}
