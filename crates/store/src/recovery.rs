//! From whatever is on the disk to an open log and the state that it adds up to.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::folder::Folder;
use crate::log::{Log, Slot};
use crate::state::State;
use crate::{Change, StoreError, salvage};

pub struct Recovered {
    pub log: Log,
    pub state: State,
}

pub fn recover(folder: &Folder) -> Result<Recovered, StoreError> {
    salvage::finish_swap(folder)?;
    let newest_segments = salvage::newest_segments(folder)?;
    let recovered = match replay(folder) {
        Err(StoreError::DiskFull) => {
            tracing::warn!("the disk is full: starting on the space kept in reserve");
            folder.spend_reserve()?;
            replay(folder)
        }
        outcome => outcome,
    };
    let recovered = match recovered {
        Err(StoreError::Damaged(cause)) => {
            tracing::error!(cause, "the database is damaged: rebuilding it from every record that is whole");
            salvage::rebuild(folder, &newest_segments)?;
            replay(folder)
        }
        outcome => outcome,
    }?;
    folder.note_log_end(recovered.state.log_end)?;
    folder.keep_reserve()?;
    Ok(recovered)
}

fn replay(folder: &Folder) -> Result<Recovered, StoreError> {
    // Some damage makes sled panic.
    catch_unwind(AssertUnwindSafe(|| read_all(Log::open(&folder.database())?, folder.known_log_end())))
        .unwrap_or_else(|_| Err(StoreError::Damaged("sled cannot read its file".into())))
}

fn read_all(log: Log, known_end: u64) -> Result<Recovered, StoreError> {
    const MAX_WARNINGS: u64 = 20;
    let (mut state, mut obsolete) = (State::default(), Vec::new());
    loop {
        let position = state.log_end;
        match log.read(position)? {
            Slot::Torn | Slot::Vacant if position < known_end => {
                return Err(StoreError::Damaged(format!("record {position} of {known_end} is missing")));
            }
            Slot::Vacant => break,
            Slot::Torn => obsolete.push(position),
            Slot::Erased => {}
            Slot::Record(record) => match Change::decode(&record) {
                Ok(change) => obsolete.extend(state.apply(position, &change)),
                Err(cause) => {
                    state.set_aside += 1;
                    if state.set_aside <= MAX_WARNINGS {
                        tracing::warn!(position, %cause, "a damaged or newer record is set aside");
                    }
                }
            },
        }
        state.log_end += 1;
    }
    state.settle();
    // Before the log's end is noted, or the next start would take an unfinished record for a lost one.
    let mut writing = log.writing();
    obsolete.into_iter().try_for_each(|position| writing.erase(position))?;
    writing.sync()?;
    Ok(Recovered { log, state })
}
