//! The closed loop: the simulator's vehicle plans on a map, and its steps to the goal are counted.

use farfield_engine::map::MapSpec;
use farfield_engine::{CostGrid, Engine, Settings};
use farfield_parallel::Cpu;
use farfield_sim::{CostMap, Course, Outcome, Pricing};
use rayon::prelude::*;
use serde::Serialize;

use crate::drives::simulated_frame;
use crate::mapper::{Mapper, measured_only};
use crate::{Error, OVERALL};

/// About as far as the map predicts.
const PERFECT_SIGHT_M: f32 = 60.0;

/// What makes the map that the vehicle plans on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Eye {
    Farfield,
    /// The same camera, geometry and map, with nothing predicted.
    RangeAlone,
    PerfectSight,
}

impl Eye {
    pub const ALL: [Self; 3] = [Self::Farfield, Self::RangeAlone, Self::PerfectSight];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Farfield => "Farfield",
            Self::RangeAlone => "Range alone",
            Self::PerfectSight => "Perfect sight",
        }
    }

    fn drive(self, course: &Course, engine: &Engine, pricing: &Pricing) -> Outcome {
        let mut run = course.run();
        run.pricing = pricing.clone();
        if self == Self::PerfectSight {
            return run.by_sight(PERFECT_SIGHT_M);
        }
        let mut mapper = Mapper::default();
        while !run.is_over() {
            let frame = simulated_frame(run.shot(), Some(run.pose().into()), engine);
            let mut observation = engine.observe(&frame, Cpu::best());
            let confidence = match self {
                Self::Farfield => mapper.perceive(engine, &observation),
                _ => measured_only(&mut observation),
            };
            mapper.integrate((&frame, run.stamp_ns()), &observation, &confidence);
            let CostGrid { width, height, resolution_m, origin_x_m, origin_y_m, cells } =
                mapper.map().costs(&MapSpec::default()).expect("the frame has a pose");
            let origin_m = [origin_x_m, origin_y_m].map(f64::from);
            run.step(&CostMap { origin_m, resolution_m, width, height, cells });
        }
        run.outcome().clone()
    }
}

/// Every eye's run on each course.
pub struct Driving {
    pub(crate) courses: Vec<Driven>,
}

pub(crate) struct Driven {
    pub name: String,
    pub course: Course,
    /// In the order of [`Eye::ALL`].
    pub outcomes: Vec<Outcome>,
}

/// Steps are a mean over the courses, and the rest are sums.
#[derive(Clone, Debug, Serialize)]
pub struct DrivingRow {
    pub course: String,
    pub eye: Eye,
    pub runs: usize,
    pub arrived: usize,
    pub steps: f64,
    pub times_perfect_sight: f64,
    pub collisions: usize,
}

impl Driving {
    /// Drives the courses of seeds 1 to `courses`, on all cores. `on_run` is called for each eye on each.
    pub fn run(
        courses: u64,
        settings: &Settings,
        pricing: &Pricing,
        on_run: &(dyn Fn() + Sync),
    ) -> Result<Self, Error> {
        let engine = Engine::new(settings.clone())?;
        let driven = |seed| {
            let course = Course::new(seed);
            let runs = Eye::ALL.par_iter().map(|eye| eye.drive(&course, &engine, pricing));
            let outcomes = runs.inspect(|_| on_run()).collect();
            Driven { name: format!("course-{seed}"), course, outcomes }
        };
        Ok(Self { courses: (1..=courses).into_par_iter().map(driven).collect() })
    }

    /// The [`OVERALL`] rows, then each course's.
    pub fn rows(&self) -> Vec<DrivingRow> {
        let each = self.courses.chunks(1).map(|one| rows(&one[0].name, one));
        std::iter::once(rows(OVERALL, &self.courses)).chain(each).flatten().collect()
    }
}

pub(crate) fn rows(name: &str, courses: &[Driven]) -> [DrivingRow; 3] {
    let sum = |eye: Eye, count: fn(&Outcome) -> usize| -> usize {
        courses.iter().map(|driven| count(&driven.outcomes[eye as usize])).sum()
    };
    let steps = |eye| sum(eye, |outcome| outcome.steps) as f64 / courses.len() as f64;
    Eye::ALL.map(|eye| DrivingRow {
        course: name.into(),
        eye,
        runs: courses.len(),
        arrived: sum(eye, |outcome| outcome.arrived.into()),
        steps: steps(eye),
        times_perfect_sight: steps(eye) / steps(Eye::PerfectSight),
        collisions: sum(eye, |outcome| outcome.collisions),
    })
}

impl DrivingRow {
    /// The headings of [`DrivingRow::cells`].
    pub const HEADINGS: [&str; 5] = ["Map", "Steps", "Times perfect sight", "Collisions", "Arrived"];

    pub fn cells(&self) -> [String; 5] {
        [
            self.eye.name().into(),
            format!("{:.0}", self.steps),
            format!("{:.2}", self.times_perfect_sight),
            self.collisions.to_string(),
            format!("{} of {}", self.arrived, self.runs),
        ]
    }
}
