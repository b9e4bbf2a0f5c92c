use std::time::Duration;

use farfield_fleet::{Fleet, Settings};
use farfield_store::{Scope, Store};
use tokio_util::sync::CancellationToken;

use crate::nats::Nats;
use crate::node::{Node, settings, until};
use crate::samples::{SMALL, lessons, model, name, teacher};
use crate::{copy_folder, folders, messages_in};

#[tokio::test]
async fn nodes_that_start_before_nats_converge_and_send_each_model_once() {
    let (mut nats, [a, b]) = (Nats::stopped(""), folders());
    let (first, second) = (Node::start(&a, &settings(&nats)), Node::start(&b, &settings(&nats)));
    first.store.merge(lessons("farm", 0..600, SMALL)).unwrap();
    second.store.merge(lessons("farm", 600..900, SMALL)).unwrap();
    while first.fleet.status().last_error.is_none() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    assert_eq!((first.fleet.status().connected, first.fleet.status().outbox), (false, 600));

    nats.start();
    until(&[&first, &second], |node| node.count("farm") == 900).await;
    assert_eq!((messages_in(&nats).await, first.fleet.status().last_error), (900, None));

    // The place is kept, so with NATS away there is nothing left to send.
    first.stop().await;
    nats.kill();
    let first = Node::start(&a, &settings(&nats));
    first.store.merge(lessons("farm", 900..901, SMALL)).unwrap();
    assert_eq!(first.fleet.status().outbox, 1);
}

#[tokio::test]
async fn a_deleted_model_stays_deleted_when_a_robot_returns() {
    let (mut nats, [a, b, c]) = (Nats::running(""), folders());
    let (base, robot) = (Node::start(&a, &settings(&nats)), Node::start(&b, &settings(&nats)));
    robot.store.merge(lessons("farm", 0..3, SMALL)).unwrap();
    until(&[&base, &robot], |node| node.count("farm") == 3).await;
    robot.stop().await;
    base.store.delete(&name("farm"), &[model(0, SMALL).known.id]).unwrap();
    base.stop().await;

    // The robot comes back first, to an empty NATS, and so does send the model again.
    nats.kill();
    let nats = Nats::running("");
    let (robot, newcomer) = (Node::start(&b, &settings(&nats)), Node::start(&c, &settings(&nats)));
    until(&[&robot, &newcomer], |node| node.count("farm") == 3).await;
    let base = Node::start(&a, &settings(&nats));
    until(&[&base, &robot, &newcomer], |node| node.count("farm") == 2).await;
}

#[tokio::test]
async fn copies_of_one_data_folder_converge() {
    let (nats, [original, copy]) = (Nats::running(""), folders());
    let node = Node::start(&original, &settings(&nats));
    node.store.merge(lessons("farm", 0..5, SMALL)).unwrap();
    until(&[&node], |_| true).await;
    node.stop().await;
    copy_folder(original.path(), copy.path());

    let first = Node::start(&original, &settings(&nats));
    first.store.merge(lessons("farm", 5..10, SMALL)).unwrap();
    until(&[&first], |_| true).await;
    let second = Node::start(&copy, &settings(&nats));
    second.store.merge(lessons("farm", 10..15, SMALL)).unwrap();
    until(&[&first, &second], |node| node.count("farm") == 15).await;
}

#[tokio::test]
async fn a_node_shares_only_what_it_follows_and_can_follow_more_later() {
    let (nats, [a, b]) = (Nats::running(""), folders());
    let following =
        |names: &[&str]| Settings { memories: names.iter().copied().map(name).collect(), ..settings(&nats) };
    let (base, robot) = (Node::start(&a, &settings(&nats)), Node::start(&b, &following(&["* >"])));
    base.store.merge([lessons("a.b", 0..4, SMALL), lessons("* >", 0..2, SMALL)].concat()).unwrap();
    base.store.set_paused(Scope::Robot("x".parse().unwrap()), true).unwrap();
    robot.store.merge([lessons("a.b", 4..5, SMALL), lessons("* >", 2..3, SMALL)].concat()).unwrap();
    until(&[&base, &robot], |node| node.count("* >") == 3 && node.store.pauses().len() == 1).await;
    assert_eq!((base.count("a.b"), robot.count("a.b")), (4, 1));

    robot.stop().await;
    let robot = Node::start(&b, &following(&["* >", "a.b", "a.b"]));
    until(&[&base, &robot], |node| node.count("a.b") == 5).await;
}

#[tokio::test]
async fn fleets_of_different_names_do_not_meet() {
    let (nats, [a, b]) = (Nats::running(""), folders());
    let other = Settings { name: "other".into(), ..settings(&nats) };
    let (first, second) = (Node::start(&a, &settings(&nats)), Node::start(&b, &other));
    first.store.merge(lessons("farm", 0..2, SMALL)).unwrap();
    second.store.merge(lessons("farm", 2..4, SMALL)).unwrap();
    until(&[&first, &second], |node| node.count("farm") == 2).await;
    assert_eq!(messages_in(&nats).await, 2);
}

#[tokio::test]
async fn what_two_nodes_did_apart_settles_one_way() {
    let (mut nats, [a, b]) = (Nats::stopped(""), folders());
    let (first, second) = (Node::start(&a, &settings(&nats)), Node::start(&b, &settings(&nats)));
    let (farm, model, scope) = (name("farm"), model(0, SMALL), Scope::Memory(name("wood")));
    first.store.teach(&farm, &model, teacher("zed", 0)).unwrap();
    second.store.teach(&farm, &model, teacher("amy", i64::MAX)).unwrap();
    first.store.set_paused(scope.clone(), true).unwrap();
    second.store.set_paused(scope.clone(), false).unwrap();

    nats.start();
    let by_amy =
        |node: &Node| node.store.get(&farm, model.known.id).unwrap().teacher == teacher("amy", i64::MAX);
    until(&[&first, &second], |node| by_amy(node) && node.store.pauses() == [scope.clone()]).await;
    second.store.set_paused(scope, false).unwrap();
    until(&[&first, &second], |node| node.store.pauses().is_empty()).await;
}

#[tokio::test]
async fn a_model_larger_than_any_message_is_shared() {
    for (config, depth) in [("", 400_000), ("max_payload: 8192", 20_000)] {
        let (nats, [a, b]) = (Nats::running(config), folders());
        let (first, second) = (Node::start(&a, &settings(&nats)), Node::start(&b, &settings(&nats)));
        first.store.merge([lessons("farm", 0..2, depth), lessons("farm", 0..2, SMALL)].concat()).unwrap();
        until(&[&first, &second], |node| node.count("farm") == 4).await;
    }
}

#[tokio::test]
async fn bad_settings_are_named_without_their_secrets() {
    let [folder] = folders();
    let store = Store::open(&folder, Default::default()).unwrap();
    let good = Settings { urls: vec!["nats://me:hunter2@127.0.0.1:1".into()], ..Settings::default() };
    for (key, settings) in [
        ("urls", Settings { urls: vec!["http://me:hunter2@127.0.0.1".into()], ..good.clone() }),
        ("name", Settings { name: "a.>".into(), ..good.clone() }),
        ("replicas", Settings { replicas: Some(0), ..good.clone() }),
        ("tls_ca_file", Settings { tls_ca_file: Some(folder.path().join("none")), ..good.clone() }),
    ] {
        let error =
            Fleet::start(store.clone(), &settings, CancellationToken::new()).err().unwrap().to_string();
        assert!(error.starts_with(&format!("fleet.{key}: ")), "{error}");
        assert!(!format!("{error} {settings:?}").contains("hunter2"));
    }
}
