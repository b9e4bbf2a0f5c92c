//! The load generator: robots whose cameras do not wait for replies.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use farfield_client::{Client, proto};
use farfield_sim::{Drive, Lidar, Shot};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior};
use tokio_stream::wrappers::ReceiverStream;

use crate::output::{self, Output};
use crate::remote::{Learning, Method, Remote};
use crate::simulated;

const SEED: u64 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// How many robots, each with its own connection
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..=1000))]
    robots: u16,
    /// Frames a second from each; 0 sends each frame when the last is answered
    #[arg(long, default_value_t = 10, value_name = "HZ", value_parser = clap::value_parser!(u16).range(..=1000))]
    rate: u16,
    /// How long to run
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=86_400))]
    seconds: u32,
    /// The images' size
    #[arg(long, default_value = "640x480", value_name = "WxH", value_parser = size)]
    size: (usize, usize),
    /// What gives the near field; all but labels also ask for a cost grid
    #[arg(long, value_enum, default_value_t = Sensor::Labels)]
    sensor: Sensor,
    /// Send poses, and ask for the map in place of the cost grid
    #[arg(long)]
    map: bool,
    /// Ask for no confidence images
    #[arg(long)]
    no_confidences: bool,
    /// How to learn and classify
    #[arg(long, value_enum, default_value_t = Method::Default)]
    method: Method,
    /// When to add a model to the memory
    #[arg(long, value_enum, default_value_t = Learning::AsNeeded)]
    learning: Learning,
    /// It is taught simulated terrain, so do not name a real one
    #[arg(long, default_value = "bench")]
    memory: String,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sensor {
    Labels,
    /// In 16-bit millimetres
    Depth,
    Stereo,
    /// A LiDAR of 64 lines
    Points,
}

fn frames(Args { size: (width, height), sensor, map, .. }: &Args) -> Arc<[proto::Frame]> {
    let drive = Drive::new(SEED, *width, *height);
    let frame = |(index, shot)| match sensor {
        Sensor::Labels => simulated::frame(&shot, simulated::Sensor::Labels),
        Sensor::Depth => simulated::frame(&shot, simulated::Sensor::Depth),
        Sensor::Stereo => simulated::frame(&shot, simulated::Sensor::Stereo),
        Sensor::Points => {
            simulated::frame(&shot, simulated::Sensor::Points(&drive.scan(index, &Lidar::new(64))))
        }
    };
    let mount = |(index, mut shot): (usize, Shot)| {
        shot.camera.mounting = map.then(|| drive.rig(index).mounting());
        (index, shot)
    };
    simulated::drive(SEED, *width, *height).into_iter().enumerate().map(mount).map(frame).collect()
}

fn size(text: &str) -> anyhow::Result<(usize, usize)> {
    let (width, height) = text.split_once(['x', 'X']).context("expected a size such as 640x480")?;
    Ok(farfield_files::codec::check_size(width.parse()?, height.parse()?)?)
}

/// One robot's run.
#[derive(Default)]
struct Tally {
    sent: u64,
    dropped: u64,
    refused: u64,
    latencies_ms: Vec<f32>,
}

#[derive(serde::Serialize)]
struct Report {
    sent: u64,
    answered: usize,
    dropped: u64,
    refused: u64,
    answered_per_s: f32,
    p50_ms: f32,
    p99_ms: f32,
    max_ms: f32,
    fewest_answers_to_a_robot: usize,
    most_answers_to_a_robot: usize,
}

pub async fn run(args: Args, out: Output) -> anyhow::Result<()> {
    args.remote.client()?.get_server_info(proto::GetServerInfoRequest {}).await?;
    let frames = frames(&args);
    let period = (args.rate > 0).then(|| Duration::from_secs(1) / u32::from(args.rate));
    let (start, length) = (Instant::now(), Duration::from_secs(args.seconds.into()));

    let mut robots = tokio::task::JoinSet::new();
    for number in 0..args.robots {
        let request = proto::ClassifyRequest {
            memory: args.memory.clone(),
            robot: format!("bench-{number}"),
            method: args.method as i32,
            learning: args.learning as i32,
            cost_grid: (!args.map && !matches!(args.sensor, Sensor::Labels)).then(Default::default),
            map: args.map.then(Default::default),
            omit_confidences: args.no_confidences,
            ..Default::default()
        };
        // Real cameras are not in step.
        let first = start + period.unwrap_or_default() * u32::from(number) / u32::from(args.robots);
        let robot = Robot {
            request,
            frames: frames.clone(),
            next_frame: number.into(),
            period,
            first,
            end: start + length,
        };
        robots.spawn(robot.drive(args.remote.client()?));
    }
    let (progress, mut tallies) = (output::progress(args.seconds as usize), Vec::new());
    while !robots.is_empty() {
        if let Ok(Some(tally)) = tokio::time::timeout(Duration::from_secs(1), robots.join_next()).await {
            tallies.push(tally??);
        }
        progress.set_position(start.elapsed().as_secs());
    }
    drop(progress);
    let report = Report::of(&tallies, start.elapsed().max(length)).context("no frame was answered")?;
    out.print(&report, &report)
}

struct Robot {
    request: proto::ClassifyRequest,
    frames: Arc<[proto::Frame]>,
    next_frame: usize,
    period: Option<Duration>,
    first: Instant,
    end: Instant,
}

impl Robot {
    /// The views repeat, but the pose goes on, as on a trail that never ends.
    fn take_frame(&mut self) -> proto::Frame {
        self.next_frame += 1;
        let x_m = f64::from(Drive::STEP_M) * self.next_frame as f64;
        let pose = self.request.map.map(|_| proto::Pose { x_m, qw: 1.0, ..Default::default() });
        proto::Frame {
            id: self.next_frame as u64,
            pose,
            ..self.frames[self.next_frame % self.frames.len()].clone()
        }
    }

    async fn drive(mut self, client: Client) -> anyhow::Result<Tally> {
        let (camera, outbox) = mpsc::channel(1);
        let mut replies = client.classify_stream(ReceiverStream::new(outbox)).await?;
        let mut ticks = tokio::time::interval_at(self.first, self.period.unwrap_or(Duration::from_secs(1)));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let (mut camera, mut tally, mut unanswered) = (Some(camera), Tally::default(), VecDeque::new());
        loop {
            let shutter = async {
                match self.period {
                    // From when the frame was due, so that a late generator hides no latency.
                    Some(_) => ticks.tick().await,
                    None => Instant::now(),
                }
            };
            tokio::select! {
                biased;
                reply = replies.message() => {
                    let Some(reply) = reply? else { return Ok(tally) };
                    tally.count(&reply, &mut unanswered).context("the server answered a frame that was not sent")?;
                }
                taken = shutter, if camera.is_some() && (self.period.is_some() || unanswered.is_empty()) => {
                    camera.take_if(|_| taken >= self.end);
                    let Some(camera) = &camera else { continue };
                    let frame = Some(self.take_frame());
                    tally.sent += 1;
                    match camera.try_send(proto::ClassifyRequest { frame, ..self.request.clone() }) {
                        Ok(()) => unanswered.push_back(taken),
                        Err(_) => tally.dropped += 1,
                    }
                }
            }
        }
    }
}

impl Tally {
    /// `unanswered` holds when each frame was taken, oldest first.
    fn count(&mut self, reply: &proto::ClassifyResponse, unanswered: &mut VecDeque<Instant>) -> Option<()> {
        (0..reply.dropped_frames).try_for_each(|_| unanswered.pop_front().map(drop))?;
        let taken = unanswered.pop_front()?;
        self.dropped += u64::from(reply.dropped_frames);
        match reply.error {
            Some(_) => self.refused += 1,
            None => self.latencies_ms.push(taken.elapsed().as_secs_f32() * 1000.0),
        }
        Some(())
    }
}

impl Report {
    fn of(tallies: &[Tally], took: Duration) -> Option<Self> {
        let mut latencies: Vec<f32> = tallies.iter().flat_map(|tally| &tally.latencies_ms).copied().collect();
        latencies.sort_by(f32::total_cmp);
        let answers = || tallies.iter().map(|tally| tally.latencies_ms.len());
        Some(Self {
            sent: tallies.iter().map(|tally| tally.sent).sum(),
            answered: latencies.len(),
            dropped: tallies.iter().map(|tally| tally.dropped).sum(),
            refused: tallies.iter().map(|tally| tally.refused).sum(),
            answered_per_s: latencies.len() as f32 / took.as_secs_f32(),
            p50_ms: *latencies.get(latencies.len() / 2)?,
            p99_ms: *latencies.get(latencies.len() * 99 / 100)?,
            max_ms: *latencies.last()?,
            fewest_answers_to_a_robot: answers().min()?,
            most_answers_to_a_robot: answers().max()?,
        })
    }
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { sent, answered, dropped, refused, answered_per_s, p50_ms, p99_ms, max_ms, .. } = self;
        writeln!(
            f,
            "frames   {sent} sent, {answered} answered ({answered_per_s:.0}/s), {dropped} dropped, {refused} refused"
        )?;
        writeln!(f, "latency  p50 {p50_ms:.2} ms, p99 {p99_ms:.2} ms, max {max_ms:.2} ms")?;
        write!(
            f,
            "shares   {} to {} answers a robot",
            self.fewest_answers_to_a_robot, self.most_answers_to_a_robot
        )
    }
}
