//! A frame's latency with `cores = 1` and with `cores = 2`, for each kind of work.
//!
//! `cargo bench --workspace --bench cores -- [WIDTHxHEIGHT ...] [WORK ...] [stages]`

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::{Duration, Instant};

use farfield_client::FrameStream;
use farfield_files::codec;
use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::*;
use farfield_sim::{Drive, Shot};
use farfield_tests::scenes::{mono8, rgb8};
use farfield_tests::shots::{features, frame, range, stereo_frame};
use farfield_tests::{Launch, median};

const WORK: [&str; 10] =
    ["default", "bgr", "jpeg", "features", "depth", "grid", "overlay", "stereo", "paper", "path"];
/// The two servers take turns, so that noise meets them alike.
const ROUNDS: usize = 20;
const TURN: Duration = Duration::from_millis(100);

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let args: Vec<String> = std::env::args().collect();
    let is_named = |name: &str| args.iter().any(|arg| arg == name);
    let size = |arg: &String| arg.split_once('x').and_then(|(w, h)| w.parse().ok().zip(h.parse().ok()));
    let sizes: Vec<(usize, usize)> = args.iter().filter_map(size).collect();
    let taught: Vec<Shot> = Drive::new(1, 320, 240).shots().collect();

    println!("median ms on one core and on two: in the server; round trip");
    for (width, height) in if sizes.is_empty() { vec![(1920, 1080), (3840, 2160)] } else { sizes } {
        let shots = [2, 6].map(|frame| Drive::new(2, width, height).shot(frame));
        for work in WORK.into_iter().filter(|work| is_named(work) || !WORK.into_iter().any(is_named)) {
            let [one, two] = compare(work, &taught, &shots).await;
            let gain = |of: fn(&Trip) -> f32| {
                let [one, two] = [&one, &two].map(|trips| median(trips.iter().map(|trip| of(trip).into())));
                format!("{one:6.2} to {two:6.2} ({:.2}x)", one / two)
            };
            let (server, round_trip) = (gain(|trip| trip.timings.total_ms), gain(|trip| trip.ms));
            println!("{width}x{height} {work:9}{server}; {round_trip}; answer {:016x}", one[0].answer);
            if is_named("stages") {
                STAGES.iter().for_each(|&(stage, of)| println!("{stage:>19}{}", gain(of)));
            }
        }
    }
}

struct Trip {
    ms: f32,
    timings: Timings,
    /// A hash, to show whether a change for speed has changed anything else.
    answer: u64,
}

type Stage = (&'static str, fn(&Trip) -> f32);
const STAGES: [Stage; 7] = [
    ("queue", |trip| trip.timings.queue_ms),
    ("decode", |trip| trip.timings.decode_ms),
    ("geometry", |trip| trip.timings.geometry_ms),
    ("features", |trip| trip.timings.features_ms),
    ("score", |trip| trip.timings.score_ms),
    ("evaluate", |trip| trip.timings.evaluate_ms),
    ("output", |trip| trip.timings.output_ms),
];

async fn compare(work: &str, taught: &[Shot], shots: &[Shot]) -> [Vec<Trip>; 2] {
    let servers =
        [1, 2].map(|cores| Launch::default().set("cores", cores).set("limits.message_mib", 100).start());
    let mut cameras = servers.each_ref().map(|server| server.client().stream());
    for shot in taught {
        for camera in &mut cameras {
            camera.classify(request(work, shot, Learning::Always)).await.unwrap();
        }
    }
    let requests: Vec<_> = shots.iter().map(|shot| request(work, shot, Learning::Never)).collect();
    let mut trips = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (camera, trips) in cameras.iter_mut().zip(&mut trips) {
            let started = Instant::now();
            while started.elapsed() < TURN {
                for request in &requests {
                    trips.push(trip(camera, request.clone(), trips.is_empty()).await);
                }
            }
        }
    }
    assert_eq!(trips[0][0].answer, trips[1][0].answer);
    trips
}

async fn trip(camera: &mut FrameStream, request: ClassifyRequest, hashed: bool) -> Trip {
    let sent = Instant::now();
    let reply = camera.classify(request).await.unwrap();
    let ms = sent.elapsed().as_secs_f32() * 1000.0;
    assert!(!reply.models.is_empty());
    let answer = (reply.ground, reply.obstacle, reply.cost_grid.map(|grid| grid.data));
    let answer = if hashed { BuildHasherDefault::<DefaultHasher>::new().hash_one(answer) } else { 0 };
    Trip { ms, timings: reply.timings.unwrap(), answer }
}

fn request(work: &str, shot: &Shot, learning: Learning) -> ClassifyRequest {
    let labelled = frame(shot, NearField::Labels(mono8(&shot.near_truth())));
    let with = |appearance| Frame { appearance: Some(appearance), ..labelled.clone() };
    let frame = match work {
        "bgr" => {
            let swapped = rgb8(&shot.left.map(|[red, green, blue]| [blue, green, red]));
            with(Appearance::Image(Image { encoding: Encoding::Bgr8.into(), ..swapped }))
        }
        "jpeg" => {
            let file = codec::encode_jpeg(&shot.left, 90).unwrap();
            with(Appearance::Image(Image::raw(0, 0, Encoding::Jpeg, file)))
        }
        "features" => with(Appearance::Features(features(shot))),
        "depth" | "grid" | "overlay" => {
            let millimetres = shot.depth_m.map(|metres| u16::try_from((metres * 1000.0) as u32).unwrap_or(0));
            frame(shot, NearField::Depth(range(&millimetres, 0.001)))
        }
        "stereo" => stereo_frame(shot),
        _ => labelled,
    };
    let method = Method::from_str_name(&format!("METHOD_{}", work.to_uppercase())).unwrap_or_default();
    ClassifyRequest {
        frame: Some(frame),
        method: method.into(),
        learning: learning.into(),
        cost_grid: matches!(work, "grid" | "overlay").then(CostGridSpec::default),
        return_overlay: work == "overlay",
        ..Default::default()
    }
}
