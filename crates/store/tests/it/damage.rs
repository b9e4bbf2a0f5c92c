use std::fs;
use std::path::Path;

use farfield_store::{Settings, Store, StoreError};
use tempfile::TempDir;

use crate::mutation::rounds;
use crate::samples::{SMALL, lessons, model, name};
use crate::{contents, fresh, open};

fn holding(models: u32, depth: u32) -> TempDir {
    let (folder, store) = fresh();
    for batch in lessons("farm", 0..models, depth).chunks(50) {
        store.merge(batch.into()).unwrap();
    }
    folder
}

fn edit(file: impl AsRef<Path>, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(&file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

fn held_and_set_aside(store: &Store) -> (usize, u64) {
    (store.snapshot(&name("farm")).len(), store.health().set_aside_records)
}

#[test]
fn a_damaged_record_is_reported_and_nothing_else_is_lost() {
    // sled treats damage differently before and after it has written a snapshot, which it does on opening.
    for (victim, reopened) in [(0, false), (17, false), (39, false), (17, true)] {
        let folder = holding(40, SMALL);
        if reopened {
            open(&folder).set_bookmark("place", vec![1]).unwrap();
        }
        let bytes = model(victim, SMALL).bytes;
        edit(folder.path().join("sled/db"), |file| {
            let copies: Vec<_> = memchr::memmem::find_iter(file, &bytes).collect();
            copies.iter().for_each(|start| file[start + 50] ^= 1);
        });
        let store = open(&folder);
        assert_eq!(held_and_set_aside(&store), (39, 1));
        assert_eq!(store.bookmark("place"), Ok(None));
        assert_eq!(store.merge(lessons("farm", 0..40, SMALL)).unwrap().stored, 1);
        drop(store);
        assert_eq!(held_and_set_aside(&open(&folder)), (40, 1));
    }
}

#[test]
fn a_bad_byte_anywhere_costs_at_most_one_record() {
    for seed in 0..rounds(3_000) / 250 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (models, depth) = rng.choice([(60, SMALL), (1_500, SMALL), (100, 1024)]).unwrap();
        let folder = holding(models, depth);
        if rng.bool() {
            // Deleting makes sled merge pages and reuse segments.
            let store = open(&folder);
            store.merge(lessons("old", 0..40, 2048)).unwrap();
            store.delete(&name("old"), &store.ids(&name("old"), &Default::default())).unwrap();
        }
        if rng.bool() {
            open(&folder);
        }
        edit(folder.path().join("sled/db"), |file| {
            // One in four falls on the header of a segment.
            let used = file.iter().rposition(|&byte| byte != 0).unwrap();
            let at = rng.usize(..used);
            file[if rng.u8(..4) == 0 { (at >> 19 << 19) + rng.usize(..20) } else { at }] ^= rng.u8(1..);
        });
        let store = open(&folder);
        let (held, set_aside) = held_and_set_aside(&store);
        assert!(
            set_aside <= 1 && held as u64 + set_aside >= models.into(),
            "seed {seed}: {held}, {set_aside}"
        );
        store.merge(lessons("farm", 0..models + 100, depth)).unwrap();
        drop(store);
        assert_eq!(held_and_set_aside(&open(&folder)).0, models as usize + 100, "seed {seed}");
    }
}

#[test]
fn damage_to_the_small_files_loses_nothing() {
    let folder = holding(40, SMALL);
    let before = contents(&open(&folder));
    for prefix in ["sled/snap.", "sled/conf", "log-end"] {
        let files = [folder.path(), &folder.path().join("sled")].map(|folder| fs::read_dir(folder).unwrap());
        let mut paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
        let file = paths.find(|path| path.to_str().unwrap().contains(prefix)).unwrap();
        edit(file, |bytes| bytes[5] ^= 0xFF);
        assert_eq!(contents(&open(&folder)), before, "{prefix}");
    }
}

#[test]
fn a_file_cut_short_is_not_taken_for_a_shorter_log() {
    let folder = holding(40, SMALL);
    edit(folder.path().join("sled/db"), |file| file.truncate(2_000));
    let (held, set_aside) = held_and_set_aside(&open(&folder));
    assert!(held > 0 && set_aside > 0 && held as u64 + set_aside == 40, "{held}, {set_aside}");
}

#[test]
fn a_record_that_was_never_finished_is_not_damage() {
    let folder = holding(5, SMALL);
    let log_end = fs::read(folder.path().join("log-end")).unwrap();
    open(&folder).merge(lessons("farm", 0..1, 5_000)).unwrap();
    fs::write(folder.path().join("log-end"), log_end).unwrap();
    edit(folder.path().join("sled/db"), |file| file[20_000..].fill(0));
    for _ in 0..3 {
        let store = open(&folder);
        assert_eq!((held_and_set_aside(&store), store.log_end()), ((5, 0), 6));
    }
}

#[test]
fn an_open_or_a_rebuild_that_was_cut_short_loses_nothing() {
    let folder = holding(5, SMALL);
    let path = |name| folder.path().join(name);
    fs::write(path("sled/snap.FFFFFFFFFFFFFFFF.generating"), "half").unwrap();
    assert_eq!(held_and_set_aside(&open(&folder)), (5, 0));
    fs::rename(path("sled"), path("sled.new")).unwrap();
    assert_eq!(held_and_set_aside(&open(&folder)), (5, 0));
    assert!(!path("damaged-1").exists());
}

#[test]
fn a_newer_folder_is_refused_untouched() {
    let folder = holding(5, SMALL);
    fs::write(folder.path().join("format"), "2\n").unwrap();
    let before = fs::read(folder.path().join("sled/db")).unwrap();
    let refusal = Store::open(&folder, Settings::default()).err().unwrap();
    std::assert_matches!(refusal, StoreError::NewerFormat { found: 2, .. });
    assert_eq!(fs::read(folder.path().join("sled/db")).unwrap(), before);
}
