//! A memory's models in blocks, with the numbers that they are chosen by packed side by side.
//!
//! Scoring models one by one is bound by cache misses. A scan of their packed keys reads a small part of
//! the memory, in order and on vectors. Unlike an approximate index, it cannot miss the one model of a rare scene.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use crate::{Model, StoredModel};

/// Each new model has the last block packed again, which at this size takes microseconds.
pub const BLOCK_MODELS: usize = 256;

/// One number of each model's [key](Model::key). Lanes past the last model hold zero.
pub type KeyPlane = [f32; BLOCK_MODELS];

/// Models of one method, in the order of their arrival.
#[derive(Clone, Default)]
pub struct Block {
    models: Vec<Arc<StoredModel>>,
    /// Of each one's id, so that a tie in score is nearly always settled without fetching the model.
    id_prefixes: Vec<u32>,
    /// Packed when they are first read, so that opening a memory does not pay for it.
    keys: OnceLock<Arc<[KeyPlane]>>,
    /// A `Vec` of the models' own type, made as late.
    copies: OnceLock<Option<Arc<dyn Any + Send + Sync>>>,
}

impl Block {
    pub fn models(&self) -> &[Arc<StoredModel>] {
        &self.models
    }

    pub fn id_prefixes(&self) -> &[u32] {
        &self.id_prefixes
    }

    pub fn is_full(&self) -> bool {
        self.models.len() == BLOCK_MODELS
    }

    pub fn push(&mut self, known: Arc<StoredModel>) {
        self.id_prefixes.push(known.id.prefix());
        self.models.push(known);
        (self.keys, self.copies) = Default::default();
    }

    /// The models side by side, if each has a [small copy](Model::small_copy).
    pub fn copies<M: Model>(&self) -> Option<&[M]> {
        let copies = self.copies.get_or_init(|| {
            let copies: Option<Vec<M>> =
                self.models.iter().map(|known| known.model().and_then(M::small_copy)).collect();
            Some(Arc::new(copies?))
        });
        copies.as_ref()?.downcast_ref().map(Vec::<M>::as_slice)
    }

    pub fn keys<M: Model>(&self) -> &[KeyPlane] {
        self.keys.get_or_init(|| {
            let mut planes = Vec::new();
            for (lane, known) in self.models.iter().enumerate() {
                let key = known.model().map(M::key).unwrap_or_default();
                planes.resize(planes.len().max(key.len()), [0.0; BLOCK_MODELS]);
                planes.iter_mut().zip(key).for_each(|(plane, value)| plane[lane] = value);
            }
            planes.into()
        })
    }
}
