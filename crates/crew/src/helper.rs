//! One thread that takes work from a board.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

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
    sleep: Mutex<Sleep>,
    is_lent: AtomicBool,
    is_recalled: AtomicBool,
    is_dismissed: AtomicBool,
}

/// Under one lock, so that a helper is steered only while it is sure to undo that on waking.
#[derive(Default)]
struct Sleep {
    is_asleep: bool,
    placement: Placement,
}

/// A core lent to one helper. Until this is dropped, the helper spins between steps rather than sleep.
#[must_use]
pub struct Loan(Arc<State>);

impl Helper {
    pub fn start(number: usize, board: Arc<Board>) -> std::io::Result<Self> {
        let state = Arc::<State>::default();
        let own = state.clone();
        let thread =
            std::thread::Builder::new().name("helper".into()).spawn(move || own.serve(number, &board))?;
        Ok(Self { thread: thread.thread().clone(), state })
    }

    pub fn wake(&self) {
        let mut sleep = self.state.sleep.lock();
        if !self.state.is_recalled.load(SeqCst) && std::mem::take(&mut sleep.is_asleep) {
            sleep.placement.steer_from_this_core();
            drop(sleep);
            self.thread.unpark();
        }
    }

    pub fn lend_core(&self) -> Loan {
        self.state.is_lent.store(true, SeqCst);
        self.wake();
        Loan(self.state.clone())
    }
}

impl Loan {
    /// The helper finishes the part that it has, and leaves the rest to the others. Any thread may ask.
    pub fn recall(&self) {
        self.0.is_recalled.store(true, SeqCst);
        self.0.is_lent.store(false, SeqCst);
    }
}

impl State {
    fn take_parts(&self, number: usize, board: &Board) {
        while !self.is_recalled.load(SeqCst) {
            if !board.take_part(number) {
                return;
            }
        }
    }

    fn serve(&self, number: usize, board: &Board) {
        self.sleep.lock().placement.adopt_this_thread();
        while !self.is_dismissed.load(SeqCst) {
            let seen = board.version();
            self.take_parts(number, board);
            let (idle_since, has_news) = (Instant::now(), || board.version() != seen);
            while !has_news() && self.is_lent.load(SeqCst) && idle_since.elapsed() < SPIN_FOR {
                // Any other thread that wants this core may have it.
                std::thread::yield_now();
            }
            if !has_news() {
                self.sleep.lock().is_asleep = true;
                // An offer made just before that found nobody to wake.
                if !has_news() {
                    std::thread::park();
                }
                let mut sleep = self.sleep.lock();
                sleep.is_asleep = false;
                sleep.placement.release();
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

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.is_lent.store(false, SeqCst);
        self.0.is_recalled.store(false, SeqCst);
    }
}
