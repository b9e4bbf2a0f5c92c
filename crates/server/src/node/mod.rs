//! What a node does for an admitted call. It knows nothing of the gate or the transport.

mod frames;
mod lessons;
mod manage;
mod maps;
mod status;
mod watching;

use std::sync::Arc;

use farfield_engine::Engine;
use farfield_fleet::Fleet;
use farfield_parallel::Cpu;
use farfield_store::Store;
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};

use crate::access::Access;
use crate::admission::{AdmissionLimiter, FairScheduler};
use crate::call::Call;
use crate::error::Refusal;
use crate::live::Live;
use crate::metrics::Metrics;
use crate::robots::Robots;
use crate::settings::Settings;
use crate::usage::Usage;

/// Everything that requests share.
pub struct Node {
    pub settings: Settings,
    pub engine: Engine,
    pub robots: Robots,
    pub simd: &'static str,
    /// With every core that the node may use.
    pub cpu: Cpu,
    pub store: Store,
    pub fleet: Option<Fleet>,
    pub access: Access,
    pub limiter: AdmissionLimiter,
    pub scheduler: FairScheduler,
    pub usage: Usage,
    pub live: Live,
    pub metrics: Metrics,
    pub stopping: CancellationToken,
}

impl Node {
    /// Runs `work` on a blocking thread. A panic there fails this request alone.
    pub async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        call: &Call,
        work: impl FnOnce(&Node, &Call) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (node, call) = (self.clone(), call.clone());
        let joined = tokio::task::spawn_blocking(move || work(&node, &call)).await;
        joined.map_err(|error| Refusal::Internal(error.to_string()))?
    }

    /// Counts and logs a refusal on its way out.
    pub fn refuse(&self, refusal: Refusal) -> Status {
        let status = Status::from(refusal);
        self.metrics.refused(status.code());
        match status.code() {
            Code::Internal | Code::DataLoss => tracing::error!("{}", status.message()),
            code => tracing::debug!(?code, reason = ?status.message(), "refused"),
        }
        status
    }
}
