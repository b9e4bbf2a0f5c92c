//! A robot's map: `map get` and `map reset`, and the files that a map is written as.

mod mosaic;
mod nav2;
pub mod picture;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use farfield_client::proto;
use farfield_files::codec;
use farfield_raster::Raster;
pub use mosaic::Mosaic;
use picture::Track;
use serde_json::json;

use crate::output::Output;
use crate::remote::Remote;

const UNKNOWN: i8 = -1;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a robot's map: map.png to look at, and map.yaml and map.pgm for Nav2
    Get {
        /// Where to write the files
        #[arg(long, short, default_value = "farfield-output", value_name = "DIR")]
        out: PathBuf,
        /// The side of a cell [default: 0.25]
        #[arg(long, value_name = "METRES")]
        resolution: Option<f32>,
        /// The side of the square about the robot [default: 100]
        #[arg(long, value_name = "METRES")]
        size: Option<f32>,
        #[command(flatten)]
        owner: Owner,
    },
    /// Forget a robot's map. Its next frame starts a new one
    Reset(Owner),
}

#[derive(clap::Args)]
pub struct Owner {
    /// Whose map [default: the token's robot]
    #[arg(long, default_value = "", hide_default_value = true)]
    robot: String,
    /// The memory that its frames name
    #[arg(long, default_value = "default")]
    memory: String,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(command: Command, output: Output) -> anyhow::Result<()> {
    match command {
        Command::Get { out, resolution, size, owner: Owner { robot, memory, remote } } => {
            let spec = proto::MapSpec {
                resolution_m: resolution.unwrap_or_default(),
                size_m: size.unwrap_or_default(),
            };
            let reply =
                remote.client()?.get_map(proto::GetMapRequest { memory, robot, map: Some(spec) }).await?;
            let (map, pose) = (Map::of(&reply.map)?, reply.pose.unwrap_or_default());
            map.write(&out, &[[pose.x_m, pose.y_m]])?;
            let (width, height) = map.cells.size();
            let Map { resolution_m, origin_m: [origin_x_m, origin_y_m], .. } = map;
            output.print(
                &json!({"width": width, "height": height, "resolution_m": resolution_m, "origin_x_m": origin_x_m,
                    "origin_y_m": origin_y_m, "pose": farfield_geometry::Pose::from(pose), "stamp_ns": reply.stamp_ns}),
                format_args!(
                    "wrote {width}x{height} cells of {resolution_m} m about ({:.1}, {:.1}) to {}",
                    pose.x_m, pose.y_m, out.display()
                ),
            )
        }
        Command::Reset(Owner { robot, memory, remote }) => {
            remote.client()?.reset_map(proto::ResetMapRequest { memory, robot }).await?;
            output.print(&json!({"reset": true}), "the map is forgotten")
        }
    }
}

/// Costs in the fixed frame, laid out as ROS's OccupancyGrid: columns along x, and rows along y.
pub struct Map {
    pub cells: Raster<'static, i8>,
    pub resolution_m: f64,
    /// The corner with the least x and y.
    pub origin_m: [f64; 2],
}

impl Map {
    /// A reply's map.
    pub fn of(sent: &Option<proto::CostGrid>) -> anyhow::Result<Self> {
        let sent = sent.as_ref().context("the reply lacks a map")?;
        let (width, height) = (sent.width as usize, sent.height as usize);
        ensure!(
            !sent.data.is_empty() && sent.data.len() == width * height,
            "the reply's map is not {width}x{height}"
        );
        Ok(Self {
            cells: Raster::new(width, height, bytemuck::cast_slice(&sent.data).to_vec()),
            // By way of its digits, so that 0.1 stays 0.1.
            resolution_m: sent.resolution_m.to_string().parse()?,
            origin_m: [sent.origin_x_m, sent.origin_y_m].map(f64::from),
        })
    }

    /// Writes `map.png`, `map.yaml` and `map.pgm`. `track_m` ends where the robot is.
    pub fn write(&self, folder: &Path, track_m: &[[f64; 2]]) -> anyhow::Result<()> {
        std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        let drawn = picture::draw(self, &[Track { name: "robot", colour: [255; 3], places_m: track_m }]);
        let files = [
            ("map.png", codec::encode_colour_png(&drawn)),
            ("map.pgm", nav2::image(self)),
            ("map.yaml", nav2::description(self, "map.pgm").into_bytes()),
        ];
        files.into_iter().try_for_each(|(name, bytes)| {
            let path = folder.join(name);
            std::fs::write(&path, bytes).with_context(|| path.display().to_string())
        })
    }
}
