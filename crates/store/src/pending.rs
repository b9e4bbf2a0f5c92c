//! Teaching without waiting for the disk: the bounded queue of models that are not yet durable.

use std::sync::Arc;
use std::time::Duration;

use farfield_terrain::{Learned, Memory, StoredModel};
use parking_lot::{Condvar, Mutex};

use crate::batch::Source;
use crate::store::Shared;
use crate::writer::{Job, Outcome, Request};
use crate::{Change, MemoryName, Store, StoreError, Taught, Teacher};

/// Eight cameras at 30 frames a second, each learning from every frame, for a sync of one second.
pub const MAX_PENDING_MODELS: usize = 256;
/// Bounds the memory that large models hold. One model is let in whatever its size.
const MAX_PENDING_BYTES: usize = 64 << 20;

/// A queued model's fate. Dropping this cancels nothing.
pub struct PendingWrite {
    model: Arc<PendingModel>,
    /// Another caller queued the model first.
    is_repeat: bool,
}

pub struct PendingModel {
    memory: MemoryName,
    known: Arc<StoredModel>,
    size_bytes: usize,
    outcome: Mutex<Option<Result<Taught, StoreError>>>,
    settled: Condvar,
}

/// Keeps a model in the queue for as long as the writer holds its job.
struct QueueEntry {
    shared: Arc<Shared>,
    model: Arc<PendingModel>,
    outcome: Outcome,
}

impl PendingWrite {
    /// What [`Store::teach`] would have returned, or `None` if the model is still being stored.
    pub fn wait(&self, at_most: Duration) -> Option<Result<Taught, StoreError>> {
        let mut outcome = self.model.outcome.lock();
        self.model.settled.wait_while_for(&mut outcome, |outcome| outcome.is_none(), at_most);
        Some(outcome.clone()?.map(|taught| if self.is_repeat { Taught::AlreadyKnown } else { taught }))
    }
}

impl Store {
    /// Waits until the models that are queued for this memory are on disk, or until `patience` runs out.
    pub fn wait_for_pending(&self, memory: &MemoryName, patience: Duration) {
        let last = self.shared.pending.lock().iter().rfind(|queued| queued.memory == *memory).cloned();
        if let Some(model) = last {
            PendingWrite { model, is_repeat: true }.wait(patience);
        }
    }

    /// Queues a model for the writer, and never waits for the disk. A crash may still lose it.
    ///
    /// A pause, a limit, a tombstone, a full disk or a full queue refuses it at once.
    pub fn teach_in_background(
        &self,
        memory: &MemoryName,
        model: &Learned,
        teacher: Teacher,
    ) -> Result<PendingWrite, StoreError> {
        // A stalled writer cannot log its own stall.
        self.shared.check_health();
        let (id, size_bytes) = (model.known.id, model.bytes.len());
        let mut queue = self.shared.pending.lock();
        if let Some(first) = queue.iter().find(|queued| queued.known.id == id && queued.memory == *memory) {
            return Ok(PendingWrite { model: first.clone(), is_repeat: true });
        }
        let (known, outcome, settled) = (model.known.clone(), Mutex::default(), Condvar::new());
        let pending = Arc::new(PendingModel { memory: memory.clone(), known, size_bytes, outcome, settled });
        if self.get(memory, id).is_some() {
            *pending.outcome.lock() = Some(Ok(Taught::AlreadyKnown));
            return Ok(PendingWrite { model: pending, is_repeat: true });
        }
        if self.state().is_deleted(memory, id) {
            return Err(StoreError::Deleted { memory: memory.clone(), id });
        }
        self.may_teach(memory, teacher.robot.as_ref())?;
        if self.shared.lacks_headroom() {
            return Err(StoreError::DiskFull);
        }
        let queued_bytes: usize = queue.iter().map(|queued| queued.size_bytes).sum();
        if queue.len() >= MAX_PENDING_MODELS || queued_bytes >= MAX_PENDING_BYTES {
            return Err(StoreError::QueueFull { models: queue.len() });
        }
        queue.push(pending.clone());
        drop(queue);

        let entry = QueueEntry {
            shared: self.shared.clone(),
            model: pending.clone(),
            outcome: Err(StoreError::Closed),
        };
        let change = Change::Taught { memory: memory.clone(), teacher, model: model.clone() };
        let request = Request::Merge(vec![change], Source::Robot);
        self.send(Job { request, reply: Box::new(|outcome| entry.finish(outcome)) })?;
        Ok(PendingWrite { model: pending, is_repeat: false })
    }

    /// [`Store::snapshot`], with the models that are still being stored. Classify with this, so that
    /// a robot on a slow disk does not learn the same scene from every frame.
    pub fn snapshot_with_pending(&self, memory: &MemoryName) -> Memory {
        // In this order, since a model enters the snapshots before it leaves the queue.
        let queue = self.shared.pending.lock().clone();
        let mut snapshot = self.snapshot(memory);
        for queued in queue.iter().filter(|queued| queued.memory == *memory) {
            snapshot.insert(queued.known.clone());
        }
        snapshot
    }
}

impl QueueEntry {
    fn finish(mut self, outcome: Outcome) {
        self.outcome = outcome;
    }
}

impl Drop for QueueEntry {
    fn drop(&mut self) {
        let model = &self.model;
        self.shared.pending.lock().retain(|queued| !Arc::ptr_eq(queued, model));
        *model.outcome.lock() =
            Some(Taught::from_outcome(self.outcome.clone(), &model.memory, model.known.id));
        model.settled.notify_all();
    }
}
