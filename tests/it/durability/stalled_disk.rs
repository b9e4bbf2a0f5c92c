//! A disk that does not answer.

use std::time::Duration;

use farfield_store::{MAX_PENDING_MODELS, StoreError, Taught};
use farfield_tests::wait_until;

use super::disk::Disk;
use super::open;
use super::samples::{SMALL, model, name, teacher};

#[tokio::test]
async fn models_queue_up_to_a_bound_and_count_as_stored_only_once_synced() {
    let mut disk = Disk::new(64);
    let (store, farm) = (open(disk.path()), name("farm"));
    let queue = |number| store.teach_in_background(&farm, &model(number, SMALL), teacher("rover", 0));
    let frozen = disk.freeze();

    let (first, repeat) = (queue(0).unwrap(), queue(0).unwrap());
    (1..MAX_PENDING_MODELS as u32).for_each(|number| drop(queue(number).unwrap()));
    assert_eq!(queue(1_000).err(), Some(StoreError::QueueFull { models: MAX_PENDING_MODELS }));
    assert_eq!(first.wait(Duration::from_millis(5)), None);
    assert_eq!(store.snapshot_with_pending(&farm).len(), MAX_PENDING_MODELS);
    assert!(store.snapshot_with_pending(&name("wood")).is_empty());
    assert!(store.snapshot(&farm).is_empty() && store.memories().is_empty() && store.log_end() == 0);
    assert_eq!(store.export(&[], std::io::sink()).unwrap().models, 0);
    wait_until("the stall is reported", async || store.health().stalled_for.is_some()).await;

    drop(frozen);
    let outcomes = [first, repeat].map(|write| write.wait(Duration::from_secs(60)));
    assert_eq!(outcomes, [Some(Ok(Taught::Stored)), Some(Ok(Taught::AlreadyKnown))]);
    assert_eq!(store.health().stalled_for, None);
    drop(store);
    disk.cut_power();
    assert_eq!(open(disk.path()).log_end(), MAX_PENDING_MODELS as u64);
}

#[test]
fn a_model_that_cannot_be_written_leaves_the_queue() {
    let disk = Disk::new(64);
    let (store, farm) = (open(disk.path()), name("farm"));
    let queue = || store.teach_in_background(&farm, &model(0, SMALL), teacher("rover", 0));
    disk.set_immutable(&disk.path().join("sled/db"), true);
    std::assert_matches!(queue().unwrap().wait(Duration::from_secs(60)), Some(Err(_)));
    assert!(store.snapshot_with_pending(&farm).is_empty());
    disk.fill();
    assert_eq!(queue().err(), Some(StoreError::DiskFull));
}
