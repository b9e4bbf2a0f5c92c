use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use farfield_crew::Loan;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::error::Refusal;

/// Shares the cores among robots by the time that each has used: the next turn goes to whoever has
/// had least. Idle cores are lent to large frames, and taken back for the next turn.
/// The [`Intake`](super::Intake) bounds the queue.
#[derive(Clone)]
pub struct Turns(Arc<Mutex<Queue>>);

struct Queue {
    /// With no turn of their own.
    idle_cores: usize,
    /// At most one for each idle core.
    loans: Vec<Arc<Loan>>,
    waiting: Vec<(Arc<str>, oneshot::Sender<Turn>)>,
    /// Each robot's core time. One that has been away starts again from `floor`, with no credit.
    used: HashMap<Arc<str>, Duration>,
    floor: Duration,
}

/// The right to compute, on one core, until dropped.
pub struct Turn {
    turns: Turns,
    robot: Arc<str>,
    /// With those that have been recalled, whose helpers stay idle until the turn ends.
    loans: Vec<Arc<Loan>>,
    started: Instant,
}

/// More robots than this are remembered only while they are ahead of the rest.
const REMEMBERED_ROBOTS: usize = 1024;

impl Turns {
    pub fn new(cores: usize) -> Self {
        let queue = Queue {
            idle_cores: cores,
            loans: Vec::new(),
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
            if queue.loans.len() > queue.idle_cores {
                queue.loans.pop().inspect(|loan| loan.recall());
            }
            queue.floor = used;
            queue.used.insert(robot.clone(), used);
            drop(queue);
            // If the caller has just gone, the turn comes back here and its drop frees the core.
            let _ =
                waiter.send(Turn { turns: self.clone(), robot, loans: Vec::new(), started: Instant::now() });
        }
    }
}

impl Queue {
    fn used_by(&self, robot: &str) -> Duration {
        self.used.get(robot).map_or(self.floor, |&used| used.max(self.floor))
    }
}

impl Turn {
    /// Borrows idle cores for the calling thread, or returns them, to have `wanted` in all. Gives how many it has.
    pub fn borrow_cores(&mut self, wanted: usize) -> usize {
        let mut queue = self.turns.0.lock();
        for spare in self.loans.drain(wanted.saturating_sub(1).min(self.loans.len())..) {
            queue.loans.retain(|loan| !Arc::ptr_eq(loan, &spare));
        }
        while 1 + self.loans.len() < wanted && queue.loans.len() < queue.idle_cores {
            let Some(loan) = farfield_crew::lend_core(self.loans.len()).map(Arc::new) else { break };
            queue.loans.push(loan.clone());
            self.loans.push(loan);
        }
        1 + self.loans.len()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.borrow_cores(1);
        let mut queue = self.turns.0.lock();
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
    fn a_turn_borrows_only_idle_cores_and_keeps_nobody_waiting_for_them() {
        let turns = Turns::new(3);
        let wait = || turns.wait("robot".into()).now_or_never().map(Result::unwrap);
        let (mut wide, mut other) = (wait().unwrap(), wait().unwrap());
        assert_eq!((wide.borrow_cores(8), other.borrow_cores(8)), (2, 1));
        assert_eq!((wide.borrow_cores(1), other.borrow_cores(8)), (1, 2));
        let third = wait().unwrap();
        assert!(turns.0.lock().loans.is_empty() && wait().is_none());
        drop((wide, other, third));
        assert_eq!(wait().unwrap().borrow_cores(8), 3);
    }
}
