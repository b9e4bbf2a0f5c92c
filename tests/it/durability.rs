//! Kills, power cuts and full disks. `FARFIELD_FULL_DURABILITY=1` makes it 200 kills and 100 cuts.

pub mod disk;
mod fixture;
mod full_disk;
mod problems;
#[path = "../../crates/store/tests/it/samples.rs"]
mod samples;
mod stalled_disk;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use disk::Disk;
use farfield_client::Client;
use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::*;
use farfield_store::Store;
use farfield_tests::scenes::{Track, lesson, mono8, question};
use farfield_tests::{Launch, Server, stdout_of, wait_until};
use fastrand::Rng;
use tokio::task::JoinSet;
use tonic::Code;

use crate::assert_refused;

type Ids = BTreeSet<String>;

fn rounds(short: usize, full: usize) -> usize {
    if std::env::var_os("FARFIELD_FULL_DURABILITY").is_some() { full } else { short }
}

/// The store alone, in this process.
fn open(folder: impl AsRef<Path>) -> Store {
    Store::open(folder, Default::default()).unwrap()
}

pub async fn held(server: &Server) -> Ids {
    let request = ListModelsRequest { page_size: 10_000, ..Default::default() };
    server.client().all_models(request).await.unwrap().into_iter().map(|model| model.id).collect()
}

pub async fn teach(server: &Server, seeds: std::ops::Range<u64>) -> Ids {
    let (client, mut ids) = (server.client(), Ids::new());
    for seed in seeds {
        ids.insert(client.train_model(lesson(seed)).await.unwrap().model_id);
    }
    ids
}

async fn problems(server: &Server) -> String {
    server.client().get_server_info(Default::default()).await.unwrap().problems.join("; ")
}

/// The track of this seed, as features of this depth.
fn feature_frame(seed: u64, depth: u32) -> Frame {
    let (mut rng, grid) = (Rng::with_seed(seed), Track::new(seed, 28, 16).truth);
    let values = grid
        .pixels()
        .iter()
        .flat_map(|&class| (0..depth).map(move |i| (u32::from(class) * (i + 7) * 31 % 200) as u8));
    let data: Vec<_> = values.map(|value| value + rng.u8(..50)).collect();
    let encoding = Encoding::Mono8.into();
    let grid =
        FeatureImage { space: "net".into(), width: 28, height: 16, depth, encoding, data: data.into() };
    let near_field = Some(NearField::Labels(mono8(&Track::small(seed).labels)));
    Frame { appearance: Some(Appearance::Features(grid)), near_field, ..Default::default() }
}

/// Small models, models of a few cells, and models that sled would put in a file of their own.
fn mixed_lesson(seed: u64) -> TrainModelRequest {
    let deep = |method: Method| TrainModelRequest {
        frame: Some(feature_frame(seed, 1024)),
        method: method.into(),
        ..Default::default()
    };
    match seed % 32 {
        0 => deep(Method::Path),
        1 => deep(Method::Paper),
        _ => lesson(seed),
    }
}

async fn teach_until_refused(client: Client, mut rng: Rng) -> Vec<String> {
    let mut acknowledged = Vec::new();
    while let Ok(reply) = client.train_model(mixed_lesson(rng.u64(..))).await {
        acknowledged.push(reply.model_id);
    }
    acknowledged
}

/// Kills the server at a random moment while four robots teach, and returns what it acknowledged.
async fn teach_and_kill(mut server: Server, rng: &mut Rng) -> Ids {
    let robots: JoinSet<_> = (0..4).map(|_| teach_until_refused(server.client(), rng.fork())).collect();
    let first = server.client().train_model(mixed_lesson(rng.u64(..) << 1)).await.unwrap().model_id;
    tokio::time::sleep(Duration::from_millis(rng.u64(..100))).await;
    server.kill();
    robots.join_all().await.into_iter().flatten().chain([first]).collect()
}

/// Kills the server at a random moment within the time that it last took to start.
fn kill_while_starting(launch: &Launch, start_up: Duration, rng: &mut Rng) {
    let _server = launch.spawn();
    std::thread::sleep(start_up.mul_f64(rng.f64()));
}

/// Starts a server, checks that it is whole, and says how long it took to start.
async fn start_whole(launch: &Launch, acknowledged: &Ids) -> (Server, Duration) {
    let started = std::time::Instant::now();
    let server = launch.start();
    let start_up = started.elapsed();
    let lost = acknowledged.difference(&held(&server).await).count();
    assert_eq!((lost, &*problems(&server).await), (0, ""), "of {}: {}", acknowledged.len(), server.log());
    (server, start_up)
}

#[tokio::test]
async fn no_acknowledged_model_is_lost_to_kills() {
    let (launch, mut rng, mut acknowledged) = (Launch::default(), Rng::with_seed(1), Ids::new());
    for _ in 0..rounds(6, 100) {
        let (server, start_up) = start_whole(&launch, &acknowledged).await;
        acknowledged.extend(teach_and_kill(server, &mut rng).await);
        kill_while_starting(&launch, start_up, &mut rng);
    }
    start_whole(&launch, &acknowledged).await;
    assert!(!launch.data_dir.join("damaged-1").exists());
    println!("{} kills, {} models acknowledged", 2 * rounds(6, 100), acknowledged.len());
}

#[tokio::test]
async fn a_kill_during_the_very_first_start_does_no_harm() {
    let (mut rng, (_, start_up)) = (Rng::with_seed(2), start_whole(&Launch::default(), &Ids::new()).await);
    for _ in 0..rounds(8, 100) {
        let launch = Launch::default();
        kill_while_starting(&launch, start_up, &mut rng);
        teach(&start_whole(&launch, &Ids::new()).await.0, 0..1).await;
    }
}

#[tokio::test]
async fn no_acknowledged_model_is_lost_to_power_cuts() {
    let (mut disk, mut rng, mut acknowledged) = (Disk::new(512), Rng::with_seed(3), Ids::new());
    let launch = Launch::default().data_dir(&disk.path().join("robot/data"));
    for _ in 0..rounds(4, 50) {
        let (server, start_up) = start_whole(&launch, &acknowledged).await;
        acknowledged.extend(teach_and_kill(server, &mut rng).await);
        disk.cut_power();
        kill_while_starting(&launch, start_up, &mut rng);
        disk.cut_power();
    }
    start_whole(&launch, &acknowledged).await;
    println!("{} power cuts, {} models acknowledged", 2 * rounds(4, 50), acknowledged.len());
}

#[tokio::test]
async fn a_full_disk_stops_only_the_learning_and_only_while_it_lasts() {
    let disk = Disk::new(64);
    let mut server = Launch::default().data_dir(&disk.path().join("data")).start();
    let mut acknowledged = teach(&server, 0..5).await;
    for restart in [false, true] {
        let filler = disk.fill();
        if restart {
            server.restart();
        }
        let client = server.client();
        assert_refused(client.train_model(lesson(99)).await, Code::ResourceExhausted, &["disk", "full"]);
        assert!(problems(&server).await.contains("full"));
        let learning =
            ClassifyRequest { learning: Learning::Always.into(), ..question(Track::small(98).frame()) };
        assert!(!client.classify(learning).await.unwrap().models.is_empty());
        assert_eq!(held(&server).await, acknowledged);

        std::fs::remove_file(filler).unwrap();
        let next = acknowledged.len() as u64;
        acknowledged.extend(teach(&server, next..next + 5).await);
    }
    server.kill();
    start_whole(&server.launch, &acknowledged).await;
}

#[tokio::test]
async fn after_a_write_fails_the_store_recovers_without_a_restart() {
    let disk = Disk::new(64);
    let mut server = Launch::default().data_dir(&disk.path().join("data")).start();
    let (client, mut acknowledged) = (server.client(), teach(&server, 0..5).await);
    let file = server.launch.data_dir.join("sled/db");
    disk.set_immutable(&file, true);
    for _ in 0..3 {
        assert!(client.train_model(lesson(5)).await.is_err());
    }
    assert_ne!(problems(&server).await, "");
    assert_eq!(held(&server).await, acknowledged);

    disk.set_immutable(&file, false);
    wait_until("it writes again", async || client.train_model(lesson(5)).await.is_ok()).await;
    acknowledged.extend(teach(&server, 5..10).await);
    assert_eq!(problems(&server).await, "");
    server.kill();
    start_whole(&server.launch, &acknowledged).await;
}

#[tokio::test]
async fn a_damaged_record_is_reported_and_costs_only_itself() {
    let mut server = Server::start();
    let mut taught = teach(&server, 0..20).await;
    let victim = teach(&server, 7..8).await.pop_first().unwrap();
    let request = GetModelRequest { model_id: victim.clone(), ..Default::default() };
    let bytes = server.client().get_model(request).await.unwrap().data;
    server.kill();

    let path = server.launch.data_dir.join("sled/db");
    let mut file = std::fs::read(&path).unwrap();
    while let Some(start) = file.windows(bytes.len()).position(|window| *window == bytes[..]) {
        file[start + bytes.len() / 2] ^= 1;
    }
    std::fs::write(path, file).unwrap();
    server.restart();
    taught.remove(&victim);
    assert_eq!(held(&server).await, taught);
    assert!(problems(&server).await.contains("damaged") && server.log().contains("damaged"));
}

#[tokio::test]
async fn a_second_server_and_a_newer_format_are_refused_in_plain_words() {
    let mut server = Server::start();
    let (launch, taught) = (server.launch.clone(), teach(&server, 0..2).await);
    assert!(launch.try_start().err().unwrap().contains("another Farfield server is using"));
    server.kill();

    std::fs::write(launch.data_dir.join("format"), "2\n").unwrap();
    assert!(launch.try_start().err().unwrap().contains("in format 2, but this release reads only format 1"));
    std::fs::write(launch.data_dir.join("format"), "1\n").unwrap();
    start_whole(&launch, &taught).await;
}

fn run(command: &mut Command) {
    stdout_of(command).unwrap_or_else(|error| panic!("{command:?}: {error}"));
}
