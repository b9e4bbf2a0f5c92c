//! Messages that no node of this release would send.

use async_nats::jetstream;
use farfield_store::Change;

use crate::mutation::{mutated, mutated_record, rounds, sealed};
use crate::nats::Nats;
use crate::node::{Node, settings, until};
use crate::samples::{SMALL, lessons};
use crate::{folders, stream};

fn envelope(record: &[u8]) -> Vec<u8> {
    postcard::to_vec(&(0_u8, record)).unwrap()
}

/// Publishes where the stream's first message went.
async fn publish(nats: &Nats, payloads: impl IntoIterator<Item = Vec<u8>>) {
    let subject = stream(nats).await.get_raw_message(1).await.unwrap().subject;
    let context = jetstream::new(async_nats::connect(nats.url()).await.unwrap());
    for payload in payloads {
        context.publish(subject.clone(), payload.into()).await.unwrap().await.unwrap();
    }
}

async fn started_with_one_model(folder: &tempfile::TempDir, nats: &Nats) -> Node {
    let node = Node::start(folder, &settings(nats));
    node.store.merge(lessons("farm", 0..1, SMALL)).unwrap();
    until(&[&node], |_| true).await;
    node
}

#[tokio::test]
async fn bad_and_newer_messages_are_counted_and_the_rest_go_on() {
    let (nats, [folder]) = (Nats::running(""), folders());
    let node = started_with_one_model(&folder, &nats).await;
    let record = |memory, number| lessons(memory, number..number + 1, SMALL)[0].encode();
    let parts = |sequences: &[u64]| postcard::to_vec(&(1_u8, sequences)).unwrap();
    let bad = [
        vec![],
        b"hello".into(),
        envelope(&sealed(vec![2, 0, 0])),
        envelope(&sealed(vec![1, 99])),
        envelope(&record("farm", 1)[1..]),
        envelope(&record("another memory", 1)),
        parts(&[]),
        parts(&[0]),
        parts(&[1]),
        parts(&[u64::MAX]),
    ];
    publish(&nats, bad.clone().into_iter().chain([2, 2, 0].map(|number| envelope(&record("farm", number)))))
        .await;
    until(&[&node], |node| node.count("farm") == 2).await;
    assert_eq!((node.fleet.status().set_aside, node.store.memories().len()), (bad.len() as u64, 1));

    node.stop().await;
    let node = Node::start(&folder, &settings(&nats));
    until(&[&node], |node| node.fleet.status().set_aside == bad.len() as u64).await;
}

#[tokio::test]
async fn another_release_reads_again_what_was_set_aside() {
    let (nats, [folder]) = (Nats::running(""), folders());
    started_with_one_model(&folder, &nats).await.stop().await;
    publish(&nats, lessons("farm", 1..2, SMALL).iter().map(|change| envelope(&change.encode()))).await;

    // The place that an older release would have saved, had it set that message aside.
    let time = stream(&nats).await.get_raw_message(2).await.unwrap().time.unix_timestamp_nanos();
    for (release, models) in [(env!("CARGO_PKG_VERSION"), 1), ("0.0.1", 2)] {
        let place = postcard::to_vec(&(1_u64, (2_u64, time), 0_u64, 1_u64, release)).unwrap();
        let store = farfield_store::Store::open(&folder, Default::default()).unwrap();
        store.set_bookmark("farfield.default.changes.*", place).unwrap();
        drop(store);
        let node = Node::start(&folder, &settings(&nats));
        until(&[&node], |node| node.count("farm") == models).await;
        assert_eq!(node.fleet.status().set_aside, 2 - models as u64);
        node.stop().await;
    }
}

#[tokio::test]
async fn fuzzed_messages_never_stop_a_node() {
    let (nats, [folder]) = (Nats::running(""), folders());
    let node = started_with_one_model(&folder, &nats).await;
    let (mut rng, record) = (fastrand::Rng::with_seed(1), lessons("farm", 1..2, SMALL)[0].encode());
    let (count, parts) = (rounds(3_000) / 3, postcard::to_vec(&(1_u8, &[1_u64, 2, 300][..])).unwrap());
    let fuzzed = (0..count).map(|round| match round % 8 {
        0 => mutated(&parts, &mut rng),
        1..4 => mutated(&envelope(&record), &mut rng),
        _ => envelope(&mutated_record(&record, &mut rng)),
    });
    let last = lessons("farm", 2..3, SMALL).remove(0);
    publish(&nats, fuzzed.chain([envelope(&last.encode())])).await;

    let Change::Taught { memory, model, .. } = last else { unreachable!() };
    until(&[&node], |node| node.store.get(&memory, model.known.id).is_some()).await;
    assert!(node.fleet.status().set_aside > count / 2);
}
