//! Numbered records in sled. Only this file calls sled.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::StoreError;
use crate::change::{add_checksum, strip_checksum};
use crate::chunk::{Chunk, key};
use crate::dropped::DroppedPositions;
use crate::folder::sync;
use crate::health::Watchdog;

/// The models are all in memory anyway, so sled's cache serves only the end of the log.
const CACHE_BYTES: u64 = 1 << 20;

/// sled reuses a segment once it has flushed the pages that moved out, but its flush is no sync.
/// Syncing well within each segment's worth of writing keeps those pages safe.
const SYNC_EVERY_BYTES: usize = 96 << 10;

/// What any write is reckoned to cost beyond its value, in pages that sled rewrites.
const WRITE_OVERHEAD_BYTES: usize = 64;

/// No position of the log starts with this byte.
const BOOKMARK_PREFIX: &[u8] = b"\xFF";

/// What lies at one position of the log.
pub enum Slot {
    Record(Vec<u8>),
    /// A deleted model lay here.
    Erased,
    /// The first chunks of a record, without the rest.
    Torn,
    Vacant,
}

pub struct Log {
    db: sled::Db,
    file: File,
    dropped: DroppedPositions,
}

impl Log {
    /// The caller holds the data folder's lock.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        fs::create_dir_all(path)?;
        clear_unfinished_open(path)?;
        let db = open_once_released(path)?;
        let log = Self { db, file: File::open(path.join("db"))?, dropped: DroppedPositions::load(path)? };
        log.sync()?;
        sync(&path.join("conf"))?;
        path.ancestors().take(2).try_for_each(sync)?;
        Ok(log)
    }

    /// Looks chunks up one by one: sled evicts by counting look-ups, so a scan would fill memory.
    pub fn read(&self, position: u64) -> Result<Slot, StoreError> {
        if self.dropped.contains(position) {
            return Ok(Slot::Erased);
        }
        let (mut record, mut part) = (Vec::new(), 0);
        while let Some(value) = self.db.get(key(position, part))? {
            let (chunk, _) = Chunk::decode(&value)
                .filter(|(chunk, _)| (chunk.position, chunk.part) == (position, part))
                .ok_or_else(|| StoreError::Damaged(format!("record {position} fails its checksum")))?;
            record.extend(chunk.payload);
            part += 1;
            match chunk.parts {
                0 => return Ok(Slot::Erased),
                parts if parts == part => return Ok(Slot::Record(record)),
                _ => {}
            }
        }
        Ok(if part == 0 { Slot::Vacant } else { Slot::Torn })
    }

    pub fn bookmark(&self, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.db.get(bookmark_key(name))?.and_then(|checked| strip_checksum(&checked).map(Vec::from)))
    }

    pub fn bookmarks(&self) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        let mut bookmarks = Vec::new();
        for key in self.db.scan_prefix(BOOKMARK_PREFIX).keys() {
            let name = String::from_utf8_lossy(&key?[BOOKMARK_PREFIX.len()..]).into_owned();
            bookmarks.extend(self.bookmark(&name)?.map(|value| (name, value)));
        }
        Ok(bookmarks)
    }

    pub fn writer<'a>(&'a self, watchdog: &'a Watchdog) -> LogWriter<'a> {
        LogWriter { log: self, watchdog, unsynced_bytes: 0 }
    }

    /// Returns sled's raw file, synced, once none of sled's threads can touch it.
    pub fn close(self) -> Result<File, StoreError> {
        self.sync()?;
        let Self { db, file, .. } = self;
        drop(db);
        file.lock()?;
        file.sync_all()?;
        file.unlock()?;
        Ok(file)
    }

    fn sync(&self) -> Result<(), StoreError> {
        self.db.flush()?;
        // On Linux sled's flush is only sync_file_range, which a power cut undoes.
        Ok(self.file.sync_data()?)
    }
}

/// Writes reach the disk in order, and are safe once [`LogWriter::sync`] has returned.
pub struct LogWriter<'a> {
    log: &'a Log,
    watchdog: &'a Watchdog,
    unsynced_bytes: usize,
}

impl LogWriter<'_> {
    pub fn put(&mut self, chunk: &Chunk) -> Result<(), StoreError> {
        self.log.db.insert(key(chunk.position, chunk.part), chunk.encode())?;
        self.wrote(chunk.payload.len())
    }

    pub fn erase(&mut self, position: u64) -> Result<(), StoreError> {
        let first = self.log.db.insert(key(position, 0), Chunk::erased(position).encode())?;
        self.wrote(first.map_or(0, |value| value.len()))?;
        let mut part = 1;
        while let Some(value) = self.log.db.remove(key(position, part))? {
            self.wrote(value.len())?;
            part += 1;
        }
        Ok(())
    }

    pub fn set_bookmark(&mut self, name: &str, value: &[u8]) -> Result<(), StoreError> {
        self.log.db.insert(bookmark_key(name), add_checksum(value.into()))?;
        self.wrote(value.len())
    }

    pub fn sync(&mut self) -> Result<(), StoreError> {
        self.log.sync()?;
        self.watchdog.progress();
        self.unsynced_bytes = 0;
        Ok(())
    }

    fn wrote(&mut self, bytes: usize) -> Result<(), StoreError> {
        self.watchdog.progress();
        self.unsynced_bytes += bytes + WRITE_OVERHEAD_BYTES;
        if self.unsynced_bytes >= SYNC_EVERY_BYTES { self.sync() } else { Ok(()) }
    }
}

fn bookmark_key(name: &str) -> Vec<u8> {
    [BOOKMARK_PREFIX, name.as_bytes()].concat()
}

/// An open that was cut short leaves half-written files, on which every later open would fail.
fn clear_unfinished_open(path: &Path) -> std::io::Result<()> {
    let never_opened = !path.join("db").try_exists()?;
    for entry in fs::read_dir(path)? {
        let file = entry?.path();
        if file.extension().is_some_and(|end| end == "generating") || never_opened && file.ends_with("conf") {
            fs::remove_file(file)?;
        }
    }
    Ok(())
}

/// sled's threads hold its own lock for a moment after the database has been dropped.
fn open_once_released(path: &Path) -> sled::Result<sled::Db> {
    let deadline = Instant::now() + Duration::from_secs(5);
    loop {
        match sled::Config::new().path(path).cache_capacity(CACHE_BYTES).flush_every_ms(None).open() {
            Err(error)
                if error.to_string().contains("could not acquire lock") && Instant::now() < deadline =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}
