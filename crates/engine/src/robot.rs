use std::collections::VecDeque;

use farfield_terrain::{ModelId, Space};

use crate::Perception;
use crate::map::Map;

/// More cameras, times methods, than any robot has. Past it, the longest unused is forgotten.
const MOST_REMEMBERED: usize = 32;

/// What one robot carries from frame to frame. Unlike its models, this is never stored or shared.
#[derive(Debug, Default)]
pub struct RobotState {
    /// Latest first.
    voters: VecDeque<LastVoters>,
    pub map: Map,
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
        let last = self.voters.iter().find(|last| last.camera == camera && last.space == *space);
        last.map_or(&[], |last| &last.ids)
    }

    pub fn integrate(&mut self, camera: &str, perception: &Perception) {
        let Some(best) = perception.voters.first().filter(|_| perception.chosen_by_near_field) else {
            return;
        };
        let (space, ids) =
            (best.known.space.clone(), perception.voters.iter().map(|voter| voter.known.id).collect());
        self.voters.retain(|last| last.camera != camera || last.space != space);
        self.voters.push_front(LastVoters { camera: camera.into(), space, ids });
        self.voters.truncate(MOST_REMEMBERED);
    }
}
