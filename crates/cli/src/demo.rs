//! A simulated robot drives past a hay bale, and later knows another from afar.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use farfield_client::{Client, FrameStream, Options, proto};
use farfield_files::codec;
use farfield_raster::{GROUND, OBSTACLE, Raster, Rgb, picture};
use farfield_server::{Server, Settings};
use farfield_sim::{Drive, Shot};

use crate::classify::{confidence, plane, write_pictures};
use crate::output::{self, Output};
use crate::simulated::{self, Sensor};

const WIDTH: usize = 640;
const HEIGHT: usize = 400;
const GRID: proto::CostGridSpec = proto::CostGridSpec {
    resolution_m: 0.25,
    length_m: 50.0,
    width_m: 40.0,
    origin_x_m: None,
    origin_y_m: None,
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the pictures
    #[arg(long, short, default_value = "demo-output", value_name = "DIR")]
    out: PathBuf,
    /// Picks the world
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Keep driving, for the live view, until Ctrl-C [default: only in a terminal]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    keep_driving: Option<bool>,
}

#[derive(serde::Serialize)]
struct Score {
    frames: usize,
    models: u64,
    mean_frame_ms: f32,
    far_bale_found_with_memory: f64,
    far_bale_found_without_memory: f64,
    far_ground_found_with_memory: f64,
    far_ground_found_without_memory: f64,
}

pub async fn run(args: Args, out: Output) -> anyhow::Result<()> {
    std::fs::create_dir_all(&args.out).with_context(|| args.out.display().to_string())?;
    let data_dir = tempfile::tempdir()?;
    let settings = Settings {
        listen: "127.0.0.1:0".into(),
        data_dir: Some(data_dir.path().into()),
        ..Settings::default()
    };
    let server = Server::start(settings).await?;
    let url = server.url();
    let client = Client::new(Options { server: url.clone(), ..Options::default() })?;
    output::note(format_args!("Live view: {url}\nRendering a drive of {} stereo pairs", Drive::FRAMES));
    let shots = simulated::drive(args.seed, WIDTH, HEIGHT);

    let driving = async {
        tell_story(&client, &shots, &args, out).await?;
        if args.keep_driving.unwrap_or_else(|| std::io::stdout().is_terminal()) {
            output::note(format_args!("\nThe robot keeps driving. Watch it at {url}, and stop with Ctrl-C."));
            let (mut camera, mut tick) = (client.stream(), tokio::time::interval(Duration::from_millis(200)));
            for shot in shots.iter().cycle() {
                tick.tick().await;
                classify(&mut camera, "meadow", shot).await?;
            }
        }
        Ok(())
    };
    tokio::select! {
        driven = driving => driven,
        served = server.run(crate::serve::stop_signal()?) => Ok(served?),
    }
}

async fn classify(
    camera: &mut FrameStream,
    memory: &str,
    shot: &Shot,
) -> anyhow::Result<proto::ClassifyResponse> {
    let request = proto::ClassifyRequest {
        memory: memory.into(),
        robot: "demo-robot".into(),
        frame: Some(simulated::frame(shot, Sensor::Stereo)),
        cost_grid: Some(GRID),
        return_near_labels: true,
        ..proto::ClassifyRequest::default()
    };
    Ok(camera.classify(request).await?)
}

async fn tell_story(client: &Client, shots: &[Shot], args: &Args, out: Output) -> anyhow::Result<()> {
    let (mut camera, mut replies) = (client.stream(), Vec::new());
    for (frame, shot) in shots.iter().enumerate() {
        let reply = classify(&mut camera, "meadow", shot).await?;
        write_pictures(&args.out.join(format!("{frame:02}")), &reply)?;
        replies.push(reply);
    }
    let models =
        client.list_memories(proto::ListMemoriesRequest {}).await?.memories.iter().map(|m| m.models).sum();

    // The same far frames again, for a robot that was switched on after the first bale.
    let (far_shots, far_replies) = (&shots[Drive::FIRST_FAR_FRAME..], &replies[Drive::FIRST_FAR_FRAME..]);
    let mut forgetful = Vec::new();
    for shot in far_shots {
        forgetful.push(classify(&mut camera, "late-start", shot).await?);
    }

    let (close, far) = (Drive::FIRST_FAR_FRAME / 4, far_shots.len() / 2);
    let rows = [
        (&shots[close], &replies[close]),
        (&far_shots[far], &far_replies[far]),
        (&far_shots[far], &forgetful[far]),
    ];
    let story = args.out.join("story.png");
    std::fs::write(&story, codec::encode_colour_png(&draw_story(&rows)?))
        .with_context(|| story.display().to_string())?;

    let score = Score {
        frames: shots.len(),
        models,
        mean_frame_ms: replies.iter().flat_map(|reply| reply.timings).map(|t| t.total_ms).sum::<f32>()
            / shots.len() as f32,
        far_bale_found_with_memory: found(far_shots, far_replies, Shot::far_bales, OBSTACLE)?,
        far_bale_found_without_memory: found(far_shots, &forgetful, Shot::far_bales, OBSTACLE)?,
        far_ground_found_with_memory: found(far_shots, far_replies, Shot::far_truth, GROUND)?,
        far_ground_found_without_memory: found(far_shots, &forgetful, Shot::far_truth, GROUND)?,
    };
    out.print(&score, format_args!("{score}\n\n{}\n{STORY_KEY}", story.display()))
}

const STORY_KEY: &str =
    "  rows:    passing the first bale; the second bale with memory; the same without memory
  columns: stereo's near labels; Farfield's answer (green ground, red obstacle, dark unknown); the cost grid";

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { frames, models, mean_frame_ms, .. } = self;
        writeln!(
            f,
            "\n{frames} stereo pairs became cost grids in {mean_frame_ms:.1} ms each. Models learned: {models}."
        )?;
        writeln!(
            f,
            "The robot passed a hay bale. Later only ground was near, and another bale stood far off:\n"
        )?;
        write!(f, "{:34}with memory   without", "")?;
        for (what, with, without) in [
            (
                "far bale, known as obstacle",
                self.far_bale_found_with_memory,
                self.far_bale_found_without_memory,
            ),
            (
                "far ground, known as ground",
                self.far_ground_found_with_memory,
                self.far_ground_found_without_memory,
            ),
        ] {
            write!(f, "\n  {what:32}{:10.0}%{:9.0}%", 100.0 * with, 100.0 * without)?;
        }
        Ok(())
    }
}

/// The share of the pixels that are `class` in `truth` for which that class wins, with a confidence over a half.
fn found(
    shots: &[Shot],
    replies: &[proto::ClassifyResponse],
    truth: fn(&Shot) -> Raster<'static, u8>,
    class: u8,
) -> anyhow::Result<f64> {
    let (mut right, mut all) = (0, 0);
    for (shot, reply) in shots.iter().zip(replies) {
        let (truth, answer) = (truth(shot), confidence(reply)?);
        for i in (0..truth.pixels().len()).filter(|&i| truth.pixels()[i] == class) {
            let (ground, obstacle) = (answer.ground.pixels()[i], answer.obstacle.pixels()[i]);
            let (own, other) = if class == GROUND { (ground, obstacle) } else { (obstacle, ground) };
            right += u32::from(own > other.max(u8::MAX / 2));
            all += 1;
        }
    }
    Ok(f64::from(right) / f64::from(all))
}

fn draw_story(rows: &[(&Shot, &proto::ClassifyResponse)]) -> anyhow::Result<Raster<'static, Rgb>> {
    const GAP_PX: usize = 4;
    let grid_width = (HEIGHT as f32 * GRID.width_m / GRID.length_m) as usize;
    let width = 2 * (WIDTH + GAP_PX) + grid_width;
    let mut pixels = Vec::new();
    for (shot, reply) in rows {
        let grid = reply.cost_grid.as_ref().context("the reply lacks its cost grid")?;
        let panels = [
            picture::overlay(&shot.left, picture::labels(&plane(&reply.near_labels)?)),
            picture::confidence_over(&shot.left, &confidence(reply)?, farfield_parallel::Cpu::best()),
            picture::cost_grid(bytemuck::cast_slice(&grid.data), grid.width as usize)
                .resized(grid_width, HEIGHT),
        ];
        for y in 0..HEIGHT {
            pixels.extend(panels.each_ref().map(|panel| panel.row(y)).join(&[[255; 3]; GAP_PX][..]));
        }
        pixels.resize(pixels.len() + GAP_PX * width, [255; 3]);
    }
    pixels.truncate(pixels.len() - GAP_PX * width);
    Ok(Raster::new(width, pixels.len() / width, pixels))
}
