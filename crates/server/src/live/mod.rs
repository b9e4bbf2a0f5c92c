//! Each robot's latest frame, kept only while somebody is looking.

mod from_above;
mod shot;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use farfield_proto::{ClassifyResponse, Lesson};
use farfield_store::MemoryName;
pub use from_above::FromAbove;
use parking_lot::Mutex;
use serde_json::{Value, json};
pub use shot::{Kind, Shot};

const WATCHED_FOR: Duration = Duration::from_secs(3);
const SHOT_EVERY: Duration = Duration::from_millis(200);
const FORGET_AFTER: Duration = Duration::from_secs(60);
const MAX_ROBOTS: usize = 64;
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
    previous_shot: Option<Arc<Shot>>,
    shots: u64,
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
            robot.previous_shot = robot.shot.replace(Arc::new(shot));
            robot.shots += 1;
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

    /// The shot of that number, so that a page's pictures match, or else the latest.
    pub fn shot(&self, memory: MemoryName, robot: String, number: Option<u64>) -> Option<Arc<Shot>> {
        let watch = self.0.lock();
        let robot = watch.robots.get(&(memory, robot))?;
        let is_previous = number.is_some_and(|number| number < robot.shots);
        robot.previous_shot.clone().filter(|_| is_previous).or_else(|| robot.shot.clone())
    }
}

impl Robot {
    fn describe(&self, memory: &MemoryName, name: &str) -> Option<Value> {
        let (shot, first, last) = (self.shot.as_ref()?, self.frames.front()?.0, self.frames.back()?.0);
        let count = self.frames.len() as f32;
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
            "pictures": shot.kinds(),
            "grid_length_m": shot.grid_length_m(),
        }))
    }
}
