use std::convert::Infallible;
use std::time::Duration;

use farfield_store::Store;
use futures_util::future::select_all;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::connection::{Connection, Connector, retry_delay};
use crate::lane::Lane;
use crate::status::StatusBoard;
use crate::stream::FleetStream;
use crate::subjects::Subjects;
use crate::{FleetError, Settings, Status};

/// Sharing that keeps failing on a live link waits up to this many times longer between tries.
const MAX_BACKOFF: u32 = 8;
/// Sharing that lasted this long did not fail for the same reason as before.
const HEALTHY_AFTER: Duration = Duration::from_secs(3);

/// A handle on the task that shares a store. Clones share it.
#[derive(Clone)]
pub struct Fleet {
    store: Store,
    board: StatusBoard,
    stopped: CancellationToken,
}

impl Fleet {
    /// Checks the settings, and shares in the background until `stop`. It never waits for NATS.
    /// Call it within a Tokio runtime.
    pub fn start(store: Store, settings: &Settings, stop: CancellationToken) -> Result<Self, FleetError> {
        let (connector, subjects) = (Connector::new(settings)?, Subjects::new(&settings.name)?);
        let (board, (grow, log_grew)) = (StatusBoard::default(), watch::channel(()));
        store.on_change(move || grow.send_replace(()));
        let lane =
            |filter| Lane::new(store.clone(), board.clone(), log_grew.clone(), subjects.clone(), filter);
        let lanes = subjects.filters(&settings.memories)?.into_iter().map(lane).collect();

        let mut node = Node { lanes, subjects, settings: settings.clone(), board: board.clone() };
        let (node_id, stopped) = (store.node_id().to_owned(), CancellationToken::new());
        let running = stopped.clone().drop_guard();
        tokio::spawn(async move {
            stop.run_until_cancelled(node.run(&connector, &node_id)).await;
            node.finish().await;
            drop(running);
        });
        Ok(Self { store, board, stopped })
    }

    pub fn status(&self) -> Status {
        self.board.status(self.store.log_end())
    }

    /// Ends once sharing has been told to stop and has saved its place. Close the store after it.
    pub async fn stopped(&self) {
        self.stopped.cancelled().await;
    }
}

struct Node {
    lanes: Vec<Lane>,
    subjects: Subjects,
    settings: Settings,
    board: StatusBoard,
}

impl Node {
    async fn run(&mut self, connector: &Connector, node_id: &str) -> Infallible {
        let board = self.board.clone();
        let Connection { client, mut up } = self.idle_until(connector.connect(node_id, &board)).await;
        let mut backoff = 1;
        loop {
            self.idle_until(async { drop(up.wait_for(|&up| up).await) }).await;
            let started = Instant::now();
            let error = tokio::select! {
                Err(error) = self.share(&client) => error,
                _ = up.changed() => FleetError::nats("reach NATS", "the connection was lost"),
            };
            board.all_closed();
            board.fail(error);
            backoff = if started.elapsed() > HEALTHY_AFTER { 1 } else { MAX_BACKOFF.min(backoff + 1) };
            let pause = async {
                tokio::select! {
                    () = sleep(retry_delay() * backoff) => {}
                    Ok(()) = up.changed() => {}
                }
            };
            self.idle_until(pause).await;
        }
    }

    async fn share(&mut self, client: &async_nats::Client) -> Result<Infallible, FleetError> {
        let (subjects, settings) = (self.subjects.clone(), self.settings.clone());
        let stream = self.idle_until(FleetStream::open(client, &subjects, &settings)).await?;
        // Not `try_join_all`: above 30 futures it yields in order, and so hides all errors but the first's.
        select_all(self.lanes.iter_mut().map(|lane| Box::pin(lane.run(client, &stream)))).await.0
    }

    async fn idle_until<T>(&mut self, event: impl Future<Output = T>) -> T {
        tokio::select! {
            outcome = event => outcome,
            (never, ..) = select_all(self.lanes.iter_mut().map(|lane| Box::pin(lane.idle()))) => match never {},
        }
    }

    async fn finish(mut self) {
        self.board.all_closed();
        for lane in &mut self.lanes {
            if let Err(error) = lane.save().await {
                tracing::warn!(%error, "cannot save the checkpoint in the fleet's stream; some will be read again");
            }
        }
    }
}
