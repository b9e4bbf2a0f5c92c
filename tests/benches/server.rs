//! The real server's cost as its memory grows (`scale`), a new node joining a fleet (`catch-up`), and `prune`.

use std::time::{Duration, Instant};

use farfield_parallel::Cpu;
use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::{ClassifyRequest, Frame, GetFleetStatusResponse, Learning, Method};
use farfield_sim::{Drive, Shot};
use farfield_store::{Change, Store, Teacher};
use farfield_terrain::{Learned, MethodName, MethodParams, Methods, Scene, StoredModel};
use farfield_tests::scenes::{mono8, rgb8};
use farfield_tests::{Launch, Server, crowd, median, wait_until};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let shots: Vec<Shot> = Drive::new(1, 640, 480).shots().take(Drive::FIRST_FAR_FRAME).collect();
    let wanted = |part: &str| {
        let named: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
        named.is_empty() || named.iter().any(|name| name == part)
    };
    if wanted("scale") {
        scale(&shots).await;
    }
    if wanted("catch-up") {
        catch_up(&shots).await;
    }
    if wanted("prune") {
        prune().await;
    }
}

async fn prune() {
    for (scenes, copies) in [(24_000, 10), (60_000, 1), (240_000, 1)] {
        let server = crowd::stored(&crowd::models(MethodName::Adaptive, scenes, copies)).start();
        let (started, processor_before) = (Instant::now(), processor_ms(&server));
        let pruned = server.client().prune_models_stream(Default::default(), |_| ()).await.unwrap();
        println!(
            "{copies} of each of {scenes} scenes: deleted {} and kept {} in {:.1?}, {:.1} s of processor",
            pruned.model_ids.len(),
            pruned.kept,
            started.elapsed(),
            (processor_ms(&server) - processor_before) / 1000.0
        );
    }
}

async fn catch_up(shots: &[Shot]) {
    const MODELS: usize = 100_000;
    let disk = tempfile::tempdir().unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let mut nats = std::process::Command::new("nats-server");
    nats.args(["--jetstream", "--addr", "127.0.0.1", "--port", &port, "--store_dir"]).arg(disk.path());
    let mut nats = nats.stderr(std::process::Stdio::null()).spawn().unwrap();
    let fleet = ["--fleet", &format!("nats://127.0.0.1:{port}")];

    let author = filled(&learn(MethodName::Adaptive, shots), MODELS).args(&fleet).start();
    let status = async || author.client().get_fleet_status(Default::default()).await.unwrap();
    wait_until("all is sent", async || {
        matches!(status().await, GetFleetStatusResponse { connected: true, outbox: 0, .. })
    })
    .await;

    let (started, newcomer) = (Instant::now(), Launch::default().args(&fleet).start());
    let (client, vga) = (newcomer.client(), requests(Method::Unspecified, shots));
    let (mut tick, mut slowest) = (tokio::time::interval(Duration::from_millis(100)), Duration::ZERO);
    wait_until("the new node has caught up", async || {
        tick.tick().await;
        let sent = Instant::now();
        client.classify(vga[0].clone()).await.unwrap();
        slowest = slowest.max(sent.elapsed());
        let memories = client.list_memories(Default::default()).await.unwrap().memories;
        memories.iter().any(|memory| memory.models == MODELS as u64)
    })
    .await;
    println!(
        "a new node caught up on {MODELS} models in {:.1?}; its slowest frame took {slowest:.0?}",
        started.elapsed()
    );
    nats.kill().unwrap();
    nats.wait().unwrap();
}

async fn scale(shots: &[Shot]) {
    for (name, method) in [(MethodName::Paper, Method::Paper), (MethodName::Adaptive, Method::Unspecified)] {
        let learned = learn(name, shots);
        let vga = requests(method, shots);
        println!("{name} method, {} bytes a model, 640x480", learned[0].bytes.len());
        for models in [100, 1_000, 10_000, 100_000] {
            let launch = filled(&learned, models);
            let started = Instant::now();
            let server = launch.start();
            let ready = started.elapsed();
            let Cost { processor_ms, round_trip_ms } = time(&server, &vga).await;
            let peak = proc_file(&server, "status")
                .lines()
                .find_map(|line| Some(line.strip_prefix("VmHWM:")?.trim().to_owned()));
            println!(
                "  {models:7} models: ready in {ready:6.0?}, peak {}, a frame {processor_ms:.2} ms of processor, {round_trip_ms:.2} ms round trip",
                peak.unwrap()
            );
        }
    }
}

fn learn(name: MethodName, shots: &[Shot]) -> Vec<Learned> {
    let methods = Methods::new(MethodParams::default()).unwrap();
    let train = |shot: &Shot| {
        let (appearance, labels) =
            (farfield_raster::Appearance::Colour(shot.left.borrowed()), shot.near_truth());
        methods.get(name).train(&Scene::new(&appearance, Some(&labels)), Cpu::best()).ok()
    };
    shots.iter().filter_map(train).collect()
}

/// A data folder of distinct models: real ones with a few bits flipped, as learning each would take minutes.
fn filled(learned: &[Learned], models: usize) -> Launch {
    let (launch, mut rng) = (Launch::default(), fastrand::Rng::with_seed(1));
    let mut variant = || loop {
        let original = &learned[rng.usize(..learned.len())];
        let mut bytes = original.bytes.clone();
        (0..4).for_each(|_| bytes[rng.usize(original.bytes.len() / 3..original.bytes.len())] ^= 1);
        if let Some(known) =
            StoredModel::decode(&bytes).ok().filter(|known| known.space == original.known.space)
        {
            let teacher = Teacher { robot: None, taught_at_unix_ms: 0 };
            break Change::Taught { memory: Default::default(), teacher, model: Learned { known, bytes } };
        }
    };
    let store = Store::open(&launch.data_dir, Default::default()).unwrap();
    while let missing @ 1.. = models - store.snapshot(&Default::default()).len() {
        store.merge((0..missing.min(1000)).map(|_| variant()).collect()).unwrap();
    }
    launch
}

fn requests(method: Method, shots: &[Shot]) -> Vec<ClassifyRequest> {
    let request = |shot: &Shot| {
        let appearance = Some(Appearance::Image(rgb8(&shot.left)));
        let near_field = Some(NearField::Labels(mono8(&shot.near_truth())));
        let frame = Some(Frame { appearance, near_field, ..Default::default() });
        ClassifyRequest {
            frame,
            method: method.into(),
            learning: Learning::Never.into(),
            ..Default::default()
        }
    };
    shots.iter().map(request).collect()
}

/// Of one frame: the server's mean processor time, and the median latency.
struct Cost {
    processor_ms: f64,
    round_trip_ms: f64,
}

async fn time(server: &Server, requests: &[ClassifyRequest]) -> Cost {
    let (mut camera, mut round_trips) = (server.client().stream(), Vec::new());
    let (started, processor_before) = (Instant::now(), processor_ms(server));
    for request in requests.iter().cycle().take_while(|_| started.elapsed().as_secs() < 3) {
        let sent = Instant::now();
        let reply = camera.classify(request.clone()).await.unwrap();
        round_trips.push(sent.elapsed().as_secs_f64() * 1000.0);
        assert_eq!(reply.models.len(), 20);
    }
    let processor_ms = (processor_ms(server) - processor_before) / round_trips.len() as f64;
    Cost { processor_ms, round_trip_ms: median(round_trips) }
}

/// User and system time of all threads, which Linux counts in hundredths of a second.
fn processor_ms(server: &Server) -> f64 {
    proc_file(server, "stat")
        .split(' ')
        .skip(13)
        .take(2)
        .map(|ticks| 10.0 * ticks.parse::<f64>().unwrap())
        .sum()
}

fn proc_file(server: &Server, name: &str) -> String {
    std::fs::read_to_string(format!("/proc/{}/{name}", server.pid())).unwrap()
}
