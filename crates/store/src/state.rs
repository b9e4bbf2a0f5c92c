//! What the log adds up to, and the rule by which a change is merged into it.

use std::collections::BTreeSet;
use std::sync::Arc;

use farfield_terrain::{Learned, Memory, ModelId, StoredModel};
use imbl::{OrdMap, OrdSet};

use crate::chunk::stored_bytes;
use crate::{Change, MemoryName, PauseFlag, RobotName, Scope, Settings, StoreError, Teacher};

/// A model, and what the store knows about it.
#[derive(Clone, Debug)]
pub struct ModelRecord {
    pub known: Arc<StoredModel>,
    pub teacher: Teacher,
    pub size_bytes: usize,
    /// Where its records lie in the log: one, unless a rival teacher's has come too.
    positions: Vec<u64>,
    /// What those records take in the database.
    log_bytes: u64,
    /// The bytes that it came as, only if they are not what encoding it gives. Its id is their hash.
    unusual_bytes: Option<Box<[u8]>>,
}

impl ModelRecord {
    pub(crate) fn to_change(&self, memory: &MemoryName) -> Change {
        let bytes = self.unusual_bytes.as_deref().map_or_else(|| self.known.to_bytes(), Vec::from);
        let model = Learned { known: self.known.clone(), bytes };
        Change::Taught { memory: memory.clone(), teacher: self.teacher.clone(), model }
    }
}

/// A clone is a snapshot, and costs nothing.
#[derive(Clone, Default)]
pub struct State {
    pub memories: OrdMap<MemoryName, MemoryIndex>,
    pub pause_flags: OrdMap<Scope, PauseFlag>,
    /// The position that the next record will take.
    pub log_end: u64,
    /// Records in the log that this release cannot use.
    pub set_aside: u64,
    /// What the records that are still needed take in the database.
    pub live_bytes: u64,
    /// The records of deleted models, whether or not they have been erased.
    pub obsolete_records: u64,
    /// Left for [`State::apply_tombstones`], since each deletion from a [`Memory`] takes a pass over it.
    unapplied_tombstones: OrdMap<MemoryName, BTreeSet<ModelId>>,
}

#[derive(Clone, Default)]
pub struct MemoryIndex {
    pub memory: Memory,
    pub by_id: OrdMap<ModelId, Arc<ModelRecord>>,
    /// The order of a listing. It is the same on every node, so a page token is good on any.
    pub by_time: OrdMap<(i64, ModelId), Arc<ModelRecord>>,
    pub tombstones: OrdSet<ModelId>,
}

/// What merging a change would do.
#[derive(Clone, Copy, PartialEq)]
pub enum MergeOutcome {
    New,
    /// The model is here, but the fleet will settle on this teacher for it.
    OtherTeacher,
    StoredModel,
    /// It brings a model that has been deleted.
    Deleted,
}

impl State {
    pub fn outcome_of(&self, change: &Change) -> MergeOutcome {
        let new_if = |new| if new { MergeOutcome::New } else { MergeOutcome::StoredModel };
        match change {
            Change::Taught { memory, model, .. } if self.is_deleted(memory, model.known.id) => {
                MergeOutcome::Deleted
            }
            Change::Taught { memory, teacher, model } => match self.model(memory, model.known.id) {
                None => MergeOutcome::New,
                Some(held) if precedence(teacher) < precedence(&held.teacher) => MergeOutcome::OtherTeacher,
                Some(_) => MergeOutcome::StoredModel,
            },
            Change::Deleted { memory, ids } => new_if(ids.iter().any(|&id| !self.is_deleted(memory, id))),
            Change::PauseSet { scope, flag } => new_if(*flag > self.pause_flag(scope)),
        }
    }

    /// Merges the change at `position`, and returns the positions of the models that it deletes.
    /// Call [`State::apply_tombstones`] before anyone reads the result.
    pub fn apply(&mut self, position: u64, change: &Change, record_bytes: usize) -> Vec<u64> {
        let log_bytes = stored_bytes(record_bytes);
        self.live_bytes += log_bytes;
        if matches!(self.outcome_of(change), MergeOutcome::StoredModel | MergeOutcome::Deleted) {
            return Vec::new();
        }
        match change {
            Change::Taught { memory, teacher, model } => {
                let index = self.memories.entry(memory.clone()).or_default();
                let rival = index.remove(model.known.id);
                index.insert(ModelRecord {
                    known: model.known.clone(),
                    teacher: teacher.clone(),
                    size_bytes: model.bytes.len(),
                    positions: [rival.as_ref().map_or(&[][..], |rival| &rival.positions), &[position]]
                        .concat(),
                    log_bytes: log_bytes + rival.map_or(0, |rival| rival.log_bytes),
                    unusual_bytes: (model.known.to_bytes() != model.bytes).then(|| model.bytes[..].into()),
                });
                Vec::new()
            }
            Change::Deleted { memory, ids } => {
                self.unapplied_tombstones.entry(memory.clone()).or_default().extend(ids);
                let index = self.memories.entry(memory.clone()).or_default();
                index.tombstones.extend(ids.iter().copied());
                let mut positions = Vec::new();
                for model in ids.iter().filter_map(|&id| index.remove(id)) {
                    self.live_bytes -= model.log_bytes;
                    positions.extend(&model.positions);
                }
                self.obsolete_records += positions.len() as u64;
                positions
            }
            Change::PauseSet { scope, flag } => {
                self.pause_flags.insert(scope.clone(), *flag);
                if let Scope::Memory(memory) = scope {
                    self.memories.entry(memory.clone()).or_default();
                }
                Vec::new()
            }
        }
    }

    pub fn apply_tombstones(&mut self) {
        for (memory, ids) in std::mem::take(&mut self.unapplied_tombstones) {
            self.memories.entry(memory).or_default().memory.delete(ids);
        }
    }

    pub fn model(&self, memory: &MemoryName, id: ModelId) -> Option<&Arc<ModelRecord>> {
        self.memories.get(memory)?.by_id.get(&id)
    }

    pub fn pause_flag(&self, scope: &Scope) -> PauseFlag {
        self.pause_flags.get(scope).copied().unwrap_or_default()
    }

    pub fn check_not_paused(&self, memory: &MemoryName, robot: Option<&RobotName>) -> Result<(), StoreError> {
        let scopes = [Some(Scope::Memory(memory.clone())), robot.cloned().map(Scope::Robot)];
        let paused = scopes.into_iter().flatten().find(|scope| self.pause_flag(scope).paused);
        paused.map_or(Ok(()), |scope| Err(StoreError::Paused(scope)))
    }

    pub fn check_limits(&self, memory: &MemoryName, settings: &Settings) -> Result<(), StoreError> {
        let models = self.memories.get(memory).map_or(0, |index| index.by_id.len());
        let in_use = || self.memories.values().filter(|index| !index.by_id.is_empty()).count();
        if models >= settings.max_models_per_memory {
            Err(StoreError::MemoryFull { memory: memory.clone(), limit: settings.max_models_per_memory })
        } else if models == 0 && in_use() >= settings.max_memories {
            Err(StoreError::TooManyMemories { memory: memory.clone(), limit: settings.max_memories })
        } else {
            Ok(())
        }
    }

    pub fn is_deleted(&self, memory: &MemoryName, id: ModelId) -> bool {
        self.memories.get(memory).is_some_and(|index| index.tombstones.contains(&id))
    }
}

impl MemoryIndex {
    pub fn in_order_of_arrival(&self) -> Vec<&ModelRecord> {
        let mut models: Vec<_> = self.by_id.values().map(Arc::as_ref).collect();
        models.sort_unstable_by_key(|model| model.positions[0]);
        models
    }

    fn insert(&mut self, model: ModelRecord) {
        let model = Arc::new(model);
        self.memory.insert(model.known.clone());
        self.by_time.insert((model.teacher.taught_at_unix_ms, model.known.id), model.clone());
        self.by_id.insert(model.known.id, model);
    }

    fn remove(&mut self, id: ModelId) -> Option<Arc<ModelRecord>> {
        let model = self.by_id.get(&id)?.clone();
        self.by_id.remove(&id);
        self.by_time.remove(&(model.teacher.taught_at_unix_ms, id));
        Some(model)
    }
}

/// Of two teachers of the very same model, every node keeps the lesser. Any fixed order would do;
/// this one prefers a teacher with a name.
fn precedence(teacher: &Teacher) -> impl Ord + '_ {
    (teacher.robot.is_none(), &teacher.robot, teacher.taught_at_unix_ms)
}
