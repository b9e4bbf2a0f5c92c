//! The one thread that writes. Whatever queued up during one sync shares the next (group commit).

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::batch::{Batch, MergeCounts, Source};
use crate::chunk::Chunk;
use crate::log::Log;
use crate::recovery::recover;
use crate::state::State;
use crate::store::Shared;
use crate::{Change, StoreError, compaction, space};

/// How often an idle writer looks at the disk, and a failed one tries it again.
const UPKEEP_EVERY: Duration = Duration::from_secs(1);

pub enum Request {
    /// Stops at the first change that is refused, and keeps those before it.
    Merge(Vec<Change>, Source),
    Bookmark(String, Vec<u8>),
}

/// An error here refuses one request. An error around it is the disk's, and fails the whole batch.
pub type Outcome = Result<MergeCounts, StoreError>;

pub struct Job {
    pub request: Request,
    pub reply: Box<dyn FnOnce(Outcome) + Send>,
}

pub struct Writer {
    shared: Arc<Shared>,
    batch: Batch,
    /// The positions of deleted models whose bytes are still in the log.
    obsolete: BTreeSet<u64>,
    next_reopen: Instant,
    /// The log's end at the last compaction. Another would gain nothing until that has moved.
    compacted_at: Option<u64>,
}

impl Writer {
    pub fn new(shared: Arc<Shared>, obsolete: BTreeSet<u64>) -> Self {
        Self { shared, batch: Batch::default(), obsolete, next_reopen: Instant::now(), compacted_at: None }
    }

    pub fn run(mut self, jobs: Receiver<Job>) {
        loop {
            self.shared.folder.watchdog.progress();
            if let Err(error) = self.upkeep() {
                tracing::debug!(%error, "the store's upkeep will be tried again");
            }
            self.shared.folder.watchdog.idle();
            self.shared.check_health();
            match jobs.recv_timeout(UPKEEP_EVERY) {
                Ok(first) => self.serve(std::iter::once(first).chain(jobs.try_iter())),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        *self.shared.log.write() = Err(StoreError::Closed);
        self.shared.folder.unlock();
    }

    fn serve(&mut self, jobs: impl Iterator<Item = Job>) {
        self.shared.folder.watchdog.progress();
        let (requests, replies): (Vec<_>, Vec<_>) = jobs.map(|job| (job.request, job.reply)).unzip();
        let outcomes = self.commit(requests).unwrap_or_else(|error| vec![Err(error); replies.len()]);
        self.batch = Batch::default();
        // Whoever is refused finds the cause already in the log.
        self.shared.check_health();
        replies.into_iter().zip(outcomes).for_each(|(reply, outcome)| reply(outcome));
    }

    fn commit(&mut self, requests: Vec<Request>) -> Result<Vec<Outcome>, StoreError> {
        self.reopen_if_failed()?;
        self.begin_batch()?;
        let outcomes = requests.into_iter().map(|request| self.admit(request)).collect::<Result<_, _>>()?;
        self.write_batch()?;
        Ok(outcomes)
    }

    fn admit(&mut self, request: Request) -> Result<Outcome, StoreError> {
        let mut counts = MergeCounts::default();
        match request {
            Request::Bookmark(name, value) => {
                if !self.claim(value.len(), space::needed_for_other(value.len()), false)? {
                    return Ok(Err(StoreError::DiskFull));
                }
                self.batch.bookmarks.push((name, value));
            }
            Request::Merge(changes, source) => {
                for change in changes {
                    match self.admit_change(&change, source)? {
                        Ok(more) => counts += more,
                        // The deletions and pauses behind a model must get through.
                        Err(StoreError::DiskFull) if source == Source::Fleet => counts.skipped += 1,
                        Err(refusal) => return Ok(Err(refusal)),
                    }
                }
            }
        }
        Ok(Ok(counts))
    }

    fn admit_change(&mut self, change: &Change, source: Source) -> Result<Outcome, StoreError> {
        let (counts, record) = match self.batch.check(change, source, &self.shared.settings) {
            Ok((counts, Some(record))) => (counts, record),
            needs_no_write => return Ok(needs_no_write.map(|(counts, _)| counts)),
        };
        let has_room = if matches!(change, Change::Taught { .. }) {
            let needed = space::needed_for_model(record.len(), &self.batch.state);
            let has_room = self.claim(record.len(), needed, false)?;
            self.shared.refused_model_needs.store(if has_room { 0 } else { needed }, Relaxed);
            has_room
        } else {
            self.claim(record.len(), space::needed_for_other(record.len()), true)?
        };
        if !has_room {
            return Ok(Err(StoreError::DiskFull));
        }
        Ok(Ok(MergeCounts { removed: self.batch.append(change, record), ..counts }))
    }

    /// Takes room for a value from the batch, if `needed` bytes are free or can be freed.
    fn claim(&mut self, value_bytes: usize, needed: u64, may_use_reserve: bool) -> Result<bool, StoreError> {
        if self.batch.free_bytes < needed {
            // The batch reckons with the worst, so write it and look again.
            self.write_batch()?;
            self.compact_if_it_helps()?;
            if may_use_reserve {
                self.shared.folder.draw_on_reserve(needed)?;
            }
            self.begin_batch()?;
        }
        let has_room = self.batch.free_bytes >= needed;
        if has_room {
            self.batch.free_bytes -= space::cost_bytes(value_bytes);
        }
        Ok(has_room)
    }

    fn begin_batch(&mut self) -> Result<(), StoreError> {
        let (state, free_bytes) = (State::clone(&self.shared.state.load()), self.shared.folder.free_bytes()?);
        self.batch = Batch { state, free_bytes, ..Batch::default() };
        Ok(())
    }

    fn write_batch(&mut self) -> Result<(), StoreError> {
        let mut batch = std::mem::take(&mut self.batch);
        if batch.records.is_empty() && batch.bookmarks.is_empty() {
            return Ok(());
        }
        self.shared.write_log(|writer| {
            for (position, record) in &batch.records {
                Chunk::split(*position, record).try_for_each(|chunk| writer.put(&chunk))?;
            }
            batch.bookmarks.iter().try_for_each(|(name, value)| writer.set_bookmark(name, value))?;
            writer.sync()?;
            Ok(self.shared.folder.note_log_end(batch.state.log_end)?)
        })?;
        self.obsolete.extend(batch.obsolete);
        batch.state.apply_tombstones();
        self.shared.publish(batch.state);
        Ok(())
    }

    /// The work that no caller waits for.
    fn upkeep(&mut self) -> Result<(), StoreError> {
        // While a failed log can still be read, it is left alone until someone wants to write.
        if self.shared.log.read().is_err() {
            self.reopen_if_failed()?;
        }
        if self.shared.failure.load().is_some() {
            return Ok(());
        }
        // Also when nearly full, or a deletion could leave the disk just short of filling again.
        let is_tight =
            self.shared.folder.free_bytes()? < 2 * space::headroom_bytes(&self.shared.state.load());
        if is_tight || self.shared.disk_is_full() {
            self.compact_if_it_helps()?;
        }
        self.erase_obsolete()?;
        Ok(self.shared.folder.keep_reserve()?)
    }

    /// Lets sled reuse the space of deleted models. Erasing is itself a write, so on a full disk
    /// they are left for compaction.
    fn erase_obsolete(&mut self) -> Result<(), StoreError> {
        if self.obsolete.is_empty() || self.shared.disk_is_full() {
            return Ok(());
        }
        self.shared.write_log(|writer| {
            while !self.shared.disk_is_full()
                && let Some(position) = self.obsolete.pop_first()
            {
                writer.erase(position)?;
            }
            writer.sync()
        })
    }

    fn compact_if_it_helps(&mut self) -> Result<(), StoreError> {
        let (shared, state) = (self.shared.clone(), self.shared.state.load_full());
        if self.compacted_at == Some(state.log_end) || !compaction::would_help(&shared.folder, &state)? {
            return Ok(());
        }
        self.compacted_at = Some(state.log_end);
        tracing::info!("compacting the database, to give back the space of deleted models");
        let mut log = shared.log.write();
        let open = std::mem::replace(&mut *log, Err(StoreError::DiskFull))?;
        if let Err(error) = compaction::begin(&shared.folder, open, &state, &self.obsolete) {
            tracing::warn!(%error, "cannot compact the database");
        }
        // Opening finishes a compaction, just as it would after a crash.
        self.reopen(&mut log)
    }

    /// After one failed write sled fails them all, and only the disk knows how far that one got.
    fn reopen_if_failed(&mut self) -> Result<(), StoreError> {
        let shared = self.shared.clone();
        let Some(failure) = shared.failure.load_full() else { return Ok(()) };
        if shared.folder.free_bytes()? + shared.folder.reserve_bytes() < space::MIN_FREE_BYTES {
            return Err(StoreError::DiskFull);
        }
        if Instant::now() < self.next_reopen {
            return Err(StoreError::clone(&failure));
        }
        let mut log = shared.log.write();
        *log = Err(StoreError::clone(&failure));
        self.reopen(&mut log)?;
        tracing::info!("the store is writing again");
        Ok(())
    }

    fn reopen(&mut self, log: &mut Result<Log, StoreError>) -> Result<(), StoreError> {
        let recovered = recover(&self.shared.folder);
        self.next_reopen = Instant::now() + UPKEEP_EVERY;
        let (opened, replayed) = recovered.inspect_err(|error| self.shared.note_failure(error))?;
        (*log, self.obsolete) = (Ok(opened), replayed.obsolete);
        self.shared.publish(replayed.state);
        self.shared.failure.store(None);
        Ok(())
    }
}
