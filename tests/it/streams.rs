//! Streams stay fresh, and a full server says so.

use farfield_client::{Client, Options};
use farfield_proto::*;
use farfield_tests::scenes::{Track, lesson, question};
use farfield_tests::{Launch, Server, wait_until};
use tokio::io::AsyncReadExt;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Streaming};

use crate::access::http_get;
use crate::assert_refused;

pub async fn open(
    client: &Client,
) -> Result<(mpsc::Sender<ClassifyRequest>, Streaming<ClassifyResponse>), tonic::Status> {
    let (frames, outbox) = mpsc::channel(1);
    Ok((frames, client.stub().classify_stream(ReceiverStream::new(outbox)).await?.into_inner()))
}

#[tokio::test]
async fn a_bad_frame_gets_its_own_error_and_the_drive_goes_on() {
    let server = Server::start();
    let (frames, mut replies) = open(&server.client()).await.unwrap();
    for (id, frame) in (1..).zip([Track::small(1).frame(), Frame::default(), Track::small(2).frame()]) {
        frames.send(question(Frame { id, ..frame })).await.unwrap();
        let reply = replies.message().await.unwrap().unwrap();
        assert_eq!((reply.frame_id, reply.dropped_frames, reply.ground.is_some()), (id, 0, id != 2));
        assert_eq!(reply.error.map(|error| error.code), (id == 2).then_some(Code::InvalidArgument as i32));
    }
    drop(frames);
    assert!(replies.message().await.unwrap().is_none());
}

#[tokio::test]
async fn when_a_client_stops_reading_the_newest_frame_wins_and_others_are_served() {
    const SENT: u64 = 300;
    let server = Server::start();
    let (frames, mut replies) = open(&server.client()).await.unwrap();
    let frame = Track::new(1, 640, 480).frame();
    for id in 1..=SENT {
        let request =
            ClassifyRequest { output: Encoding::Float32.into(), ..question(Frame { id, ..frame.clone() }) };
        frames.send(request).await.unwrap();
    }
    server.client().train_model(lesson(1)).await.unwrap();
    drop(frames);

    let (mut last, mut answered) = (0, 0);
    while let Some(reply) = replies.message().await.unwrap() {
        assert_eq!(reply.frame_id, last + 1 + u64::from(reply.dropped_frames));
        (last, answered) = (reply.frame_id, answered + 1);
    }
    assert!(last == SENT && answered < 20, "{answered} answered, up to {last}");
}

/// The transport asks for the next small reply before it finds that the window is full.
#[tokio::test]
async fn clients_that_stop_reading_small_replies_keep_no_core() {
    let server = Launch::default().set("cores", 1).start();
    let (frame, mut deaf) = (Track::new(1, 128, 96).frame(), tokio::task::JoinSet::new());
    for _ in 0..4 {
        let ((frames, replies), request) = (open(&server.client()).await.unwrap(), question(frame.clone()));
        deaf.spawn(async move {
            for _ in 0..1000 {
                frames.send(request.clone()).await.unwrap();
                tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            }
            (frames, replies)
        });
    }
    let (client, mut held, large) = (server.client(), Vec::new(), question(Track::new(1, 640, 480).frame()));
    while !deaf.is_empty() {
        client.classify(large.clone()).await.unwrap();
        held.extend(deaf.try_join_next());
    }
    assert!(client.classify(large).await.unwrap().ground.is_some());
}

#[tokio::test]
async fn a_caller_past_its_share_is_refused_and_another_gets_in() {
    let server = Launch::default().set("limits.calls_in_flight", 8).start();
    let (greedy, mut held) = (server.client(), Vec::new());
    for _ in 0..4 {
        held.push(open(&greedy).await.unwrap());
    }
    assert_refused(greedy.train_model(lesson(1)).await, Code::ResourceExhausted, &["full"]);
    server.client().train_model(lesson(1)).await.unwrap();
    drop(held);
    wait_until("its places are free", async || greedy.train_model(lesson(2)).await.is_ok()).await;
}

#[tokio::test]
async fn an_unread_reply_counts_against_its_callers_share_of_memory() {
    let server = Launch::default().set("limits.message_mib", 32).set("limits.mib_in_flight", 96).start();
    let (client, frame) = (server.client(), Track::new(1, 2000, 1500).blind_frame());
    // 9 MB in, and 24 MB out, which is more than the client's window takes.
    let request = ClassifyRequest { output: Encoding::Float32.into(), ..question(frame) };
    let (frames, mut replies) = open(&client).await.unwrap();
    frames.send(request.clone()).await.unwrap();
    let answered = r#"farfield_stage_seconds_count{stage="total"} 1"#;
    wait_until("it is answered", async || http_get(&server, "/metrics", &[]).1.contains(answered)).await;
    assert_refused(client.classify(request.clone()).await, Code::ResourceExhausted, &["bytes"]);

    // A frame that there is no room even to receive is refused, and its stream goes on.
    let mut second = open(&client).await.unwrap();
    let too_much = question(Track::new(1, 3600, 2700).blind_frame());
    for (request, code) in
        [(too_much, Some(Code::ResourceExhausted)), (question(Track::small(1).frame()), None)]
    {
        second.0.send(request).await.unwrap();
        let reply = second.1.message().await.unwrap().unwrap();
        assert_eq!(reply.error.map(|error| error.code.into()), code);
    }

    assert!(replies.message().await.unwrap().unwrap().ground.is_some());
    wait_until("its room is free", async || client.classify(request.clone()).await.is_ok()).await;
}

#[tokio::test]
async fn idle_streams_hold_none_of_the_budget_and_none_of_their_frames() {
    const STREAMS: usize = 60;
    let server = Launch::default().set("limits.message_mib", 32).set("limits.mib_in_flight", 64).start();
    let (request, mut idle) = (question(Track::new(1, 2000, 1500).blind_frame()), Vec::new());
    for _ in 0..STREAMS {
        let mut camera = server.client().stream();
        camera.classify(request.clone()).await.unwrap();
        idle.push(camera);
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    let peak_mb = peak.trim().parse::<usize>().unwrap() / 1000;
    assert!(peak_mb < STREAMS * 5, "{peak_mb} MB, for {STREAMS} frames and replies of 15 MB");
}

#[tokio::test]
async fn keepalives_close_a_link_that_has_gone_silent() {
    let server = Launch::default().set("limits.keepalive_s", 1).start();
    let mut link = tokio::net::TcpStream::connect(server.address()).await.unwrap();
    let greeting = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
    tokio::io::AsyncWriteExt::write_all(&mut link, greeting).await.unwrap();
    let closed =
        tokio::time::timeout(std::time::Duration::from_secs(60), link.read_to_end(&mut Vec::new())).await;
    assert!(closed.is_ok(), "the server kept a silent link open");
}

#[tokio::test]
async fn the_clients_stream_outlives_a_restart() {
    let mut server = Server::start();
    let patient = Options { reconnect_for: std::time::Duration::MAX, ..server.options() };
    let mut camera = Client::new(patient).unwrap().stream();
    let learning = ClassifyRequest { learning: Learning::Always.into(), ..question(Track::small(1).frame()) };
    let before = camera.classify(learning).await.unwrap();
    assert_refused(
        camera.classify(question(Frame::default())).await,
        Code::InvalidArgument,
        &["frame.image"],
    );
    server.restart();
    assert_eq!(camera.classify(question(Track::small(1).frame())).await.unwrap().models, before.models);
    server.kill();
    assert_refused(server.client().train_model(lesson(1)).await, Code::Unavailable, &[server.address()]);
}
