use std::io::{self, Read, Write};

use farfield_store::{Change, Exported, ImportOptions, MergeCounts, Scope, Store, StoreError};
use farfield_terrain::{Learned, StoredModel};
use tempfile::TempDir;

use crate::mutation::{mutated, mutated_record, rounds};
use crate::samples::{SMALL, lessons, model, name, teacher};
use crate::{contents, fresh};

fn stocked() -> (TempDir, Store) {
    let (folder, store) = fresh();
    store.merge([lessons("farm", 0..3, SMALL), lessons("wood", 0..2, SMALL)].concat()).unwrap();
    store.delete(&name("farm"), &[model(0, SMALL).known.id]).unwrap();
    store.set_paused(Scope::Robot("a".parse().unwrap()), true).unwrap();
    store.set_paused(Scope::Memory(name("farm")), true).unwrap();
    (folder, store)
}

fn export(store: &Store, memories: &[&str]) -> Vec<u8> {
    let mut file = Vec::new();
    store.export(&memories.iter().copied().map(name).collect::<Vec<_>>(), &mut file).unwrap();
    file
}

fn import(store: &Store, file: &[u8], from: &str, into: &str) -> Result<MergeCounts, StoreError> {
    store.import(file, &ImportOptions { from: from.parse().ok(), into: into.parse().ok() })
}

#[test]
fn a_backup_restores_everything_and_importing_twice_is_harmless() {
    let ((_a, store), (_b, restored)) = (stocked(), fresh());
    store.merge(lessons("big", 0..3, 40_000)).unwrap();
    assert_eq!(store.export(&[], std::io::sink()), Ok(Exported { models: 7, tombstones: 1 }));
    let file = export(&store, &[]);
    assert_eq!(import(&restored, &file, "", ""), Ok(MergeCounts { stored: 7, ..MergeCounts::default() }));
    assert_eq!(
        import(&restored, &file, "", ""),
        Ok(MergeCounts { already_known: 7, ..MergeCounts::default() })
    );
    assert_eq!(contents(&restored), contents(&store));
}

/// Calls a function before it takes each piece of a file.
struct Watched<F>(Vec<u8>, F);

impl<F: FnMut()> Write for Watched<F> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.1();
        self.0.write(piece)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn an_export_is_the_state_at_its_start_whatever_happens_meanwhile() {
    let ((_a, store), (_b, restored), big) = (stocked(), fresh(), name("big"));
    store.merge(lessons("big", 0..500, 500)).unwrap();
    let before = contents(&store);
    let mut file = Watched(Vec::new(), || {
        store.delete(&big, &store.ids(&big, &Default::default())).unwrap();
        store.merge(lessons("wood", 5..9, SMALL)).unwrap();
        store.set_paused(Scope::Memory(name("farm")), false).unwrap();
    });
    store.export(&[], &mut file).unwrap();
    import(&restored, &file.0, "", "").unwrap();
    assert!(contents(&restored) == before && store.snapshot(&big).is_empty());
}

#[test]
fn an_export_keeps_the_order_of_arrival_and_each_models_very_bytes() {
    let ((_a, store), (_b, restored)) = (fresh(), fresh());
    let bytes = [model(0, SMALL).bytes, vec![0]].concat();
    let padded = Learned { known: StoredModel::decode(&bytes).unwrap(), bytes };
    let models = [model(5, SMALL), padded, model(1, SMALL), model(9, SMALL)];
    for (age, model) in (0..).zip(&models) {
        store.teach(&name("farm"), model, teacher("rover", -age)).unwrap();
    }
    import(&restored, &export(&store, &[]), "", "").unwrap();
    for (position, taught) in (0..).zip(models) {
        let change = restored.change_at(position).unwrap();
        std::assert_matches!(change, Some(Change::Taught { model, .. }) if model.bytes == taught.bytes);
    }
}

/// Fails, and notes how long the store's log was at that moment.
struct Revoked<'a>(&'a Store, Option<u64>);

impl Read for Revoked<'_> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.1.get_or_insert(self.0.log_end());
        Err(io::Error::other("revoked"))
    }
}

#[test]
fn nothing_is_merged_once_the_reader_has_failed() {
    let ((_a, source), (_b, store)) = (stocked(), fresh());
    store.merge(lessons("farm", 0..1, SMALL)).unwrap();
    let mut assert_stops = |file: &[u8]| {
        let mut revoked = Revoked(&store, None);
        let error = store.import(file.chain(&mut revoked), &Default::default()).unwrap_err();
        assert!(error.to_string().contains("revoked"), "{error}");
        assert_eq!(revoked.1, Some(store.log_end()), "after {} bytes", file.len());
    };
    let file = export(&source, &[]);
    (0..=file.len()).map(|length| &file[..length]).for_each(&mut assert_stops);
    assert_eq!(store.snapshot(&name("farm")).len(), 1);

    // Tombstones enough for several batches.
    let ids: Vec<_> = (0..50_000_u128).map(|id| farfield_terrain::ModelId(id.to_le_bytes())).collect();
    source.delete(&name("farm"), &ids).unwrap();
    let file = export(&source, &[]);
    (0..file.len()).step_by(100_000).map(|length| &file[..length]).for_each(assert_stops);
    assert!((1..50_000).contains(&store.memories()[0].deleted));
}

#[test]
fn importing_into_a_new_memory_undoes_a_delete() {
    let (_folder, store) = stocked();
    let file = export(&store, &["farm"]);
    store.delete(&name("farm"), &[1, 2].map(|number| model(number, SMALL).known.id)).unwrap();
    assert_eq!(
        import(&store, &file, "", ""),
        Ok(MergeCounts { stayed_deleted: 2, ..MergeCounts::default() })
    );
    assert_eq!(import(&store, &file, "", "again").unwrap().stored, 2);
    assert!(store.may_teach(&name("again"), None).is_ok());
    // The tombstones of one memory never delete from another.
    assert_eq!(
        import(&store, &file, "", "wood"),
        Ok(MergeCounts { stored: 1, already_known: 1, ..MergeCounts::default() })
    );
}

#[test]
fn one_memory_of_a_backup_is_imported_alone() {
    let ((_a, store), (_b, other)) = (stocked(), fresh());
    let file = export(&store, &[]);
    let refusal = |from, into| import(&other, &file, from, into).unwrap_err().to_string();
    assert!(refusal("", "new").contains(r#"holds the memories ["farm", "wood"]"#));
    assert!(refusal("moor", "").contains(r#"no memory "moor""#));
    assert_eq!(import(&other, &file, "wood", "").unwrap().stored, 2);
    assert_eq!((other.memories().len(), other.pauses()), (1, vec![]));
}

#[test]
fn a_bad_file_is_named_for_what_it_is() {
    let ((_a, store), (_b, other)) = (stocked(), fresh());
    let file = export(&store, &[]);
    let refusal = |file: &[u8]| import(&other, file, "", "").unwrap_err().to_string();
    assert_eq!(refusal(b""), "the file is empty");
    assert!(refusal(b"\x1F\x8B\x08 gzip").contains("not a Farfield export"));
    assert!(refusal(b"farfield export\n\x02").contains("in format 2"));
    assert!(refusal(&file[..file.len() - 1]).ends_with("new models kept from it: 4"));
    assert!(refusal(&[&file[..], &file].concat()).contains("more bytes follow"));
    for length in 1..file.len() {
        assert!(refusal(&file[..length]).contains("truncated"), "{length}");
    }
}

#[test]
fn a_fuzzed_file_is_refused_and_stores_nothing_false() {
    let (_folder, store) = stocked();
    let (file, before, mut rng) = (export(&store, &[]), contents(&store), fastrand::Rng::with_seed(1));
    for round in 0..rounds(3_000) {
        let damaged = mutated(&file, &mut rng);
        assert_eq!(import(&store, &damaged, "", "").is_ok(), damaged == file, "round {round}");
    }
    assert_eq!(contents(&store), before);
}

#[test]
fn a_fuzzed_record_is_refused_or_can_be_stored() {
    let (_folder, store) = stocked();
    let records: Vec<_> =
        (0..store.log_end()).filter_map(|at| Some(store.change_at(at).unwrap()?.encode())).collect();
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(2), 0);
    for round in 0..rounds(3_000) * 10 {
        let record = rng.choice(&records).unwrap();
        let damaged = mutated(record, &mut rng);
        assert_eq!(Change::decode(&damaged).is_ok(), damaged == *record, "round {round}");
        if let Ok(change) = Change::decode(&mutated_record(record, &mut rng)) {
            assert_eq!(Change::decode(&change.encode()).unwrap().encode(), change.encode());
            accepted += 1;
        }
    }
    assert!(accepted > 100);
}
