//! NATS loses data. The author of the models is always gone by then.

use std::time::Duration;

use tempfile::TempDir;

use crate::nats::Nats;
use crate::node::{Node, settings, until};
use crate::samples::{SMALL, lessons};
use crate::{copy_folder, folders, following, messages_in, stream};

/// Each model is taught by a node that then leaves for good.
async fn teach_and_leave(nats: &Nats, numbers: std::ops::Range<u32>, depth: u32) {
    let folder = TempDir::new().unwrap();
    let author = Node::start(&folder, &settings(nats));
    author.store.merge(lessons("farm", numbers, depth)).unwrap();
    until(&[&author], |_| true).await;
    author.stop().await;
}

async fn a_newcomer_gets(nats: &Nats, models: usize) {
    let folder = TempDir::new().unwrap();
    let newcomer = Node::start(&folder, &settings(nats));
    until(&[&newcomer], |node| node.count("farm") == models).await;
    newcomer.stop().await;
}

#[tokio::test]
async fn a_stream_that_is_holed_purged_or_deleted_is_refilled() {
    let (nats, [folder]) = (Nats::running(""), folders());
    teach_and_leave(&nats, 0..1, 20_000).await;
    teach_and_leave(&nats, 0..10, SMALL).await;
    let witness = Node::start(&folder, &settings(&nats));
    until(&[&witness], |node| node.count("farm") == 11).await;

    // A part of the large model, and a small one.
    for sequence in [2, 15] {
        stream(&nats).await.delete_message(sequence).await.unwrap();
    }
    a_newcomer_gets(&nats, 11).await;
    stream(&nats).await.purge().await.unwrap();
    a_newcomer_gets(&nats, 11).await;
    let context = async_nats::jetstream::new(async_nats::connect(nats.url()).await.unwrap());
    context.delete_stream("farfield-default").await.unwrap();
    a_newcomer_gets(&nats, 11).await;
}

#[tokio::test]
async fn a_node_with_many_lanes_refills_whichever_of_them_notices_a_loss() {
    let (nats, [a, b]) = (Nats::running(""), folders());
    let sender = Node::start(&a, &following(&nats, 40));
    // Only a lane that has read something can notice, and this one is not the first.
    sender.store.merge(lessons("7", 0..3, SMALL)).unwrap();
    until(&[&sender], |_| true).await;
    stream(&nats).await.purge().await.unwrap();
    until(&[&Node::start(&b, &settings(&nats))], |node| node.count("7") == 3).await;
}

#[tokio::test]
async fn a_stream_that_was_rolled_back_and_has_grown_again_is_noticed() {
    let (mut nats, [folder, backup]) = (Nats::running(""), folders());
    teach_and_leave(&nats, 0..5, SMALL).await;
    // NATS writes a moment after it acknowledges.
    tokio::time::sleep(Duration::from_millis(200)).await;
    copy_folder(&nats.disk(), backup.path());
    teach_and_leave(&nats, 5..10, SMALL).await;
    let witness = Node::start(&folder, &settings(&nats));
    until(&[&witness], |node| node.count("farm") == 10).await;
    witness.stop().await;

    nats.kill();
    std::fs::remove_dir_all(nats.disk()).unwrap();
    copy_folder(backup.path(), &nats.disk());
    nats.start();
    teach_and_leave(&nats, 10..20, SMALL).await;
    assert_eq!(messages_in(&nats).await, 15);
    let witness = Node::start(&folder, &settings(&nats));
    until(&[&witness], |node| node.count("farm") == 20).await;
    a_newcomer_gets(&nats, 20).await;
}

#[tokio::test]
async fn a_record_lost_on_a_nodes_own_disk_comes_back_from_the_fleet() {
    let (nats, [folder]) = (Nats::running(""), folders());
    teach_and_leave(&nats, 0..30, SMALL).await;
    let node = Node::start(&folder, &settings(&nats));
    until(&[&node], |node| node.count("farm") == 30).await;
    node.stop().await;
    std::fs::File::options().write(true).open(folder.path().join("sled/db")).unwrap().set_len(2_000).unwrap();

    let node = Node::start(&folder, &settings(&nats));
    assert!(node.store.health().set_aside_records > 0);
    until(&[&node], |node| node.count("farm") == 30).await;
}

#[tokio::test]
async fn a_stream_that_would_forget_is_refused_by_name() {
    let (nats, [folder]) = (Nats::running(""), folders());
    teach_and_leave(&nats, 0..1, SMALL).await;
    let mut config = stream(&nats).await.cached_info().config.clone();
    config.max_age = Duration::from_secs(3600);
    let context = async_nats::jetstream::new(async_nats::connect(nats.url()).await.unwrap());
    context.update_stream(config).await.unwrap();

    let node = Node::start(&folder, &settings(&nats));
    while node.fleet.status().last_error.is_none() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    assert!(node.fleet.status().last_error.unwrap().contains("farfield-default is set to drop old messages"));
}
