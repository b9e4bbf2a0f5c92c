//! What is wrong with a store, and logging each problem when it begins and ends.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::store::Shared;
use crate::{MemoryName, Store, StoreError, space};

/// Ten times the sync of a slow SD card, so that a disk which is merely slow raises no alarm.
const STALLED_AFTER: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    /// Records that are damaged, or that only a newer release can read.
    pub set_aside_records: u64,
    /// The disk has no room for a model, or none for one as large as the last that was refused.
    pub disk_full: bool,
    /// The memories that are at their limit of models, by name.
    pub full_memories: Vec<MemoryName>,
    /// How long the disk has kept one write waiting, if that is two seconds or more.
    pub stalled_for: Option<Duration>,
    /// Why the last write failed, until the database has been reopened.
    pub write_failure: Option<String>,
}

/// When the writer last got on with its work, unless it is idle.
#[derive(Default)]
pub struct Watchdog(Mutex<Option<Instant>>);

impl Watchdog {
    pub fn progress(&self) {
        *self.0.lock() = Some(Instant::now());
    }

    pub fn idle(&self) {
        *self.0.lock() = None;
    }

    pub fn stalled_for(&self) -> Option<Duration> {
        self.0.lock().map(|since| since.elapsed()).filter(|&waited| waited >= STALLED_AFTER)
    }
}

impl Store {
    /// As things stand now, whether or not a write has been tried. Never waits for the writer.
    pub fn health(&self) -> Health {
        self.shared.check_health()
    }
}

impl Shared {
    /// Also logs what has changed since the last check.
    pub fn check_health(&self) -> Health {
        let mut last = self.last_health.lock();
        let (state, limit) = (self.state.load(), self.settings.max_models_per_memory);
        let full = state.memories.iter().filter(|(_, index)| index.by_id.len() >= limit);
        let health = Health {
            set_aside_records: state.set_aside,
            disk_full: self.disk_is_full(),
            full_memories: full.map(|(name, _)| name.clone()).collect(),
            stalled_for: self.folder.watchdog.stalled_for(),
            write_failure: self.failure.load().as_ref().map(ToString::to_string),
        };
        log_changes(&last, &health, limit);
        last.clone_from(&health);
        health
    }

    pub fn disk_is_full(&self) -> bool {
        self.lacks_headroom() || self.has_less_free_than(self.refused_model_needs.load(Relaxed))
    }

    /// Whether even the smallest model would be refused.
    pub fn lacks_headroom(&self) -> bool {
        self.has_less_free_than(space::headroom_bytes(&self.state.load()))
    }

    fn has_less_free_than(&self, bytes: u64) -> bool {
        bytes > 0 && self.folder.free_bytes().is_ok_and(|free| free < bytes)
    }
}

fn log_changes(before: &Health, now: &Health, limit: usize) {
    match (before.disk_full, now.disk_full) {
        (false, true) => tracing::warn!("{}", StoreError::DiskFull),
        (true, false) => tracing::info!("the disk has room again"),
        _ => {}
    }
    match (before.stalled_for, now.stalled_for) {
        (None, Some(waited)) => tracing::warn!("the disk is stalled: a write has waited {waited:.0?}"),
        (Some(_), None) => tracing::info!("the disk is answering again"),
        _ => {}
    }
    let only_in = |one: &Health, other: &Health| {
        let names = one.full_memories.iter().filter(|name| other.full_memories.binary_search(name).is_err());
        names.cloned().collect::<Vec<_>>()
    };
    for memory in only_in(now, before) {
        tracing::warn!("{}", StoreError::MemoryFull { memory, limit });
    }
    for memory in only_in(before, now) {
        tracing::info!("memory \"{memory}\" has room again");
    }
}
