use farfield_store::{Change, Exported, ImportOptions, Scope, Store, StoreError, Tally};
use tempfile::TempDir;

use crate::mutation::{mutated, mutated_record, rounds};
use crate::samples::{SMALL, lessons, model, name};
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

fn import(store: &Store, file: &[u8], from: &str, into: &str) -> Result<Tally, StoreError> {
    store.import(file, &ImportOptions { from: from.parse().ok(), into: into.parse().ok() })
}

#[test]
fn a_backup_restores_everything_and_importing_twice_is_harmless() {
    let ((_a, store), (_b, restored)) = (stocked(), fresh());
    store.merge(lessons("big", 0..3, 40_000)).unwrap();
    assert_eq!(store.export(&[], std::io::sink()), Ok(Exported { models: 7, deletion_marks: 1 }));
    let file = export(&store, &[]);
    assert_eq!(import(&restored, &file, "", ""), Ok(Tally { stored: 7, ..Tally::default() }));
    assert_eq!(import(&restored, &file, "", ""), Ok(Tally { already_known: 7, ..Tally::default() }));
    assert_eq!(contents(&restored), contents(&store));
}

#[test]
fn importing_into_a_new_memory_undoes_a_delete() {
    let (_folder, store) = stocked();
    let file = export(&store, &["farm"]);
    store.delete(&name("farm"), &[1, 2].map(|number| model(number, SMALL).known.id)).unwrap();
    assert_eq!(import(&store, &file, "", ""), Ok(Tally { stayed_deleted: 2, ..Tally::default() }));
    assert_eq!(import(&store, &file, "", "again").unwrap().stored, 2);
    assert!(store.may_teach(&name("again"), None).is_ok());
    // The marks of one memory never delete from another.
    assert_eq!(
        import(&store, &file, "", "wood"),
        Ok(Tally { stored: 1, already_known: 1, ..Tally::default() })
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
