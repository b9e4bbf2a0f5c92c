//! Rebuilds a damaged database from the chunks in its raw file.
//!
//! Left to itself, sled answers one bad byte by losing a page of records, or all that came later.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;

use crate::StoreError;
use crate::chunk::{Chunk, MAGIC};
use crate::dropped::DroppedPositions;
use crate::folder::Folder;
use crate::log::Log;

/// sled's file is a row of segments, and no value lies across two.
pub const SEGMENT_BYTES: usize = 512 << 10;

/// A file beside sled's own, of chunks that were copied out of it.
pub const RESCUED: &str = "rescued";

/// Stands where a record was lost. It fails its checksum, so each start reports it.
pub const LOST_RECORD: &[u8] = b"lost";

/// Where a whole chunk was found.
struct FoundChunk<'a> {
    file: &'a File,
    offset: u64,
    length: usize,
    parts: u32,
}

type FoundChunks<'a> = BTreeMap<(u64, u32), FoundChunk<'a>>;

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
    let damaged = folder.database();
    let mut rescued = File::options().read(true).append(true).create(true).open(damaged.join(RESCUED))?;
    rescued.set_len(rescued.metadata()?.len().next_multiple_of(SEGMENT_BYTES as u64))?;
    rescued.write_all(newest_segments)?;
    rescued.sync_all()?;

    let files = [File::open(damaged.join("db")).ok(), Some(rescued)];
    let mut finds = FoundChunks::new();
    files.iter().flatten().try_for_each(|file| find_chunks(file, &mut finds))?;

    folder.discard_rebuilt()?;
    let lost = copy_records(&finds, folder, &Log::open(&folder.rebuilt_database())?)?;

    let mut names = (1..).map(|number| folder.path.join(format!("damaged-{number}")));
    let kept = names.find(|path| !path.exists()).expect("the names never end");
    folder.swap_in_rebuilt(&kept)?;
    tracing::error!(lost, damaged_copy = %kept.display(), "the database is rebuilt; the damaged copy may be deleted");
    Ok(())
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

/// Visits each whole chunk in a raw file, with its offset and its bytes.
pub fn for_each_chunk(file: &File, mut visit: impl FnMut(u64, &[u8], Chunk)) -> io::Result<()> {
    for offset in segment_offsets(file)? {
        let segment = read_segment(file, offset)?;
        for start in memchr::memmem::find_iter(&segment, MAGIC) {
            if let Some((chunk, length)) = Chunk::decode(&segment[start..]) {
                visit(offset + start as u64, &segment[start..start + length], chunk);
            }
        }
    }
    Ok(())
}

fn find_chunks<'a>(file: &'a File, finds: &mut FoundChunks<'a>) -> io::Result<()> {
    for_each_chunk(file, |offset, bytes, chunk| {
        let place = (chunk.position, chunk.part);
        // An erasure is always later than the record it replaced.
        if chunk.parts == 0 || !finds.contains_key(&place) {
            finds.insert(place, FoundChunk { file, offset, length: bytes.len(), parts: chunk.parts });
        }
    })
}

/// Returns how many records were lost.
fn copy_records(finds: &FoundChunks, folder: &Folder, log: &Log) -> Result<u64, StoreError> {
    let (mut writer, known_end, mut lost) = (log.writer(&folder.watchdog), folder.known_log_end(), 0);
    let dropped = DroppedPositions::load(&folder.database())?;
    dropped.save(&folder.rebuilt_database())?;
    for position in (0..).filter(|&position| !dropped.contains(position)) {
        let parts = finds.get(&(position, 0)).map_or(1, |first| first.parts.max(1));
        match (0..parts).map(|part| finds.get(&(position, part))).collect::<Option<Vec<_>>>() {
            Some(chunks) => {
                for find in chunks {
                    let mut bytes = vec![0; find.length];
                    find.file.read_exact_at(&mut bytes, find.offset)?;
                    Chunk::decode(&bytes).into_iter().try_for_each(|(chunk, _)| writer.put(&chunk))?;
                }
            }
            None if position >= known_end => break,
            None => {
                Chunk::split(position, LOST_RECORD).try_for_each(|chunk| writer.put(&chunk))?;
                lost += 1;
            }
        }
    }
    writer.sync()?;
    Ok(lost)
}
