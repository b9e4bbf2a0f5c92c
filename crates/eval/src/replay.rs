//! One drive through every method. Each frame is read once a visit, and then let go.

use std::time::Instant;

use farfield_engine::Engine;
use farfield_parallel::Cpu;
use farfield_raster::Confidence;
use rayon::prelude::*;

use crate::drives::{LabelledFrame, Truth};
use crate::mistakes::Mistakes;
use crate::plan::{Entry, Kind};
use crate::tally::Tally;
use crate::under_test::{MethodUnderTest, ObservedFrame, Run};
use crate::worst::Worst;
use crate::{Drive, Error, Plan, Visit};

pub(crate) struct Replayed {
    pub name: String,
    pub frames: usize,
    pub truth: Truth,
    /// In the order of the plan's visits.
    pub visits: Vec<Scores>,
}

/// One visit. The outer lists are in the order of the plan's entries.
pub(crate) struct Scores {
    pub visit: Visit,
    pub by_run: Vec<Vec<Tally>>,
    /// Pooled over the runs.
    pub by_frame: Vec<Vec<Tally>>,
    pub worst: Worst,
    /// Of the leading entry, in its first run.
    pub mistakes: Mistakes,
}

/// One entry in one run.
struct Lane {
    entry: usize,
    run: usize,
    method: MethodUnderTest,
}

pub(crate) fn replay(
    drive: &Drive,
    plan: &Plan,
    entries: &[Entry],
    on_frame: &(dyn Fn() + Sync),
) -> Result<Replayed, Error> {
    let mut runs = (0..plan.runs).map(|seed| Run::new(plan, seed)).collect::<Result<Vec<_>, _>>()?;
    let engine = Engine::new(plan.engine.clone())?;
    let shares_models = entries.iter().any(|entry| matches!(entry.kind, Kind::Shared(..)));
    let stage = |visit| plan.visits.contains(&visit).then(|| VisitInProgress::new(visit, plan, entries));
    let (mut first, mut second) = (stage(Visit::First), stage(Visit::Second));

    for_each_observed(drive, &engine, on_frame, |observed, geometry_s| {
        if shares_models {
            runs.par_iter_mut().for_each(|run| run.learn(observed));
        }
        if let Some(second) = &mut second {
            second.lanes.par_iter_mut().for_each(|lane| lane.method.prebuild(&runs[lane.run], observed));
        }
        first.iter_mut().for_each(|first| first.score(&runs, observed, geometry_s));
    })?;
    if let Some(second) = &mut second {
        for_each_observed(drive, &engine, on_frame, |observed, geometry_s| {
            second.score(&runs, observed, geometry_s)
        })?;
    }

    let visits: Vec<Scores> = [first, second].into_iter().flatten().map(|stage| stage.scores).collect();
    if visits
        .iter()
        .flat_map(|scores| scores.by_run.iter().flatten())
        .all(|tally| tally.far_error().is_none())
    {
        return Err(Error::NothingToScore(drive.name.clone()));
    }
    Ok(Replayed { name: drive.name.clone(), frames: drive.frames(), truth: drive.truth(), visits })
}

/// `visit` also gets the seconds that labelling the near field took.
fn for_each_observed(
    drive: &Drive,
    engine: &Engine,
    on_frame: &(dyn Fn() + Sync),
    mut visit: impl FnMut(&ObservedFrame, f64),
) -> Result<(), Error> {
    let indices: Vec<usize> = (0..drive.frames()).collect();
    for batch in indices.chunks(rayon::current_num_threads()) {
        let frames: Vec<Result<LabelledFrame, _>> =
            batch.par_iter().map(|&index| drive.frame(index, engine)).collect();
        for (&index, frame) in batch.iter().zip(frames) {
            let (frame, start) = (frame?, Instant::now());
            let observation = engine.observe(&frame.frame, Cpu::best());
            visit(&ObservedFrame { index, frame: &frame, observation }, start.elapsed().as_secs_f64());
            on_frame();
        }
    }
    Ok(())
}

/// A visit in progress.
struct VisitInProgress {
    lanes: Vec<Lane>,
    scores: Scores,
}

impl VisitInProgress {
    fn new(visit: Visit, plan: &Plan, entries: &[Entry]) -> Self {
        let (mut lanes, mut by_run) = (Vec::new(), Vec::new());
        for (entry, Entry { kind, .. }) in entries.iter().enumerate() {
            let runs = if kind.is_seeded() { plan.runs as usize } else { 1 };
            lanes.extend((0..runs).map(|run| Lane {
                entry,
                run,
                method: MethodUnderTest::new(kind.clone()),
            }));
            by_run.push(vec![Tally::default(); runs]);
        }
        let by_frame = vec![Vec::new(); entries.len()];
        Self {
            lanes,
            scores: Scores {
                visit,
                by_run,
                by_frame,
                worst: Worst::new(entries),
                mistakes: Mistakes::default(),
            },
        }
    }

    fn score(&mut self, runs: &[Run], observed: &ObservedFrame, geometry_s: f64) {
        let Scores { visit, by_run, by_frame, worst, mistakes } = &mut self.scores;
        let (width, height) = observed.frame.truth.size();
        let answer = |lane: &mut Lane| {
            let (ObservedFrame { index, frame, observation }, engine) = (observed, &runs[lane.run].engine);
            let altered = lane.method.condition().alter(*index, frame, observation, engine);
            let altered = altered.as_ref().map(|frame| ObservedFrame {
                index: *index,
                frame,
                observation: engine.observe(&frame.frame, Cpu::best()),
            });
            let observed = altered.as_ref().unwrap_or(observed);
            let (Confidence { ground, obstacle }, took) =
                lane.method.answer(&runs[lane.run], observed, *visit);
            let confidence = Confidence {
                ground: ground.resized(width, height),
                obstacle: obstacle.resized(width, height),
            };
            let tally = Tally::of(&confidence, observed.frame, geometry_s + took.as_secs_f64());
            (tally, (lane.run == 0 && worst.shows(lane.entry)).then_some(confidence))
        };
        // Lanes differ in cost by a factor of fifty, so each is a task of its own.
        let answers: Vec<_> = self.lanes.par_iter_mut().with_max_len(1).map(answer).collect();

        by_frame.iter_mut().for_each(|frames| frames.push(Tally::default()));
        let mut shown = Vec::new();
        for (lane, (tally, confidence)) in self.lanes.iter().zip(answers) {
            by_run[lane.entry][lane.run] += tally;
            by_frame[lane.entry][observed.index] += tally;
            shown.extend(confidence.map(|confidence| (lane.entry, tally, confidence)));
        }
        shown.iter().take(1).for_each(|(_, _, confidence)| mistakes.add(observed, confidence));
        worst.offer(observed, shown);
    }
}
