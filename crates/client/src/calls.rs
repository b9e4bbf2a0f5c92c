use std::sync::Arc;

use bytes::BytesMut;
use farfield_proto::*;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;
use tonic::{Response, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::connect::Authorised;
use crate::retry::RetryPolicy;
use crate::{Error, FrameStream, Options, Stub};

const IMPORT_PIECE_BYTES: usize = 256 << 10;

/// Cheap to clone; clones share one connection. Calls are retried, with capped backoff, while the
/// server cannot be reached. `proto/farfield/v1/service.proto` documents each.
#[derive(Clone)]
pub struct Client {
    pub(crate) options: Arc<Options>,
    channel: Channel,
    pub(crate) authorised: Authorised,
}

macro_rules! unary_calls {
    ($($name:ident($request:ty) -> $reply:ty;)*) => {$(
        pub async fn $name(&self, request: $request) -> Result<$reply, Error> {
            self.retry(|| async { self.stub().$name(Clone::clone(&request)).await }).await
        }
    )*};
}

impl Client {
    /// Does not wait for the server. Needs a tokio runtime.
    pub fn new(options: Options) -> Result<Self, Error> {
        let channel = options.channel()?;
        Ok(Self { authorised: options.authorised(channel.clone())?, channel, options: Arc::new(options) })
    }

    pub fn stream(&self) -> FrameStream {
        FrameStream::new(self.clone())
    }

    /// The generated client on this connection, with the token but no deadline or retries.
    pub fn stub(&self) -> Stub {
        Stub::new(self.authorised.clone()).max_decoding_message_size(usize::MAX)
    }

    unary_calls! {
        train_model(TrainModelRequest) -> TrainModelResponse;
        score_models(ScoreModelsRequest) -> ScoreModelsResponse;
        classify(ClassifyRequest) -> ClassifyResponse;
        get_map(GetMapRequest) -> GetMapResponse;
        reset_map(ResetMapRequest) -> ResetMapResponse;
        list_models(ListModelsRequest) -> ListModelsResponse;
        get_model(GetModelRequest) -> GetModelResponse;
        list_memories(ListMemoriesRequest) -> ListMemoriesResponse;
        get_server_info(GetServerInfoRequest) -> GetServerInfoResponse;
        get_fleet_status(GetFleetStatusRequest) -> GetFleetStatusResponse;
        delete_models(DeleteModelsRequest) -> DeleteModelsResponse;
        prune_models(PruneModelsRequest) -> PruneModelsResponse;
        set_learning_paused(SetLearningPausedRequest) -> SetLearningPausedResponse;
    }

    /// Every page of [`Client::list_models`].
    pub async fn all_models(&self, mut request: ListModelsRequest) -> Result<Vec<ModelInfo>, Error> {
        let mut models = Vec::new();
        loop {
            let page = self.list_models(request.clone()).await?;
            models.extend(page.models);
            if page.next_page_token.is_empty() {
                return Ok(models);
            }
            request.page_token = page.next_page_token;
        }
    }

    /// [`Client::prune_models`], for a large memory. The deadline holds for each report of progress.
    pub async fn prune_models_stream(
        &self,
        request: PruneModelsRequest,
        mut on_progress: impl FnMut(&PruneModelsProgress),
    ) -> Result<PruneModelsResponse, Error> {
        let mut reports =
            self.retry(|| async { self.stub().prune_models_stream(request.clone()).await }).await?;
        loop {
            let next = async { reports.message().await?.ok_or_else(|| Status::internal("no result came")) };
            let report = RetryPolicy::new(&self.options).once(next).await?;
            on_progress(&report);
            if let Some(result) = report.result {
                return Ok(result);
            }
        }
    }

    /// The standard health check, which needs no token.
    pub async fn is_serving(&self) -> Result<bool, Error> {
        let check =
            || async { HealthClient::new(self.channel.clone()).check(HealthCheckRequest::default()).await };
        Ok(self.retry(check).await?.status() == ServingStatus::Serving)
    }

    /// Writes the export file and returns its size. The deadline holds for each piece.
    pub async fn export_models(
        &self,
        request: ExportModelsRequest,
        mut file: impl AsyncWrite + Unpin,
    ) -> Result<u64, Error> {
        let mut pieces = self.retry(|| async { self.stub().export_models(request.clone()).await }).await?;
        let mut size = 0;
        while let Some(piece) = RetryPolicy::new(&self.options).once(pieces.message()).await? {
            file.write_all(&piece.data).await?;
            size += piece.data.len() as u64;
        }
        file.flush().await?;
        Ok(size)
    }

    /// Merges an export file, into and from the memories that `names` gives. The deadline holds for
    /// each piece. After a failure, import it again.
    pub async fn import_models(
        &self,
        names: ImportModelsRequest,
        mut file: impl AsyncRead + Unpin,
    ) -> Result<ImportModelsResponse, Error> {
        let (sender, pieces) = tokio::sync::mpsc::channel(1);
        let mut stub = self.stub();
        let mut call = std::pin::pin!(stub.import_models(ReceiverStream::new(pieces)));
        let feed = async {
            loop {
                let mut data = BytesMut::with_capacity(IMPORT_PIECE_BYTES);
                if file.read_buf(&mut data).await? == 0 {
                    return Ok::<_, Error>(());
                }
                let piece = ImportModelsRequest { data: data.freeze(), ..names.clone() };
                if !RetryPolicy::new(&self.options)
                    .once(async { Ok(sender.send(piece).await.is_ok()) })
                    .await?
                {
                    return Ok(());
                }
            }
        };
        let early = tokio::select! {
            fed = feed => fed.map(|()| None)?,
            reply = &mut call => Some(reply),
        };
        drop(sender);
        let reply = async { if let Some(reply) = early { reply } else { call.await } };
        Ok(RetryPolicy::new(&self.options).once(reply).await?.into_inner())
    }

    async fn retry<T, Call>(&self, call: impl Fn() -> Call) -> Result<T, Error>
    where
        Call: Future<Output = Result<Response<T>, Status>>,
    {
        let mut policy = RetryPolicy::new(&self.options);
        loop {
            if let Some(reply) = policy.attempt(call()).await? {
                return Ok(reply.into_inner());
            }
        }
    }
}
