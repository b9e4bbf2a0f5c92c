//! The writes that share one sync, and the rules by which a change is let in.

use crate::state::{MergeOutcome, State};
use crate::{Change, MAX_RECORD_BYTES, Settings, StoreError};

/// Who asks for a change.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// Subject to pauses and limits.
    Robot,
    /// Subject to limits.
    Operator,
    Fleet,
}

/// What became of the models in some changes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MergeCounts {
    pub stored: u64,
    pub already_known: u64,
    /// Not stored, because the memory has deleted them.
    pub stayed_deleted: u64,
    /// Were here, until a tombstone among the changes.
    pub removed: u64,
    /// Changes that [`Store::merge`](crate::Store::merge) passed over, because the disk is full.
    pub skipped: u64,
}

impl std::ops::AddAssign for MergeCounts {
    fn add_assign(&mut self, other: Self) {
        self.stored += other.stored;
        self.already_known += other.already_known;
        self.stayed_deleted += other.stayed_deleted;
        self.removed += other.removed;
        self.skipped += other.skipped;
    }
}

/// The next state, and the writes that must be safe before anyone sees it.
#[derive(Default)]
pub struct Batch {
    pub state: State,
    pub records: Vec<(u64, Vec<u8>)>,
    /// The positions of the models that the records delete.
    pub obsolete: Vec<u64>,
    pub bookmarks: Vec<(String, Vec<u8>)>,
    /// What will be left on the disk, at worst, once these are written.
    pub free_bytes: u64,
}

impl Batch {
    /// What merging a change will do, and the record to append if it needs one.
    pub fn check(
        &self,
        change: &Change,
        source: Source,
        settings: &Settings,
    ) -> Result<(MergeCounts, Option<Vec<u8>>), StoreError> {
        let (outcome, mut counts) = (self.state.outcome_of(change), MergeCounts::default());
        if let Change::Taught { memory, teacher, .. } = change {
            match outcome {
                MergeOutcome::Deleted => counts.stayed_deleted = 1,
                MergeOutcome::StoredModel | MergeOutcome::OtherTeacher => counts.already_known = 1,
                MergeOutcome::New => counts.stored = 1,
            }
            if outcome == MergeOutcome::New && source == Source::Robot {
                self.state.check_not_paused(memory, teacher.robot.as_ref())?;
            }
            if outcome == MergeOutcome::New && source != Source::Fleet {
                self.state.check_limits(memory, settings)?;
            }
        }
        let is_news =
            outcome == MergeOutcome::New || outcome == MergeOutcome::OtherTeacher && source != Source::Robot;
        match is_news.then(|| change.encode()) {
            Some(record) if record.len() > MAX_RECORD_BYTES => {
                Err(StoreError::TooLarge { found: record.len() })
            }
            record => Ok((counts, record)),
        }
    }

    /// Returns how many models the change deletes.
    pub fn append(&mut self, change: &Change, record: Vec<u8>) -> u64 {
        let (position, before) = (self.state.log_end, self.models_beside(change));
        self.obsolete.extend(self.state.apply(position, change, record.len()));
        self.records.push((position, record));
        self.state.log_end += 1;
        before.saturating_sub(self.models_beside(change))
    }

    /// How many models the change's memory holds.
    fn models_beside(&self, change: &Change) -> u64 {
        let index = change.memory().and_then(|memory| self.state.memories.get(memory));
        index.map_or(0, |index| index.by_id.len() as u64)
    }
}
