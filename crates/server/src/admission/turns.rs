use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use farfield_terrain::{Awake, Cpu};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::error::Refusal;

/// Shares the cores among robots by the time that each has used: the next turn goes to whoever has
/// had least. A lone robot gets them all. The [`Intake`](super::Intake) bounds the queue.
#[derive(Clone)]
pub struct Turns(Arc<Mutex<Queue>>);

struct Queue {
    idle_cores: usize,
    waiting: Vec<(Arc<str>, oneshot::Sender<Turn>)>,
    /// Each robot's core time. One that has been away starts again from `floor`, with no credit.
    used: HashMap<Arc<str>, Duration>,
    floor: Duration,
}

/// The right to compute, on one core or more, until dropped.
pub struct Turn {
    turns: Turns,
    robot: Arc<str>,
    cores: usize,
    helpers: Option<Awake>,
    started: Instant,
}

/// More robots than this are remembered only while they are ahead of the rest.
const REMEMBERED_ROBOTS: usize = 1024;

impl Turns {
    pub fn new(cores: usize) -> Self {
        let queue =
            Queue { idle_cores: cores, waiting: Vec::new(), used: HashMap::new(), floor: Duration::ZERO };
        Self(Arc::new(Mutex::new(queue)))
    }

    pub async fn wait(&self, robot: Arc<str>) -> Result<Turn, Refusal> {
        let (sender, receiver) = oneshot::channel();
        {
            let mut queue = self.0.lock();
            queue.waiting.retain(|(_, waiter)| !waiter.is_closed());
            queue.waiting.push((robot, sender));
        }
        self.hand_out();
        receiver.await.map_err(|_| Refusal::Stopping)
    }

    fn hand_out(&self) {
        loop {
            let mut queue = self.0.lock();
            let next = queue
                .waiting
                .iter()
                .enumerate()
                .map(|(place, (robot, _))| (queue.used_by(robot), place))
                .min();
            let Some((used, place)) = next.filter(|_| queue.idle_cores > 0) else { return };
            let (robot, waiter) = queue.waiting.remove(place);
            queue.idle_cores -= 1;
            queue.floor = used;
            queue.used.insert(robot.clone(), used);
            drop(queue);
            // If the caller has just gone, the turn comes back here and its drop frees the core.
            let _ = waiter.send(Turn {
                turns: self.clone(),
                robot,
                cores: 1,
                helpers: None,
                started: Instant::now(),
            });
        }
    }
}

impl Queue {
    fn used_by(&self, robot: &str) -> Duration {
        self.used.get(robot).map_or(self.floor, |&used| used.max(self.floor))
    }
}

impl Turn {
    /// Takes idle cores until it has `wanted`, for the calling thread to share its work with.
    pub fn widen(&mut self, wanted: usize, machine: Cpu) -> Cpu {
        let mut queue = self.turns.0.lock();
        let extra = wanted.saturating_sub(self.cores).min(queue.idle_cores);
        queue.idle_cores -= extra;
        drop(queue);
        self.cores += extra;
        let cpu = Cpu { cores: self.cores, ..machine };
        if extra > 0 {
            self.helpers = Some(cpu.stay_awake());
        }
        cpu
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut queue = self.turns.0.lock();
        let floor = queue.floor;
        queue.idle_cores += self.cores;
        *queue.used.entry(self.robot.clone()).or_insert(floor) += self.started.elapsed() * self.cores as u32;
        if queue.used.len() > REMEMBERED_ROBOTS {
            queue.used.retain(|_, used| *used > floor);
        }
        if queue.used.len() > REMEMBERED_ROBOTS {
            // Callers that come once and go never raise the floor.
            queue.used.clear();
        }
        drop(queue);
        self.turns.hand_out();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_newcomer_goes_before_a_greedy_robots_backlog() {
        let turns = Turns::new(1);
        let running = turns.wait("greedy".into()).now_or_never().unwrap();
        let mut backlog: Vec<_> = (0..5).map(|_| Box::pin(turns.wait("greedy".into()))).collect();
        assert!(backlog.iter_mut().all(|waiter| waiter.now_or_never().is_none()));
        let mut newcomer = Box::pin(turns.wait("newcomer".into()));
        assert!(newcomer.as_mut().now_or_never().is_none());
        std::thread::sleep(Duration::from_millis(1));
        drop(running);
        assert!(backlog.iter_mut().all(|waiter| waiter.now_or_never().is_none()));
        assert!(newcomer.now_or_never().is_some());
        assert!(backlog[0].as_mut().now_or_never().is_some());
    }

    #[test]
    fn a_turn_takes_only_idle_cores_and_returns_them() {
        let turns = Turns::new(3);
        let wait = || turns.wait("robot".into()).now_or_never().map(Result::unwrap);
        let (mut wide, other) = (wait().unwrap(), wait().unwrap());
        assert_eq!(wide.widen(8, Cpu::best()).cores, 2);
        assert!(wait().is_none());
        drop((wide, other));
        assert_eq!(wait().unwrap().widen(8, Cpu::best()).cores, 3);
    }
}
