use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::FileError;

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// A folder's PNG, JPEG and `.npy` files, with `2` before `10`. Hidden files are left out.
pub fn frames_in(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    files_in(folder, &["png", "jpg", "jpeg", "npy"])
}

/// The folders in a folder, in the same order.
pub fn folders_in(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    listed(folder, |path| path.is_dir())
}

fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, FileError> {
    let paths = listed(folder, |path| extensions.iter().any(|extension| has_extension(path, extension)))?;
    if paths.is_empty() {
        return Err(FileError::new(folder, format!("holds no .{} files", extensions.join(" or ."))));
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
    paths.sort_by(|a, b| natord::compare(&frame_name(a), &frame_name(b)).then_with(|| a.cmp(b)));
    Ok(paths)
}

/// The stem without case or padding, so that `Frame_007.JPG` pairs with `frame_7.png`.
fn frame_name(path: &Path) -> String {
    let stem: Vec<char> =
        path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().chars().collect();
    let mut name = String::new();
    for run in stem.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        // Zeros after a point, as in the stamp 1700000000.05, are not padding.
        let padding = if name.ends_with('.') { 0 } else { run.iter().take_while(|&&c| c == '0').count() };
        name.extend(&run[padding.min(run.len() - 1)..]);
    }
    name
}

/// The labels, depth, right images or camera files that go with a drive's images.
pub enum Companions {
    /// One file for every frame.
    File(PathBuf),
    Folder {
        folder: PathBuf,
        by_name: HashMap<String, Vec<PathBuf>>,
    },
}

impl Companions {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        if !path.metadata().map_err(|error| FileError::new(path, error))?.is_dir() {
            return Ok(Self::File(path.to_owned()));
        }
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for file in files_in(path, &["png", "jpg", "jpeg", "npy", "toml"])? {
            by_name.entry(frame_name(&file)).or_default().push(file);
        }
        Ok(Self::Folder { folder: path.to_owned(), by_name })
    }

    /// The file of the same name as `image`. An error if there is none, or more than one.
    pub fn of(&self, image: &Path) -> Result<&Path, FileError> {
        match self {
            Self::File(file) => Ok(file),
            Self::Folder { folder, by_name } => match by_name.get(&frame_name(image)).map(Vec::as_slice) {
                Some([only]) => Ok(only),
                Some([first, second, ..]) => Err(FileError::new(
                    image,
                    format!("both {} and {} match it", first.display(), second.display()),
                )),
                _ => Err(FileError::new(image, format!("{} holds no file of this name", folder.display()))),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_ordered_and_paired_by_number() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["10.PNG", "2.png", "000.png", "._2.png", "notes.txt"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let expected = ["000.png", "2.png", "10.PNG"].map(|name| folder.path().join(name));
        assert_eq!(frames_in(folder.path()).unwrap(), expected);
        let companions = Companions::open(folder.path()).unwrap();
        assert_eq!(companions.of(Path::new("images/0010.jpg")).unwrap(), expected[2]);
        assert!(companions.of(Path::new("images/100.jpg")).unwrap_err().to_string().contains("100.jpg"));
    }
}
