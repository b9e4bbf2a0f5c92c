//! What the live view and the log are told of each frame.

use std::ops::Deref;

use farfield_engine::{Evidence, Frame, Observation};
use farfield_proto::ClassifyRequest;
use farfield_raster::Confidence;
use farfield_store::{MemoryName, RobotName};

use super::Node;
use crate::call::Call;
use crate::error::Refusal;
use crate::live::{FromAbove, Shot, camera_name};
use crate::wire;

/// `evidence` is worked out only if it is read. A robot with poses needs no grid, since its map is drawn.
pub fn shoot<'a>(
    frame: &Frame,
    observation: &Observation,
    confidence: &Confidence,
    evidence: &impl Deref<Target = Evidence<'a>>,
) -> Shot {
    let grid =
        (frame.sensors().pose.is_none() && frame.can_place_ground()).then(|| FromAbove::grid(evidence));
    Shot::new(observation, frame.appearance().colour(), confidence, grid)
}

impl Node {
    /// A name that is itself the fault counts as none, so that the refusal still has a card.
    pub(super) fn note_refusal(
        &self,
        call: &Call,
        request: &ClassifyRequest,
        why: &Refusal,
        dropped_frames: u32,
    ) {
        let memory: MemoryName =
            wire::optional_name("memory", &request.memory).ok().flatten().unwrap_or_default();
        let robot = call.robot(&request.robot).ok().flatten();
        let (robot, memory_name) = (robot.as_ref().map_or("", RobotName::as_str), memory.as_str());
        let camera = camera_name(request.frame.as_ref().map_or("", |frame| &frame.frame_name));
        let reason = why.message();
        if self.live.refuse(&memory, robot, camera, &reason, dropped_frames) {
            tracing::warn!(robot, memory = memory_name, camera, reason, "refused a frame");
        }
    }
}
