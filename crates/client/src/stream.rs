use std::mem::take;

use farfield_proto::model_memory_client::ModelMemoryClient;
use farfield_proto::{ClassifyRequest, ClassifyResponse};
use futures_util::{Stream, StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::body::Body;
use tonic::codegen::http::Request;
use tonic::{Status, Streaming};
use tower::ServiceExt;

use crate::pieces::pieces;
use crate::retry::RetryPolicy;
use crate::{Client, Error};

/// One camera's stream: a frame in, its reply out. It reopens itself when the link breaks.
///
/// Take the camera's newest frame for each call, and no frame ever waits in a queue.
pub struct FrameStream {
    client: Client,
    link: Option<Link>,
}

struct Link {
    frames: mpsc::Sender<ClassifyRequest>,
    replies: Streaming<ClassifyResponse>,
}

impl FrameStream {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, link: None }
    }

    /// A bad frame gives [`Error::Refused`], and the stream goes on.
    pub async fn classify(&mut self, request: ClassifyRequest) -> Result<ClassifyResponse, Error> {
        let mut policy = RetryPolicy::new(&self.client.options);
        loop {
            // The link is given back only with a reply, so a late reply never meets the next frame.
            let exchange = exchange(&self.client, self.link.take(), request.clone());
            if let Some((link, mut reply)) = policy.attempt(exchange).await? {
                self.link = Some(link);
                return match reply.error.take() {
                    Some(error) => Err(Error::Refused { code: error.code.into(), message: error.message }),
                    None => Ok(reply),
                };
            }
        }
    }
}

impl Client {
    /// A bare `ClassifyStream` call, for a caller that does not wait for each reply. It is never reopened.
    ///
    /// Unlike the [stub](Self::stub)'s, it does not copy the frames' pixels.
    pub async fn classify_stream(
        &self,
        requests: impl Stream<Item = ClassifyRequest> + Send + 'static,
    ) -> Result<Streaming<ClassifyResponse>, Status> {
        let pieces = requests.flat_map(|request| stream::iter(pieces(request)));
        let mut body = Body::new(StreamBody::new(pieces.map(|piece| Ok::<_, Status>(Frame::data(piece)))));
        // The generated client makes the headers and reads the replies, but sends this body in place of its own.
        let service = self
            .authorised
            .clone()
            .map_request(move |request: Request<Body>| request.map(|_| take(&mut body)));
        let mut stub = ModelMemoryClient::new(service).max_decoding_message_size(usize::MAX);
        Ok(stub.classify_stream(stream::empty()).await?.into_inner())
    }
}

async fn exchange(
    client: &Client,
    link: Option<Link>,
    request: ClassifyRequest,
) -> Result<(Link, ClassifyResponse), Status> {
    let mut link = match link {
        Some(link) => link,
        None => {
            let (frames, outbox) = mpsc::channel(1);
            Link { frames, replies: client.classify_stream(ReceiverStream::new(outbox)).await? }
        }
    };
    // If the stream has ended, the read below says why.
    let _ = link.frames.send(request).await;
    let reply =
        link.replies.message().await?.ok_or_else(|| Status::unavailable("the server ended the stream"))?;
    Ok((link, reply))
}
