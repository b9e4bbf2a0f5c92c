use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use farfield_client::proto;
use farfield_files::codec;
use farfield_raster::{Confidence, Raster, picture};
use serde_json::json;
use tokio::task::JoinHandle;

use crate::drive_map::{DriveMap, MapArgs};
use crate::grid_picture;
use crate::inputs::{Inputs, Report};
use crate::output::{self, Output};
use crate::remote::{Learning, Remote, Target};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write NAME.terrain.png (green ground, red obstacle, dark unknown) and the raw
    /// confidences, NAME.ground.png and NAME.obstacle.png
    #[arg(long, short, default_value = "farfield-output", value_name = "DIR")]
    out: PathBuf,
    /// When to add a model to the memory
    #[arg(long, value_enum, default_value_t = Learning::AsNeeded)]
    learning: Learning,
    /// How many models vote [default: the server's K]
    #[arg(long, short)]
    k: Option<u32>,
    /// Use exactly this model; may be repeated
    #[arg(long = "model", value_name = "ID")]
    models: Vec<String>,
    /// Leave out the terrain, ground and obstacle pictures, when only the grid or the map is wanted
    #[arg(long)]
    no_confidences: bool,
    /// Also write NAME.overlay.png, the result over the image
    #[arg(long)]
    overlay: bool,
    /// Shrink the overlay until no side is longer than this
    #[arg(long, value_name = "PIXELS", requires = "overlay")]
    overlay_max_side: Option<u32>,
    /// Also write NAME.difficulty.png, which is white where the ground looks like what robots stuck in
    #[arg(long)]
    difficulty: bool,
    /// Also write NAME.near.png, the near-field labels that were used
    #[arg(long)]
    near_labels: bool,
    /// Also write the cost grid: NAME.grid.png to look at, and its cells in NAME.grid.json
    #[arg(long)]
    cost_grid: bool,
    /// The side of a grid cell [default: 0.25]
    #[arg(long, requires = "cost_grid", value_name = "METRES")]
    grid_resolution: Option<f32>,
    /// How long the grid is, forwards [default: 50]
    #[arg(long, requires = "cost_grid", value_name = "METRES")]
    grid_length: Option<f32>,
    /// How wide the grid is [default: 50]
    #[arg(long, requires = "cost_grid", value_name = "METRES")]
    grid_width: Option<f32>,
    /// The grid's rear edge, ahead of the robot; negative is behind it [default: 0]
    #[arg(long, requires = "cost_grid", value_name = "METRES", allow_negative_numbers = true)]
    grid_origin_x: Option<f32>,
    /// The grid's right edge, to the robot's left; negative is to its right [default: centred]
    #[arg(long, requires = "cost_grid", value_name = "METRES", allow_negative_numbers = true)]
    grid_origin_y: Option<f32>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    map: MapArgs,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(args: Args, out: Output) -> anyhow::Result<()> {
    let mut frames = args.inputs.open()?;
    require_distinct_names(&frames.drive.images)?;
    let mut request = proto::ClassifyRequest {
        path_distance: args.target.path_distance(),
        memory: args.target.memory,
        method: args.target.method as i32,
        robot: args.target.robot,
        learning: args.learning as i32,
        k: args.k.unwrap_or_default(),
        model_ids: args.models,
        return_overlay: args.overlay,
        overlay_max_side_px: args.overlay_max_side.unwrap_or_default(),
        omit_confidences: args.no_confidences,
        return_difficulty: args.difficulty,
        return_near_labels: args.near_labels,
        cost_grid: args.cost_grid.then_some(proto::CostGridSpec {
            resolution_m: args.grid_resolution.unwrap_or_default(),
            length_m: args.grid_length.unwrap_or_default(),
            width_m: args.grid_width.unwrap_or_default(),
            origin_x_m: args.grid_origin_x,
            origin_y_m: args.grid_origin_y,
        }),
        ..proto::ClassifyRequest::default()
    };
    let mut map = DriveMap::open(args.map, &mut frames.drive, &mut request)?;
    std::fs::create_dir_all(&args.out).with_context(|| args.out.display().to_string())?;

    let folder_of = |image: &Path| Some(image.canonicalize().ok()?.parent()?.to_owned());
    ensure!(
        frames.drive.images.first().and_then(|image| folder_of(image)) != Some(args.out.canonicalize()?),
        "--out is the images' own folder, where the results would later be taken for images"
    );

    let client = args.remote.client()?;
    let mut stream = client.stream();
    // One reply's pictures are written while the server works on the next frame.
    let mut writing: Option<JoinHandle<anyhow::Result<()>>> = None;
    let mut warned = HashSet::new();
    let send = async |image: &Path, frame| {
        let spec = map.as_ref().and_then(|map| map.spec_for(&frame));
        let reply = stream
            .classify(proto::ClassifyRequest { frame: Some(frame), map: spec, ..request.clone() })
            .await?;
        // Warnings that differ only in their figures are one warning.
        let is_new = |warning: &&String| warned.insert(warning.replace(|c: char| c.is_ascii_digit(), ""));
        let warnings = reply.warnings.iter().filter(is_new).map(|warning| format!("warning: {warning}"));
        let notes = warnings.chain(map.as_mut().map_or(Ok(None), |map| map.add(&reply))?).collect();
        let report = Report { json: describe(&reply), text: reply.summary.clone(), notes };
        let stem = args.out.join(stem(image));
        if let Some(previous) =
            writing.replace(tokio::task::spawn_blocking(move || write_pictures(&stem, &reply)))
        {
            previous.await??;
        }
        Ok(report)
    };
    let sent = frames.for_each(out, send).await;
    if let Some(last) = writing {
        last.await??;
        output::note(format_args!("Pictures are in {}", args.out.display()));
    }
    if let Some(map) = map {
        map.finish(&client, &args.out).await?;
    }
    sent
}

fn stem(image: &Path) -> &std::ffi::OsStr {
    image.file_stem().unwrap_or_default()
}

fn require_distinct_names(images: &[PathBuf]) -> anyhow::Result<()> {
    let mut seen = HashMap::new();
    for image in images {
        if let Some(other) = seen.insert(stem(image), image).filter(|other| *other != image) {
            bail!("the results of {} and {} would have the same name", other.display(), image.display());
        }
    }
    Ok(())
}

fn describe(reply: &proto::ClassifyResponse) -> serde_json::Value {
    let [lesson, difficulty_lesson] = [&reply.lesson, &reply.difficulty_lesson].map(|lesson| {
        let lesson = lesson.as_ref()?;
        let result = lesson.result().as_str_name().trim_start_matches("RESULT_").to_lowercase();
        Some(json!({"result": result, "model_id": lesson.model_id, "reason": lesson.reason}))
    });
    json!({"summary": reply.summary, "models": reply.models, "lesson": lesson, "difficulty_lesson": difficulty_lesson, "plane": reply.plane, "timings": reply.timings, "warnings": reply.warnings, "map_started": reply.map_started})
}

/// A MONO8 image of a reply.
pub fn plane(image: &Option<proto::Image>) -> anyhow::Result<Raster<'static, u8>> {
    let image = image.as_ref().context("the reply lacks an image")?;
    let (width, height) = codec::check_size(image.width, image.height)?;
    ensure!(image.data.len() == width * height, "the reply's image is not {width}x{height} MONO8");
    Ok(Raster::new(width, height, image.data.to_vec()))
}

pub fn confidence(reply: &proto::ClassifyResponse) -> anyhow::Result<Confidence> {
    Ok(Confidence { ground: plane(&reply.ground)?, obstacle: plane(&reply.obstacle)? })
}

/// Writes everything that the reply holds, as `STEM.KIND`.
pub fn write_pictures(stem: &Path, reply: &proto::ClassifyResponse) -> anyhow::Result<()> {
    let write = |kind: &str, bytes: &[u8]| {
        let path = stem.with_added_extension(kind);
        std::fs::write(&path, bytes).with_context(|| path.display().to_string())
    };
    if reply.ground.is_some() {
        let confidence = confidence(reply)?;
        write("terrain.png", &codec::encode_colour_png(&picture::confidence(&confidence)))?;
        write("ground.png", &codec::encode_grey_png(&confidence.ground))?;
        write("obstacle.png", &codec::encode_grey_png(&confidence.obstacle))?;
    }
    if let Some(overlay) = &reply.overlay {
        write("overlay.png", &overlay.data)?;
    }
    if reply.difficulty.is_some() {
        write("difficulty.png", &codec::encode_grey_png(&plane(&reply.difficulty)?))?;
    }
    if reply.near_labels.is_some() {
        write("near.png", &codec::encode_colour_png(&picture::labels(&plane(&reply.near_labels)?)))?;
    }
    if let Some(grid @ proto::CostGrid { width, height, resolution_m, origin_x_m, origin_y_m, data }) =
        &reply.cost_grid
    {
        let data: &[i8] = bytemuck::cast_slice(data);
        write("grid.png", &codec::encode_colour_png(&grid_picture::draw(grid)))?;
        let grid = GridFile { width, height, resolution_m, origin_x_m, origin_y_m, data };
        write("grid.json", &serde_json::to_vec(&grid)?)?;
    }
    Ok(())
}

#[derive(serde::Serialize)]
struct GridFile<'a> {
    width: &'a u32,
    height: &'a u32,
    resolution_m: &'a f32,
    origin_x_m: &'a f32,
    origin_y_m: &'a f32,
    data: &'a [i8],
}
