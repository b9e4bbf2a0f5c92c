use std::collections::VecDeque;

use farfield_geometry::NearField;
use farfield_terrain::{Memory, MemoryUpdate, ModelId, Space};

use crate::experience::Experience;
use crate::map::{Map, Started, Visit};
use crate::{Evidence, Perception};

/// More cameras, times methods, than any robot has. Past it, the longest unused is forgotten.
const MOST_REMEMBERED: usize = 32;
/// A frame's share in its camera's usual height, small enough that a brow or a dip does not count.
const HEIGHT_GAIN: f32 = 0.05;

/// What one robot carries from frame to frame. Unlike its models, this is never stored or shared.
#[derive(Debug, Default)]
pub struct RobotState {
    /// Latest first.
    voters: VecDeque<LastVoters>,
    /// Each camera's usual height, latest first.
    heights_m: VecDeque<(String, f32)>,
    pub map: Map,
    experience: Experience,
}

#[derive(Debug)]
struct LastVoters {
    camera: String,
    space: Space,
    ids: Vec<ModelId>,
}

impl RobotState {
    /// The last voters that this camera's own near field chose.
    pub fn last_voters(&self, camera: &str, space: &Space) -> &[ModelId] {
        let last = self.voters.iter().find(|last| last.camera == camera && last.space == space.family());
        last.map_or(&[], |last| &last.ids)
    }

    /// How far below this camera its frames with a pose have found the ground, whatever its mounting says.
    pub fn usual_height_m(&self, camera: &str) -> Option<f32> {
        self.heights_m.iter().find(|(name, _)| name == camera).map(|&(_, height_m)| height_m)
    }

    fn note_height(&mut self, camera: &str, height_m: f32) {
        let usual_m = self.usual_height_m(camera).unwrap_or(height_m);
        self.heights_m.retain(|(name, _)| name != camera);
        self.heights_m.push_front((camera.into(), usual_m + HEIGHT_GAIN * (height_m - usual_m)));
        self.heights_m.truncate(MOST_REMEMBERED);
    }

    /// Adds a frame with a pose to the map, and says why if that began anew. Also returns what the frame's difficulty
    /// asks of `memory`, which is `None` if nothing may be learned.
    pub fn visit(
        &mut self,
        visit: &Visit,
        evidence: &Evidence,
        memory: Option<&Memory>,
    ) -> (Option<Started>, Vec<MemoryUpdate>) {
        if let NearField { plane: Some(plane), fault: None, .. } = &evidence.observation.near {
            self.note_height(visit.camera, plane.camera_height_m);
        }
        let frames = self.map.frames();
        let started = self.map.integrate(visit, evidence);
        // With no stamps, a robot that is stuck may send what looks like a retry.
        if self.map.frames() == frames && visit.stamp_ns != 0 && memory.is_some() {
            return (started, Vec::from_iter(visit.difficulty.map(|_| MemoryUpdate::NotNeeded)));
        }
        // Keyframes are placed in the map's frame.
        if started.is_some() {
            self.experience = Experience::default();
        }
        let updates = match memory {
            Some(memory) => self.experience.integrate(visit, evidence.observation, memory, &mut self.map),
            None => Vec::from_iter(visit.difficulty.map(|_| MemoryUpdate::NotAsked)),
        };
        (started, updates)
    }

    pub fn integrate(&mut self, camera: &str, perception: &Perception) {
        let Some(best) = perception.voters.first().filter(|_| perception.chosen_by_near_field) else {
            return;
        };
        let (space, ids) =
            (best.known.space.family(), perception.voters.iter().map(|voter| voter.known.id).collect());
        self.voters.retain(|last| last.camera != camera || last.space != space);
        self.voters.push_front(LastVoters { camera: camera.into(), space, ids });
        self.voters.truncate(MOST_REMEMBERED);
    }
}
