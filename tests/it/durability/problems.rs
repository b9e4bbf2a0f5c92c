//! Driving goes on through a stalled disk, a full disk and a full memory, and each is reported.

use farfield_proto::lesson::Result as Taught;
use farfield_proto::*;
use farfield_tests::scenes::{Track, lesson, question};
use farfield_tests::{Launch, Server, wait_until};

use super::disk::Disk;
use super::held;
use crate::access::http_get;

/// The log comes first, since it must not need anybody to ask.
async fn assert_reported(server: &Server, words: &str, gauge: &str) {
    wait_until("it is in the log", async || server.log().contains(words)).await;
    assert!(server.cli(&["info"]).unwrap().contains(words));
    assert!(http_get(server, "/api/robots", &[]).1.contains(words));
    let metrics = http_get(server, "/metrics", &[]).1;
    for line in [&format!("{gauge} 1"), "farfield_problems 1"] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in {metrics}");
    }
}

#[tokio::test]
async fn on_a_stalled_disk_frames_are_answered_and_a_scene_is_learned_once() {
    let disk = Disk::new(64);
    let server = Launch::default().unset("limits.store_wait_ms").data_dir(&disk.path()).start();
    let (client, frozen) = (server.client(), disk.freeze());
    let view = |seed| ClassifyRequest { frame: Some(Track::small(seed).frame()), ..Default::default() };

    let mut camera = client.stream();
    let first = camera.classify(view(0)).await.unwrap().lesson.unwrap();
    assert_eq!(first.result(), Taught::Storing);
    for seed in 1..10 {
        let reply = camera.classify(view(seed)).await.unwrap();
        assert_eq!(
            (reply.lesson.unwrap().result(), &reply.models[0].id),
            (Taught::NotNeeded, &first.model_id)
        );
    }
    let named = ClassifyRequest {
        model_ids: vec![first.model_id.clone()],
        method: 0,
        ..question(Track::small(0).frame())
    };
    assert_eq!(camera.classify(named).await.unwrap().models.len(), 1);
    let (other, model_id) = (client.clone(), first.model_id.clone());
    let fetching =
        tokio::spawn(
            async move { other.get_model(GetModelRequest { model_id, ..Default::default() }).await },
        );
    let training =
        tokio::spawn(async move { client.train_model(TrainModelRequest { method: 0, ..lesson(0) }).await });

    assert_reported(&server, "the disk is stalled", "farfield_disk_stalled").await;
    assert!(http_get(&server, "/metrics", &[]).1.contains(r#"farfield_frames_total{lesson="STORING"} 1"#));
    assert!(held(&server).await.is_empty() && !training.is_finished());
    drop(frozen);
    assert_eq!(training.await.unwrap().unwrap().model_id, first.model_id);
    assert_eq!(fetching.await.unwrap().unwrap().model.unwrap().id, first.model_id);
    assert_eq!(held(&server).await, [first.model_id].into());
    wait_until("the problem is gone", async || server.cli(&["info"]).unwrap().contains("problems = []"))
        .await;
}

#[tokio::test]
async fn a_disk_that_something_else_filled_is_reported() {
    let disk = Disk::new(64);
    let server = Launch::default().data_dir(&disk.path()).start();
    disk.fill();
    assert_reported(&server, "data folder is full", "farfield_disk_full").await;
}

#[tokio::test]
async fn a_full_memory_is_reported_before_any_model_is_refused() {
    let server = Launch::default().set("store.max_models_per_memory", 1).start();
    server.client().train_model(lesson(1)).await.unwrap();
    assert_reported(&server, "is at its limit of 1", r#"farfield_memory_full{memory="default"}"#).await;
}
