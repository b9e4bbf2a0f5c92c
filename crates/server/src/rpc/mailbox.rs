//! A stream's incoming frames, kept fresh: one waits, and a newer one takes its place.

use std::time::Instant;

use axum::body::Body;
use farfield_proto::ClassifyRequest;
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::Notify;
use tonic::Status;

use super::framing::MessageReader;
use crate::admission::Ticket;
use crate::error::Refusal;
use crate::node::Node;

#[derive(Default)]
pub struct Mailbox {
    slot: Mutex<Slot>,
    changed: Notify,
}

#[derive(Default)]
struct Slot {
    /// A frame that there was no room for is still owed a reply.
    newest: Option<Result<Arrival, Refusal>>,
    dropped: u32,
    ended: Option<Result<(), Status>>,
}

pub struct Arrival {
    pub request: ClassifyRequest,
    /// Of this frame and its reply alone.
    pub ticket: Ticket,
    pub at: Instant,
}

impl Mailbox {
    pub async fn fill(&self, body: Body, stream: &Ticket, node: &Node) -> Result<(), Status> {
        let mut messages = MessageReader::new(body);
        while let Some(length) = messages.next_length().await? {
            let ticket = stream.for_one_message();
            let room = ticket.make_room(length).or_else(|refusal| match refusal {
                // The waiting frame was about to give way to this one.
                Refusal::Busy(_) if self.replace(None, node) => ticket.make_room(length),
                refusal => Err(refusal),
            });
            let arrival = match room {
                Ok(()) => {
                    let request = ClassifyRequest::decode(messages.read(length).await?)
                        .map_err(|error| Status::internal(error.to_string()))?;
                    Ok(Arrival { request, ticket, at: Instant::now() })
                }
                Err(busy @ Refusal::Busy(_)) => messages.skip(length).await.map(|()| Err(busy))?,
                Err(too_large) => return Err(node.refuse(too_large)),
            };
            self.replace(Some(arrival), node);
        }
        Ok(())
    }

    pub fn end(&self, how: Result<(), Status>) {
        self.slot.lock().ended = Some(how);
        self.changed.notify_one();
    }

    /// The robot named by the waiting frame, once there is one. `None` when the stream is over.
    pub async fn waiting_robot(&self) -> Result<Option<String>, Status> {
        loop {
            match &*self.slot.lock() {
                Slot { newest: Some(Ok(frame)), .. } => return Ok(Some(frame.request.robot.clone())),
                Slot { newest: Some(Err(_)), .. } => return Ok(Some(String::new())),
                Slot { ended: Some(ended), .. } => return ended.clone().map(|()| None),
                _ => {}
            }
            self.changed.notified().await;
        }
    }

    /// The waiting frame, and how many have been dropped since the last one taken.
    pub fn take(&self) -> Option<(Result<Arrival, Refusal>, u32)> {
        let mut slot = self.slot.lock();
        Some((slot.newest.take()?, std::mem::take(&mut slot.dropped)))
    }

    /// True if that dropped a frame.
    fn replace(&self, newest: Option<Result<Arrival, Refusal>>, node: &Node) -> bool {
        let mut slot = self.slot.lock();
        let dropped = std::mem::replace(&mut slot.newest, newest).is_some();
        if dropped {
            slot.dropped = slot.dropped.saturating_add(1);
            node.metrics.dropped();
        }
        self.changed.notify_one();
        dropped
    }
}
