//! A simulated robot that plans on the map that the server returns.

use std::path::Path;

use farfield_client::{Client, FrameStream, proto};
use farfield_eval::Eye;
use farfield_geometry::Pose;
use farfield_sim::{CostMap, Course, Rig, Run};

use crate::map::{Map, Mosaic};
use crate::simulated::{self, Sensor};

/// By now the first dead end has been seen, and range has not yet reached it.
const EARLY_STEP: usize = 8;
/// From the goal, this reaches back to the start.
const WHOLE_COURSE_M: f32 = 240.0;

pub struct Robot<'a> {
    pub eye: Eye,
    pub course: &'a Course,
    pub run: Run<'a>,
    /// Where it was at [`EARLY_STEP`], and what it was told.
    pub early: Option<(Rig, proto::ClassifyResponse)>,
    camera: FrameStream,
    server_ms: f32,
}

#[derive(serde::Serialize)]
pub struct Score {
    robot: &'static str,
    steps: usize,
    collisions: usize,
    arrived: bool,
    mean_frame_ms: f32,
}

impl<'a> Robot<'a> {
    /// At the start, with no map.
    pub async fn start(eye: Eye, client: &Client, course: &'a Course) -> anyhow::Result<Self> {
        let robot =
            Self { eye, course, run: course.run(), early: None, camera: client.stream(), server_ms: 0.0 };
        client
            .reset_map(proto::ResetMapRequest { memory: robot.name().into(), robot: robot.name().into() })
            .await?;
        Ok(robot)
    }

    /// Also that of its memory.
    fn name(&self) -> &'static str {
        if self.eye == Eye::Farfield { "farfield" } else { "range-alone" }
    }

    pub async fn step(&mut self) -> anyhow::Result<()> {
        let frame = proto::Frame {
            pose: Some(Pose::from(self.run.pose()).into()),
            stamp_ns: self.run.stamp_ns(),
            ..simulated::frame(&self.run.shot(), Sensor::Depth)
        };
        let is_early = self.run.outcome().steps == EARLY_STEP;
        let mut request = proto::ClassifyRequest {
            memory: self.name().into(),
            robot: self.name().into(),
            frame: Some(frame),
            map: Some(proto::MapSpec::default()),
            return_near_labels: is_early,
            ..proto::ClassifyRequest::default()
        };
        if self.eye == Eye::RangeAlone {
            // With no model, the paper's method predicts nothing, so the map holds only what was measured.
            request.set_method(proto::Method::Paper);
            request.set_learning(proto::Learning::Never);
        }
        let reply = self.camera.classify(request).await?;
        let Map { cells, resolution_m, origin_m } = Map::of(&reply.map)?;
        self.server_ms += reply.timings.unwrap_or_default().total_ms;
        if is_early {
            self.early = Some((self.run.rig(), reply));
        }
        let ((width, height), resolution_m) = (cells.size(), resolution_m as f32);
        self.run.step(&CostMap { origin_m, resolution_m, width, height, cells: cells.into_pixels() });
        Ok(())
    }

    /// Into a folder of its own name.
    pub async fn write_map(&self, client: &Client, folder: &Path) -> anyhow::Result<()> {
        let spec = proto::MapSpec { size_m: WHOLE_COURSE_M, ..proto::MapSpec::default() };
        let request =
            proto::GetMapRequest { memory: self.name().into(), robot: self.name().into(), map: Some(spec) };
        let map = Map::of(&client.get_map(request).await?.map)?;
        let track_m = Vec::from_iter(self.run.outcome().track.iter().map(|place_m| place_m.map(f64::from)));
        let mut cropped = Mosaic::along(&track_m, &map);
        cropped.add(map, true);
        cropped.finish().write(&folder.join(self.name()), &track_m)
    }

    pub fn score(&self) -> Score {
        let &farfield_sim::Outcome { steps, collisions, arrived, .. } = self.run.outcome();
        Score { robot: self.name(), steps, collisions, arrived, mean_frame_ms: self.server_ms / steps as f32 }
    }
}

impl Score {
    pub const HEADINGS: [&str; 5] = ["Robot", "Steps", "Collisions", "Arrived", "ms a frame"];

    pub fn cells(&self) -> [String; 5] {
        [
            self.robot.into(),
            self.steps.to_string(),
            self.collisions.to_string(),
            if self.arrived { "yes" } else { "no" }.into(),
            format!("{:.1}", self.mean_frame_ms),
        ]
    }
}
