use std::collections::BTreeSet;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet, Vector};

use crate::block::Block;
use crate::{MethodName, ModelId, Space, StoredModel};

/// A set of models and of tombstones, which mark a deletion for good. A clone is a snapshot, and costs nothing.
#[derive(Clone, Default)]
pub struct Memory {
    /// Only the last block has room.
    by_family: OrdMap<Space, Vector<Arc<Block>>>,
    by_id: OrdMap<ModelId, Arc<StoredModel>>,
    tombstones: OrdSet<ModelId>,
}

impl Memory {
    /// False, and nothing changes, if the model is already here or was ever deleted.
    pub fn insert(&mut self, known: Arc<StoredModel>) -> bool {
        if self.by_id.contains_key(&known.id) || self.is_deleted(known.id) {
            return false;
        }
        self.by_id.insert(known.id, known.clone());
        self.append(known);
        true
    }

    /// Marks these ids for good, whether or not their models have arrived. Takes one pass over
    /// each space that loses a model, so delete in batches.
    pub fn delete(&mut self, ids: impl IntoIterator<Item = ModelId>) {
        let mut touched = BTreeSet::new();
        for id in ids {
            self.tombstones.insert(id);
            touched.extend(self.by_id.remove(&id).map(|known| known.space.family()));
        }
        for space in touched {
            let kept = Vec::from_iter(self.models_in(&space).filter(|k| !self.is_deleted(k.id)).cloned());
            self.by_family.remove(&space);
            kept.into_iter().for_each(|known| self.append(known));
        }
    }

    fn append(&mut self, known: Arc<StoredModel>) {
        let blocks = self.by_family.entry(known.space.family()).or_default();
        if blocks.back().is_none_or(|last| last.is_full()) {
            blocks.push_back(Arc::default());
        }
        if let Some(last) = blocks.back_mut() {
            Arc::make_mut(last).push(known);
        }
    }

    pub fn get(&self, id: ModelId) -> Option<&Arc<StoredModel>> {
        self.by_id.get(&id)
    }

    pub fn is_deleted(&self, id: ModelId) -> bool {
        self.tombstones.contains(&id)
    }

    /// The models of a space's family, in the order of their arrival.
    pub fn models_in<'a>(
        &'a self,
        space: &Space,
    ) -> impl DoubleEndedIterator<Item = &'a Arc<StoredModel>> + use<'a> {
        self.blocks_in(space).flat_map(Block::models)
    }

    pub(crate) fn blocks_in<'a>(
        &'a self,
        space: &Space,
    ) -> impl DoubleEndedIterator<Item = &'a Block> + use<'a> {
        self.by_family.get(&space.family()).into_iter().flatten().map(Arc::as_ref)
    }

    /// Whether it has a model of this method, in any space.
    pub fn has_any(&self, method: MethodName) -> bool {
        self.by_family.keys().any(|space| space.method == method)
    }

    pub fn count_in(&self, space: &Space) -> usize {
        self.blocks_in(space).map(|block| block.models().len()).sum()
    }

    /// Every model, in the order of their ids.
    pub fn models(&self) -> impl Iterator<Item = &Arc<StoredModel>> {
        self.by_id.values()
    }

    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub fn deleted_len(&self) -> usize {
        self.tombstones.len()
    }
}
