//! Settings, starting, stopping, and the manual's grpcurl examples.

use std::path::Path;
use std::process::Command;

use farfield_proto::{GetServerInfoRequest, ListModelsRequest};
use farfield_tests::scenes::{Track, lesson, question};
use farfield_tests::{Launch, Server, farfield, stdout_of};
use tonic::Code;

#[tokio::test]
async fn flags_override_the_environment_which_overrides_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("settings.conf");
    std::fs::write(&file, "listen = 'nonsense'\nk = 3\n[limits]\ncalls_in_flight = 40\n").unwrap();
    let launch = Launch::default().args(&["--config", file.to_str().unwrap()]);
    let server = launch.set("limits.calls_in_flight", 50).set("listen", "more nonsense").start();
    let info = server.client().get_server_info(GetServerInfoRequest {}).await.unwrap();
    assert_eq!((info.default_k, info.limits.unwrap().calls_in_flight), (3, 50));
}

#[test]
fn the_printed_settings_load() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), stdout_of(farfield().arg("config")).unwrap()).unwrap();
    let server = Launch::default().args(&["--config", file.path().to_str().unwrap()]).start();
    assert_eq!(server.cli(&["health"]).unwrap(), "serving\n");
}

#[test]
fn a_bad_setting_is_named() {
    for (key, value, word) in [
        ("kay", "1", "kay"),
        ("methods.paper.binz", "1", "binz"),
        ("methods.paper.bins", "0", "methods.paper.bins"),
        ("k", "0", "k: expected 1 to"),
        ("k", "many", "many"),
        ("simd", "mmx", "mmx"),
        ("log", "verbose", "verbose"),
        ("geometry.near_range_m", "-1", "geometry.near_range_m"),
    ] {
        let log = Launch::default().set(key, value).try_start().err().unwrap();
        assert!(log.contains(word), "{key}: {log}");
    }
}

#[tokio::test]
async fn sigterm_ends_open_streams_and_exits_cleanly() {
    let mut server = Server::start();
    let client = server.client();
    client.train_model(lesson(1)).await.unwrap();
    let (frames, mut replies) = crate::streams::open(&client).await.unwrap();
    frames.send(question(Track::small(2).frame())).await.unwrap();
    assert!(replies.message().await.unwrap().is_some());

    let stopping = tokio::task::spawn_blocking(move || (server.terminate(), server));
    assert_eq!(replies.message().await.unwrap_err().code(), Code::Unavailable);
    drop((frames, replies, client));
    let (status, server) = stopping.await.unwrap();
    assert!(status.success(), "{}", server.log());
    let server = server.launch.start();
    assert_eq!(server.client().all_models(ListModelsRequest::default()).await.unwrap().len(), 1);
}

#[test]
fn the_manuals_grpcurl_examples_work() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let page = std::fs::read_to_string(root.join("docs/api.md")).unwrap().replace("\\\n", "");
    let server = Server::start();
    let mut printed = String::new();
    for example in page.lines().filter(|line| line.starts_with("grpcurl ")) {
        assert!(example.contains("127.0.0.1:50051"), "{example}");
        let example = example.replace("127.0.0.1:50051", server.address());
        let run = stdout_of(Command::new("bash").args(["-o", "pipefail", "-c", &example]).current_dir(root));
        printed += &run.unwrap_or_else(|error| panic!("{example}: {error}"));
    }
    for expected in ["farfield.v1.ModelMemory", "SERVING", "learned model", "% ground"] {
        assert!(printed.contains(expected), "{expected} is not in {printed}");
    }
}
