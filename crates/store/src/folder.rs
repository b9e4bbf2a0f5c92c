//! The data folder, and the small files that lie beside the database.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::change::{seal, unseal};
use crate::{FORMAT, StoreError};

/// Enough for sled to open a large store on a disk that something else has filled.
const RESERVE_BYTES: u64 = 8 << 20;

/// A data folder that this process alone is using.
pub struct Folder {
    pub path: PathBuf,
    pub node_id: String,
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
        Ok(Self { log_end: open_or_create(&path.join("log-end"))?, path, node_id, lock })
    }

    pub fn database(&self) -> PathBuf {
        self.path.join("sled")
    }

    pub fn free_bytes(&self) -> io::Result<u64> {
        fs2::available_space(&self.path)
    }

    /// The log is known to have had at least this many records. sled takes damage near the end of
    /// its file for an unfinished write and drops all that follows; this is how that is noticed.
    pub fn known_log_end(&self) -> u64 {
        let mut sealed = [0; 12];
        let end = self.log_end.read_exact_at(&mut sealed, 0).ok().and_then(|()| unseal(&sealed));
        end.and_then(|end| end.try_into().ok()).map_or(0, u64::from_le_bytes)
    }

    /// Needs no sync: an older value is still true.
    pub fn note_log_end(&self, end: u64) -> io::Result<()> {
        self.log_end.write_all_at(&seal(end.to_le_bytes().into()), 0)
    }

    /// Sets disk space aside, if there is plenty.
    pub fn keep_reserve(&self) -> io::Result<()> {
        if self.free_bytes()? > 4 * RESERVE_BYTES {
            let reserve = open_or_create(&self.path.join("reserve"))?;
            // Not every file system can do this, and the store works without it.
            if let Err(error) = fs2::FileExt::allocate(&reserve, RESERVE_BYTES) {
                tracing::debug!(%error, "cannot reserve disk space");
            }
        }
        Ok(())
    }

    pub fn spend_reserve(&self) -> io::Result<()> {
        open_or_create(&self.path.join("reserve"))?.set_len(0)?;
        sync(&self.path.join("reserve"))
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

fn open_or_create(path: &Path) -> io::Result<File> {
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
        let draft = path.with_extension("new");
        writeln!(File::create(&draft)?, "{initial}")?;
        sync(&draft)?;
        fs::rename(draft, &path)?;
        sync(folder)?;
    }
    Ok(String::from_utf8_lossy(&fs::read(path)?).trim().into())
}
