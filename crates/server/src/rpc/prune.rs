//! A prune that runs for as long as its caller waits, and reports how far it has got.

use std::sync::Arc;
use std::time::Duration;

use farfield_proto::{PruneModelsProgress, PruneModelsRequest};
use futures_util::Stream;
use tokio::sync::watch;

use crate::call::Call;
use crate::error::Refusal;
use crate::node::Node;

/// Often enough for a progress bar. Reports also keep a client's deadline from passing.
const REPORT_EVERY: Duration = Duration::from_millis(200);

/// The last item holds the result. Dropping the stream cancels the prune.
pub fn run(
    node: Arc<Node>,
    call: Call,
    request: PruneModelsRequest,
) -> impl Stream<Item = Result<PruneModelsProgress, Refusal>> {
    let (report, progress) = watch::channel(PruneModelsProgress::default());
    // It takes no turn: on one core, that would stop the robot's frames for seconds.
    let pruning = Box::pin(async move {
        node.off_thread(&call, move |node, call| node.prune_models(call, &request, &report)).await
    });
    futures_util::stream::try_unfold(Some((pruning, progress)), async |running| {
        let Some((mut pruning, progress)) = running else { return Ok(None) };
        let result = tokio::time::timeout(REPORT_EVERY, &mut pruning).await.ok().transpose()?;
        let so_far = progress.borrow().clone();
        let running = result.is_none().then_some((pruning, progress));
        Ok(Some((PruneModelsProgress { result, ..so_far }, running)))
    })
}
