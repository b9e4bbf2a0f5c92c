//! Each calling thread has helpers of its own, so that one robot's frame never waits behind another's.

use std::cell::{Cell, RefCell, RefMut};
use std::sync::Arc;

use crate::board::{Board, Help, PLACES};
use crate::helper::{Helper, Loan};

#[derive(Default)]
struct Team {
    board: Arc<Board>,
    helpers: RefCell<Vec<Helper>>,
    offers_open: Cell<usize>,
}

thread_local!(static TEAM: Team = Team::default());

impl Team {
    /// At least `count` helpers, or as many as can be started.
    fn hired(&self, count: usize) -> RefMut<'_, Vec<Helper>> {
        let mut helpers = self.helpers.borrow_mut();
        let missing = helpers.len()..count;
        helpers.extend(missing.map_while(|number| Helper::start(number, self.board.clone()).ok()));
        helpers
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
            team.hired(count).iter().take(count).for_each(Helper::wake);
            task()
        })
    })
}

/// Lends a core to this thread's helper of this number, counted from zero. `None` if it cannot be started.
pub fn lend_core(helper: usize) -> Option<Loan> {
    TEAM.with(|team| team.hired(helper + 1).get(helper).map(Helper::lend_core))
}
