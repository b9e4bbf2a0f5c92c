//! What the live view shows of each robot. Its figures are always kept, and its pictures only while
//! somebody is looking.

mod from_above;
mod pace;
mod robot;
mod shot;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use farfield_geometry::Pose;
use farfield_proto::ClassifyResponse;
use farfield_store::{MAX_NAME_BYTES, MemoryName};
pub use from_above::FromAbove;
use parking_lot::Mutex;
use robot::Robot;
use serde_json::Value;
pub use shot::{Kind, Shot};

use crate::robots::{FORGET_AFTER, MOST_ROBOTS};

const WATCHED_FOR: Duration = Duration::from_secs(3);
const SHOT_EVERY: Duration = Duration::from_millis(200);
/// This also bounds the memory that pictures take.
const MOST_LISTED: usize = 64;
/// A camera that goes on being refused is logged again after this long.
const LOG_CAMERA_EVERY: Duration = Duration::from_secs(60);
/// Over all robots, so that ever new names cannot fill the log.
const LOG_EVERY: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Live(Mutex<Roster>);

#[derive(Default)]
struct Roster {
    robots: BTreeMap<(MemoryName, String), Robot>,
    watched: Option<Instant>,
    logged: Option<Instant>,
}

impl Live {
    pub fn wants_shot(&self, memory: &MemoryName, robot: &str, camera: &str) -> bool {
        let roster = self.0.lock();
        if !is_within(roster.watched, WATCHED_FOR) {
            return false;
        }
        let Some(robot) = roster.robots.get(&(memory.clone(), robot.into())) else {
            return roster.robots.len() < MOST_LISTED;
        };
        let shot = robot.cameras.get(camera_name(camera)).and_then(|camera| camera.shot.as_ref());
        robot.is_watched() && !is_within(shot.map(|shot| shot.taken), SHOT_EVERY)
    }

    pub fn record(
        &self,
        memory: &MemoryName,
        robot: &str,
        size: (usize, usize),
        pose: Option<Pose>,
        reply: &ClassifyResponse,
        shot: Option<Shot>,
    ) {
        self.0.lock().robot(memory, robot).answer(size, pose, reply, shot);
    }

    /// Says whether this refusal is due a line in the log.
    pub fn refuse(
        &self,
        memory: &MemoryName,
        robot: &str,
        camera: &str,
        reason: &str,
        dropped_frames: u32,
    ) -> bool {
        let (mut roster, now) = (self.0.lock(), Some(Instant::now()));
        let is_quiet = !is_within(roster.logged, LOG_EVERY);
        let camera = roster.robot(memory, robot).refuse(camera, reason, dropped_frames);
        let is_due = is_quiet && !is_within(camera.logged, LOG_CAMERA_EVERY);
        if is_due {
            camera.logged = now;
            roster.logged = now;
        }
        is_due
    }

    /// The cards of the readable memories' robots, and how many such robots there are. The pictures of those
    /// that are listed are taken for a few seconds more.
    pub fn watch(&self, may_read: impl Fn(&MemoryName) -> bool) -> (Vec<Value>, usize) {
        let (mut roster, now) = (self.0.lock(), Instant::now());
        roster.watched = Some(now);
        roster.forget_the_long_silent(now);
        let mut readable =
            Vec::from_iter(roster.robots.iter_mut().filter(|((memory, _), _)| may_read(memory)));
        readable.sort_by_cached_key(|(_, robot)| robot.state(now));
        let count = readable.len();
        let cards = readable.into_iter().take(MOST_LISTED).map(|((memory, name), robot)| {
            robot.listed = Some(now);
            robot.describe(memory.as_str(), name, now)
        });
        let cards = cards.collect();
        roster.robots.values_mut().filter(|robot| !robot.is_watched()).for_each(Robot::drop_shots);
        (cards, count)
    }

    pub fn shot(&self, memory: MemoryName, robot: String, camera: &str) -> Option<Arc<Shot>> {
        self.0.lock().robots.get(&(memory, robot))?.cameras.get(camera)?.shot.clone()
    }

    pub fn track_m(&self, memory: MemoryName, robot: String) -> Vec<[f64; 2]> {
        self.0
            .lock()
            .robots
            .get(&(memory, robot))
            .map(|robot| robot.track_m.clone().into())
            .unwrap_or_default()
    }
}

impl Roster {
    /// When the roster is full, a robot that was never answered makes room first, and then the longest silent.
    fn robot(&mut self, memory: &MemoryName, name: &str) -> &mut Robot {
        let (key, now) = ((memory.clone(), name.to_owned()), Instant::now());
        if !self.robots.contains_key(&key) {
            self.forget_the_long_silent(now);
            let least =
                self.robots.iter().max_by_key(|(_, robot)| (!robot.was_answered(), robot.silence(now)));
            if let Some(least) =
                least.filter(|_| self.robots.len() >= MOST_ROBOTS).map(|(key, _)| key.clone())
            {
                self.robots.remove(&least);
            }
        }
        self.robots.entry(key).or_default()
    }

    fn forget_the_long_silent(&mut self, now: Instant) {
        self.robots.retain(|_, robot| robot.silence(now) < FORGET_AFTER);
    }
}

fn is_within(at: Option<Instant>, time: Duration) -> bool {
    at.is_some_and(|at| at.elapsed() < time)
}

/// A refused frame's name may be of any length.
pub fn camera_name(frame_name: &str) -> &str {
    &frame_name[..frame_name.floor_char_boundary(MAX_NAME_BYTES)]
}
