//! Whether a frame may teach, and keeping what it taught.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use farfield_proto::Lesson;
use farfield_proto::lesson::Result as LessonResult;
use farfield_store::{MemoryName, RobotName, Taught, Teacher};
use farfield_terrain::{Learned, MemoryUpdate};

use super::Node;
use crate::access::Right;
use crate::call::Call;
use crate::error::Refusal;

impl Node {
    /// Why nothing may be learned, whatever the frame shows.
    pub fn bar_to_learning(
        &self,
        call: &Call,
        memory: &MemoryName,
        robot: Option<&RobotName>,
    ) -> Option<Refusal> {
        let allowed = call.caller.require(Right::Teach, Some(memory));
        allowed.and_then(|()| Ok(self.store.may_teach(memory, robot)?)).err()
    }

    /// A model that cannot be stored is no reason to leave a moving robot without its answer.
    pub fn take_lesson(&self, memory: &MemoryName, robot: Option<RobotName>, update: MemoryUpdate) -> Lesson {
        let lesson = match update {
            MemoryUpdate::Learned(learned) => self.keep_without_stalling(memory, robot, &learned),
            MemoryUpdate::Deleted(id) => Err(Refusal::ModelDeleted { memory: memory.clone(), id }),
            MemoryUpdate::NotNeeded => {
                Ok(not_learned(LessonResult::NotNeeded, "the memory explains this frame"))
            }
            MemoryUpdate::NotAsked => Ok(not_learned(LessonResult::NotAsked, "not asked to")),
            MemoryUpdate::Unteachable(reason) => Ok(not_learned(LessonResult::Unteachable, reason)),
        };
        lesson.unwrap_or_else(|refusal| refused(&refusal))
    }

    /// Returns once the model would survive a power cut.
    pub fn keep(
        &self,
        memory: &MemoryName,
        robot: Option<RobotName>,
        learned: &Learned,
    ) -> Result<Lesson, Refusal> {
        Ok(learned_lesson(learned, Some(self.store.teach(memory, learned, teacher(robot))?)))
    }

    fn keep_without_stalling(
        &self,
        memory: &MemoryName,
        robot: Option<RobotName>,
        learned: &Learned,
    ) -> Result<Lesson, Refusal> {
        let write = self.store.teach_in_background(memory, learned, teacher(robot))?;
        let taught = write.wait(Duration::from_millis(self.settings.limits.store_wait_ms)).transpose()?;
        Ok(learned_lesson(learned, taught))
    }
}

fn teacher(robot: Option<RobotName>) -> Teacher {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    Teacher { robot, taught_at_unix_ms: since_epoch.map_or(0, |since| since.as_millis() as i64) }
}

/// `taught` is `None` while the disk has yet to answer.
fn learned_lesson(learned: &Learned, taught: Option<Taught>) -> Lesson {
    let (result, verb) = match taught {
        Some(Taught::Stored) => (LessonResult::Learned, "learned"),
        Some(Taught::AlreadyKnown) => (LessonResult::AlreadyKnown, "already knew"),
        None => (LessonResult::Storing, "still storing"),
    };
    let model_id = learned.known.id.to_string();
    Lesson { result: result.into(), reason: format!("{verb} model {model_id}"), model_id }
}

pub fn refused(refusal: &Refusal) -> Lesson {
    not_learned(LessonResult::Refused, refusal)
}

fn not_learned(result: LessonResult, why: impl std::fmt::Display) -> Lesson {
    Lesson { result: result.into(), model_id: String::new(), reason: format!("learned nothing: {why}") }
}
