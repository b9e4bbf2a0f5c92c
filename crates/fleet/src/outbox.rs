//! The changes in the log that have not been seen in the stream.

use std::collections::{BTreeMap, HashMap};

use farfield_store::{Change, Store};

use crate::FleetError;
use crate::error::on_disk;
use crate::subjects::{Subjects, matches};

const SCAN_RECORDS: u64 = 4096;
const BATCH_RECORDS: usize = 256;
const BATCH_BYTES: usize = 48 << 10;

/// Names a change by its content, so it does not matter which node's copy reached the stream.
pub type Digest = [u8; 16];

pub fn digest(change: &Change) -> Digest {
    *blake3::hash(&change.encode()).as_bytes().first_chunk().expect("the hash is longer")
}

/// A record to send.
pub struct OutgoingRecord {
    pub subject: String,
    pub record: Vec<u8>,
}

/// Only an index: the log is the outbox that lasts. No method loses anything if it is cancelled.
pub struct Outbox {
    store: Store,
    subjects: Subjects,
    filter: String,
    /// The log has been looked through up to here.
    pub scanned: u64,
    by_position: BTreeMap<u64, Digest>,
    by_digest: HashMap<Digest, u64>,
}

impl Outbox {
    pub fn new(store: Store, subjects: Subjects, filter: String) -> Self {
        Self { store, subjects, filter, scanned: 0, by_position: BTreeMap::new(), by_digest: HashMap::new() }
    }

    pub fn len(&self) -> usize {
        self.by_position.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_position.is_empty()
    }

    /// Takes in what the log has gained.
    pub async fn scan(&mut self) -> Result<(), FleetError> {
        let log_end = self.store.log_end();
        while self.scanned < log_end {
            let (start, end) = (self.scanned, log_end.min(self.scanned + SCAN_RECORDS));
            let (store, subjects, filter) = (self.store.clone(), self.subjects.clone(), self.filter.clone());
            let found = on_disk(move || {
                let mut found = Vec::new();
                for position in start..end {
                    let change =
                        store.change_at(position)?.filter(|c| matches(&filter, &subjects.of_change(c)));
                    found.extend(change.map(|change| (position, digest(&change))));
                }
                Ok(found)
            });
            for (position, digest) in found.await? {
                self.confirm(&digest);
                self.by_position.insert(position, digest);
                self.by_digest.insert(digest, position);
            }
            self.scanned = end;
        }
        Ok(())
    }

    /// This change has been seen in the stream.
    pub fn confirm(&mut self, digest: &Digest) {
        if let Some(position) = self.by_digest.remove(digest) {
            self.by_position.remove(&position);
        }
    }

    /// The oldest records; or a run from a random place, so that nodes which all hold the same
    /// backlog share the work of sending it.
    pub async fn next_batch(&mut self, at_random: bool) -> Result<Vec<OutgoingRecord>, FleetError> {
        let skipped = if at_random && self.len() > 1 { fastrand::usize(..self.len()) } else { 0 };
        let run = self
            .by_position
            .iter()
            .skip(skipped)
            .chain(&self.by_position)
            .take(BATCH_RECORDS.min(self.len()));
        let chosen: Vec<_> = run.map(|(&position, &digest)| (position, digest)).collect();
        let (store, subjects) = (self.store.clone(), self.subjects.clone());
        let read = on_disk(move || {
            let (mut batch, mut deleted, mut bytes) = (BTreeMap::new(), Vec::new(), 0);
            for (position, digest) in chosen {
                let Some(change) = store.change_at(position)? else {
                    deleted.push(digest);
                    continue;
                };
                let outgoing =
                    OutgoingRecord { subject: subjects.of_change(&change), record: change.encode() };
                bytes += outgoing.record.len();
                batch.insert(position, outgoing);
                if bytes >= BATCH_BYTES {
                    break;
                }
            }
            Ok((batch, deleted))
        });
        let (batch, deleted) = read.await?;
        deleted.iter().for_each(|digest| self.confirm(digest));
        Ok(batch.into_values().collect())
    }
}
