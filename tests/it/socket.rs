//! The Unix socket: its file, and the same answers and access rules as on the port.

use std::path::{Path, PathBuf};

use farfield_client::{Client, Options};
use farfield_proto::TrainModelRequest;
use farfield_tests::scenes::{Track, lesson, question};
use farfield_tests::{Launch, Server, farfield, stdout_of};
use tonic::Code;

use crate::access::run;
use crate::assert_refused;

fn with_socket() -> (Launch, PathBuf) {
    let launch = Launch::default();
    let path = launch.data_dir.with_file_name("a 100% local.sock");
    (launch.args(&["--socket", path.to_str().unwrap()]), path)
}

fn client(server: &Server, path: &Path, token: Option<&str>) -> Client {
    let (socket, token) = (format!("unix:{}", path.display()), token.map(String::from));
    Client::new(Options { server: socket, token, ..server.options() }).unwrap()
}

#[tokio::test]
async fn the_socket_answers_as_the_port_does_outlives_a_kill_and_goes_on_exit() {
    let (launch, path) = with_socket();
    let mut server = launch.start();
    client(&server, &path, None).train_model(lesson(1)).await.unwrap();
    server.restart();

    let request = question(Track::new(2, 1280, 720).frame());
    let on_socket = client(&server, &path, None).stream().classify(request.clone()).await.unwrap();
    let on_port = server.client().classify(request).await.unwrap();
    assert!(on_socket.models.len() == 1 && on_socket.ground == on_port.ground);
    let health = stdout_of(farfield().args(["health", "--server", &format!("unix://{}", path.display())]));
    assert_eq!(health.unwrap().trim(), "serving");

    assert!(server.terminate().success() && !path.exists());
    assert_refused(client(&server, &path, None).is_serving().await, Code::Unavailable, &["local.sock"]);
}

#[tokio::test]
async fn the_socket_takes_the_place_of_no_file_and_no_live_server() {
    let (launch, path) = with_socket();
    std::fs::write(&path, "notes").unwrap();
    assert!(launch.try_start().err().unwrap().contains("not a socket"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "notes");
    std::fs::remove_file(&path).unwrap();

    let too_long =
        Launch::default().set("socket", path.with_file_name("x".repeat(108)).display()).try_start();
    assert!(too_long.err().unwrap().contains("at most 107 bytes"));

    let first = launch.start();
    let second = Launch::default().set("socket", path.display()).try_start();
    assert!(second.err().unwrap().contains("another server"));
    assert!(client(&first, &path, None).is_serving().await.unwrap());
}

#[tokio::test]
async fn the_socket_of_a_secured_node_wants_a_token_with_the_right() {
    let (launch, path) = with_socket();
    let token = run(&launch, &["secure", "--robot", "husky", "--teach", "yard"]).unwrap();
    let server = launch.start();
    let teach = async |token, memory: &str| {
        client(&server, &path, token)
            .train_model(TrainModelRequest { memory: memory.into(), ..lesson(1) })
            .await
    };
    assert_refused(teach(None, "yard").await, Code::Unauthenticated, &["token"]);
    assert_refused(teach(Some("ff_wrong"), "yard").await, Code::Unauthenticated, &["token"]);
    assert_refused(teach(Some(&token), "wood").await, Code::PermissionDenied, &["wood"]);
    teach(Some(&token), "yard").await.unwrap();
}

#[tokio::test]
async fn each_link_to_the_socket_has_its_own_share_of_calls() {
    let (launch, path) = with_socket();
    let server = launch.set("limits.calls_in_flight", 8).start();
    let (greedy, request) = (client(&server, &path, None), question(Track::small(1).frame()));
    let mut streams: Vec<_> = (0..5).map(|_| greedy.stream()).collect();
    for stream in &mut streams[..4] {
        stream.classify(request.clone()).await.unwrap();
    }
    assert_refused(streams[4].classify(request.clone()).await, Code::ResourceExhausted, &["calls"]);
    client(&server, &path, None).classify(request).await.unwrap();
}
