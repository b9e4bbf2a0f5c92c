use nalgebra::Isometry3;

use super::planner::plan;
use super::{CostMap, Course, Place, Pricing};
use crate::{Material, Rig, Shot};

const STEP_M: f32 = 1.0;
const STEP_NS: i64 = 500_000_000;
/// The vehicle steers this far as it drives. A greater change of heading takes a turn on the spot.
const STEER_DEG: f32 = 25.0;
const TURN_DEG: f32 = 45.0;
/// It aims this far along its path, which smooths the cells' corners.
const LOOKAHEAD_M: f32 = 2.0;
const ARRIVED_M: f32 = 1.5;
/// Of disparity. At the course's focal length this is 2.4% of a depth of 10 m.
const STEREO_NOISE_PX: f32 = 0.1;

/// How a run has gone so far.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub steps: usize,
    /// Steps at which an obstacle stopped the vehicle.
    pub collisions: usize,
    /// Steps that began in mud, where the vehicle is slow, and in tall grass.
    pub in_mud: usize,
    pub in_tall_grass: usize,
    pub arrived: bool,
    /// The start, and the vehicle's place after each step.
    pub track: Vec<[f32; 2]>,
}

/// A vehicle on a course. It plans afresh at each step, and remembers only what it has bumped into.
#[derive(Clone, Debug)]
pub struct Run<'a> {
    pub pricing: Pricing,
    /// The run is over after this many steps, wherever the vehicle is.
    pub max_steps: usize,
    pub(super) course: &'a Course,
    place: Place,
    heading_deg: f32,
    bumps: Vec<Place>,
    outcome: Outcome,
}

impl Course {
    /// A vehicle at the start, facing the goal.
    pub fn run(&self) -> Run<'_> {
        let place = Place::from(self.start_m);
        Run {
            pricing: Pricing::Plain,
            max_steps: 600,
            course: self,
            place,
            heading_deg: bearing_deg(Place::from(self.goal_m) - place),
            bumps: Vec::new(),
            outcome: Outcome {
                steps: 0,
                collisions: 0,
                in_mud: 0,
                in_tall_grass: 0,
                arrived: false,
                track: vec![self.start_m],
            },
        }
    }

    /// A whole run, with an eye that makes a map of each [`Run::shot`] and [`Run::pose`].
    pub fn drive(&self, mut eye: impl FnMut(&Shot, &Isometry3<f64>) -> CostMap) -> Outcome {
        let mut run = self.run();
        while !run.is_over() {
            run.step(&eye(&run.shot(), &run.pose()));
        }
        run.outcome
    }
}

impl Run<'_> {
    pub fn is_over(&self) -> bool {
        self.outcome.arrived || self.outcome.steps >= self.max_steps
    }

    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The course's camera, where the vehicle is now.
    pub fn rig(&self) -> Rig {
        Rig { x_m: self.place.x, y_m: self.place.y, heading_deg: self.heading_deg, ..self.course.rig }
    }

    /// The robot's true frame in the world's.
    pub fn pose(&self) -> Isometry3<f64> {
        self.course.world.pose(&self.rig())
    }

    /// When the vehicle is here. It is never zero, which a frame takes for no stamp.
    pub fn stamp_ns(&self) -> i64 {
        (self.outcome.steps as i64 + 1) * STEP_NS
    }

    /// How the ground feels here: the share of a step's length that the vehicle loses.
    pub fn difficulty(&self) -> f32 {
        self.underfoot().difficulty()
    }

    fn underfoot(&self) -> Material {
        self.course.world.underfoot(self.place.into())
    }

    /// The left image, depth as a stereo camera would give it, and a camera with its mounting.
    pub fn shot(&self) -> Shot {
        let (world, rig) = (&self.course.world, self.rig());
        let mut shot = world.shoot_left(&rig).with_stereo_noise(STEREO_NOISE_PX, world.seed ^ rig.seed());
        shot.camera.mounting = Some(rig.mounting());
        shot
    }

    /// Plans on `map`, and then drives a metre or turns on the spot. With no path it turns to look about.
    pub fn step(&mut self, map: &CostMap) {
        let turn_deg = self.waypoint(map).map_or(TURN_DEG, |waypoint| {
            (bearing_deg(waypoint - self.place) - self.heading_deg + 180.0).rem_euclid(360.0) - 180.0
        });
        self.outcome.in_mud += usize::from(self.underfoot() == Material::Mud);
        self.outcome.in_tall_grass += usize::from(self.underfoot() == Material::TallGrass);
        self.heading_deg += turn_deg.clamp(-TURN_DEG, TURN_DEG);
        if turn_deg.abs() <= STEER_DEG {
            self.advance();
        }
        self.outcome.steps += 1;
        self.outcome.track.push(self.place.into());
        self.outcome.arrived = (self.place - Place::from(self.course.goal_m)).norm() <= ARRIVED_M;
    }

    fn waypoint(&self, map: &CostMap) -> Option<Place> {
        let (cells, prices) = self.pricing.prices(map, &self.bumps, self.place);
        let path = plan(&cells, &prices, self.place, self.course.goal_m.into())?;
        path.iter().find(|&place| (place - self.place).norm() >= LOOKAHEAD_M).or(path.last()).copied()
    }

    fn advance(&mut self) {
        let (sin, cos) = self.heading_deg.to_radians().sin_cos();
        let ahead = |distance_m: f32| self.place + Place::new(cos, sin) * distance_m;
        let is_touching = |place: Place| self.course.clearance_m(place.into()) < Course::VEHICLE_RADIUS_M;
        if (1..=4).any(|quarter| is_touching(ahead(STEP_M * quarter as f32 / 4.0))) {
            self.outcome.collisions += 1;
            self.bumps.push(ahead(STEP_M));
        } else {
            self.place = ahead(STEP_M * (1.0 - self.difficulty()));
        }
    }
}

fn bearing_deg(offset: Place) -> f32 {
    offset.y.atan2(offset.x).to_degrees()
}
