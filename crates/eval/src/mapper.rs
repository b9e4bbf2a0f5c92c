//! One robot's frames to its map, as the server does it.

use farfield_engine::map::{Map, Started};
use farfield_engine::{Engine, Frame, Observation, Options, RobotState};
use farfield_raster::Confidence;
use farfield_terrain::{Memory, MemoryUpdate, MethodName};

/// It starts with an empty memory, and learns as needed.
#[derive(Default)]
pub(crate) struct Mapper {
    memory: Memory,
    robot: RobotState,
}

impl Mapper {
    /// The default method's answer.
    pub fn perceive(&mut self, engine: &Engine, observation: &Observation) -> Confidence {
        let options = Options::new(engine.methods().get(MethodName::Adaptive));
        let memory = self.memory.clone();
        perceive(engine, observation, &memory, options, &mut self.robot, &mut self.memory)
    }

    /// Says why, if the frame began a new map. A frame with no pose adds nothing.
    pub fn integrate(
        &mut self,
        (frame, stamp_ns): (&Frame, i64),
        observation: &Observation,
        confidence: &Confidence,
    ) -> Option<Started> {
        self.robot.map.integrate(&frame.visit("", stamp_ns)?, &observation.evidence(confidence))
    }

    pub fn map(&self) -> &Map {
        &self.robot.map
    }
}

/// Leaves the observation only what range measured, and returns the answer that goes with that.
pub(crate) fn measured_only(observation: &mut Observation) -> Confidence {
    observation.near.projection = None;
    Confidence::unknown(observation.appearance.size())
}

/// As the server does it: answers from `memory`, remembers who answered, and keeps what was learned in `lessons`.
pub(crate) fn perceive(
    engine: &Engine,
    observation: &Observation,
    memory: &Memory,
    options: Options,
    robot: &mut RobotState,
    lessons: &mut Memory,
) -> Confidence {
    let last_voters = robot.last_voters("", &options.method.space(&observation.scene(options.method)));
    let perception = engine.perceive(observation, memory, &Options { last_voters, ..options }, &mut |_| ());
    robot.integrate("", &perception);
    if let MemoryUpdate::Learned(learned) = perception.update {
        lessons.insert(learned.known);
    }
    perception.confidence
}
