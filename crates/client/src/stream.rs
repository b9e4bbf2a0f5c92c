use farfield_proto::{ClassifyRequest, ClassifyResponse};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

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

async fn exchange(
    client: &Client,
    link: Option<Link>,
    request: ClassifyRequest,
) -> Result<(Link, ClassifyResponse), Status> {
    let mut link = match link {
        Some(link) => link,
        None => {
            let (frames, outbox) = mpsc::channel(1);
            Link {
                frames,
                replies: client.stub().classify_stream(ReceiverStream::new(outbox)).await?.into_inner(),
            }
        }
    };
    // If the stream has ended, the read below says why.
    let _ = link.frames.send(request).await;
    let reply =
        link.replies.message().await?.ok_or_else(|| Status::unavailable("the server ended the stream"))?;
    Ok((link, reply))
}
