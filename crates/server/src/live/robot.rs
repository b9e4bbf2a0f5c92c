//! What one robot's card says.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use farfield_geometry::Pose;
use farfield_proto::{ClassifyResponse, Lesson};
use serde::Serialize;
use serde_json::{Value, json};

use super::pace::Pace;
use super::{Shot, WATCHED_FOR};

/// Past it, the camera that has been silent longest is forgotten.
const MOST_CAMERAS: usize = 8;
/// The track has a point for each metre, and is long enough to wind across the map.
const TRACK_STEP_M: f64 = 1.0;
const TRACK_POINTS: usize = 200;
/// Long enough to read, when only some of a camera's frames are refused.
const REFUSAL_SHOWN_FOR: Duration = Duration::from_secs(10);
/// Each frame's share of the latency that is shown.
const SMOOTHING: f32 = 0.2;

#[derive(Default)]
pub struct Robot {
    pub cameras: BTreeMap<String, Camera>,
    /// When a page last had its card.
    pub listed: Option<Instant>,
    /// In the map's frame, oldest first.
    pub track_m: VecDeque<[f64; 2]>,
    answered_frames: u64,
    dropped_frames: u64,
    refused_frames: u64,
    latency_ms: Option<f32>,
    voters: usize,
    lesson: Option<Lesson>,
}

#[derive(Default)]
pub struct Camera {
    pub shot: Option<Arc<Shot>>,
    /// When a refusal of its frames was last logged.
    pub logged: Option<Instant>,
    shots: u64,
    pose: Presence,
    ground: Presence,
    size: Option<(usize, usize)>,
    answers: Pace,
    refusals: Pace,
    reason: String,
}

/// Of something that a camera's frames may have, and may lose.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Presence {
    #[default]
    Never,
    Present,
    Lost,
}

impl Presence {
    fn update(&mut self, is_present: bool) {
        if is_present {
            *self = Self::Present;
        } else if *self == Self::Present {
            *self = Self::Lost;
        }
    }
}

/// In the order of the page's cards.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Refused,
    Live,
    Stale,
}

impl Robot {
    pub fn answer(
        &mut self,
        size: (usize, usize),
        pose: Option<Pose>,
        reply: &ClassifyResponse,
        shot: Option<Shot>,
    ) {
        let took_ms = reply.timings.unwrap_or_default().total_ms;
        self.latency_ms = Some(self.latency_ms.map_or(took_ms, |ms| ms + SMOOTHING * (took_ms - ms)));
        self.answered_frames += 1;
        self.dropped_frames += u64::from(reply.dropped_frames);
        (self.voters, self.lesson) = (reply.models.len(), reply.lesson.clone());
        if !reply.map_started.is_empty() {
            self.track_m.clear();
        }
        if let Some(pose) = pose {
            self.extend_track([pose.x_m, pose.y_m]);
        }
        if shot.is_some() {
            self.listed.get_or_insert_with(Instant::now);
        } else if !self.is_watched() {
            self.drop_shots();
        }

        let camera = self.camera(&reply.frame_name);
        camera.answers.tick(Instant::now());
        camera.size = Some(size);
        camera.pose.update(pose.is_some());
        camera.ground.update(reply.plane.is_some());
        if let Some(shot) = shot {
            (camera.shot, camera.shots) = (Some(Arc::new(shot)), camera.shots + 1);
        }
    }

    pub fn refuse(&mut self, camera: &str, reason: &str, dropped_frames: u32) -> &mut Camera {
        self.refused_frames += 1;
        self.dropped_frames += u64::from(dropped_frames);
        let camera = self.camera(camera);
        camera.refusals.tick(Instant::now());
        reason.clone_into(&mut camera.reason);
        camera
    }

    pub fn is_watched(&self) -> bool {
        self.listed.is_some_and(|at| at.elapsed() < WATCHED_FOR)
    }

    pub fn drop_shots(&mut self) {
        self.cameras.values_mut().for_each(|camera| camera.shot = None);
    }

    pub fn was_answered(&self) -> bool {
        self.answered_frames > 0
    }

    pub fn silence(&self, now: Instant) -> Duration {
        self.cameras.values().filter_map(Camera::heard).max().map_or(Duration::MAX, |heard| now - heard)
    }

    /// Live while any of its cameras is.
    pub fn state(&self, now: Instant) -> State {
        let any = |state: &State| self.cameras.values().any(|camera| camera.state(now) == *state);
        [State::Live, State::Refused].into_iter().find(any).unwrap_or(State::Stale)
    }

    pub fn describe(&self, memory: &str, name: &str, now: Instant) -> Value {
        let rates = self.cameras.values().filter_map(|camera| camera.answers.frames_per_s(now));
        json!({
            "memory": memory,
            "name": name,
            "state": self.state(now),
            "silent_s": self.silence(now).as_secs_f32(),
            "frames_per_s": rates.reduce(|sum, rate| sum + rate),
            "latency_ms": self.latency_ms,
            "answered_frames": self.answered_frames,
            "dropped_frames": self.dropped_frames,
            "refused_frames": self.refused_frames,
            "voters": self.voters,
            "lesson": self.lesson.as_ref().map(|lesson| lesson.result().as_str_name()),
            "reason": self.lesson.as_ref().map(|lesson| &lesson.reason),
            "has_map": self.cameras.values().any(|camera| camera.pose == Presence::Present),
            "cameras": Vec::from_iter(self.cameras.iter().map(|(name, camera)| camera.describe(name, now))),
        })
    }

    fn extend_track(&mut self, [x_m, y_m]: [f64; 2]) {
        if self.track_m.back().is_none_or(|last| (x_m - last[0]).hypot(y_m - last[1]) >= TRACK_STEP_M) {
            self.track_m.push_back([x_m, y_m]);
        }
        self.track_m.drain(..self.track_m.len().saturating_sub(TRACK_POINTS));
    }

    fn camera(&mut self, name: &str) -> &mut Camera {
        let name = super::camera_name(name);
        if self.cameras.len() == MOST_CAMERAS && !self.cameras.contains_key(name) {
            let oldest = self.cameras.values().map(Camera::heard).min().flatten();
            self.cameras.retain(|_, camera| camera.heard() != oldest);
        }
        self.cameras.entry(name.into()).or_default()
    }
}

impl Camera {
    fn heard(&self) -> Option<Instant> {
        self.answers.latest().max(self.refusals.latest())
    }

    fn is_refused(&self) -> bool {
        self.refusals.latest() > self.answers.latest()
    }

    fn state(&self, now: Instant) -> State {
        match self.answers.is_flowing(now) {
            true => State::Live,
            false if self.is_refused() && self.refusals.is_flowing(now) => State::Refused,
            false => State::Stale,
        }
    }

    fn describe(&self, name: &str, now: Instant) -> Value {
        let is_recent = self.refusals.latest().is_some_and(|at| now - at < REFUSAL_SHOWN_FOR);
        json!({
            "name": name,
            "state": self.state(now),
            "size": self.size,
            "pose": self.pose,
            "ground": self.ground,
            "refusal": (self.is_refused() || is_recent).then_some(&self.reason),
            "shot": self.shots,
            "pictures": self.shot.as_ref().map(|shot| shot.kinds()).unwrap_or_default(),
        })
    }
}
