//! A NATS that is set up in some less usual way.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use farfield_fleet::Settings;

use crate::nats::{Nats, free_port};
use crate::node::{Node, settings, until};
use crate::samples::{SMALL, lessons};
use crate::{folders, following, stream};

/// Every client lands in an account with these limits.
fn limited(limits: &str) -> Nats {
    Nats::running(&format!(
        "accounts {{ A {{ jetstream {{ {limits} }}, users: [{{ user: a, password: a }}] }} }}\nno_auth_user: a"
    ))
}

async fn assert_shares(one: &Settings, other: &Settings) {
    let [a, b] = folders();
    let (first, second) = (Node::start(&a, one), Node::start(&b, other));
    first.store.merge(lessons("0", 0..3, SMALL)).unwrap();
    until(&[&first, &second], |node| node.count("0") == 3).await;
}

async fn until_it_fails_with(node: &Node, words: &str) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !node.fleet.status().last_error.is_some_and(|error| error.contains(words)) {
        assert!(Instant::now() < deadline, "{:?}", node.fleet.status());
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn a_lone_server_with_a_leaf_connection_needs_no_setting() {
    let port = free_port();
    let _hub = Nats::running(&format!("server_name: hub\nleafnodes {{ listen: 127.0.0.1:{port} }}"));
    let leaf = Nats::running(&format!(
        "server_name: leaf\nleafnodes {{ remotes: [{{ url: \"nats://127.0.0.1:{port}\" }}] }}"
    ));
    assert!(async_nats::connect(leaf.url()).await.unwrap().server_info().cluster.is_some());
    assert_shares(&settings(&leaf), &settings(&leaf)).await;
}

#[tokio::test]
async fn an_account_that_requires_a_stream_size_gets_one() {
    let nats = limited("max_bytes_required: true");
    assert_shares(&settings(&nats), &settings(&nats)).await;
    assert_eq!(stream(&nats).await.cached_info().config.max_bytes, 256 << 20);
}

#[tokio::test]
async fn an_account_too_small_for_that_size_names_the_setting() {
    for limit in ["max_file: 10MB", "disk_max_stream_bytes: 10MB"] {
        let (nats, [folder]) = (limited(&format!("max_bytes_required: true, {limit}")), folders());
        until_it_fails_with(&Node::start(&folder, &settings(&nats)), "set fleet.stream_mib").await;
        assert_shares(&Settings { stream_mib: NonZeroU32::new(8), ..settings(&nats) }, &settings(&nats))
            .await;
    }
}

#[tokio::test]
async fn a_stream_takes_more_than_a_thousand_consumers() {
    let (nats, folders) = (Nats::running(""), folders::<10>());
    let nodes = folders.each_ref().map(|folder| Node::start(folder, &following(&nats, 100)));
    nodes[0].store.merge(lessons("99", 0..1, SMALL)).unwrap();
    until(&nodes.each_ref(), |node| node.count("99") == 1).await;
    assert!(stream(&nats).await.cached_info().state.consumer_count >= 1_010);
}

#[tokio::test]
async fn a_limit_on_consumers_is_named_and_retries_do_not_use_it_up() {
    let (nats, [folder]) = (limited("max_consumers: 40"), folders());
    let greedy = Node::start(&folder, &following(&nats, 50));
    until_it_fails_with(&greedy, "name fewer fleet.memories").await;
    greedy.stop().await;

    // NATS would drop them by itself after a minute.
    let deadline = Instant::now() + Duration::from_secs(30);
    while stream(&nats).await.cached_info().state.consumer_count > 5 {
        assert!(Instant::now() < deadline, "its consumers were left behind");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    assert_shares(&following(&nats, 30), &settings(&nats)).await;
}
