use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::error::Refusal;

/// Shares the cores among robots by the time that each has used: the next turn goes to whoever has
/// had least. Idle cores are lent to large frames, but no turn waits for a lent core.
/// The [`AdmissionLimiter`](super::AdmissionLimiter) bounds the queue.
#[derive(Clone)]
pub struct FairScheduler(Arc<Mutex<Queue>>);

struct Queue {
    /// With no turn of their own.
    idle_cores: usize,
    lent_cores: usize,
    waiting: Vec<(Arc<str>, oneshot::Sender<Turn>)>,
    /// Each robot's core time. One that has been away starts again from `floor`, with no credit.
    used: HashMap<Arc<str>, Duration>,
    floor: Duration,
}

/// The right to compute, on one core, until dropped.
pub struct Turn {
    scheduler: FairScheduler,
    robot: Arc<str>,
    borrowed_cores: usize,
    started: Instant,
}

/// More robots than this are remembered only while they are ahead of the rest.
const REMEMBERED_ROBOTS: usize = 1024;

impl FairScheduler {
    pub fn new(cores: usize) -> Self {
        let queue = Queue {
            idle_cores: cores,
            lent_cores: 0,
            waiting: Vec::new(),
            used: HashMap::new(),
            floor: Duration::ZERO,
        };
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
                scheduler: self.clone(),
                robot,
                borrowed_cores: 0,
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
    /// Borrows idle cores, or returns them, to have `wanted` in all. Gives how many it has.
    pub fn borrow_cores(&mut self, wanted: usize) -> usize {
        let mut queue = self.scheduler.0.lock();
        queue.lent_cores -= self.borrowed_cores;
        self.borrowed_cores = wanted.saturating_sub(1).min(queue.idle_cores.saturating_sub(queue.lent_cores));
        queue.lent_cores += self.borrowed_cores;
        1 + self.borrowed_cores
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.borrow_cores(1);
        let mut queue = self.scheduler.0.lock();
        let floor = queue.floor;
        queue.idle_cores += 1;
        *queue.used.entry(self.robot.clone()).or_insert(floor) += self.started.elapsed();
        if queue.used.len() > REMEMBERED_ROBOTS {
            queue.used.retain(|_, used| *used > floor);
        }
        if queue.used.len() > REMEMBERED_ROBOTS {
            // Callers that come once and go never raise the floor.
            queue.used.clear();
        }
        drop(queue);
        self.scheduler.hand_out();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_newcomer_goes_before_a_greedy_robots_backlog() {
        let scheduler = FairScheduler::new(1);
        let running = scheduler.wait("greedy".into()).now_or_never().unwrap();
        let mut backlog: Vec<_> = (0..5).map(|_| Box::pin(scheduler.wait("greedy".into()))).collect();
        assert!(backlog.iter_mut().all(|waiter| waiter.now_or_never().is_none()));
        let mut newcomer = Box::pin(scheduler.wait("newcomer".into()));
        assert!(newcomer.as_mut().now_or_never().is_none());
        std::thread::sleep(Duration::from_millis(1));
        drop(running);
        assert!(backlog.iter_mut().all(|waiter| waiter.now_or_never().is_none()));
        assert!(newcomer.now_or_never().is_some());
        assert!(backlog[0].as_mut().now_or_never().is_some());
    }

    #[test]
    fn a_turn_borrows_only_idle_cores_and_keeps_nobody_waiting_for_them() {
        let scheduler = FairScheduler::new(3);
        let wait = || scheduler.wait("robot".into()).now_or_never().map(Result::unwrap);
        let (mut wide, mut other) = (wait().unwrap(), wait().unwrap());
        assert_eq!((wide.borrow_cores(8), other.borrow_cores(8)), (2, 1));
        assert_eq!((wide.borrow_cores(1), other.borrow_cores(8)), (1, 2));
        let third = wait().unwrap();
        assert!(wait().is_none());
        drop((wide, other, third));
        assert_eq!(wait().unwrap().borrow_cores(8), 3);
    }
}
