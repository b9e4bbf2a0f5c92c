//! A store and its fleet task, in this process.

use std::path::Path;
use std::time::{Duration, Instant};

use farfield_fleet::{Fleet, Settings};
use farfield_store::Store;
use tokio_util::sync::CancellationToken;

use crate::nats::Nats;
use crate::samples::name;

pub struct Node {
    pub store: Store,
    pub fleet: Fleet,
    stop: CancellationToken,
}

pub fn settings(nats: &Nats) -> Settings {
    Settings { urls: vec![nats.url()], ..Settings::default() }
}

impl Node {
    pub fn start(folder: impl AsRef<Path>, settings: &Settings) -> Self {
        let store = Store::open(folder, farfield_store::Settings::default()).unwrap();
        let stop = CancellationToken::new();
        Self { fleet: Fleet::start(store.clone(), settings, stop.clone()).unwrap(), store, stop }
    }

    pub async fn stop(self) {
        self.stop.cancel();
        self.fleet.stopped().await;
        self.store.close();
    }

    pub fn count(&self, memory: &str) -> usize {
        self.store.snapshot(&name(memory)).len()
    }
}

/// Waits until each node is in step with the stream, and `done` holds for it.
pub async fn until(nodes: &[&Node], done: impl Fn(&Node) -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    let settled = |node: &&Node| {
        let status = node.fleet.status();
        done(node) && status.connected && status.lag + status.outbox == 0
    };
    while !nodes.iter().all(settled) {
        let states =
            || nodes.iter().map(|node| (node.fleet.status(), node.store.memories())).collect::<Vec<_>>();
        assert!(Instant::now() < deadline, "{:#?}", states());
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
