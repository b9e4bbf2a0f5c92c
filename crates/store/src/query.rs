//! Questions about what is stored. All are answered from a snapshot.

use std::fmt;
use std::ops::Bound;
use std::str::FromStr;
use std::sync::Arc;

use farfield_terrain::{MethodName, ModelId};

use crate::{MemoryName, ModelRecord, RobotName, Scope, Store};

/// A model must meet every condition that is set.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub robot: Option<RobotName>,
    /// Inclusive.
    pub taught_from_unix_ms: Option<i64>,
    /// Exclusive.
    pub taught_before_unix_ms: Option<i64>,
    pub method: Option<MethodName>,
    /// The robot's name for its own features; empty for models of colour images.
    pub feature_space: Option<String>,
}

impl Filter {
    fn admits(&self, model: &ModelRecord) -> bool {
        let (teacher, space) = (&model.teacher, &model.known.space);
        (self.robot.is_none() || self.robot == teacher.robot)
            && self.taught_from_unix_ms.is_none_or(|from| teacher.taught_at_unix_ms >= from)
            && self.taught_before_unix_ms.is_none_or(|before| teacher.taught_at_unix_ms < before)
            && self.method.is_none_or(|method| method == space.method)
            && self
                .feature_space
                .as_deref()
                .is_none_or(|name| name == space.features.as_deref().unwrap_or(""))
    }
}

#[derive(Clone, Debug)]
pub struct Page {
    pub models: Vec<Arc<ModelRecord>>,
    /// `None` on the last page.
    pub next: Option<PageToken>,
}

/// Where a page starts. It stays good across deletions and restarts, and on other nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PageToken((i64, ModelId));

impl fmt::Display for PageToken {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}@{}", self.0.1, self.0.0)
    }
}

impl FromStr for PageToken {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('@').and_then(|(id, time)| Some((time.parse().ok()?, id.parse().ok()?)));
        parts.map(Self).ok_or("expected the token that came with the previous page")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemoryInfo {
    pub name: MemoryName,
    pub models: usize,
    pub deleted: usize,
    pub paused: bool,
}

impl Store {
    /// Every memory that has a model, a tombstone or a pause, by name.
    pub fn memories(&self) -> Vec<MemoryInfo> {
        let state = self.state();
        let infos = state.memories.iter().map(|(name, index)| MemoryInfo {
            name: name.clone(),
            models: index.memory.len(),
            deleted: index.memory.deleted_len(),
            paused: state.pause_flag(&Scope::Memory(name.clone())).paused,
        });
        infos.filter(|info| info.models + info.deleted > 0 || info.paused).collect()
    }

    /// The memories and robots for which learning is paused.
    pub fn pauses(&self) -> Vec<Scope> {
        let state = self.state();
        state.pause_flags.iter().filter(|(_, flag)| flag.paused).map(|(scope, _)| scope.clone()).collect()
    }

    pub fn get(&self, memory: &MemoryName, id: ModelId) -> Option<Arc<ModelRecord>> {
        self.state().model(memory, id).cloned()
    }

    /// Up to `size` models, by the time they were taught.
    pub fn list(&self, memory: &MemoryName, filter: &Filter, from: Option<PageToken>, size: usize) -> Page {
        let index = self.state().memories.get(memory).cloned().unwrap_or_default();
        let start = from.map_or(Bound::Unbounded, |token| Bound::Included(token.0));
        let mut found = index.by_time.range((start, Bound::Unbounded)).filter(|(_, m)| filter.admits(m));
        let models = found.by_ref().take(size).map(|(_, model)| model.clone()).collect();
        Page { models, next: found.next().map(|(&key, _)| PageToken(key)) }
    }

    pub fn ids(&self, memory: &MemoryName, filter: &Filter) -> Vec<ModelId> {
        self.list(memory, filter, None, usize::MAX).models.iter().map(|model| model.known.id).collect()
    }
}
