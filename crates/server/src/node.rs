use farfield_fleet::Fleet;
use farfield_store::Store;
use farfield_terrain::{Cpu, Methods};
use tokio_util::sync::CancellationToken;
use tonic::{Code, Status};

use crate::Settings;
use crate::access::Access;
use crate::admission::{Intake, Turns};
use crate::error::Refusal;
use crate::metrics::Metrics;
use crate::usage::Usage;
use crate::view::Live;

/// Everything that requests share. `frames` and `manage` hold what it does.
pub struct Node {
    pub settings: Settings,
    pub methods: Methods,
    pub simd: &'static str,
    /// With every core that the node may use.
    pub cpu: Cpu,
    pub store: Store,
    pub fleet: Option<Fleet>,
    pub access: Access,
    pub intake: Intake,
    pub turns: Turns,
    pub usage: Usage,
    pub live: Live,
    pub metrics: Metrics,
    pub stopping: CancellationToken,
}

impl Node {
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
