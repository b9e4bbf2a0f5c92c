//! Each robot's latest frame, kept only while somebody is looking.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use farfield_files::codec;
use farfield_proto::{ClassifyResponse, CostGrid, Lesson};
use farfield_store::MemoryName;
use farfield_terrain::{Confidence, Raster, Rgb, picture};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::Refusal;

const WATCHED_FOR: Duration = Duration::from_secs(3);
const SHOT_EVERY: Duration = Duration::from_millis(200);
const FORGET_AFTER: Duration = Duration::from_secs(60);
const SHOT_SIDE_PX: usize = 640;
const MAX_ROBOTS: usize = 128;
const FRAMES_AVERAGED: usize = 20;

#[derive(Default)]
pub struct Live(Mutex<Watch>);

#[derive(Default)]
struct Watch {
    until: Option<Instant>,
    robots: BTreeMap<(MemoryName, String), Robot>,
}

#[derive(Default)]
struct Robot {
    /// When each was answered, and its latency.
    frames: VecDeque<(Instant, f32)>,
    dropped_frames: u64,
    size: (u32, u32),
    voters: usize,
    lesson: Lesson,
    shot: Option<Arc<Shot>>,
    shots: u64,
}

/// A frame's results, shrunk. Pictures are drawn from it only when a page asks.
pub struct Shot {
    taken: Instant,
    image: Option<Raster<'static, Rgb>>,
    confidence: Confidence,
    labels: Option<Raster<'static, u8>>,
    grid: Option<CostGrid>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Overlay,
    Labels,
    Grid,
}

impl Shot {
    pub fn new(
        image: Option<&Raster<Rgb>>,
        confidence: &Confidence,
        labels: Option<&Raster<u8>>,
        grid: Option<CostGrid>,
    ) -> Self {
        let confidence =
            Confidence { ground: shrunk(&confidence.ground), obstacle: shrunk(&confidence.obstacle) };
        Self { taken: Instant::now(), image: image.map(shrunk), confidence, labels: labels.map(shrunk), grid }
    }

    fn over_image(&self, tint: Raster<'static, Rgb>) -> Raster<'static, Rgb> {
        match &self.image {
            Some(image) => picture::overlay(image, tint),
            None => {
                let zoom = SHOT_SIDE_PX / tint.width().max(tint.height());
                tint.borrowed().resized(tint.width() * zoom, tint.height() * zoom).into_owned()
            }
        }
    }
}

fn shrunk<T: Copy>(raster: &Raster<T>) -> Raster<'static, T> {
    let step = raster.width().max(raster.height()).div_ceil(SHOT_SIDE_PX);
    raster.borrowed().resized(raster.width().div_ceil(step), raster.height().div_ceil(step)).into_owned()
}

impl Watch {
    fn is_on(&mut self) -> bool {
        if self.until.take_if(|until| *until < Instant::now()).is_some() {
            self.robots.clear();
        }
        self.until.is_some()
    }
}

impl Live {
    pub fn wants_shot(&self, memory: &MemoryName, robot: &str) -> bool {
        let mut watch = self.0.lock();
        watch.is_on()
            && (watch.robots.get(&(memory.clone(), robot.into())).and_then(|robot| robot.shot.as_ref()))
                .is_none_or(|shot| shot.taken.elapsed() >= SHOT_EVERY)
    }

    pub fn record(&self, memory: &MemoryName, robot: &str, reply: &ClassifyResponse, shot: Option<Shot>) {
        let mut watch = self.0.lock();
        if !watch.is_on() {
            return;
        }
        let key = (memory.clone(), robot.to_owned());
        if watch.robots.len() >= MAX_ROBOTS && !watch.robots.contains_key(&key) {
            return;
        }
        let robot = watch.robots.entry(key).or_default();
        if robot.frames.len() == FRAMES_AVERAGED {
            robot.frames.pop_front();
        }
        robot.frames.push_back((Instant::now(), reply.timings.unwrap_or_default().total_ms));
        robot.dropped_frames += u64::from(reply.dropped_frames);
        robot.size = reply.ground.as_ref().map_or((0, 0), |image| (image.width, image.height));
        robot.voters = reply.models.len();
        robot.lesson = reply.lesson.clone().unwrap_or_default();
        if let Some(shot) = shot {
            (robot.shot, robot.shots) = (Some(Arc::new(shot)), robot.shots + 1);
        }
    }

    /// Describes the robots of the readable memories, and keeps recording for a few seconds more.
    pub fn watch(&self, may_read: impl Fn(&MemoryName) -> bool) -> Vec<Value> {
        let mut watch = self.0.lock();
        watch.until = Some(Instant::now() + WATCHED_FOR);
        watch
            .robots
            .retain(|_, robot| robot.frames.back().is_some_and(|(at, _)| at.elapsed() < FORGET_AFTER));
        let readable = watch.robots.iter().filter(|((memory, _), _)| may_read(memory));
        readable.filter_map(|((memory, name), robot)| robot.describe(memory, name)).collect()
    }

    /// A content type and a file.
    pub fn picture(
        &self,
        memory: MemoryName,
        robot: String,
        kind: Kind,
    ) -> Result<(&'static str, Vec<u8>), Refusal> {
        let missing = || Refusal::invalid("robot", "has no such picture just now");
        let shot = self
            .0
            .lock()
            .robots
            .get(&(memory, robot))
            .and_then(|robot| robot.shot.clone())
            .ok_or_else(missing)?;
        let tint = match kind {
            Kind::Overlay => picture::confidence(&shot.confidence),
            Kind::Labels => picture::labels(shot.labels.as_ref().ok_or_else(missing)?),
            Kind::Grid => {
                let grid = shot.grid.as_ref().ok_or_else(missing)?;
                let drawn = picture::cost_grid(bytemuck::cast_slice(&grid.data), grid.width as usize);
                return Ok(("image/png", codec::encode_colour_png(&drawn)));
            }
        };
        let file = codec::encode_jpeg(&shot.over_image(tint), 85);
        Ok(("image/jpeg", file.map_err(|error| Refusal::Internal(error.to_string()))?))
    }
}

impl Robot {
    fn describe(&self, memory: &MemoryName, name: &str) -> Option<Value> {
        let (shot, first, last) = (self.shot.as_ref()?, self.frames.front()?.0, self.frames.back()?.0);
        let count = self.frames.len() as f32;
        let pictures = [
            Some(Kind::Overlay),
            shot.labels.as_ref().map(|_| Kind::Labels),
            shot.grid.as_ref().map(|_| Kind::Grid),
        ];
        Some(json!({
            "memory": memory,
            "name": name,
            "width": self.size.0,
            "height": self.size.1,
            "frames_per_s": (count - 1.0) / (last - first).as_secs_f32().max(f32::EPSILON),
            "latency_ms": self.frames.iter().map(|(_, ms)| ms).sum::<f32>() / count,
            "silent_s": last.elapsed().as_secs_f32(),
            "dropped_frames": self.dropped_frames,
            "voters": self.voters,
            "lesson": self.lesson.result().as_str_name(),
            "reason": self.lesson.reason,
            "shot": self.shots,
            "pictures": pictures.into_iter().flatten().collect::<Vec<_>>(),
            "grid_length_m": shot.grid.as_ref().map(|grid| (grid.width as f32 * grid.resolution_m).round()),
        }))
    }
}
