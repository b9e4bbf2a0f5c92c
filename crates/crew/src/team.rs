//! Each calling thread has helpers of its own, so that one robot's frame never waits behind another's.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use crate::board::{Board, Help, PLACES};
use crate::helper::{Helper, Watch};

#[derive(Default)]
struct Team {
    board: Arc<Board>,
    helpers: RefCell<Vec<Helper>>,
    offers_open: Cell<usize>,
}

thread_local!(static TEAM: Team = Team::default());

impl Team {
    /// Visits the first `count` helpers, or as many as can be started.
    fn call(&self, count: usize, visit: impl FnMut(&Helper)) {
        let mut helpers = self.helpers.borrow_mut();
        let missing = helpers.len()..count;
        helpers.extend(missing.map_while(|number| Helper::start(number, self.board.clone()).ok()));
        helpers.iter().take(count).for_each(visit);
    }
}

/// Up to `count` helpers may each run `help`, any number of times, until `task` is over.
pub fn with_help<R>(count: usize, help: Help, task: impl FnOnce() -> R) -> R {
    struct Open<'a>(&'a Cell<usize>);
    impl Drop for Open<'_> {
        fn drop(&mut self) {
            self.0.update(|open| open - 1);
        }
    }

    if count == 0 || TEAM.with(|team| team.offers_open.get() == PLACES) {
        return task();
    }
    TEAM.with(|team| {
        let place = team.offers_open.replace(team.offers_open.get() + 1);
        let _open = Open(&team.offers_open);
        team.board.offer(place, count, help, || {
            team.call(count, Helper::wake);
            task()
        })
    })
}

/// Until this is dropped, the calling thread's helpers spin between its steps rather than sleep.
#[must_use]
pub struct Awake {
    _watches: Vec<Watch>,
}

impl Awake {
    pub fn new(cores: usize) -> Self {
        let mut watches = Vec::new();
        TEAM.with(|team| team.call(cores.saturating_sub(1), |helper| watches.push(helper.watch())));
        Self { _watches: watches }
    }
}
