//! A stream's incoming frames, kept fresh: one waits for each camera, and a newer one takes its place.

use std::collections::VecDeque;
use std::time::Instant;

use axum::body::Body;
use farfield_proto::frame::NearField;
use farfield_proto::{ClassifyRequest, RangeImage};
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::Notify;
use tonic::Status;

use super::framing::MessageReader;
use crate::admission::Ticket;
use crate::error::Refusal;
use crate::node::Node;

/// More cameras than a robot has. Past it, the frame that has waited longest is dropped.
const MOST_CAMERAS: usize = 16;

#[derive(Default)]
pub struct Mailbox {
    slot: Mutex<Slot>,
    changed: Notify,
}

#[derive(Default)]
struct Slot {
    /// In the order of their turns. A frame that there was no room for is still owed a reply.
    waiting: VecDeque<Result<Arrival, Refusal>>,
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
        let (mut messages, mut offset) = (MessageReader::new(body), 0);
        while let Some(length) = messages.next_length().await? {
            let ticket = stream.for_one_message();
            let room = ticket.make_room(length).or_else(|refusal| match refusal {
                // A waiting frame was most likely about to give way to this one.
                Refusal::Busy(_) if self.slot.lock().drop_frame(0, node) => ticket.make_room(length),
                refusal => Err(refusal),
            });
            let arrival = match room {
                Ok(()) => {
                    let request = ClassifyRequest::decode(messages.read_at(offset, length).await?)
                        .map_err(|error| Status::internal(error.to_string()))?;
                    offset = aligning_offset(&request, offset);
                    Ok(Arrival { request, ticket, at: Instant::now() })
                }
                Err(busy @ Refusal::Busy(_)) => messages.skip(length).await.map(|()| Err(busy))?,
                Err(too_large) => return Err(node.refuse(too_large)),
            };
            self.put(arrival, node);
        }
        Ok(())
    }

    pub fn end(&self, how: Result<(), Status>) {
        self.slot.lock().ended = Some(how);
        self.changed.notify_one();
    }

    /// The robot named by the next frame, once there is one. `None` when the stream is over.
    pub async fn waiting_robot(&self) -> Result<Option<String>, Status> {
        loop {
            {
                let slot = self.slot.lock();
                match (slot.waiting.front(), &slot.ended) {
                    (Some(next), _) => return Ok(Some(names(next).0.into())),
                    (None, Some(ended)) => return ended.clone().map(|()| None),
                    (None, None) => {}
                }
            }
            self.changed.notified().await;
        }
    }

    /// The next frame, and how many have been dropped since the last one taken.
    pub fn take(&self) -> Option<(Result<Arrival, Refusal>, u32)> {
        let mut slot = self.slot.lock();
        Some((slot.waiting.pop_front()?, std::mem::take(&mut slot.dropped)))
    }

    /// A frame takes the turn of the one that it replaces, so that a fast camera starves no other.
    fn put(&self, arrival: Result<Arrival, Refusal>, node: &Node) {
        let mut slot = self.slot.lock();
        let own = slot.waiting.iter().position(|waiting| names(waiting).1 == names(&arrival).1);
        let replaced = own.or((slot.waiting.len() == MOST_CAMERAS).then_some(0));
        if let Some(turn) = replaced {
            slot.drop_frame(turn, node);
        }
        let turn = own.unwrap_or(slot.waiting.len());
        slot.waiting.insert(turn, arrival);
        self.changed.notify_one();
    }
}

impl Slot {
    /// True if there was one.
    fn drop_frame(&mut self, turn: usize, node: &Node) -> bool {
        let dropped = self.waiting.remove(turn).is_some();
        if dropped {
            self.dropped = self.dropped.saturating_add(1);
            node.metrics.dropped();
        }
        dropped
    }
}

/// Where `request`, which was read at `offset` in its buffer, should have been read for its range samples to be
/// aligned. A camera's next frame is laid out alike, and aligned samples need no copy.
fn aligning_offset(request: &ClassifyRequest, offset: usize) -> usize {
    match request.frame.as_ref().and_then(|frame| frame.near_field.as_ref()) {
        Some(
            NearField::Depth(RangeImage { image: Some(image), .. })
            | NearField::Disparity(RangeImage { image: Some(image), .. }),
        ) => offset.wrapping_sub(image.data.as_ptr().addr()) % align_of::<f32>(),
        _ => offset,
    }
}

/// Its robot's and its camera's.
fn names(arrival: &Result<Arrival, Refusal>) -> (&str, &str) {
    let Ok(Arrival { request, .. }) = arrival else { return ("", "") };
    (&request.robot, request.frame.as_ref().map_or("", |frame| &frame.frame_name))
}
