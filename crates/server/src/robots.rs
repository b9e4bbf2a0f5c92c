//! Each robot's own state, for as long as it keeps sending frames.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use farfield_engine::RobotState;
use farfield_store::MemoryName;
use parking_lot::Mutex;

/// Far more than one node can serve at once. Past it, the robot that has been silent longest is forgotten.
pub const MOST_ROBOTS: usize = 1024;
/// Long enough for a change of battery.
pub const FORGET_AFTER: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub struct Robots(Mutex<HashMap<(MemoryName, Arc<str>), Entry>>);

struct Entry {
    seen: Instant,
    state: Arc<Mutex<RobotState>>,
}

impl Entry {
    fn is_recent(&self) -> bool {
        self.seen.elapsed() < FORGET_AFTER
    }
}

impl Robots {
    /// Looking does not keep it from being forgotten.
    pub fn find(&self, memory: &MemoryName, robot: Arc<str>) -> Option<Arc<Mutex<RobotState>>> {
        self.0
            .lock()
            .get(&(memory.clone(), robot))
            .filter(|entry| entry.is_recent())
            .map(|entry| entry.state.clone())
    }

    /// A new one, for a robot that is not remembered.
    pub fn state(&self, memory: &MemoryName, robot: Arc<str>) -> Arc<Mutex<RobotState>> {
        let (mut robots, key, now) = (self.0.lock(), (memory.clone(), robot), Instant::now());
        if !robots.get(&key).is_some_and(Entry::is_recent) {
            robots.retain(|_, entry| entry.is_recent());
            let oldest =
                robots.values().map(|entry| entry.seen).min().filter(|_| robots.len() >= MOST_ROBOTS);
            robots.retain(|_, entry| Some(entry.seen) != oldest);
        }
        let entry = robots.entry(key).or_insert_with(|| Entry { seen: now, state: Arc::default() });
        entry.seen = now;
        entry.state.clone()
    }
}
