//! An export: one streamed file, which is also the backup.
//!
//! The file is [`MAGIC`], a byte of format, and then frames, each a little-endian `u32` length and
//! that many checksummed bytes: the names of the memories, each record, an empty frame, and the
//! number of records.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::change::add_checksum;
use crate::state::State;
use crate::{Change, FORMAT, MemoryName, Store, StoreError};

pub const MAGIC: &[u8] = b"farfield export\n";
pub const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Exported {
    pub models: u64,
    pub tombstones: u64,
}

impl Store {
    /// Writes these memories, or with none named everything, as they stand at the call.
    ///
    /// It reads one snapshot and never the disk, so nothing that happens meanwhile changes the file.
    pub fn export(&self, memories: &[MemoryName], out: impl Write) -> Result<Exported, StoreError> {
        let wanted =
            |name: Option<&MemoryName>| memories.is_empty() || name.is_some_and(|n| memories.contains(n));
        write_file(&self.state(), wanted, BufWriter::with_capacity(BUFFER_BYTES, out))
            .map_err(|error| StoreError::Io(format!("cannot write the export: {error}")))
    }
}

fn write_file(
    state: &State,
    wanted: impl Fn(Option<&MemoryName>) -> bool,
    mut out: impl Write,
) -> io::Result<Exported> {
    let memories = || state.memories.iter().filter(|(name, _)| wanted(Some(name)));
    let pauses =
        state.pause_flags.iter().map(|(scope, &flag)| Change::PauseSet { scope: scope.clone(), flag });
    // Before the models, so that an import makes room in a memory before it fills it.
    let tombstones = memories()
        .flat_map(|(name, index)| Change::deleting(name, &Vec::from_iter(index.tombstones.iter().copied())));
    let models = memories()
        .flat_map(|(name, index)| index.in_order_of_arrival().into_iter().map(|model| model.to_change(name)));

    out.write_all(&[MAGIC, &[FORMAT]].concat())?;
    write_value(&mut out, &BTreeSet::from_iter(memories().map(|(name, _)| name)))?;
    let (mut exported, mut records) = (Exported::default(), 0_u64);
    for change in pauses.filter(|pause| wanted(pause.memory())).chain(tombstones).chain(models) {
        match &change {
            Change::Taught { .. } => exported.models += 1,
            Change::Deleted { ids, .. } => exported.tombstones += ids.len() as u64,
            Change::PauseSet { .. } => {}
        }
        write_frame(&mut out, &change.encode())?;
        records += 1;
    }
    write_frame(&mut out, &[])?;
    write_value(&mut out, &records)?;
    out.flush()?;
    Ok(exported)
}

fn write_value(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    write_frame(out, &add_checksum(postcard::to_vec(value).expect("names and counts are plain data")))
}

fn write_frame(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    out.write_all(&(bytes.len() as u32).to_le_bytes())?;
    out.write_all(bytes)
}
