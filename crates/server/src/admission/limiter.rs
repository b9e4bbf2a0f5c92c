use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use axum::body::Body;
use bytes::Bytes;
use http_body::Frame;
use parking_lot::Mutex;
use tonic::Status;

use super::shares::{Share, Shares};
use crate::error::Refusal;
use crate::settings::Limits;

/// gRPC puts a flag byte and a 32-bit length before each message.
pub const PREFIX_BYTES: usize = 5;

/// Bounds the calls in flight and their bytes, before any message is buffered.
pub struct AdmissionLimiter {
    calls: Shares,
    bytes: Shares,
    limits: Limits,
}

/// One call's place, and room for its request and reply. Given back when the last clone is dropped.
#[derive(Clone)]
pub struct Ticket(Arc<Places>);

struct Places {
    call: Arc<Share>,
    request_bytes: Mutex<Share>,
    reply_bytes: Mutex<Share>,
    message_limit: usize,
}

impl AdmissionLimiter {
    pub fn new(limits: Limits) -> Self {
        Self {
            calls: Shares::new(limits.calls_in_flight),
            bytes: Shares::new(limits.bytes_in_flight()),
            limits,
        }
    }

    pub fn admit(&self, caller: &Arc<str>) -> Result<Ticket, Refusal> {
        let mut call = self.calls.empty_share(caller.clone());
        if !call.resize(1) {
            return Err(Refusal::Busy("calls"));
        }
        let [request_bytes, reply_bytes] =
            [(); 2].map(|()| Mutex::new(self.bytes.empty_share(caller.clone())));
        Ok(Ticket(Arc::new(Places {
            call: Arc::new(call),
            request_bytes,
            reply_bytes,
            message_limit: self.limits.message_bytes(),
        })))
    }
}

impl Ticket {
    /// The same place, with room of its own, so that a stream holds none between its messages.
    pub fn for_one_message(&self) -> Self {
        let Places { call, request_bytes, message_limit, .. } = &*self.0;
        let [request_bytes, reply_bytes] = [(); 2].map(|()| Mutex::new(request_bytes.lock().sibling()));
        Self(Arc::new(Places {
            call: call.clone(),
            request_bytes,
            reply_bytes,
            message_limit: *message_limit,
        }))
    }

    /// Keeps the ticket for as long as the transport keeps these bytes, as it does for a client that is not reading.
    pub fn attach_to(self, bytes: Bytes) -> Bytes {
        Bytes::from_owner(Charged { bytes, _ticket: self })
    }

    /// A small request can ask for a large reply, and then not read it.
    pub fn make_room_for_reply(&self, bytes: usize) -> Result<(), Refusal> {
        self.0.reply_bytes.lock().resize(bytes).then_some(()).ok_or(Refusal::Busy("bytes"))
    }

    pub fn make_room(&self, message_bytes: usize) -> Result<(), Refusal> {
        let limit = self.0.message_limit;
        if message_bytes > limit {
            let problem =
                format!("expected at most {limit} bytes (limits.message_mib), but found {message_bytes}");
            return Err(Refusal::invalid("the request", problem));
        }
        self.0.request_bytes.lock().resize(message_bytes).then_some(()).ok_or(Refusal::Busy("bytes"))
    }
}

struct Charged {
    bytes: Bytes,
    _ticket: Ticket,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A body for tonic to read. Its buffer never shrinks, so the largest message is charged to the [`Ticket`],
/// as soon as its length is known.
pub struct MeteredBody {
    body: Body,
    ticket: Ticket,
    on_refusal: Box<dyn Fn(Refusal) -> Status + Send>,
    prefix: Vec<u8>,
    unread_bytes: usize,
    largest_bytes: usize,
}

impl MeteredBody {
    pub fn new(body: Body, ticket: Ticket, on_refusal: impl Fn(Refusal) -> Status + Send + 'static) -> Self {
        Self {
            body,
            ticket,
            on_refusal: Box::new(on_refusal),
            prefix: Vec::new(),
            unread_bytes: 0,
            largest_bytes: 0,
        }
    }

    fn meter(&mut self, mut data: &[u8]) -> Result<(), Refusal> {
        loop {
            let skipped = self.unread_bytes.min(data.len());
            self.unread_bytes -= skipped;
            let (prefix, rest) =
                data[skipped..].split_at((PREFIX_BYTES - self.prefix.len()).min(data.len() - skipped));
            self.prefix.extend(prefix);
            let [_, a, b, c, d] = self.prefix[..] else { return Ok(()) };
            self.prefix.clear();
            self.unread_bytes = u32::from_be_bytes([a, b, c, d]) as usize;
            self.largest_bytes = self.largest_bytes.max(self.unread_bytes);
            self.ticket.make_room(self.largest_bytes)?;
            data = rest;
        }
    }
}

impl http_body::Body for MeteredBody {
    type Data = Bytes;
    type Error = tonic::codegen::StdError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        Poll::Ready(ready!(Pin::new(&mut self.body).poll_frame(context)).map(|frame| {
            let frame = frame.map_err(axum::Error::into_inner)?;
            if let Some(data) = frame.data_ref() {
                self.meter(data).map_err(&self.on_refusal)?;
            }
            Ok(frame)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oversized_message_is_seen_however_the_bytes_are_cut() {
        let wire = [&[0, 0, 0, 0, 3, 255, 255, 255][..], &[0; 5], &[0, 127, 0, 0, 0]].concat();
        for piece in 1..=wire.len() {
            let ticket = AdmissionLimiter::new(Limits::default()).admit(&"robot".into()).unwrap();
            let mut body = MeteredBody::new(Body::empty(), ticket, Status::from);
            let refused = wire.chunks(piece).position(|data| body.meter(data).is_err());
            assert_eq!(refused, Some((wire.len() - 1) / piece));
        }
    }
}
