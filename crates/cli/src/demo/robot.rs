//! A simulated robot that plans on the map that the server returns.

use std::path::Path;

use farfield_client::{Client, FrameStream, proto};
use farfield_geometry::Pose;
use farfield_sim::{CostMap, Course, Rig, Run};

use crate::map::{Map, Mosaic};
use crate::simulated::{self, Sensor};

/// By now the first dead end or mud has been seen, and not yet reached.
const EARLY_STEP: usize = 8;
/// From the goal, this reaches back to the start.
const WHOLE_COURSE_M: f32 = 240.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    RangeAlone,
    Farfield,
    /// The first to meet mud.
    Scout,
    /// It has never met mud, but its node has the scout's models.
    Follower,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::RangeAlone => "range-alone",
            Self::Farfield => "farfield",
            Self::Scout => "scout",
            Self::Follower => "follower",
        }
    }

    pub fn memory(self) -> &'static str {
        if self.feels() { "farm" } else { self.name() }
    }

    /// Whether it reports how the ground feels.
    pub fn feels(self) -> bool {
        matches!(self, Self::Scout | Self::Follower)
    }
}

pub struct Robot<'a> {
    pub role: Role,
    pub course: &'a Course,
    pub run: Run<'a>,
    /// Where it was at [`EARLY_STEP`], and what it was told.
    pub early: Option<(Rig, proto::ClassifyResponse)>,
    node: Client,
    camera: FrameStream,
    server_ms: f32,
}

#[derive(serde::Serialize)]
pub struct Score {
    robot: &'static str,
    steps: usize,
    in_mud: usize,
    collisions: usize,
    arrived: bool,
    mean_frame_ms: f32,
}

impl<'a> Robot<'a> {
    /// At the start, with no map.
    pub async fn start(role: Role, node: &Client, course: &'a Course) -> anyhow::Result<Self> {
        node.reset_map(proto::ResetMapRequest { memory: role.memory().into(), robot: role.name().into() })
            .await?;
        let (node, camera) = (node.clone(), node.stream());
        Ok(Self { role, course, run: course.run(), early: None, node, camera, server_ms: 0.0 })
    }

    /// A whole run, as fast as it can.
    pub async fn drive(role: Role, node: &Client, course: &'a Course) -> anyhow::Result<Self> {
        let mut robot = Self::start(role, node, course).await?;
        while !robot.run.is_over() {
            robot.step().await?;
        }
        Ok(robot)
    }

    /// Starts again if its run is over.
    pub async fn step_for_ever(&mut self) -> anyhow::Result<()> {
        if self.run.is_over() {
            *self = Self::start(self.role, &self.node, self.course).await?;
        }
        self.step().await
    }

    async fn step(&mut self) -> anyhow::Result<()> {
        let frame = proto::Frame {
            pose: Some(Pose::from(self.run.pose()).into()),
            stamp_ns: self.run.stamp_ns(),
            difficulty: self.role.feels().then(|| self.run.difficulty()),
            ..simulated::frame(&self.run.shot(), Sensor::Depth)
        };
        let is_early = self.run.outcome().steps == EARLY_STEP;
        let mut request = proto::ClassifyRequest {
            memory: self.role.memory().into(),
            robot: self.role.name().into(),
            frame: Some(frame),
            map: Some(proto::MapSpec::default()),
            return_near_labels: is_early,
            return_difficulty: is_early,
            ..proto::ClassifyRequest::default()
        };
        if self.role == Role::RangeAlone {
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
    pub async fn write_map(&self, folder: &Path) -> anyhow::Result<()> {
        let spec = proto::MapSpec { size_m: WHOLE_COURSE_M, ..proto::MapSpec::default() };
        let request = proto::GetMapRequest {
            memory: self.role.memory().into(),
            robot: self.role.name().into(),
            map: Some(spec),
        };
        let map = Map::of(&self.node.get_map(request).await?.map)?;
        let track_m = Vec::from_iter(self.run.outcome().track.iter().map(|place_m| place_m.map(f64::from)));
        let mut cropped = Mosaic::along(&track_m, &map);
        cropped.add(map, true);
        cropped.finish().write(&folder.join(self.role.name()), &track_m)
    }

    pub fn score(&self) -> Score {
        let &farfield_sim::Outcome { steps, in_mud, collisions, arrived, .. } = self.run.outcome();
        Score {
            robot: self.role.name(),
            steps,
            in_mud,
            collisions,
            arrived,
            mean_frame_ms: self.server_ms / steps as f32,
        }
    }
}

impl Score {
    pub const HEADINGS: [&str; 6] = ["Robot", "Steps", "In mud", "Collisions", "Arrived", "ms a frame"];

    pub fn cells(&self) -> [String; 6] {
        [
            self.robot.into(),
            self.steps.to_string(),
            self.in_mud.to_string(),
            self.collisions.to_string(),
            if self.arrived { "yes" } else { "no" }.into(),
            format!("{:.1}", self.mean_frame_ms),
        ]
    }
}
