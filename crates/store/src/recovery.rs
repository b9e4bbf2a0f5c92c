//! From whatever is on the disk to an open log and the state that it adds up to.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::chunk::stored_bytes;
use crate::compaction::Compaction;
use crate::folder::Folder;
use crate::log::{Log, Slot};
use crate::state::State;
use crate::{Change, StoreError, salvage};

#[derive(Default)]
pub struct Replayed {
    pub state: State,
    /// The positions of deleted models whose bytes are still in the log.
    pub obsolete: BTreeSet<u64>,
    /// The positions of records that a crash left unfinished.
    torn: Vec<u64>,
}

pub fn recover(folder: &Folder) -> Result<(Log, Replayed), StoreError> {
    folder.finish_swap()?;
    using_reserve(folder, || Compaction::under_way(folder)?.map_or(Ok(()), Compaction::finish))?;
    let newest_segments = salvage::newest_segments(folder)?;
    let (log, replayed) = match using_reserve(folder, || open(folder)) {
        Err(StoreError::Damaged(cause)) => {
            tracing::error!(cause, "the database is damaged: rebuilding it from every record that is whole");
            salvage::rebuild(folder, &newest_segments)?;
            open(folder)
        }
        outcome => outcome,
    }?;
    folder.note_log_end(replayed.state.log_end)?;
    folder.keep_reserve()?;
    Ok((log, replayed))
}

/// Like [`recover`], but a compaction that has no room to finish still gives its state, so that the
/// node can answer.
pub fn recover_at_start(folder: &Folder) -> Result<(Result<Log, StoreError>, Replayed), StoreError> {
    match recover(folder) {
        Err(StoreError::DiskFull) => {
            let compaction = Compaction::under_way(folder)?.ok_or(StoreError::DiskFull)?;
            Ok((Err(StoreError::DiskFull), replay(folder, |position| compaction.read(position))?))
        }
        recovered => recovered.map(|(log, replayed)| (Ok(log), replayed)),
    }
}

fn using_reserve<T>(folder: &Folder, step: impl Fn() -> Result<T, StoreError>) -> Result<T, StoreError> {
    match step() {
        Err(StoreError::DiskFull) if folder.reserve_bytes() > 0 => {
            tracing::warn!("the disk is full: opening the database on the space kept in reserve");
            folder.draw_on_reserve(u64::MAX)?;
            step()
        }
        outcome => outcome,
    }
}

fn open(folder: &Folder) -> Result<(Log, Replayed), StoreError> {
    let opening = || {
        let log = Log::open(&folder.database())?;
        let replayed = replay(folder, |position| log.read(position))?;
        // Before the log's end is noted, or the next start would take an unfinished record for a lost one.
        let mut writer = log.writer(&folder.watchdog);
        replayed.torn.iter().try_for_each(|&position| writer.erase(position))?;
        writer.sync()?;
        Ok((log, replayed))
    };
    // Some damage makes sled panic.
    catch_unwind(AssertUnwindSafe(opening))
        .unwrap_or_else(|_| Err(StoreError::Damaged("sled cannot read its file".into())))
}

fn replay(folder: &Folder, read: impl Fn(u64) -> Result<Slot, StoreError>) -> Result<Replayed, StoreError> {
    const MAX_WARNINGS: u64 = 20;
    let (mut replayed, known_end) = (Replayed::default(), folder.known_log_end());
    let Replayed { state, obsolete, torn } = &mut replayed;
    loop {
        folder.watchdog.progress();
        let position = state.log_end;
        match read(position)? {
            Slot::Torn | Slot::Vacant if position < known_end => {
                return Err(StoreError::Damaged(format!("record {position} of {known_end} is missing")));
            }
            Slot::Vacant => break,
            Slot::Torn => torn.push(position),
            Slot::Erased => state.obsolete_records += 1,
            Slot::Record(record) => match Change::decode(&record) {
                Ok(change) => obsolete.extend(state.apply(position, &change, record.len())),
                Err(cause) => {
                    state.set_aside += 1;
                    state.live_bytes += stored_bytes(record.len());
                    if state.set_aside <= MAX_WARNINGS {
                        tracing::warn!(position, %cause, "a damaged or newer record is set aside");
                    }
                }
            },
        }
        state.log_end += 1;
    }
    state.apply_tombstones();
    Ok(replayed)
}
