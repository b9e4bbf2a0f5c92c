//! Makes a helper wake on another core than its caller's.
//!
//! Linux often wakes a lightly loaded thread beside its waker, and moves it only after a frame is over.
//! This is a hint: where it is refused, as in a sandbox, the work is done all the same.

pub use system::Placement;

#[cfg(target_os = "linux")]
mod system {
    use rustix::thread::{CpuSet, Pid, gettid, sched_getaffinity, sched_getcpu, sched_setaffinity};

    #[derive(Default)]
    pub struct Placement {
        thread: Option<Pid>,
        /// While it is steered, the cores that it may go back to.
        allowed: Option<CpuSet>,
    }

    impl Placement {
        pub fn adopt_this_thread(&mut self) {
            self.thread = Some(gettid());
        }

        pub fn steer_from_this_core(&mut self) {
            let (Some(thread), Ok(allowed)) = (self.thread, sched_getaffinity(None)) else { return };
            let (mut others, here) = (allowed, sched_getcpu());
            if here < CpuSet::MAX_CPU {
                others.unset(here);
                self.allowed = sched_setaffinity(Some(thread), &others).is_ok().then_some(allowed);
            }
        }

        /// On the helper's thread, so that it can leave a core that turns out to be busy.
        pub fn release(&mut self) {
            if let Some(allowed) = self.allowed.take() {
                let _ = sched_setaffinity(None, &allowed);
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    #[derive(Default)]
    pub struct Placement;

    impl Placement {
        pub fn adopt_this_thread(&mut self) {}
        pub fn steer_from_this_core(&mut self) {}
        pub fn release(&mut self) {}
    }
}
