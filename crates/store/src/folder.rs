//! The data folder, and the small files that lie beside the database.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::change::{add_checksum, strip_checksum};
use crate::health::Watchdog;
use crate::{FORMAT, StoreError};

/// Enough to open a large store, and to delete from it, on a disk that something else has filled.
const RESERVE_BYTES: u64 = 8 << 20;

/// A data folder that this process alone is using.
pub struct Folder {
    pub path: PathBuf,
    pub node_id: String,
    pub watchdog: Watchdog,
    lock: File,
    log_end: File,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let path = std::path::absolute(path)?;
        let new_folders = path.ancestors().take_while(|folder| !folder.exists()).count();
        fs::create_dir_all(&path)?;
        path.ancestors().skip(1).take(new_folders).try_for_each(sync)?;

        let lock = open_or_create(&path.join("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::InUse(path.clone()),
            TryLockError::Error(error) => error.into(),
        })?;
        check_format(&path)?;

        let mut random = [0; 8];
        getrandom::fill(&mut random).map_err(|error| StoreError::Io(error.to_string()))?;
        let node_id = read_or_write(&path, "node-id", &hex::encode(random))?;
        let log_end = open_or_create(&path.join("log-end"))?;
        Ok(Self { path, node_id, watchdog: Watchdog::default(), lock, log_end })
    }

    pub fn database(&self) -> PathBuf {
        self.path.join("sled")
    }

    /// Where salvage or compaction builds the next database.
    pub fn rebuilt_database(&self) -> PathBuf {
        self.database().with_extension("new")
    }

    /// Where a compacted database waits to be deleted.
    pub fn compacted_database(&self) -> PathBuf {
        self.database().with_extension("old")
    }

    pub fn discard_rebuilt(&self) -> io::Result<()> {
        self.remove_if_there(&self.rebuilt_database())
    }

    /// Moves the database to `aside`, and the rebuilt one into its place.
    pub fn swap_in_rebuilt(&self, aside: &Path) -> io::Result<()> {
        fs::rename(self.database(), aside)?;
        self.finish_swap()
    }

    /// The last steps of a swap, which a crash may have left undone.
    pub fn finish_swap(&self) -> io::Result<()> {
        if !self.database().try_exists()? && self.rebuilt_database().try_exists()? {
            fs::rename(self.rebuilt_database(), self.database())?;
            sync(&self.path)?;
        }
        self.remove_if_there(&self.compacted_database())
    }

    /// Syncs too, since ext4 hands out no freed block until then.
    fn remove_if_there(&self, folder: &Path) -> io::Result<()> {
        if folder.try_exists()? {
            fs::remove_dir_all(folder)?;
            sync(&self.path)?;
        }
        Ok(())
    }

    pub fn free_bytes(&self) -> io::Result<u64> {
        fs2::available_space(&self.path)
    }

    /// The log is known to have had at least this many records. sled takes damage near the end of
    /// its file for an unfinished write and drops all that follows; this is how that is noticed.
    pub fn known_log_end(&self) -> u64 {
        let mut checked = [0; 12];
        let end = self.log_end.read_exact_at(&mut checked, 0).ok().and_then(|()| strip_checksum(&checked));
        end.and_then(|end| end.try_into().ok()).map_or(0, u64::from_le_bytes)
    }

    /// Needs no sync: an older value is still true.
    pub fn note_log_end(&self, end: u64) -> io::Result<()> {
        self.log_end.write_all_at(&add_checksum(end.to_le_bytes().into()), 0)
    }

    /// Sets disk space aside, if there is plenty.
    pub fn keep_reserve(&self) -> io::Result<()> {
        if self.reserve_bytes() < RESERVE_BYTES && self.free_bytes()? > 4 * RESERVE_BYTES {
            let reserve = open_or_create(&self.path.join("reserve"))?;
            // Not every file system can do this, and the store works without it.
            if let Err(error) = fs2::FileExt::allocate(&reserve, RESERVE_BYTES) {
                tracing::debug!(%error, "cannot reserve disk space");
            }
        }
        Ok(())
    }

    pub fn reserve_bytes(&self) -> u64 {
        self.path.join("reserve").metadata().map_or(0, |file| file.len())
    }

    /// Gives up as much of the reserve as it takes to have `needed` bytes free, and says if they are.
    pub fn draw_on_reserve(&self, needed: u64) -> io::Result<bool> {
        // A round amount, so that a run of small writes does not draw on it one by one.
        const STEP_BYTES: u64 = 256 << 10;
        let (lacking, held) = (needed.saturating_sub(self.free_bytes()?), self.reserve_bytes());
        if lacking > 0 && held > 0 {
            let reserve = open_or_create(&self.path.join("reserve"))?;
            reserve.set_len(held.saturating_sub(lacking).saturating_sub(STEP_BYTES))?;
            reserve.sync_all()?;
        }
        Ok(self.free_bytes()? >= needed)
    }

    pub fn unlock(&self) {
        // Failing that, the lock goes when the file is closed.
        let _ = self.lock.unlock();
    }
}

/// Makes a file's contents, or a folder's list of names, survive a power cut.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// What a file holds before its checksum, unless it is missing or damaged.
pub fn read_checked(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => Ok(strip_checksum(&bytes?).map(Vec::from)),
    }
}

/// Writes a file durably, all or nothing.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("new");
    fs::write(&draft, bytes)?;
    sync(&draft)?;
    fs::rename(draft, path)?;
    path.parent().map_or(Ok(()), sync)
}

pub fn open_or_create(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

fn check_format(folder: &Path) -> Result<(), StoreError> {
    let text = read_or_write(folder, "format", &FORMAT.to_string())?;
    match text.parse::<u32>() {
        Ok(found) if found == FORMAT.into() => Ok(()),
        Ok(found) if found > FORMAT.into() => {
            Err(StoreError::NewerFormat { what: format!("the data folder {}", folder.display()), found })
        }
        _ => Err(StoreError::Damaged(format!(
            "expected a format number such as {FORMAT} in {}, found {text:?}",
            folder.join("format").display()
        ))),
    }
}

/// The text of a one-line file, which is first made, all or nothing, if it is missing.
fn read_or_write(folder: &Path, name: &str, initial: &str) -> io::Result<String> {
    let path = folder.join(name);
    if !path.try_exists()? {
        write_whole(&path, format!("{initial}\n").as_bytes())?;
    }
    Ok(String::from_utf8_lossy(&fs::read(path)?).trim().into())
}
