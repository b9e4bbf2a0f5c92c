//! ClassifyStream, which has a route of its own so that it can do its own [framing](super::framing).
//!
//! A reply is computed only when the transport asks for one, so a client that stops reading costs
//! no processor time, and gets the newest frame's answer when it reads again.

use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use bytes::Bytes;
use farfield_proto::{ClassifyResponse, FrameError};
use http_body::Frame;
use http_body_util::StreamBody;
use tonic::Status;

use super::framing;
use super::mailbox::{Arrival, Mailbox};
use crate::admission::Turn;
use crate::call::Call;
use crate::error::Refusal;
use crate::node::Node;
use crate::reply_body::trailers;

pub const PATH: &str = "/farfield.v1.ModelMemory/ClassifyStream";

struct Stream {
    node: Arc<Node>,
    call: Call,
    mailbox: Mailbox,
}

pub async fn serve(
    State(node): State<Arc<Node>>,
    Extension(call): Extension<Call>,
    frames: Body,
) -> impl IntoResponse {
    let stop = node.stopping.child_token();
    let stream = Arc::new(Stream { node, call, mailbox: Mailbox::default() });
    let reader = {
        let (stream, stop) = (stream.clone(), stop.clone());
        async move {
            let Stream { node, call, mailbox } = &*stream;
            mailbox.end(tokio::select! {
                ended = mailbox.fill(frames, &call.ticket, node) => ended,
                refusal = call.caller.revoked() => Err(refusal.into()),
                () = stop.cancelled() => Err(Refusal::Stopping.into()),
            });
        }
    };
    tokio::spawn(reader);
    let replies = futures_util::stream::unfold(Some((stream, stop.drop_guard())), async |open| {
        let (stream, stop_reading) = open?;
        // A task of its own, because the transport stops polling when the client stops reading, and a
        // turn handed to a future that nobody polls would be a core lost to every other robot.
        let next = tokio::spawn(stream.clone().next_reply()).await;
        Some(match next.unwrap_or_else(|error| Err(Refusal::Internal(error.to_string()).into())) {
            Ok(Some(reply)) => (Ok(Frame::data(reply)), Some((stream, stop_reading))),
            Ok(None) => (trailers(&Status::ok("")), None),
            Err(status) => (trailers(&status), None),
        })
    });
    ([(header::CONTENT_TYPE, "application/grpc")], Body::new(StreamBody::new(replies)))
}

impl Stream {
    async fn next_reply(self: Arc<Self>) -> Result<Option<Bytes>, Status> {
        while let Some(robot) = self.mailbox.waiting_robot().await? {
            // The frame is taken after the wait for a core, so that it is the newest by then.
            let turn = self.node.scheduler.wait(self.call.robot_key(&robot)).await?;
            let Some((arrival, dropped_frames)) = self.mailbox.take() else { continue };
            return match arrival {
                Ok(arrival) => self.answer(arrival, turn, dropped_frames).await,
                Err(refusal) => self.not_answered(refusal, dropped_frames, ClassifyResponse::default()),
            }
            .map(Some);
        }
        Ok(None)
    }

    async fn answer(&self, arrival: Arrival, turn: Turn, dropped_frames: u32) -> Result<Bytes, Status> {
        let Arrival { request, ticket, at } = arrival;
        let echo = crate::wire::echo(request.frame.as_ref());
        let work = move |node: &Node, call: &Call| {
            let reply = node.classify(call, &request, turn, at, dropped_frames)?;
            drop(request);
            call.ticket.make_room(0)?;
            Ok(call.ticket.clone().attach_to(framing::encode(&reply)))
        };
        let answer = self.node.off_thread(&Call { ticket, ..self.call.clone() }, work).await;
        answer.or_else(|refusal| self.not_answered(refusal, dropped_frames, echo))
    }

    fn not_answered(
        &self,
        why: Refusal,
        dropped_frames: u32,
        echo: ClassifyResponse,
    ) -> Result<Bytes, Status> {
        let status = self.node.refuse(why);
        if status.code() == tonic::Code::Unauthenticated {
            return Err(status);
        }
        Ok(framing::encode(&ClassifyResponse {
            summary: format!("not answered: {}", status.message()),
            error: Some(FrameError { code: status.code().into(), message: status.message().into() }),
            dropped_frames,
            ..echo
        }))
    }
}
