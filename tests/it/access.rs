//! TLS, tokens and rights, over gRPC and HTTP.

mod revocation;

use std::process::Command;

use farfield_client::{Client, Options};
use farfield_proto::*;
use farfield_tests::scenes::{Track, lesson, question};
use farfield_tests::{Launch, Server, farfield, stdout_of, wait_until};
use tonic::Code;

use crate::assert_refused;

fn curl(server: &Server, path: &str, args: &[&str]) -> (u16, String) {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--show-error", "--noproxy", "*", "--write-out", "%{http_code}"]).args(args);
    if let Some(ca) = server.options().ca {
        curl.arg("--cacert").arg(ca);
    }
    let mut body = stdout_of(curl.arg(format!("{}{path}", server.url))).unwrap();
    (body.split_off(body.len() - 3).parse().unwrap(), body)
}

pub fn http_get(server: &Server, path: &str, headers: &[&str]) -> (u16, String) {
    curl(server, path, &headers.iter().flat_map(|header| ["--header", header]).collect::<Vec<_>>())
}

pub fn run(launch: &Launch, args: &[&str]) -> Result<String, String> {
    stdout_of(farfield().args(args).arg("--data-dir").arg(&launch.data_dir))
        .map(|printed| printed.trim().into())
}

pub fn holding(server: &Server, token: &str) -> Client {
    Client::new(Options { token: Some(token.into()), ..server.options() }).unwrap()
}

fn in_yard(seed: u64) -> TrainModelRequest {
    TrainModelRequest { memory: "yard".into(), robot: "somebody else".into(), ..lesson(seed) }
}

#[test]
fn an_open_node_will_not_leave_loopback() {
    let mut launch = Launch::default();
    launch.listen = "0.0.0.0:0".into();
    assert!(launch.try_start().err().unwrap().contains("farfield secure"));
}

#[tokio::test]
async fn each_right_allows_what_it_says_on_its_own_memory() {
    let launch = Launch::default().set("log", "trace");
    let teacher = run(&launch, &["secure", "--robot", "husky", "--teach", "yard"]).unwrap();
    let reader = run(&launch, &["secure", "--robot", "guest", "--read", "yard"]).unwrap();
    let admin = run(&launch, &["secure", "--robot", "desk", "--admin", "yard", "--teach", "*"]).unwrap();
    let server = launch.start();
    let tokens = [&teacher, &reader, &admin];
    let [teaching, reading, managing] = tokens.map(|token| holding(&server, token));

    assert!(server.client().is_serving().await.unwrap());
    let in_clear = Client::new(Options { server: server.address().into(), ca: None, ..server.options() });
    assert_refused(in_clear.unwrap().is_serving().await, Code::Unavailable, &["FARFIELD_CA"]);
    assert_refused(server.client().train_model(in_yard(1)).await, Code::Unauthenticated, &["token"]);
    assert_refused(
        holding(&server, "ff_guess").train_model(in_yard(1)).await,
        Code::Unauthenticated,
        &["token"],
    );
    assert_refused(reading.train_model(in_yard(1)).await, Code::PermissionDenied, &["teach", "yard"]);
    assert_refused(teaching.train_model(lesson(1)).await, Code::PermissionDenied, &["default"]);
    let id = teaching.train_model(in_yard(1)).await.unwrap().model_id;
    managing.train_model(lesson(2)).await.unwrap();

    let listed =
        reading.all_models(ListModelsRequest { memory: "yard".into(), ..Default::default() }).await.unwrap();
    assert_eq!(listed[0].robot, "husky");
    assert_eq!(reading.list_memories(ListMemoriesRequest {}).await.unwrap().memories.len(), 1);
    assert_refused(
        reading.list_models(ListModelsRequest::default()).await,
        Code::PermissionDenied,
        &["read"],
    );
    let eager = ClassifyRequest {
        memory: "yard".into(),
        learning: Learning::Always.into(),
        ..question(Track::small(3).frame())
    };
    let reply = reading.classify(eager).await.unwrap();
    assert_eq!((reply.models.len(), reply.lesson.unwrap().result()), (1, lesson::Result::Refused));

    let delete = DeleteModelsRequest { memory: "yard".into(), model_ids: vec![id], ..Default::default() };
    let denied = Code::PermissionDenied;
    assert_refused(teaching.delete_models(delete.clone()).await, denied, &["admin"]);
    assert_refused(
        teaching.prune_models(PruneModelsRequest { memory: "yard".into(), dry_run: true }).await,
        denied,
        &["admin"],
    );
    let pause_robot = SetLearningPausedRequest { robot: "husky".into(), paused: true, ..Default::default() };
    assert_refused(managing.set_learning_paused(pause_robot).await, denied, &["every memory"]);
    assert_refused(
        managing.export_models(ExportModelsRequest::default(), Vec::new()).await,
        denied,
        &["every memory"],
    );
    assert_refused(
        managing.import_models(ImportModelsRequest::default(), &b"x"[..]).await,
        denied,
        &["every memory"],
    );
    managing.delete_models(delete).await.unwrap();

    let as_reader = format!("authorization: Bearer {reader}");
    for path in ["/metrics", "/api/memories"] {
        assert_eq!(http_get(&server, path, &[]).0, 401);
        let (status, text) = http_get(&server, path, &[&as_reader]);
        assert!(status == 200 && text.contains("yard") && !text.contains("default"), "{text}");
    }
    assert_eq!(
        http_get(&server, "/api/picture?memory=default&robot=desk&kind=overlay", &[&as_reader]).0,
        403
    );

    let kept = server.log() + &std::fs::read_to_string(launch.data_dir.join("access/tokens.toml")).unwrap();
    assert!(tokens.iter().all(|token| !kept.contains(*token)));
}

#[tokio::test]
async fn a_token_sees_only_the_paused_robots_and_full_memories_whose_names_it_may_read() {
    let launch = Launch::default().set("store.max_models_per_memory", 1);
    let token = |robot, right, memory| run(&launch, &["secure", "--robot", robot, right, memory]).unwrap();
    let (desk, guest) = (token("desk", "--admin", "*"), token("guest", "--read", "yard"));
    let teachers = [("husky", "yard"), ("secret", "mine")].map(|(r, m)| (token(r, "--teach", m), m));
    let server = launch.start();
    for (token, memory) in teachers {
        let request = TrainModelRequest { memory: memory.into(), ..lesson(1) };
        holding(&server, &token).train_model(request).await.unwrap();
    }
    let robots = ["guest", "husky", "new", "secret"];
    for robot in robots {
        let pause = SetLearningPausedRequest { robot: robot.into(), paused: true, ..Default::default() };
        holding(&server, &desk).set_learning_paused(pause).await.unwrap();
    }
    let info = holding(&server, &guest).get_server_info(GetServerInfoRequest {}).await.unwrap();
    let as_guest = format!("authorization: Bearer {guest}");
    assert_eq!(info.problems.len(), 2);
    let pages = ["/metrics", "/api/robots"].map(|path| http_get(&server, path, &[&as_guest]).1);
    for text in pages.into_iter().chain([info.problems.concat()]) {
        assert!(text.contains("yard") && !text.contains("mine"), "{text}");
    }
    for (token, expected) in [(desk, &robots[..]), (guest, &robots[..2])] {
        let listed = holding(&server, &token).list_memories(ListMemoriesRequest {}).await.unwrap();
        assert_eq!(listed.paused_robots, expected);
    }
}

#[tokio::test]
async fn a_comma_is_part_of_a_memorys_name() {
    let (launch, name) = (Launch::default(), "B,north field");
    let grant = |right| run(&launch, &["secure", "--robot", "desk", right, name]).unwrap();
    let tokens = ["--read", "--teach", "--admin"].map(grant);
    let server = launch.start();
    for client in tokens.map(|token| holding(&server, &token)) {
        let of = |memory: &str| ListModelsRequest { memory: memory.into(), ..Default::default() };
        client.list_models(of(name)).await.unwrap();
        assert_refused(client.list_models(of("B")).await, Code::PermissionDenied, &["read"]);
    }
}

#[test]
fn with_tls_either_version_of_http_reaches_the_metrics_and_the_live_view() {
    let launch = Launch::default();
    let header = format!("authorization: Bearer {}", run(&launch, &["secure", "--robot", "a"]).unwrap());
    let server = launch.start();
    let _never_shakes_hands = std::net::TcpStream::connect(server.address()).unwrap();
    for version in ["--http1.1", "--http2", "--no-alpn"] {
        for path in ["/", "/metrics", "/api/robots"] {
            assert_eq!(curl(&server, path, &[version, "--header", &header]).0, 200, "{version} {path}");
        }
        assert_eq!(curl(&server, "/metrics", &[version]).0, 401);
    }
}

#[tokio::test]
async fn tokens_come_and_go_while_serving() {
    let launch = Launch::default();
    assert!(
        run(&launch, &["secure", "--robot", "x", "--host", "base:50051"]).unwrap_err().contains("no port")
    );
    assert!(!launch.data_dir.join("access").exists());
    run(&launch, &["secure", "--robot", "first", "--host", "base.example"]).unwrap();
    assert!(
        run(&launch, &["secure", "--robot", "x", "--host", "other.example"])
            .unwrap_err()
            .contains("base.example")
    );
    let server = launch.start();
    let client = holding(&server, &run(&launch, &["secure", "--robot", "late"]).unwrap());
    wait_until("the new token works", async || client.train_model(lesson(1)).await.is_ok()).await;

    let (mut camera, request) = (client.stream(), question(Track::small(1).frame()));
    camera.classify(request.clone()).await.unwrap();
    run(&launch, &["revoke", "--robot", "late"]).unwrap();
    let shut_out = async || {
        camera.classify(request.clone()).await.is_err_and(|error| error.code() == Code::Unauthenticated)
    };
    wait_until("its open stream is ended", shut_out).await;
}

#[tokio::test]
async fn a_client_does_not_keep_trying_a_certificate_that_it_does_not_trust() {
    let (launch, other) = (Launch::default(), Launch::default());
    let token = Some(run(&launch, &["secure", "--robot", "a"]).unwrap());
    run(&other, &["secure", "--robot", "a"]).unwrap();
    let server = launch.start();
    let (ca, forever) = (Some(other.data_dir.join("access/cert.pem")), std::time::Duration::from_secs(3600));
    let client =
        Client::new(Options { token, ca, deadline: forever, reconnect_for: forever, ..server.options() })
            .unwrap();
    let call = tokio::time::timeout(forever / 60, client.train_model(lesson(1)));
    assert_refused(call.await.unwrap(), Code::Unavailable, &["certificate"]);
}

#[test]
fn another_web_site_can_neither_read_nor_call_an_open_node() {
    let server = Server::start();
    assert_eq!(http_get(&server, "/api/robots", &["sec-fetch-site: same-origin"]).0, 200);
    for header in ["sec-fetch-site: cross-site", "sec-fetch-site: same-site", "host: rebound.example"] {
        assert_eq!(http_get(&server, "/api/robots", &[header]).0, 403, "{header}");
    }
    let form_post = ["--header", "content-type: text/plain", "--data", ""];
    assert_eq!(curl(&server, "/farfield.v1.ModelMemory/PruneModels", &form_post).0, 404);
}
