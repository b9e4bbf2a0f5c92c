//! The frames in a folder, and the files in other folders that go with each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use image::ImageFormat;

use crate::name::{FrameName, Stamp};
use crate::{FileError, cloud, codec, printable};

/// As in the TUM RGB-D benchmark's tools. It is less than the time between frames at 30 Hz.
const MAX_STAMP_GAP: Duration = Duration::from_millis(20);

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// A folder's pictures and `.npy` files, in the order of their numbers. Hidden files are left out.
pub fn frames_in(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    files_in(folder, is_frame, &frame_formats())
}

/// A sentence that names what [`frames_in`] leaves out, so that no frame goes missing unnoticed.
pub fn left_out_of(folder: &Path) -> Result<Option<String>, FileError> {
    const NAMED: usize = 5;
    let others = listed(folder, |path| !is_frame(path))?;
    let name = |path: &PathBuf| printable(path.file_name().unwrap_or_default().display());
    let mut names: Vec<String> = others.iter().take(NAMED).map(name).collect();
    names.extend((others.len() > NAMED).then(|| format!("and {} more", others.len() - NAMED)));
    let (folder, names) = (printable(folder.display()), names.join(", "));
    Ok((!others.is_empty())
        .then(|| format!("{folder}: left out what Farfield cannot read as a frame: {names}")))
}

/// The folders in a folder, in the same order.
pub fn folders_in(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    listed(folder, |path| path.is_dir())
}

fn is_frame(path: &Path) -> bool {
    has_extension(path, "npy") || ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
}

fn frame_formats() -> String {
    format!("{} or .npy", codec::FORMATS)
}

fn files_in(folder: &Path, wanted: impl Fn(&Path) -> bool, formats: &str) -> Result<Vec<PathBuf>, FileError> {
    let paths = listed(folder, wanted)?;
    if paths.is_empty() {
        return Err(FileError::new(folder, format!("holds no {formats} files")));
    }
    Ok(paths)
}

fn listed(folder: &Path, wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>, FileError> {
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut paths: Vec<PathBuf> = (entries.map_err(|error| FileError::new(folder, error))?.iter())
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .filter(|path| wanted(path))
        .collect();
    paths.sort_by_cached_key(|path| (FrameName::of(path), path.clone()));
    Ok(paths)
}

/// The labels, depth, right images, scans or camera files that go with a drive's images.
pub enum Companions {
    /// One file for every frame.
    File(PathBuf),
    Folder(CompanionFolder),
}

pub struct CompanionFolder {
    path: PathBuf,
    by_name: BTreeMap<FrameName, Vec<PathBuf>>,
    by_stamp: BTreeMap<Stamp, Vec<PathBuf>>,
}

impl Companions {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        Self::open_as(path, |file| is_frame(file) || has_extension(file, "toml"), &frame_formats())
    }

    pub(crate) fn open_clouds(path: &Path) -> Result<Self, FileError> {
        Self::open_as(path, cloud::is_cloud, cloud::FORMATS)
    }

    fn open_as(path: &Path, wanted: impl Fn(&Path) -> bool, formats: &str) -> Result<Self, FileError> {
        if !path.metadata().map_err(|error| FileError::new(path, error))?.is_dir() {
            return Ok(Self::File(path.to_owned()));
        }
        let mut folder =
            CompanionFolder { path: path.to_owned(), by_name: BTreeMap::new(), by_stamp: BTreeMap::new() };
        for file in files_in(path, wanted, formats)? {
            let name = FrameName::of(&file);
            if let Some(stamp) = name.stamp() {
                folder.by_stamp.entry(stamp).or_default().push(file.clone());
            }
            folder.by_name.entry(name).or_default().push(file);
        }
        Ok(Self::Folder(folder))
    }

    /// The file of the same name as `image`, or else of nearly the same timestamp. An error if there
    /// is none, or more than one.
    pub fn of(&self, image: &Path) -> Result<&Path, FileError> {
        match self {
            Self::File(file) => Ok(file),
            Self::Folder(folder) => folder.find(image).map_err(|problem| FileError::new(image, problem)),
        }
    }
}

impl CompanionFolder {
    fn find(&self, image: &Path) -> Result<&Path, String> {
        let (name, folder) = (FrameName::of(image), self.path.display());
        if let Some(files) = self.by_name.get(&name) {
            return only(files);
        }
        let missing = || format!("{folder} holds no file of this name");
        let (gap, files) = name.stamp().and_then(|stamp| self.nearest(&stamp)).ok_or_else(missing)?;
        if gap > MAX_STAMP_GAP {
            let nearest = files[0].file_name().unwrap_or_default().display();
            return Err(format!(
                "{folder} holds no file within {MAX_STAMP_GAP:?} of this timestamp: the nearest, {nearest}, is {gap:.0?} away"
            ));
        }
        // A file that is named after another image belongs to that one.
        let namesake = image.with_file_name(files[0].file_name().unwrap_or_default());
        let namesake = namesake.with_extension(image.extension().unwrap_or_default());
        if namesake.exists() { Err(missing()) } else { only(files) }
    }

    fn nearest(&self, stamp: &Stamp) -> Option<(Duration, &[PathBuf])> {
        let neighbours = [self.by_stamp.range(..stamp).next_back(), self.by_stamp.range(stamp..).next()];
        let gaps = neighbours.into_iter().flatten();
        gaps.filter_map(|(other, files)| Some((stamp.gap_to(other)?, files.as_slice()))).min()
    }
}

fn only(files: &[PathBuf]) -> Result<&Path, String> {
    match files {
        [first, second, ..] => Err(format!("both {} and {} match it", first.display(), second.display())),
        _ => Ok(&files[0]),
    }
}
