//! Gives the space of deleted models back to a full disk, without needing room for a copy.
//!
//! sled seldom shrinks its file, and needs free space to clean it. So the database is made anew:
//!
//! 1. Write a [`Plan`] of where each live chunk lies in sled's raw file. From then on, every open
//!    finishes the compaction first, and each later step can be repeated after a crash.
//! 2. Move those chunks into a packed file, from the end of sled's file, which is cut as they go.
//! 3. Build a new database from the packed file, with each live record at its old position.
//! 4. Swap it in, and delete the old folder.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::StoreError;
use crate::change::add_checksum;
use crate::chunk::Chunk;
use crate::dropped::DroppedPositions;
use crate::folder::{Folder, open_or_create, read_checked, sync, write_whole};
use crate::log::{Log, Slot};
use crate::salvage::{LOST_RECORD, RESCUED, SEGMENT_BYTES, for_each_chunk};
use crate::state::State;

const SEGMENT: u64 = SEGMENT_BYTES as u64;
/// A new sled file's size over that of its records. Measured at 1.6 to 1.8, for records
/// of 250 bytes to 240 KB.
const SPACE_AMPLIFICATION: u64 = 2;
/// What a new database takes beyond that, in segments that sled has yet to clean.
const SLACK_BYTES: u64 = 4 * SEGMENT;

/// Where a chunk lay in sled's file when the plan was made.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Extent {
    offset: u64,
    length: usize,
}

#[derive(Serialize, Deserialize)]
struct Plan {
    /// The chunks at each position of the log. A deleted model has none.
    records: Vec<Vec<Extent>>,
    bookmarks: Vec<(String, Vec<u8>)>,
    /// The most that the new database will take.
    rebuilt_bytes: u64,
}

/// Whether compacting would free space, and is sure to have room for the packed file and the new
/// database side by side.
pub fn would_help(folder: &Folder, state: &State) -> io::Result<bool> {
    let (size, free) = (folder.database().join("db").metadata()?.len(), folder.free_bytes()?);
    let rebuilt = rebuilt_bytes(state);
    Ok(rebuilt + SEGMENT <= size && state.live_bytes + rebuilt + SLACK_BYTES <= size + free)
}

fn rebuilt_bytes(state: &State) -> u64 {
    state.live_bytes * SPACE_AMPLIFICATION + SLACK_BYTES
}

/// Closes the log and writes the plan. If this fails, nothing has changed.
pub fn begin(folder: &Folder, log: Log, state: &State, obsolete: &BTreeSet<u64>) -> Result<(), StoreError> {
    // The raw file also holds stale chunks, so the live ones are told by their very bytes.
    let (hasher, mut wanted) = (RandomState::new(), HashMap::new());
    let records = vec![Vec::new(); state.log_end as usize];
    let mut plan = Plan { records, bookmarks: log.bookmarks()?, rebuilt_bytes: rebuilt_bytes(state) };
    for position in (0..state.log_end).filter(|position| !obsolete.contains(position)) {
        folder.watchdog.progress();
        let Slot::Record(record) = log.read(position)? else { continue };
        for chunk in Chunk::split(position, &record) {
            wanted.insert(hasher.hash_one(&chunk.encode()[..]), (position as usize, chunk.part as usize));
            plan.records[position as usize].push(Extent::default());
        }
    }
    for_each_chunk(&log.close()?, |offset, bytes, _| {
        folder.watchdog.progress();
        if let Some((position, part)) = wanted.remove(&hasher.hash_one(bytes)) {
            plan.records[position][part] = Extent { offset, length: bytes.len() };
        }
    })?;
    if !wanted.is_empty() {
        return Err(StoreError::Damaged(format!("{} chunks are not in sled's file", wanted.len())));
    }
    let bytes = add_checksum(postcard::to_vec(&plan).expect("a plan is plain data"));
    if folder.draw_on_reserve(bytes.len() as u64 + SLACK_BYTES)? {
        Ok(write_whole(&plan_path(folder), &bytes)?)
    } else {
        Err(StoreError::DiskFull)
    }
}

fn plan_path(folder: &Folder) -> PathBuf {
    folder.database().join("compaction-plan")
}

/// A compaction that has begun.
pub struct Compaction<'a> {
    folder: &'a Folder,
    plan: Plan,
    old: File,
    /// What is left of the old file. The chunks beyond are safe in the packed one.
    old_length: u64,
    packed: File,
    /// Each chunk's length and offset in the packed file, by its offset in the old one.
    moves: BTreeMap<u64, (usize, u64)>,
}

impl<'a> Compaction<'a> {
    /// Without a whole plan, whatever was packed is left for salvage to find.
    pub fn under_way(folder: &'a Folder) -> io::Result<Option<Self>> {
        let plan =
            read_checked(&plan_path(folder))?.and_then(|bytes| postcard::from_bytes::<Plan>(&bytes).ok());
        let Some(plan) = plan else { return Ok(None) };
        let mut moves: BTreeMap<_, _> =
            plan.records.iter().flatten().map(|e| (e.offset, (e.length, 0))).collect();
        let mut end = 0_u64;
        for (length, packed_at) in moves.values_mut().rev() {
            // As in sled's file, no chunk lies across two segments, so salvage can read this one too.
            let fits = end % SEGMENT + *length as u64 <= SEGMENT;
            *packed_at = if fits { end } else { end.next_multiple_of(SEGMENT) };
            end = *packed_at + *length as u64;
        }
        let old = open_or_create(&folder.database().join("db"))?;
        let packed = open_or_create(&folder.database().join(RESCUED))?;
        Ok(Some(Self { folder, plan, old_length: old.metadata()?.len(), old, packed, moves }))
    }

    pub fn finish(mut self) -> Result<(), StoreError> {
        self.folder.discard_rebuilt()?;
        self.pack()?;
        if let Err(error) = self.build() {
            self.folder.discard_rebuilt()?;
            return Err(error);
        }
        drop((self.old, self.packed));
        self.folder.swap_in_rebuilt(&self.folder.compacted_database())?;
        tracing::info!("the database is compacted");
        Ok(())
    }

    /// The record at a position, from whichever file now holds each of its chunks.
    pub fn read(&self, position: u64) -> Result<Slot, StoreError> {
        let Some(extents) = self.plan.records.get(position as usize) else { return Ok(Slot::Vacant) };
        let mut record = Vec::new();
        for &Extent { offset, length } in extents {
            let mut bytes = vec![0; length];
            match offset < self.old_length {
                true => self.old.read_exact_at(&mut bytes, offset)?,
                false => self.packed.read_exact_at(&mut bytes, self.moves[&offset].1)?,
            }
            let Some((chunk, _)) = Chunk::decode(&bytes) else { return Ok(Slot::Record(LOST_RECORD.into())) };
            record.extend(chunk.payload);
        }
        Ok(if extents.is_empty() { Slot::Erased } else { Slot::Record(record) })
    }

    fn pack(&mut self) -> io::Result<()> {
        sync(&self.folder.database())?;
        while self.old_length > 0 {
            // Longer steps as space comes free, since each costs two syncs.
            let step = (self.folder.free_bytes()? / 2).max(1);
            let cut = self.old_length.saturating_sub(step) / SEGMENT * SEGMENT;
            for (&offset, &(length, packed_at)) in self.moves.range(cut..self.old_length).rev() {
                self.folder.watchdog.progress();
                let mut bytes = vec![0; length];
                self.old.read_exact_at(&mut bytes, offset)?;
                self.packed.write_all_at(&bytes, packed_at)?;
            }
            self.packed.sync_all()?;
            self.old.set_len(cut)?;
            self.old_length = cut;
            self.old.sync_all()?;
        }
        Ok(())
    }

    fn build(&self) -> Result<(), StoreError> {
        // Another program may have taken the space. Trying anyway would only take the rest.
        if self.folder.free_bytes()? < self.plan.rebuilt_bytes {
            return Err(StoreError::DiskFull);
        }
        let log = Log::open(&self.folder.rebuilt_database())?;
        let mut writer = log.writer(&self.folder.watchdog);
        for position in 0..self.plan.records.len() as u64 {
            if let Slot::Record(record) = self.read(position)? {
                Chunk::split(position, &record).try_for_each(|chunk| writer.put(&chunk))?;
            }
        }
        self.plan.bookmarks.iter().try_for_each(|(name, value)| writer.set_bookmark(name, value))?;
        let size = log.close()?.metadata()?.len();
        tracing::debug!(size, estimate = self.plan.rebuilt_bytes, "built the new database");
        let is_dropped: Vec<_> = self.plan.records.iter().map(Vec::is_empty).collect();
        Ok(DroppedPositions::new(&is_dropped).save(&self.folder.rebuilt_database())?)
    }
}
