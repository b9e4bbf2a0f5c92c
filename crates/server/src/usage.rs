use std::collections::HashMap;

use farfield_store::MemoryName;
use farfield_terrain::{Memory, ModelId, Ranked};
use parking_lot::Mutex;

/// Which models have served each memory since this node started.
#[derive(Default)]
pub struct Usage(Mutex<HashMap<MemoryName, Votes>>);

#[derive(Clone, Default)]
pub struct Votes {
    pub frames: u64,
    pub by_model: HashMap<ModelId, u64>,
}

impl Usage {
    /// Only models that `held` has are counted, which is what bounds this table.
    pub fn record(&self, memory: &MemoryName, held: &Memory, voters: &[Ranked]) {
        let ids: Vec<_> =
            voters.iter().map(|voter| voter.known.id).filter(|&id| held.get(id).is_some()).collect();
        if !ids.is_empty() {
            let mut memories = self.0.lock();
            let votes = memories.entry(memory.clone()).or_default();
            votes.frames += 1;
            ids.into_iter().for_each(|id| *votes.by_model.entry(id).or_default() += 1);
        }
    }

    pub fn votes(&self, memory: &MemoryName) -> Votes {
        self.0.lock().get(memory).cloned().unwrap_or_default()
    }
}
