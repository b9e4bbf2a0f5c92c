//! The map that `classify` makes of a drive with poses.

use std::path::{Path, PathBuf};

use farfield_client::{Client, proto};
use farfield_files::Drive;

use crate::map::{Map, Mosaic};
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Map (with poses: map.png to look at, and map.yaml and map.pgm for Nav2)")]
pub struct MapArgs {
    /// The robot's poses, in TUM's or KITTI's layout [default: the drive's poses.txt]
    #[arg(long, value_name = "FILE")]
    poses: Option<PathBuf>,
    /// Leave out the drive's poses, and answer each frame alone
    #[arg(long, conflicts_with_all = ["poses", "map_resolution"])]
    no_poses: bool,
    /// The side of a map cell [default: 0.25]
    #[arg(long, value_name = "METRES")]
    map_resolution: Option<f32>,
}

pub struct DriveMap {
    spec: proto::MapSpec,
    track_m: Vec<[f64; 2]>,
    mosaic: Option<Mosaic>,
    /// The map on the server, if it is under a name that was made up for this run.
    scratch: Option<proto::ResetMapRequest>,
}

impl DriveMap {
    /// Reads the drive's poses, and gives `request` a robot if it has none. `None` if there are no poses.
    pub fn open(
        args: MapArgs,
        drive: &mut Drive,
        request: &mut proto::ClassifyRequest,
    ) -> anyhow::Result<Option<Self>> {
        if !args.no_poses {
            drive.read_poses(args.poses.as_deref())?;
        }
        let poses = drive.images.iter().filter_map(|image| drive.poses.get(image));
        let track_m: Vec<_> = poses.map(|stamped| [stamped.pose.x_m, stamped.pose.y_m]).collect();
        if track_m.is_empty() {
            anyhow::ensure!(
                args.map_resolution.is_none(),
                "--map-resolution needs poses, and a camera's mounting"
            );
            return Ok(None);
        }
        // A name of its own keeps this run's map apart from any other's.
        let scratch = request.robot.is_empty().then(|| {
            request.robot = format!("cli-{:x}", jiff::Timestamp::now().as_microsecond());
            proto::ResetMapRequest { memory: request.memory.clone(), robot: request.robot.clone() }
        });
        let spec = proto::MapSpec { resolution_m: args.map_resolution.unwrap_or_default(), size_m: 0.0 };
        Ok(Some(Self { spec, track_m, mosaic: None, scratch }))
    }

    pub fn spec_for(&self, frame: &proto::Frame) -> Option<proto::MapSpec> {
        frame.pose.map(|_| self.spec)
    }

    /// Returns a note if the server's map started again on the way.
    pub fn add(&mut self, reply: &proto::ClassifyResponse) -> anyhow::Result<Option<String>> {
        if reply.map.is_none() {
            return Ok(None);
        }
        let (map, is_new) = (Map::of(&reply.map)?, !reply.map_started.is_empty());
        let note = (is_new && self.mosaic.is_some())
            .then(|| format!("the map started again: {}", reply.map_started));
        self.mosaic.get_or_insert_with(|| Mosaic::along(&self.track_m, &map)).add(map, is_new);
        Ok(note)
    }

    pub async fn finish(self, client: &Client, folder: &Path) -> anyhow::Result<()> {
        let Some(mosaic) = self.mosaic else { return Ok(()) };
        if mosaic.is_cut_short {
            output::note(format_args!(
                "The map holds {} cells a side, and so only the drive's end: give a larger --map-resolution",
                Mosaic::MAX_SIDE
            ));
        }
        mosaic.finish().write(folder, &self.track_m)?;
        output::note(format_args!("The map is {}", folder.join("map.png").display()));
        if let Some(request) = self.scratch {
            // If this fails, the map expires all the same.
            let _ = client.reset_map(request).await;
        }
        Ok(())
    }
}
