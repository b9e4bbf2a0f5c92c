//! Whether a frame may teach, and keeping what it taught.

use std::time::{SystemTime, UNIX_EPOCH};

use farfield_proto::lesson::Result as LessonResult;
use farfield_proto::{Learning, Lesson};
use farfield_store::{MemoryName, RobotName, Taught, Teacher};
use farfield_terrain::pipeline::{self, Learned};

use crate::access::Right;
use crate::error::Refusal;
use crate::gate::Call;
use crate::node::Node;

impl Node {
    /// Why nothing may be learned, whatever the frame shows.
    pub fn bar_to_learning(
        &self,
        call: &Call,
        memory: &MemoryName,
        robot: Option<&RobotName>,
        asked: Learning,
    ) -> Option<Lesson> {
        if asked == Learning::Never {
            return Some(not_learned(LessonResult::NotAsked, "not asked to"));
        }
        let allowed = call
            .caller
            .require(Right::Teach, Some(memory))
            .and_then(|()| Ok(self.store.may_teach(memory, robot)?));
        allowed.err().map(|refusal| not_learned(LessonResult::Refused, refusal))
    }

    /// A model that cannot be stored is no reason to leave a moving robot without its answer.
    pub fn take_lesson(
        &self,
        memory: &MemoryName,
        robot: Option<RobotName>,
        lesson: pipeline::Lesson,
    ) -> Lesson {
        let refused = |refusal| not_learned(LessonResult::Refused, refusal);
        match lesson {
            pipeline::Lesson::Learned(learned) => self.keep(memory, robot, &learned).unwrap_or_else(refused),
            pipeline::Lesson::Deleted(id) => refused(Refusal::ModelDeleted { memory: memory.clone(), id }),
            pipeline::Lesson::NotNeeded => {
                not_learned(LessonResult::NotNeeded, "the memory explains this frame")
            }
            pipeline::Lesson::Declined(reason) => not_learned(LessonResult::Unteachable, reason),
        }
    }

    /// Returns once the model would survive a power cut.
    pub fn keep(
        &self,
        memory: &MemoryName,
        robot: Option<RobotName>,
        learned: &Learned,
    ) -> Result<Lesson, Refusal> {
        let taught_at_unix_ms =
            SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64);
        let (result, verb) = match self.store.teach(memory, learned, Teacher { robot, taught_at_unix_ms })? {
            Taught::Stored => (LessonResult::Learned, "learned"),
            Taught::AlreadyKnown => (LessonResult::AlreadyKnown, "already knew"),
        };
        let model_id = learned.known.id.to_string();
        Ok(Lesson { result: result.into(), reason: format!("{verb} model {model_id}"), model_id })
    }
}

fn not_learned(result: LessonResult, why: impl std::fmt::Display) -> Lesson {
    Lesson { result: result.into(), model_id: String::new(), reason: format!("learned nothing: {why}") }
}
