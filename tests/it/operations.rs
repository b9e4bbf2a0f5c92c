//! Listing, deleting, pruning, pausing, export and import, limits and metrics.

use farfield_client::Client;
use farfield_proto::lesson::Result as Taught;
use farfield_proto::*;
use farfield_terrain::ModelId;
use farfield_tests::scenes::{Track, lesson, question};
use farfield_tests::{Launch, Server};
use tonic::Code;

use crate::access::http_get;
use crate::assert_refused;

async fn teach(client: &Client, robot: &str, seed: u64) -> String {
    client.train_model(TrainModelRequest { robot: robot.into(), ..lesson(seed) }).await.unwrap().model_id
}

async fn list(client: &Client, memory: &str, filter: ModelFilter) -> Vec<ModelInfo> {
    let request =
        ListModelsRequest { memory: memory.into(), filter: Some(filter), page_size: 2, ..Default::default() };
    client.all_models(request).await.unwrap()
}

fn by(robot: &str) -> ModelFilter {
    ModelFilter { robot: Some(robot.into()), ..Default::default() }
}

async fn lesson_of(client: &Client, robot: &str, seed: u64) -> (Lesson, usize) {
    let request = ClassifyRequest {
        robot: robot.into(),
        learning: Learning::Always.into(),
        ..question(Track::small(seed).frame())
    };
    let reply = client.classify(request).await.unwrap();
    (reply.lesson.unwrap(), reply.models.len())
}

#[tokio::test]
async fn one_robots_models_are_found_and_deleted_for_good() {
    let server = Server::start();
    let client = server.client();
    for seed in 0..7 {
        teach(&client, if seed < 3 { "bad" } else { "good" }, seed).await;
    }
    let all = list(&client, "", ModelFilter::default()).await;
    assert_eq!((all.len(), list(&client, "", by("bad")).await.len()), (7, 3));
    let before = ModelFilter { taught_before_unix_ms: Some(all[0].taught_at_unix_ms), ..Default::default() };
    assert!(list(&client, "", before).await.is_empty());
    let got = client
        .get_model(GetModelRequest { model_id: all[0].id.clone(), ..Default::default() })
        .await
        .unwrap();
    assert_eq!((got.model.as_ref(), ModelId::of(&got.data).to_string()), (Some(&all[0]), all[0].id.clone()));

    assert_refused(
        client.delete_models(DeleteModelsRequest::default()).await,
        Code::InvalidArgument,
        &["neither"],
    );
    let with_a_typo =
        DeleteModelsRequest { model_ids: vec![all[0].id.clone(), "0".repeat(32)], ..Default::default() };
    assert_refused(client.delete_models(with_a_typo).await, Code::NotFound, &["0000"]);
    for (dry_run, left) in [(true, 7), (false, 4)] {
        let request = DeleteModelsRequest { filter: Some(by("bad")), dry_run, ..Default::default() };
        assert_eq!(client.delete_models(request).await.unwrap().model_ids.len(), 3);
        assert_eq!(list(&client, "", ModelFilter::default()).await.len(), left);
    }
    assert_refused(client.train_model(lesson(0)).await, Code::FailedPrecondition, &["deleted"]);
    let (taught, voters) = lesson_of(&client, "bad", 0).await;
    assert!(
        taught.result() == Taught::Refused && taught.reason.contains("deleted") && voters == 4,
        "{taught:?}"
    );
}

#[tokio::test]
async fn pruning_removes_lookalikes_and_keeps_the_answer() {
    let server = Server::start();
    let client = server.client();
    for seed in 0..12 {
        client.train_model(TrainModelRequest { method: 0, ..lesson(seed) }).await.unwrap();
    }
    let prune = async |dry_run| {
        client.prune_models(PruneModelsRequest { dry_run, ..Default::default() }).await.unwrap()
    };
    let (planned, pruned) = (prune(true).await, prune(false).await);
    assert!(planned == pruned && (1..6).contains(&pruned.kept), "{pruned:?}");
    assert!(prune(false).await.model_ids.is_empty());
    let track = Track::small(20);
    let reply =
        client.classify(ClassifyRequest { method: 0, ..question(track.blind_frame()) }).await.unwrap();
    assert!(track.far_error(&reply) < 0.15);
}

#[tokio::test]
async fn a_paused_robot_or_memory_is_answered_but_teaches_nothing() {
    let server = Server::start();
    let client = server.client();
    teach(&client, "a", 0).await;
    server.cli(&["pause", "--robot", "a"]).unwrap();
    let (taught, voters) = lesson_of(&client, "a", 1).await;
    assert!(
        taught.result() == Taught::Refused && taught.reason.contains("paused") && voters == 1,
        "{taught:?}"
    );
    teach(&client, "b", 2).await;
    assert!(server.cli(&["pause", "--memory", "defualt"]).unwrap_err().contains("no memory"));
    server.cli(&["pause", "--memory", "default"]).unwrap();
    assert_refused(client.train_model(lesson(3)).await, Code::FailedPrecondition, &["paused"]);
    assert!(server.cli(&["memories"]).unwrap().contains("paused for robot \"a\""));
    server.cli(&["resume", "--robot", "a"]).unwrap();
    server.cli(&["resume", "--memory", "default"]).unwrap();
    assert_eq!(lesson_of(&client, "a", 1).await.0.result(), Taught::Learned);
}

#[tokio::test]
async fn a_full_memory_says_so_and_keeps_answering() {
    let server = Launch::default().set("store.max_models_per_memory", 1).start();
    let client = server.client();
    teach(&client, "", 0).await;
    assert_refused(client.train_model(lesson(1)).await, Code::ResourceExhausted, &["limit of 1"]);
    let (taught, voters) = lesson_of(&client, "", 1).await;
    assert!(taught.reason.contains("limit of 1") && voters == 1, "{taught:?}");
    assert!(client.list_memories(ListMemoriesRequest {}).await.unwrap().memories[0].full);
}

#[tokio::test]
async fn a_backup_restores_a_node_and_undoes_a_delete() {
    let (server, fresh, folder) = (Server::start(), Server::start(), tempfile::tempdir().unwrap());
    let (client, backup) = (server.client(), folder.path().join("backup").display().to_string());
    for seed in 0..3 {
        teach(&client, "a", seed).await;
    }
    let models = list(&client, "", ModelFilter::default()).await;
    server.cli(&["export", &backup]).unwrap();
    assert!(server.cli(&["export", &backup, "--memory", "defualt"]).unwrap_err().contains("no memory"));

    let notes = folder.path().join("notes.txt");
    std::fs::write(&notes, "not an export").unwrap();
    assert!(server.cli(&["export", notes.to_str().unwrap()]).unwrap_err().contains("left alone"));

    fresh.cli(&["import", &backup]).unwrap();
    assert_eq!(list(&fresh.client(), "", ModelFilter::default()).await, models);

    server.cli(&["models", "delete", "--robot", "a"]).unwrap();
    assert!(server.cli(&["import", &backup]).unwrap().contains("still deleted 3"));
    server.cli(&["import", &backup, "--into", "restored"]).unwrap();
    assert_eq!(list(&client, "restored", ModelFilter::default()).await, models);

    let whole = std::fs::read(&backup).unwrap();
    for damaged in [&whole[..whole.len() - 20], b"not an export", b""] {
        let refused = client.import_models(ImportModelsRequest::default(), damaged).await;
        assert_refused(refused, Code::InvalidArgument, &["file"]);
    }
}

#[tokio::test]
async fn metrics_count_frames_refusals_and_models() {
    let server = Server::start();
    let client = server.client();
    client.train_model(TrainModelRequest { memory: "a\"b".into(), ..lesson(1) }).await.unwrap();
    client.classify(question(Track::small(2).frame())).await.unwrap();
    client.classify(question(Frame::default())).await.unwrap_err();
    let (status, text) = http_get(&server, "/metrics", &[]);
    for line in [
        r#"farfield_stage_seconds_count{stage="total"} 1"#,
        r#"farfield_refusals_total{code="InvalidArgument"} 1"#,
        r#"farfield_models{memory="a\"b"} 1"#,
        "farfield_dropped_frames_total 0",
        "farfield_fleet_lag 0",
    ] {
        assert!(status == 200 && text.lines().any(|found| found == line), "{line} is not in {text}");
    }
}
