//! Every release must read the bytes in `tests/fixtures/format-1`. Once released, they never change.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use farfield_proto::*;
use farfield_tests::scenes::{Track, lesson, question};
use farfield_tests::{Launch, Server, golden};

use super::{feature_frame, problems, run};

const MEMORY: &str = "north field";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1").join(name)
}

/// Each method, on an image and on features.
fn cases() -> impl Iterator<Item = (Method, Frame)> {
    let frames = |method| [Track::small(1).frame(), feature_frame(1, 24)].map(|frame| (method, frame));
    [Method::Paper, Method::Unspecified, Method::Path].into_iter().flat_map(frames)
}

/// All that the server holds, in words that no later change of the API alters.
async fn contents(server: &Server) -> String {
    let client = server.client();
    let list = client.list_memories(Default::default()).await.unwrap();
    let mut lines = vec![format!("paused robots: {:?}", list.paused_robots)];
    for MemoryInfo { name, deleted_models, paused, .. } in list.memories {
        lines.push(format!("{name}: {deleted_models} deleted, paused: {paused}"));
        for model in
            client.all_models(ListModelsRequest { memory: name, ..Default::default() }).await.unwrap()
        {
            let ModelInfo { id, method, feature_space, depth, robot, taught_at_unix_ms, size_bytes, .. } =
                model;
            lines.push(format!(
                "  {id} {method} {feature_space:?} {depth} {robot} {taught_at_unix_ms} {size_bytes}"
            ));
        }
    }
    lines.join("\n") + "\n"
}

async fn assert_whole(server: &Server) {
    assert_eq!(contents(server).await, fs::read_to_string(fixture("contents.txt")).unwrap());
    assert_eq!(problems(server).await, "");
    let mut lines = Vec::new();
    for (n, (method, frame)) in cases().enumerate() {
        // With no near field, the stored model alone decides.
        for (name, frame) in [("blind", Frame { near_field: None, ..frame.clone() }), ("labelled", frame)] {
            let request = ClassifyRequest { memory: MEMORY.into(), method: method.into(), ..question(frame) };
            let reply = server.client().classify(request).await.unwrap();
            lines.push(golden::line(&format!("{} {n} {name}", method.as_str_name()), &reply));
        }
    }
    golden::assert_recorded("format-1.txt", &lines);
}

#[tokio::test]
async fn a_data_folder_of_format_1_opens_whole() {
    let launch = Launch::default();
    run(Command::new("cp").arg("-r").args([&fixture("data"), &launch.data_dir]));
    assert_whole(&launch.start()).await;
    assert!(!launch.data_dir.join("damaged-1").exists());
}

#[tokio::test]
async fn an_export_of_format_1_imports_whole() {
    let server = Server::start();
    server.cli(&["import".into(), fixture("export.farfield")]).unwrap();
    assert_whole(&server).await;
}

#[tokio::test]
#[ignore = "overwrites the fixture; run it only before the format's first release"]
async fn write_the_fixture() {
    let _ = fs::remove_dir_all(fixture(""));
    let mut server = Launch::default().data_dir(&fixture("data")).start();
    let (client, mut ids) = (server.client(), Vec::new());
    // The first of these takes several cells, and the last is deleted.
    let extras = [feature_frame(2, 1024), Track::small(2).frame()].map(|frame| (Method::Paper, frame));
    for (method, frame) in cases().chain(extras) {
        let (memory, robot, method) = (MEMORY.into(), "rover".into(), method.into());
        let request = TrainModelRequest { memory, robot, method, frame: Some(frame), ..Default::default() };
        ids.push(client.train_model(request).await.unwrap().model_id);
    }
    server.cli(&["models", "delete", "--memory", MEMORY, &ids.pop().unwrap()]).unwrap();
    server.cli(&["pause", "--robot", "retired"]).unwrap();
    client.train_model(TrainModelRequest { memory: "archive".into(), ..lesson(3) }).await.unwrap();
    server.cli(&["pause", "--memory", "archive"]).unwrap();
    server.cli(&["export".into(), fixture("export.farfield")]).unwrap();
    fs::write(fixture("contents.txt"), contents(&server).await).unwrap();
    assert!(server.terminate().success());
    for needless in ["data/reserve", "data/lock"] {
        fs::remove_file(fixture(needless)).unwrap();
    }
}
