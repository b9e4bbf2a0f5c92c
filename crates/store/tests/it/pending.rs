//! Teaching in the background. The tests of the binary's durability do the same on a stalled disk.

use std::time::Duration;

use farfield_store::{Scope, Store, StoreError, Taught};

use crate::samples::{SMALL, model, name, teacher};
use crate::{fresh, open};

fn teach(store: &Store, robot: &str, number: u32) -> Result<Taught, StoreError> {
    let write = store.teach_in_background(&name("farm"), &model(number, SMALL), teacher(robot, 0))?;
    write.wait(Duration::from_secs(60)).unwrap()
}

#[test]
fn the_outcome_is_that_of_teaching() {
    let ((_folder, store), paused) = (fresh(), Scope::Robot("b".parse().unwrap()));
    store.set_paused(paused.clone(), true).unwrap();
    assert_eq!(teach(&store, "b", 1), Err(StoreError::Paused(paused)));
    assert_eq!(teach(&store, "a", 1), Ok(Taught::Stored));
    assert_eq!(teach(&store, "b", 1), Ok(Taught::AlreadyKnown));
    let id = model(1, SMALL).known.id;
    store.delete(&name("farm"), &[id]).unwrap();
    assert_eq!(teach(&store, "a", 1), Err(StoreError::Deleted { memory: name("farm"), id }));
    store.close();
    assert_eq!(teach(&store, "a", 2), Err(StoreError::Closed));
    assert!(store.snapshot_with_pending(&name("farm")).is_empty());
}

#[test]
fn a_model_is_never_out_of_sight_on_its_way_and_closing_stores_it() {
    let ((folder, store), farm) = (fresh(), name("farm"));
    for number in 0..200 {
        store.teach_in_background(&farm, &model(number, SMALL), teacher("a", 0)).unwrap();
        (0..20).for_each(|_| assert_eq!(store.snapshot_with_pending(&farm).len(), number as usize + 1));
    }
    drop(store);
    assert_eq!(open(&folder).snapshot(&farm).len(), 200);
}
