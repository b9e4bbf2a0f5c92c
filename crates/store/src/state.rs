//! What the log adds up to, and the rule by which a change is merged into it.

use std::collections::BTreeSet;
use std::sync::Arc;

use farfield_terrain::{Known, Memory, ModelId};
use imbl::OrdMap;

use crate::{Change, MemoryName, RobotName, Scope, Settings, StoreError, Switch, Teacher};

/// A model, and what the store knows about it.
#[derive(Clone, Debug)]
pub struct StoredModel {
    pub known: Arc<Known>,
    pub teacher: Teacher,
    pub size_bytes: usize,
    /// Where its records lie in the log: one, unless a rival teacher's has come too.
    positions: Vec<u64>,
}

/// A clone is a snapshot, and costs nothing.
#[derive(Clone, Default)]
pub struct State {
    pub memories: OrdMap<MemoryName, Holdings>,
    pub switches: OrdMap<Scope, Switch>,
    /// The position that the next record will take.
    pub log_end: u64,
    /// Records in the log that this release cannot use.
    pub set_aside: u64,
    /// Deletions that [`State::settle`] has yet to pass on, since each pass rebuilds a shelf.
    doomed: OrdMap<MemoryName, BTreeSet<ModelId>>,
}

#[derive(Clone, Default)]
pub struct Holdings {
    pub memory: Memory,
    pub by_id: OrdMap<ModelId, Arc<StoredModel>>,
    /// The order of a listing. It is the same on every node, so a page token is good on any.
    pub by_time: OrdMap<(i64, ModelId), Arc<StoredModel>>,
}

/// What merging a change would do.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    News,
    /// The model is here, but the fleet will settle on this teacher for it.
    OtherTeacher,
    Known,
    /// It brings a model that has been deleted.
    Deleted,
}

impl State {
    pub fn judge(&self, change: &Change) -> Verdict {
        let news_if = |news| if news { Verdict::News } else { Verdict::Known };
        match change {
            Change::Taught { memory, model, .. } if self.is_deleted(memory, model.known.id) => {
                Verdict::Deleted
            }
            Change::Taught { memory, teacher, model } => match self.model(memory, model.known.id) {
                None => Verdict::News,
                Some(held) if precedence(teacher) < precedence(&held.teacher) => Verdict::OtherTeacher,
                Some(_) => Verdict::Known,
            },
            Change::Deleted { memory, ids } => news_if(ids.iter().any(|&id| !self.is_deleted(memory, id))),
            Change::Switched { scope, switch } => news_if(*switch > self.switch(scope)),
        }
    }

    /// Merges the change at `position`, and returns the positions of the models that it deletes.
    /// Call [`State::settle`] before anyone reads the result.
    pub fn apply(&mut self, position: u64, change: &Change) -> Vec<u64> {
        if matches!(self.judge(change), Verdict::Known | Verdict::Deleted) {
            return Vec::new();
        }
        match change {
            Change::Taught { memory, teacher, model } => {
                let holdings = self.memories.entry(memory.clone()).or_default();
                let positions = [holdings.remove(model.known.id), vec![position]].concat();
                let (known, teacher) = (model.known.clone(), teacher.clone());
                holdings.insert(StoredModel { known, teacher, size_bytes: model.bytes.len(), positions });
                Vec::new()
            }
            Change::Deleted { memory, ids } => {
                self.doomed.entry(memory.clone()).or_default().extend(ids);
                let holdings = self.memories.entry(memory.clone()).or_default();
                ids.iter().flat_map(|&id| holdings.remove(id)).collect()
            }
            Change::Switched { scope, switch } => {
                self.switches.insert(scope.clone(), *switch);
                if let Scope::Memory(memory) = scope {
                    self.memories.entry(memory.clone()).or_default();
                }
                Vec::new()
            }
        }
    }

    pub fn settle(&mut self) {
        for (memory, ids) in std::mem::take(&mut self.doomed) {
            self.memories.entry(memory).or_default().memory.delete(ids);
        }
    }

    pub fn model(&self, memory: &MemoryName, id: ModelId) -> Option<&Arc<StoredModel>> {
        self.memories.get(memory)?.by_id.get(&id)
    }

    pub fn switch(&self, scope: &Scope) -> Switch {
        self.switches.get(scope).copied().unwrap_or_default()
    }

    pub fn check_not_paused(&self, memory: &MemoryName, robot: Option<&RobotName>) -> Result<(), StoreError> {
        let scopes = [Some(Scope::Memory(memory.clone())), robot.cloned().map(Scope::Robot)];
        let paused = scopes.into_iter().flatten().find(|scope| self.switch(scope).paused);
        paused.map_or(Ok(()), |scope| Err(StoreError::Paused(scope)))
    }

    pub fn check_limits(&self, memory: &MemoryName, settings: &Settings) -> Result<(), StoreError> {
        let models = self.memories.get(memory).map_or(0, |holdings| holdings.by_id.len());
        let in_use = || self.memories.values().filter(|holdings| !holdings.by_id.is_empty()).count();
        if models >= settings.max_models_per_memory {
            Err(StoreError::MemoryFull { memory: memory.clone(), limit: settings.max_models_per_memory })
        } else if models == 0 && in_use() >= settings.max_memories {
            Err(StoreError::TooManyMemories { memory: memory.clone(), limit: settings.max_memories })
        } else {
            Ok(())
        }
    }

    fn is_deleted(&self, memory: &MemoryName, id: ModelId) -> bool {
        self.memories.get(memory).is_some_and(|holdings| holdings.memory.is_deleted(id))
            || self.doomed.get(memory).is_some_and(|ids| ids.contains(&id))
    }
}

impl Holdings {
    fn insert(&mut self, model: StoredModel) {
        let model = Arc::new(model);
        self.memory.insert(model.known.clone());
        self.by_time.insert((model.teacher.taught_at_unix_ms, model.known.id), model.clone());
        self.by_id.insert(model.known.id, model);
    }

    /// Takes a model out of the indexes, and returns its positions.
    fn remove(&mut self, id: ModelId) -> Vec<u64> {
        let Some(model) = self.by_id.get(&id).cloned() else { return Vec::new() };
        self.by_id.remove(&id);
        self.by_time.remove(&(model.teacher.taught_at_unix_ms, id));
        model.positions.clone()
    }
}

/// Of two teachers of the very same model, every node keeps the lesser. Any fixed order would do;
/// this one prefers a teacher with a name.
fn precedence(teacher: &Teacher) -> impl Ord + '_ {
    (teacher.robot.is_none(), &teacher.robot, teacher.taught_at_unix_ms)
}
