//! The body of every gRPC reply.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use axum::body::Body;
use axum::http::HeaderMap;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http_body::Frame;
use tonic::Status;

use crate::admission::Ticket;

/// Keeps its call's place until the last byte is sent, and can be ended from outside.
pub struct ReplyBody {
    body: Body,
    ticket: Ticket,
    interruption: BoxFuture<'static, Status>,
}

impl ReplyBody {
    pub fn new(body: Body, ticket: Ticket, interruption: BoxFuture<'static, Status>) -> Self {
        Self { body, ticket, interruption }
    }
}

impl http_body::Body for ReplyBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        if let Poll::Ready(status) = self.interruption.poll_unpin(context) {
            (self.body, self.interruption) = (Body::empty(), std::future::pending().boxed());
            return Poll::Ready(Some(trailers(&status)));
        }
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        Poll::Ready(frame.map(|frame| Ok(frame?.map_data(|data| self.ticket.clone().attach_to(data)))))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}

/// What ends a gRPC reply.
pub fn trailers(status: &Status) -> Result<Frame<Bytes>, axum::Error> {
    let mut trailers = HeaderMap::new();
    status.add_header(&mut trailers).map_err(axum::Error::new)?;
    Ok(Frame::trailers(trailers))
}
