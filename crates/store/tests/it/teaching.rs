use std::fs;

use farfield_store::{Filter, MemoryName, Scope, Settings, Store, StoreError, Taught};
use farfield_terrain::{MethodName, ModelId};

use crate::samples::{SMALL, lessons, model, name, teacher};
use crate::{contents, fresh, open};

fn teach(store: &Store, memory: &str, robot: &str, number: u32) -> Result<Taught, StoreError> {
    store.teach(&name(memory), &model(number, SMALL), teacher(robot, -i64::from(number)))
}

fn id(number: u32) -> ModelId {
    model(number, SMALL).known.id
}

#[test]
fn a_restart_keeps_models_in_order_of_arrival_and_the_node_id() {
    let (folder, store) = fresh();
    for number in [5, 1, 9, 3] {
        assert_eq!(teach(&store, "farm", "zed", number), Ok(Taught::Stored));
    }
    // A teacher that takes precedence does not move the model.
    store.merge(lessons("farm", 1..2, SMALL)).unwrap();
    let (before, node_id) = (contents(&store), store.node_id().to_owned());
    drop(store);

    let store = open(&folder);
    let shelf: Vec<_> =
        store.snapshot(&name("farm")).models_in(&model(0, SMALL).known.space).map(|k| k.id).collect();
    assert_eq!(shelf, [5, 1, 9, 3].map(id));
    assert_eq!((contents(&store), store.node_id()), (before, &*node_id));
    assert_ne!(fresh().1.node_id(), node_id);
}

#[test]
fn a_retry_stores_no_second_copy_and_an_unused_name_creates_nothing() {
    let (_folder, store) = fresh();
    teach(&store, "farm", "b", 1).unwrap();
    assert_eq!(teach(&store, "farm", "a", 1), Ok(Taught::AlreadyKnown));
    assert_eq!(store.get(&name("farm"), id(1)).unwrap().teacher, teacher("b", -1));
    assert!(store.snapshot(&name("other")).is_empty());
    assert_eq!((store.log_end(), store.memories().len()), (1, 1));
}

#[test]
fn many_teachers_at_once_all_get_their_answer() {
    let (_folder, store) = fresh();
    let stored = |_| (0..20).filter(|&n| teach(&store, "farm", "a", n) == Ok(Taught::Stored)).count();
    let total: usize = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..32).map(|n| scope.spawn(move || stored(n))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!((total, store.log_end()), (20, 20));
}

#[test]
fn no_model_reaches_the_files_that_sled_never_syncs() {
    let (folder, store) = fresh();
    store.merge([lessons("farm", 0..2, 500_000), lessons("farm", 0..200, 1024)].concat()).unwrap();
    let doomed: Vec<_> = (0..200).filter(|n| n % 5 > 0).map(|n| model(n, 1024).known.id).collect();
    assert_eq!(store.delete(&name("farm"), &doomed), Ok(160));
    let before = contents(&store);
    drop(store);
    assert_eq!(fs::read_dir(folder.path().join("sled/blobs")).unwrap().count(), 0);
    assert_eq!(contents(&open(&folder)), before);
}

#[test]
fn a_deletion_is_permanent_and_for_one_memory() {
    let (folder, store) = fresh();
    teach(&store, "farm", "a", 1).unwrap();
    let earlier = store.snapshot(&name("farm"));
    assert_eq!(store.delete(&name("farm"), &[id(1), id(1), id(2)]), Ok(1));
    assert_eq!((earlier.len(), store.snapshot(&name("farm")).len()), (1, 0));
    assert!(store.change_at(0).unwrap().is_none());
    drop(store);

    let store = open(&folder);
    for number in [1, 2] {
        let deleted = StoreError::Deleted { memory: name("farm"), id: id(number) };
        assert_eq!(teach(&store, "farm", "a", number), Err(deleted));
    }
    assert_eq!(teach(&store, "wood", "a", 1), Ok(Taught::Stored));
}

#[test]
fn limits_refuse_and_evict_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder, Settings { max_models_per_memory: 2, max_memories: 1 }).unwrap();
    store.merge(lessons("farm", 0..2, SMALL)).unwrap();
    assert_eq!(store.health().full_memories, [name("farm")]);
    let full = StoreError::MemoryFull { memory: name("farm"), limit: 2 };
    assert_eq!(store.may_teach(&name("farm"), None), Err(full.clone()));
    assert_eq!(teach(&store, "farm", "a", 2), Err(full));
    assert_eq!(teach(&store, "farm", "a", 1), Ok(Taught::AlreadyKnown));
    assert_eq!(
        teach(&store, "wood", "a", 2),
        Err(StoreError::TooManyMemories { memory: name("wood"), limit: 1 })
    );
    assert_eq!(store.merge(lessons("farm", 2..3, SMALL)).unwrap().stored, 1);

    store.delete(&name("farm"), &[0, 1, 2].map(id)).unwrap();
    assert_eq!(store.health().full_memories, []);
    assert_eq!(teach(&store, "wood", "a", 2), Ok(Taught::Stored));
}

#[test]
fn pauses_outlast_a_restart() {
    let (folder, store) = fresh();
    let (robot, memory) = (Scope::Robot("a".parse().unwrap()), Scope::Memory(name("wood")));
    store.set_paused(robot.clone(), true).unwrap();
    store.set_paused(memory.clone(), true).unwrap();
    drop(store);

    let store = open(&folder);
    assert_eq!(teach(&store, "farm", "a", 1), Err(StoreError::Paused(robot.clone())));
    assert_eq!(teach(&store, "wood", "b", 1), Err(StoreError::Paused(memory.clone())));
    assert_eq!(teach(&store, "farm", "b", 1), Ok(Taught::Stored));
    store.set_paused(robot, false).unwrap();
    assert_eq!(teach(&store, "farm", "a", 2), Ok(Taught::Stored));
    assert_eq!(store.pauses(), [memory]);
}

#[test]
fn pages_and_filters_select_the_right_models() {
    let (_folder, store) = fresh();
    for number in 0..10 {
        teach(&store, "farm", ["even", "odd"][number as usize % 2], number).unwrap();
    }
    let (farm, any) = (name("farm"), Filter::default());
    let odd = Filter { robot: "odd".parse().ok(), ..any.clone() };
    let first = store.list(&farm, &odd, None, 3);
    store.delete(&farm, &[id(3)]).unwrap();
    let second = store.list(&farm, &odd, first.next.unwrap().to_string().parse().ok(), 3);
    let listed: Vec<_> = first.models.iter().chain(&second.models).map(|model| model.known.id).collect();
    assert_eq!((listed, second.next), ([9, 7, 5, 1].map(id).into(), None));

    let span = Filter { taught_from_unix_ms: Some(-6), taught_before_unix_ms: Some(-4), ..any.clone() };
    assert_eq!(store.ids(&farm, &span), [6, 5].map(id));
    let count = |method, space: &str| {
        store
            .ids(&farm, &Filter { method: Some(method), feature_space: Some(space.into()), ..any.clone() })
            .len()
    };
    assert_eq!(
        [count(MethodName::Paper, "test"), count(MethodName::Paper, ""), count(MethodName::Path, "test")],
        [9, 0, 0]
    );
}

#[test]
fn names_are_checked() {
    for good in ["a", "north field/2 *.>", "Wiese ü 草", &"x".repeat(255)] {
        assert_eq!(good.parse::<MemoryName>().unwrap().as_str(), good);
    }
    for bad in ["", "a\nb", "\0", "\u{1b}[2J", &"x".repeat(256)] {
        assert!(bad.parse::<MemoryName>().is_err(), "{bad:?}");
    }
}

#[test]
fn a_folder_has_one_user_at_a_time() {
    let (folder, store) = fresh();
    assert_eq!(
        Store::open(&folder, Settings::default()).err(),
        Some(StoreError::InUse(folder.path().into()))
    );
    teach(&store, "farm", "a", 1).unwrap();
    store.close();
    assert_eq!(teach(&store, "farm", "a", 2), Err(StoreError::Closed));
    assert_eq!(contents(&open(&folder)), contents(&store));
}
