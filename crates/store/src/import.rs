//! Reads an [export](crate::export) back, checking it as it goes.

use std::collections::BTreeSet;
use std::io::{BufReader, Read};

use serde::de::DeserializeOwned;

use crate::batch::Source;
use crate::change::strip_checksum;
use crate::export::{BUFFER_BYTES, MAGIC};
use crate::writer::Request;
use crate::{Change, FORMAT, MAX_RECORD_BYTES, MemoryName, MergeCounts, Store, StoreError};

#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    /// Take only this one of the file's memories.
    pub from: Option<MemoryName>,
    /// Put the models in this memory. Tombstones and pauses stay behind, unless it is their own.
    pub into: Option<MemoryName>,
}

impl Store {
    /// Merges an exported file. Importing twice is harmless.
    ///
    /// If the file is truncated or damaged, the records before the fault are kept. An error from
    /// `input` stops the import: nothing more is merged, not even what had already been read.
    pub fn import(&self, input: impl Read, options: &ImportOptions) -> Result<MergeCounts, StoreError> {
        let mut archive = Archive { input: BufReader::with_capacity(BUFFER_BYTES, input), records: 0 };
        options.check(&archive.header()?)?;
        let (mut counts, mut batch, mut batch_bytes) = (MergeCounts::default(), Vec::new(), 0);
        loop {
            let next = match archive.change() {
                Err(stopped @ StoreError::Io(_)) => return Err(stopped),
                next => next,
            };
            let is_last = !matches!(next, Ok(Some(_)));
            if is_last || batch_bytes >= BUFFER_BYTES {
                counts += self.submit(Request::Merge(std::mem::take(&mut batch), Source::Operator))?;
                batch_bytes = 0;
            }
            let next = next.map_err(|error| match error {
                StoreError::BadArchive(fault) => {
                    StoreError::BadArchive(format!("{fault}; new models kept from it: {}", counts.stored))
                }
                other => other,
            });
            let Some((change, bytes)) = next? else { return Ok(counts) };
            batch.extend(options.redirect(change));
            batch_bytes += bytes;
        }
    }
}

impl ImportOptions {
    fn check(&self, names: &BTreeSet<MemoryName>) -> Result<(), StoreError> {
        let held: Vec<_> = names.iter().map(MemoryName::as_str).collect();
        let fault = match (&self.from, &self.into) {
            (Some(from), _) if !names.contains(from) => format!("has no memory \"{from}\", only {held:?}"),
            (None, Some(into)) if names.len() > 1 => {
                format!("holds the memories {held:?}: choose one for \"{into}\" with from_memory (--from)")
            }
            _ => return Ok(()),
        };
        Err(bad_file(fault))
    }

    fn redirect(&self, change: Change) -> Option<Change> {
        if self.from.is_some() && self.from.as_ref() != change.memory() {
            return None;
        }
        match (change, &self.into) {
            (Change::Taught { teacher, model, .. }, Some(into)) => {
                Some(Change::Taught { memory: into.clone(), teacher, model })
            }
            (change, Some(into)) => (change.memory() == Some(into)).then_some(change),
            (change, None) => Some(change),
        }
    }
}

/// An exported file, being read.
struct Archive<R> {
    input: R,
    records: u64,
}

impl<R: Read> Archive<R> {
    fn header(&mut self) -> Result<BTreeSet<MemoryName>, StoreError> {
        let start = self.up_to(MAGIC.len())?;
        if start.is_empty() {
            return Err(bad_file("is empty"));
        }
        if !MAGIC.starts_with(&start) {
            return Err(bad_file(format!(
                "is not a Farfield export: it starts \"{}\"",
                start.escape_ascii()
            )));
        }
        match self.exactly(1)?[0] {
            FORMAT => self.value(),
            found if found > FORMAT => {
                Err(StoreError::NewerFormat { what: "the file".into(), found: found.into() })
            }
            found => Err(self.damaged(format!("there is no format {found}"))),
        }
    }

    /// The next change and its size, or `None` at the file's proper end.
    fn change(&mut self) -> Result<Option<(Change, usize)>, StoreError> {
        let record = self.frame()?;
        if record.is_empty() {
            let expected: u64 = self.value()?;
            return if expected != self.records {
                Err(self.damaged(format!("it should hold {expected}")))
            } else if !self.up_to(1)?.is_empty() {
                Err(self.damaged("more bytes follow its end"))
            } else {
                Ok(None)
            };
        }
        let change =
            Change::decode(&record).map_err(|cause| self.damaged(format!("as to the next, {cause}")))?;
        self.records += 1;
        Ok(Some((change, record.len())))
    }

    fn value<T: DeserializeOwned>(&mut self) -> Result<T, StoreError> {
        let value = strip_checksum(&self.frame()?).and_then(|bytes| postcard::from_bytes(bytes).ok());
        value.ok_or_else(|| self.damaged("a checksum does not match"))
    }

    fn frame(&mut self) -> Result<Vec<u8>, StoreError> {
        let length = u32::from_le_bytes(self.exactly(4)?.try_into().expect("four bytes were read")) as usize;
        if length > MAX_RECORD_BYTES {
            return Err(
                self.damaged(format!("the next claims {length} bytes, of at most {MAX_RECORD_BYTES}"))
            );
        }
        self.exactly(length)
    }

    fn exactly(&mut self, length: usize) -> Result<Vec<u8>, StoreError> {
        let bytes = self.up_to(length)?;
        if bytes.len() < length {
            return Err(bad_file(format!("is truncated: it ends after {} whole records", self.records)));
        }
        Ok(bytes)
    }

    /// Memory grows with the bytes that arrive, not with the length that was claimed.
    fn up_to(&mut self, length: usize) -> Result<Vec<u8>, StoreError> {
        let mut bytes = Vec::new();
        let read = self.input.by_ref().take(length as u64).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(|error| StoreError::Io(format!("cannot read the file: {error}")))
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> StoreError {
        bad_file(format!("cannot be read past {} whole records: {cause}", self.records))
    }
}

fn bad_file(fault: impl std::fmt::Display) -> StoreError {
    StoreError::BadArchive(format!("the file {fault}"))
}
