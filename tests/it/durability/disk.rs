//! A small ext4 disk on a loop device, whose power can be cut.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use farfield_tests::stdout_of;
use tempfile::TempDir;

use super::run;

pub struct Disk {
    folder: TempDir,
}

/// Thaws the disk when dropped.
pub struct Frozen<'a>(&'a Disk);

impl Disk {
    pub fn new(megabytes: u64) -> Self {
        let disk = Self { folder: TempDir::new().unwrap() };
        File::create(disk.image()).unwrap().set_len(megabytes << 20).unwrap();
        let options =
            ["-q", "-b", "4096", "-m", "0", "-E", "root_owner,lazy_itable_init=0,lazy_journal_init=0"];
        run(Command::new("mkfs.ext4").args(options).arg(disk.image()));
        std::fs::create_dir(disk.path()).unwrap();
        disk.mount();
        disk
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("mounted")
    }

    /// Keeps only what the file system has handed to the device. Stop whatever writes to it first.
    pub fn cut_power(&mut self) {
        let at_the_cut = self.folder.path().join("at-the-cut");
        run(Command::new("cp").args([&self.image(), &at_the_cut]));
        run(self.as_root("umount").arg(self.path()));
        std::fs::rename(at_the_cut, self.image()).unwrap();
        self.mount();
    }

    /// Takes every free block, and returns the file that holds them.
    pub fn fill(&self) -> PathBuf {
        let path = self.path().join("filler");
        let mut filler = File::create(&path).unwrap();
        // Syncing gives back the blocks that were held for delayed writes.
        for _ in 0..2 {
            while filler.write_all(&[1; 4096]).is_ok() {}
            filler.sync_all().unwrap();
        }
        path
    }

    /// Makes every write wait, while reads go on. A process that is waiting cannot be killed, so
    /// drop this before its server.
    pub fn freeze(&self) -> Frozen<'_> {
        run(self.as_root("fsfreeze").arg("--freeze").arg(self.path()));
        Frozen(self)
    }

    /// Makes writes to a file fail, even where it is already open.
    pub fn set_immutable(&self, file: &Path, immutable: bool) {
        run(self.as_root("chattr").arg(if immutable { "+i" } else { "-i" }).arg(file));
    }

    fn image(&self) -> PathBuf {
        self.folder.path().join("image")
    }

    /// With no timed commits, nothing reaches the device unless it is asked for.
    fn mount(&self) {
        let mounted = stdout_of(
            self.as_root("mount").args(["-o", "loop,commit=600"]).args([self.image(), self.path()]),
        );
        mounted.expect("this test mounts a loop device, so it needs root or sudo without a password");
    }

    fn as_root(&self, program: &str) -> Command {
        let is_root = self.folder.path().metadata().unwrap().uid() == 0;
        let mut command = Command::new("env");
        command.args(if is_root { &[][..] } else { &["sudo", "--non-interactive"] }).arg(program);
        command
    }
}

impl Drop for Frozen<'_> {
    fn drop(&mut self) {
        run(self.0.as_root("fsfreeze").arg("--unfreeze").arg(self.0.path()));
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // Lazily, since a test that failed may have left its server running.
        let _ = self.as_root("umount").arg("--lazy").arg(self.path()).output();
    }
}
