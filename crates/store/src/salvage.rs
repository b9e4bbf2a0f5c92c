//! Rebuilds a damaged database from the cells in its raw file.
//!
//! Left to itself, sled answers one bad byte by losing a page of records, or all that came later.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::StoreError;
use crate::cell::{Cell, MAGIC};
use crate::folder::{Folder, sync};
use crate::log::Log;

/// sled's file is a row of segments, and no value lies across two.
const SEGMENT_BYTES: usize = 512 << 10;

/// Stands where a record was lost. It fails its checksum, so each start reports it.
const LOST_RECORD: &[u8] = b"lost";

/// Where a whole cell was found.
struct Find<'a> {
    file: &'a File,
    offset: u64,
    length: usize,
    parts: u32,
}

type Finds<'a> = BTreeMap<(u64, u32), Find<'a>>;

/// A copy of the part of the file that sled wipes on opening, if it finds damage there.
pub fn newest_segments(folder: &Folder) -> io::Result<Vec<u8>> {
    const KEPT: usize = 6;
    let file = match File::open(folder.database().join("db")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        file => file?,
    };
    let mut by_age = Vec::new();
    for offset in segment_offsets(&file)? {
        // A segment starts with a checksum, and then its sequence number with 63 bits inverted.
        let mut inverted = [0; 8];
        if file.read_exact_at(&mut inverted, offset + 4).is_ok() {
            by_age.push((std::cmp::Reverse(u64::from_le_bytes(inverted) ^ (u64::MAX >> 1)), offset));
        }
    }
    // The numbers of wiped segments are not multiples of the segment size; nor may be a damaged one.
    by_age.sort_unstable();
    let (sound, odd): (Vec<_>, Vec<_>) =
        by_age.iter().partition(|(age, _)| age.0 % SEGMENT_BYTES as u64 == 0);
    let kept = [sound, odd].into_iter().flat_map(|segments: Vec<&(_, u64)>| segments.into_iter().take(KEPT));
    Ok(kept.map(|&(_, offset)| read_segment(&file, offset)).collect::<io::Result<Vec<_>>>()?.concat())
}

/// Replaces the database with one of every whole record, each at its old position, and keeps the
/// damaged one beside it. Bookmarks are left behind, so a fleet sends again what was lost.
pub fn rebuild(folder: &Folder, newest_segments: &[u8]) -> Result<(), StoreError> {
    let (damaged, rebuilt) = (folder.database(), rebuilt_path(folder));
    let mut rescued = File::options().read(true).append(true).create(true).open(damaged.join("rescued"))?;
    rescued.set_len(rescued.metadata()?.len().next_multiple_of(SEGMENT_BYTES as u64))?;
    rescued.write_all(newest_segments)?;
    rescued.sync_all()?;

    let files = [File::open(damaged.join("db")).ok(), Some(rescued)];
    let mut finds = Finds::new();
    files.iter().flatten().try_for_each(|file| find_cells(file, &mut finds))?;

    if rebuilt.try_exists()? {
        fs::remove_dir_all(&rebuilt)?;
    }
    let lost = copy_records(&finds, folder.known_log_end(), &Log::open(&rebuilt)?)?;

    let mut names = (1..).map(|number| folder.path.join(format!("damaged-{number}")));
    let kept = names.find(|path| !path.exists()).expect("the names never end");
    fs::rename(damaged, &kept)?;
    finish_swap(folder)?;
    tracing::error!(lost, damaged_copy = %kept.display(), "the database is rebuilt; the damaged copy may be deleted");
    Ok(())
}

/// The last step of a rebuild, which a kill may have left undone.
pub fn finish_swap(folder: &Folder) -> io::Result<()> {
    if !folder.database().try_exists()? && rebuilt_path(folder).try_exists()? {
        fs::rename(rebuilt_path(folder), folder.database())?;
        sync(&folder.path)?;
    }
    Ok(())
}

fn rebuilt_path(folder: &Folder) -> PathBuf {
    folder.database().with_extension("new")
}

fn segment_offsets(file: &File) -> io::Result<impl Iterator<Item = u64> + use<>> {
    Ok((0..file.metadata()?.len()).step_by(SEGMENT_BYTES))
}

fn read_segment(mut file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let mut segment = Vec::with_capacity(SEGMENT_BYTES);
    file.seek(SeekFrom::Start(offset))?;
    file.take(SEGMENT_BYTES as u64).read_to_end(&mut segment)?;
    segment.resize(SEGMENT_BYTES, 0);
    Ok(segment)
}

fn find_cells<'a>(file: &'a File, finds: &mut Finds<'a>) -> io::Result<()> {
    for offset in segment_offsets(file)? {
        let segment = read_segment(file, offset)?;
        for start in memchr::memmem::find_iter(&segment, MAGIC) {
            let Some((cell, length)) = Cell::decode(&segment[start..]) else { continue };
            let place = (cell.position, cell.part);
            // An erasure is always later than the record it replaced.
            if cell.parts == 0 || !finds.contains_key(&place) {
                finds.insert(place, Find { file, offset: offset + start as u64, length, parts: cell.parts });
            }
        }
    }
    Ok(())
}

/// Returns how many records were lost.
fn copy_records(finds: &Finds, known_end: u64, log: &Log) -> Result<u64, StoreError> {
    let (mut writing, mut lost) = (log.writing(), 0);
    for position in 0.. {
        let parts = finds.get(&(position, 0)).map_or(1, |first| first.parts.max(1));
        match (0..parts).map(|part| finds.get(&(position, part))).collect::<Option<Vec<_>>>() {
            Some(cells) => {
                for find in cells {
                    let mut bytes = vec![0; find.length];
                    find.file.read_exact_at(&mut bytes, find.offset)?;
                    Cell::decode(&bytes).into_iter().try_for_each(|(cell, _)| writing.put(&cell))?;
                }
            }
            None if position >= known_end => break,
            None => {
                Cell::split(position, LOST_RECORD).try_for_each(|cell| writing.put(&cell))?;
                lost += 1;
            }
        }
    }
    writing.sync()?;
    Ok(lost)
}
