use std::collections::HashMap;

use farfield_store::MemoryName;
use farfield_terrain::pipeline::Ranked;
use farfield_terrain::{ModelId, Space};
use parking_lot::Mutex;

/// Which models have served each memory since this node started.
#[derive(Default)]
pub struct Usage(Mutex<HashMap<MemoryName, MemoryUsage>>);

#[derive(Default)]
struct MemoryUsage {
    last_served: HashMap<Space, Vec<ModelId>>,
    votes: Votes,
}

#[derive(Clone, Default)]
pub struct Votes {
    pub frames: u64,
    pub by_model: HashMap<ModelId, u64>,
}

impl Usage {
    /// The last voters that a near field chose.
    pub fn last_served(&self, memory: &MemoryName, space: &Space) -> Vec<ModelId> {
        self.0.lock().get(memory).and_then(|usage| usage.last_served.get(space)).cloned().unwrap_or_default()
    }

    /// Pass only stored models, which is what bounds this table.
    pub fn record(&self, memory: &MemoryName, voters: &[&Ranked], chosen_by_near_field: bool) {
        let Some(best) = voters.first() else { return };
        let mut memories = self.0.lock();
        let usage = memories.entry(memory.clone()).or_default();
        usage.votes.frames += 1;
        for voter in voters {
            *usage.votes.by_model.entry(voter.known.id).or_default() += 1;
        }
        if chosen_by_near_field {
            usage
                .last_served
                .insert(best.known.space.clone(), voters.iter().map(|voter| voter.known.id).collect());
        }
    }

    pub fn votes(&self, memory: &MemoryName) -> Votes {
        self.0.lock().get(memory).map(|usage| usage.votes.clone()).unwrap_or_default()
    }
}
