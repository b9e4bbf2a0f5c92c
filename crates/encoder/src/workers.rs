//! Keeps a run of the network to the one core that its caller holds.
//!
//! RTen spreads its work over whichever rayon pool it is called in. So each run gets a pool of one thread,
//! and its caller sleeps meanwhile.

use std::sync::mpsc;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The idle pools: as many as there have ever been runs at once.
#[derive(Default)]
pub struct Workers(Mutex<Vec<ThreadPool>>);

impl Workers {
    pub fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let idle = self.0.lock().pop();
        let pool = idle.unwrap_or_else(|| {
            let pool = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "encoder".into());
            // A panic fails its own frame, below, and not the process.
            pool.panic_handler(drop).build().expect("a thread can be started")
        });
        // With `install`, a caller that is itself one of rayon's threads would take up other work while it waited.
        let (sender, receiver) = mpsc::channel();
        pool.spawn(move || drop(sender.send(work())));
        let result = receiver.recv();
        self.0.lock().push(pool);
        result.expect("the network runs on any input")
    }
}

#[test]
fn each_run_has_one_thread_and_runs_do_not_wait_for_each_other() {
    let (workers, both) = (Workers::default(), std::sync::Arc::new(std::sync::Barrier::new(2)));
    std::thread::scope(|scope| {
        for both in [both.clone(), both] {
            scope.spawn(|| assert_eq!(workers.run(move || (both.wait(), rayon::current_num_threads()).1), 1));
        }
    });
    workers.run(|| ());
    assert_eq!(workers.0.lock().len(), 2);
}
