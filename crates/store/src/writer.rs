//! The one thread that writes. Whatever queued up during one sync shares the next.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};

use crate::cell::Cell;
use crate::recovery::recover;
use crate::state::{State, Verdict};
use crate::store::Shared;
use crate::{Change, MAX_RECORD_BYTES, StoreError};

/// sled must be reopened once it has met a full disk, so models are refused a little before that.
pub const FREE_BYTES_TO_TEACH: u64 = 8 << 20;
/// Deleting and pausing go on for longer.
const FREE_BYTES_TO_WRITE: u64 = 2 << 20;
/// sled writes a value again each time its page is consolidated or split.
const WRITE_AMPLIFICATION: u64 = 6;
const REOPEN_EVERY: Duration = Duration::from_secs(1);

pub enum Work {
    /// Stops at the first change that is refused, and keeps those before it.
    Merge(Vec<Change>, Source),
    Bookmark(String, Vec<u8>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// Subject to pauses and limits.
    Robot,
    /// Subject to limits.
    Operator,
    Fleet,
}

pub struct Job {
    pub work: Work,
    pub reply: SyncSender<Result<Tally, StoreError>>,
}

/// What became of the models in some changes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub stored: u64,
    pub already_known: u64,
    /// Not stored, because the memory has deleted them.
    pub stayed_deleted: u64,
    /// Were here, until a deletion mark among the changes.
    pub removed: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.stored += other.stored;
        self.already_known += other.already_known;
        self.stayed_deleted += other.stayed_deleted;
        self.removed += other.removed;
    }
}

pub struct Writer {
    shared: Arc<Shared>,
    next_reopen: Instant,
}

/// The next state, and the writes that must be safe before anyone sees it.
struct Draft {
    state: State,
    records: Vec<(u64, Vec<u8>)>,
    /// The positions of deleted models.
    obsolete: Vec<u64>,
    bookmarks: Vec<(String, Vec<u8>)>,
    free_bytes: u64,
}

impl Writer {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, next_reopen: Instant::now() }
    }

    pub fn run(mut self, jobs: Receiver<Job>) {
        while let Ok(first) = jobs.recv() {
            let batch = std::iter::once(first).chain(jobs.try_iter());
            let (work, replies): (Vec<_>, Vec<_>) = batch.map(|job| (job.work, job.reply)).unzip();
            let outcomes = self.commit(work).unwrap_or_else(|error| vec![Err(error); replies.len()]);
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                let _ = reply.send(outcome);
            }
        }
        *self.shared.log.write() = Err(StoreError::Closed);
        self.shared.folder.unlock();
    }

    fn commit(&mut self, batch: Vec<Work>) -> Result<Vec<Result<Tally, StoreError>>, StoreError> {
        let free_bytes = self.shared.folder.free_bytes()?;
        self.reopen_if_failed(free_bytes)?;
        let state = State::clone(&self.shared.state.load());
        let mut draft =
            Draft { state, records: Vec::new(), obsolete: Vec::new(), bookmarks: Vec::new(), free_bytes };
        let outcomes = batch.into_iter().map(|work| self.admit(work, &mut draft)).collect();
        if !draft.records.is_empty() || !draft.bookmarks.is_empty() {
            if let Err(error) = self.write(&draft) {
                tracing::error!(%error, "a write failed; the store keeps answering and will try again");
                self.shared.failure.store(Some(Arc::new(error.clone())));
                return Err(error);
            }
            draft.state.settle();
            self.shared.publish(draft.state);
        }
        Ok(outcomes)
    }

    fn admit(&self, work: Work, draft: &mut Draft) -> Result<Tally, StoreError> {
        let mut tally = Tally::default();
        match work {
            Work::Bookmark(name, value) => {
                draft.claim(value.len(), FREE_BYTES_TO_WRITE)?;
                draft.bookmarks.push((name, value));
            }
            Work::Merge(changes, source) => {
                for change in changes {
                    tally += self.admit_change(&change, source, draft)?;
                }
            }
        }
        Ok(tally)
    }

    fn admit_change(&self, change: &Change, source: Source, draft: &mut Draft) -> Result<Tally, StoreError> {
        let (verdict, mut tally) = (draft.state.judge(change), Tally::default());
        if let Change::Taught { memory, teacher, .. } = change {
            match verdict {
                Verdict::Deleted => tally.stayed_deleted = 1,
                Verdict::Known | Verdict::OtherTeacher => tally.already_known = 1,
                Verdict::News => tally.stored = 1,
            }
            if verdict == Verdict::News && source == Source::Robot {
                draft.state.check_not_paused(memory, teacher.robot.as_ref())?;
            }
            if verdict == Verdict::News && source != Source::Fleet {
                draft.state.check_limits(memory, &self.shared.settings)?;
            }
        }
        if verdict == Verdict::News || verdict == Verdict::OtherTeacher && source != Source::Robot {
            let before = draft.models_beside(change);
            draft.append(change)?;
            tally.removed = before.saturating_sub(draft.models_beside(change));
        }
        Ok(tally)
    }

    fn write(&self, draft: &Draft) -> Result<(), StoreError> {
        let log = self.shared.log.read();
        let mut writing = log.as_ref().map_err(Clone::clone)?.writing();
        for (position, record) in &draft.records {
            Cell::split(*position, record).try_for_each(|cell| writing.put(&cell))?;
        }
        // After the records, so that no model is erased before its deletion mark is safe.
        draft.obsolete.iter().try_for_each(|&position| writing.erase(position))?;
        draft.bookmarks.iter().try_for_each(|(name, value)| writing.set_bookmark(name, value))?;
        writing.sync()?;
        Ok(self.shared.folder.note_log_end(draft.state.log_end)?)
    }

    /// After one failed write sled fails them all, and only the disk knows how far that one got.
    fn reopen_if_failed(&mut self, free_bytes: u64) -> Result<(), StoreError> {
        let Some(failure) = self.shared.failure.load_full() else { return Ok(()) };
        if free_bytes < FREE_BYTES_TO_TEACH {
            return Err(StoreError::DiskFull);
        }
        if Instant::now() < self.next_reopen {
            return Err(StoreError::clone(&failure));
        }
        let mut log = self.shared.log.write();
        *log = Err(StoreError::clone(&failure));
        let recovered = recover(&self.shared.folder);
        self.next_reopen = Instant::now() + REOPEN_EVERY;
        let recovered = recovered?;
        *log = Ok(recovered.log);
        self.shared.publish(recovered.state);
        self.shared.failure.store(None);
        tracing::info!("the store is writing again");
        Ok(())
    }
}

impl Draft {
    fn append(&mut self, change: &Change) -> Result<(), StoreError> {
        let (position, record) = (self.state.log_end, change.encode());
        if record.len() > MAX_RECORD_BYTES {
            return Err(StoreError::TooLarge { found: record.len() });
        }
        let is_model = matches!(change, Change::Taught { .. });
        self.claim(record.len(), if is_model { FREE_BYTES_TO_TEACH } else { FREE_BYTES_TO_WRITE })?;
        self.records.push((position, record));
        self.state.log_end += 1;
        self.obsolete.extend(self.state.apply(position, change));
        Ok(())
    }

    fn claim(&mut self, bytes: usize, must_stay_free: u64) -> Result<(), StoreError> {
        let left = self.free_bytes.saturating_sub(bytes as u64 * WRITE_AMPLIFICATION);
        if left < must_stay_free {
            return Err(StoreError::DiskFull);
        }
        self.free_bytes = left;
        Ok(())
    }

    /// How many models the change's memory holds.
    fn models_beside(&self, change: &Change) -> u64 {
        let holdings = change.memory().and_then(|memory| self.state.memories.get(memory));
        holdings.map_or(0, |holdings| holdings.by_id.len() as u64)
    }
}
