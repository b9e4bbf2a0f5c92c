use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    /// NATS answers, and the fleet's stream is open.
    pub connected: bool,
    /// Messages that this node has yet to read, when it last heard, or to read again once its disk has room.
    pub lag: u64,
    /// Changes here that have yet to be seen in the stream.
    pub outbox: u64,
    /// Messages that are malformed, or that only a newer release can read.
    pub set_aside: u64,
    /// What last went wrong, until the node has caught up again.
    pub last_error: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub struct LaneStatus {
    pub lag: u64,
    pub outbox: u64,
    pub set_aside: u64,
    /// The outbox is counted up to this position of the log.
    pub scanned: u64,
    pub in_step: bool,
}

/// Where the fleet's tasks post their state.
#[derive(Clone, Default)]
pub struct StatusBoard(Arc<Mutex<Posts>>);

#[derive(Default)]
struct Posts {
    lanes: BTreeMap<String, LaneStatus>,
    /// The lanes that have an open consumer.
    open_lanes: BTreeSet<String>,
    /// The errors logged since the node was last in step.
    logged: BTreeSet<String>,
    last_error: Option<String>,
}

impl StatusBoard {
    pub fn status(&self, log_end: u64) -> Status {
        let posts = self.0.lock();
        let total = |count: fn(&LaneStatus) -> u64| posts.lanes.values().map(count).sum();
        // Whoever waits for an empty outbox must not be told so just after a write.
        let uncounted = posts.lanes.values().map(|lane| log_end.saturating_sub(lane.scanned)).max();
        Status {
            connected: !posts.open_lanes.is_empty() && posts.open_lanes.len() == posts.lanes.len(),
            lag: total(|lane| lane.lag),
            outbox: total(|lane| lane.outbox) + uncounted.unwrap_or(0),
            set_aside: total(|lane| lane.set_aside),
            last_error: posts.last_error.clone(),
        }
    }

    pub fn post(&self, filter: &str, lane: LaneStatus) {
        let mut posts = self.0.lock();
        posts.lanes.insert(filter.into(), lane);
        if posts.lanes.values().all(|lane| lane.in_step) && posts.last_error.take().is_some() {
            posts.logged.clear();
            tracing::info!("in step with the fleet again");
        }
    }

    pub fn lane_opened(&self, filter: &str) {
        let mut posts = self.0.lock();
        if posts.open_lanes.insert(filter.into()) && posts.open_lanes.len() == posts.lanes.len() {
            tracing::info!("connected to the fleet");
        }
    }

    pub fn all_closed(&self) {
        let mut posts = self.0.lock();
        posts.open_lanes.clear();
        posts.lanes.values_mut().for_each(|lane| lane.in_step = false);
    }

    /// Logs an error once, however often it repeats.
    pub fn fail(&self, error: impl ToString) {
        let (error, mut posts) = (error.to_string(), self.0.lock());
        posts.last_error = Some(error.clone());
        if posts.logged.insert(error.clone()) {
            tracing::warn!(error, "sharing is held up; this node keeps learning and answering");
        }
    }
}
