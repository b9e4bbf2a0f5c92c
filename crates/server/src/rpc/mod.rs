//! The RPCs: each waits for its turn if it computes, and leaves the async threads to do its work.

mod framing;
mod mailbox;
mod prune;
pub mod stream;
mod transfer;

use std::sync::Arc;
use std::time::Instant;

use farfield_proto::model_memory_server::ModelMemory;
use farfield_proto::*;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use tonic::{Request, Response, Status, Streaming};

use crate::admission::Turn;
use crate::call::Call;
use crate::error::Refusal;
use crate::node::Node;

pub struct Service(pub Arc<Node>);

type Reply<T> = Result<Response<T>, Status>;

fn open<T>(request: Request<T>) -> Result<(Call, T), Refusal> {
    let (_, mut extensions, message) = request.into_parts();
    Ok((extensions.remove().ok_or_else(|| Refusal::Internal("a call missed the gate".into()))?, message))
}

impl Service {
    fn reply<T>(&self, result: Result<T, Refusal>) -> Reply<T> {
        result.map(Response::new).map_err(|refusal| self.0.refuse(refusal))
    }

    /// For work that is light on the processor, though it may wait for the disk.
    async fn manage<In: Send + 'static, Out: Send + 'static>(
        &self,
        request: Request<In>,
        work: fn(&Node, &Call, In) -> Result<Out, Refusal>,
    ) -> Reply<Out> {
        let (call, message) = open(request)?;
        self.reply(self.0.off_thread(&call, move |node, call| work(node, call, message)).await)
    }

    async fn compute<In: Send + 'static, Out: Send + 'static>(
        &self,
        request: Request<In>,
        robot: fn(&In) -> &str,
        work: impl FnOnce(&Node, &Call, &In, Turn) -> Result<Out, Refusal> + Send + 'static,
    ) -> Reply<Out> {
        let (call, message) = open(request)?;
        let turn = self.0.scheduler.wait(call.robot_key(robot(&message))).await?;
        self.reply(self.0.off_thread(&call, move |node, call| work(node, call, &message, turn)).await)
    }
}

#[tonic::async_trait]
impl ModelMemory for Service {
    type ClassifyStreamStream = BoxStream<'static, Result<ClassifyResponse, Status>>;
    type ExportModelsStream = BoxStream<'static, Result<ExportModelsResponse, Status>>;
    type PruneModelsStreamStream = BoxStream<'static, Result<PruneModelsProgress, Status>>;

    async fn train_model(&self, request: Request<TrainModelRequest>) -> Reply<TrainModelResponse> {
        self.compute(request, |request| &request.robot, Node::train).await
    }

    async fn score_models(&self, request: Request<ScoreModelsRequest>) -> Reply<ScoreModelsResponse> {
        self.compute(request, |request| &request.robot, Node::score).await
    }

    async fn classify(&self, request: Request<ClassifyRequest>) -> Reply<ClassifyResponse> {
        let arrived = Instant::now();
        let work =
            move |node: &Node, call: &Call, request: &_, turn| node.classify(call, request, turn, arrived, 0);
        self.compute(request, |request| &request.robot, work).await
    }

    async fn classify_stream(
        &self,
        _: Request<Streaming<ClassifyRequest>>,
    ) -> Reply<Self::ClassifyStreamStream> {
        self.reply(Err(Refusal::Internal(format!("{} has a route of its own", stream::PATH))))
    }

    async fn get_map(&self, request: Request<GetMapRequest>) -> Reply<GetMapResponse> {
        self.manage(request, Node::get_map).await
    }

    async fn reset_map(&self, request: Request<ResetMapRequest>) -> Reply<ResetMapResponse> {
        self.manage(request, Node::reset_map).await
    }

    async fn list_models(&self, request: Request<ListModelsRequest>) -> Reply<ListModelsResponse> {
        self.manage(request, Node::list_models).await
    }

    async fn get_model(&self, request: Request<GetModelRequest>) -> Reply<GetModelResponse> {
        self.manage(request, Node::get_model).await
    }

    async fn list_memories(&self, request: Request<ListMemoriesRequest>) -> Reply<ListMemoriesResponse> {
        self.manage(request, |node, call, _| Ok(node.list_memories(call))).await
    }

    async fn get_server_info(&self, request: Request<GetServerInfoRequest>) -> Reply<GetServerInfoResponse> {
        self.manage(request, |node, call, _| Ok(node.info(call))).await
    }

    async fn get_fleet_status(
        &self,
        request: Request<GetFleetStatusRequest>,
    ) -> Reply<GetFleetStatusResponse> {
        self.manage(request, |node, _, _| Ok(node.fleet_status())).await
    }

    async fn delete_models(&self, request: Request<DeleteModelsRequest>) -> Reply<DeleteModelsResponse> {
        self.manage(request, Node::delete_models).await
    }

    async fn prune_models(&self, request: Request<PruneModelsRequest>) -> Reply<PruneModelsResponse> {
        let (call, request) = open(request)?;
        let reports = prune::run(self.0.clone(), call, request);
        let last = reports.try_fold(None, async |_, report| Ok(report.result)).await;
        self.reply(last.map(Option::unwrap_or_default))
    }

    async fn prune_models_stream(
        &self,
        request: Request<PruneModelsRequest>,
    ) -> Reply<Self::PruneModelsStreamStream> {
        let ((call, request), node) = (open(request)?, self.0.clone());
        let reports = prune::run(node.clone(), call, request);
        Ok(Response::new(reports.map_err(move |refusal| node.refuse(refusal)).boxed()))
    }

    async fn set_learning_paused(
        &self,
        request: Request<SetLearningPausedRequest>,
    ) -> Reply<SetLearningPausedResponse> {
        self.manage(request, Node::set_learning_paused).await
    }

    async fn export_models(&self, request: Request<ExportModelsRequest>) -> Reply<Self::ExportModelsStream> {
        let (call, request) = open(request)?;
        self.reply(transfer::export(self.0.clone(), call, &request).map(StreamExt::boxed))
    }

    async fn import_models(
        &self,
        request: Request<Streaming<ImportModelsRequest>>,
    ) -> Reply<ImportModelsResponse> {
        let (call, mut pieces) = open(request)?;
        let first = pieces.message().await?.unwrap_or_default();
        self.reply(transfer::import(&self.0, &call, first, pieces).await)
    }
}
