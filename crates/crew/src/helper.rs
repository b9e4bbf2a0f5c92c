//! One thread that takes work from a board.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crate::board::Board;
use crate::placement::Placement;

/// Beside a longer step that cannot be shared, waking again costs less than spinning.
const SPIN_FOR: Duration = Duration::from_millis(1);

/// Its thread ends when it is dropped.
pub struct Helper {
    thread: Thread,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    placement: Placement,
    /// How many reasons it has to look for work without sleeping.
    watches: AtomicUsize,
    is_asleep: AtomicBool,
    is_dismissed: AtomicBool,
}

/// Keeps a helper looking for work.
pub struct Watch(Arc<State>);

impl Helper {
    pub fn start(number: usize, board: Arc<Board>) -> std::io::Result<Self> {
        let state = Arc::<State>::default();
        let own = state.clone();
        let thread =
            std::thread::Builder::new().name("helper".into()).spawn(move || own.serve(number, &board))?;
        Ok(Self { thread: thread.thread().clone(), state })
    }

    pub fn wake(&self) {
        if self.state.is_asleep.swap(false, SeqCst) {
            self.state.placement.steer_from_this_core();
            self.thread.unpark();
        }
    }

    pub fn watch(&self) -> Watch {
        self.state.watches.fetch_add(1, SeqCst);
        self.wake();
        Watch(self.state.clone())
    }
}

impl State {
    fn serve(&self, number: usize, board: &Board) {
        self.placement.adopt_this_thread();
        while !self.is_dismissed.load(SeqCst) {
            let seen = board.version();
            board.help(number);
            let idle_since = Instant::now();
            while board.version() == seen && self.watches.load(SeqCst) > 0 && idle_since.elapsed() < SPIN_FOR
            {
                std::hint::spin_loop();
            }
            if board.version() == seen {
                self.is_asleep.store(true, SeqCst);
                // An offer made just before that found nobody to wake.
                if board.version() == seen {
                    std::thread::park();
                }
                self.is_asleep.store(false, SeqCst);
                self.placement.release();
            }
        }
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.state.is_dismissed.store(true, SeqCst);
        self.thread.unpark();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.watches.fetch_sub(1, SeqCst);
    }
}
