//! The fleet's stream, and how a record travels in it.

use std::time::Duration;

use async_nats::Client;
use async_nats::jetstream::Context;
use async_nats::jetstream::context::{ContextBuilder, PublishAckFuture};
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{RawMessageErrorKind, Stream};
use farfield_store::MAX_RECORD_BYTES;
use serde::{Deserialize, Serialize};

use crate::error::cannot;
use crate::subjects::Subjects;
use crate::{FleetError, Settings, provision};

pub const TIMEOUT: Duration = Duration::from_secs(5);

/// Small enough to cross a weak radio within [`TIMEOUT`].
const PART_BYTES: usize = 16 << 10;
/// Room for a message's envelope and headers.
const ENVELOPE_BYTES: usize = 256;

/// A message's payload, in postcard. Other releases read it: add variants only at the end.
#[derive(Serialize, Deserialize)]
enum Envelope<'a> {
    Record(&'a [u8]),
    /// The sequence numbers of the messages whose payloads, joined, are the record.
    Parts(Vec<u64>),
}

/// Names one message. Its time tells it from another that took its number after a loss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StreamPosition {
    pub sequence: u64,
    pub stored_at_unix_ns: i128,
}

pub struct FleetStream {
    pub context: Context,
    pub jetstream: Stream,
    pub subjects: Subjects,
    /// No message in the stream is larger.
    pub max_message_bytes: usize,
}

impl FleetStream {
    /// Opens the stream, or creates it.
    pub async fn open(client: &Client, subjects: &Subjects, settings: &Settings) -> Result<Self, FleetError> {
        let context = ContextBuilder::new().timeout(TIMEOUT).build(client.clone());
        let jetstream = provision::open_or_create(&context, subjects, settings).await?;
        let config = &jetstream.cached_info().config;
        let limit = usize::try_from(config.max_message_size).ok().filter(|&bytes| bytes > 0);
        let max_message_bytes = limit.unwrap_or(client.max_payload());
        Ok(Self { context, jetstream, subjects: subjects.clone(), max_message_bytes })
    }

    /// How many messages the stream has dropped, and its last. Farfield itself never removes one.
    pub async fn losses_and_end(&self) -> Result<(u64, StreamPosition), FleetError> {
        let state = self.jetstream.get_info().await.map_err(cannot("inspect the fleet's stream"))?.state;
        let stored_at_unix_ns = state.last_timestamp.unix_timestamp_nanos();
        let end = StreamPosition { sequence: state.last_sequence, stored_at_unix_ns };
        Ok((state.last_sequence.saturating_sub(state.messages), end))
    }

    pub async fn holds(&self, position: StreamPosition) -> Result<bool, FleetError> {
        let message = self.fetch(position.sequence).await?;
        Ok(message.is_some_and(|message| message.time.unix_timestamp_nanos() == position.stored_at_unix_ns))
    }

    /// Sends a record, in parts if need be. `losses` is as last counted.
    pub async fn send(
        &self,
        subject: String,
        record: &[u8],
        losses: u64,
    ) -> Result<PublishAckFuture, FleetError> {
        let limit = PART_BYTES.min(self.max_message_bytes).min(self.context.client().max_payload());
        let part_bytes = limit.saturating_sub(ENVELOPE_BYTES).max(ENVELOPE_BYTES);
        let envelope = if record.len() <= part_bytes {
            Envelope::Record(record)
        } else {
            let mut sequences = Vec::new();
            for part in record.chunks(part_bytes) {
                let sent = self.publish(self.subjects.parts(), part.into(), losses).await?;
                sequences.push(sent.await.map_err(cannot("send to the fleet"))?.sequence);
            }
            Envelope::Parts(sequences)
        };
        self.publish(subject, postcard::to_vec(&envelope).expect("envelopes hold plain data"), losses).await
    }

    /// The record that a message carries or points to, or else what is wrong with the message.
    pub async fn record_in(&self, payload: &[u8]) -> Result<Result<Vec<u8>, &'static str>, FleetError> {
        let sequences = match postcard::from_bytes(payload) {
            Ok(Envelope::Record(record)) => return Ok(Ok(record.into())),
            Ok(Envelope::Parts(sequences)) => sequences,
            Err(_) => return Ok(Err("it does not decode, and may come from a newer release")),
        };
        let mut record = Vec::new();
        for sequence in sequences {
            match self.fetch(sequence).await? {
                Some(part) if part.subject.as_str() != self.subjects.parts() => {
                    return Ok(Err("a part is wrong"));
                }
                Some(part) if record.len() + part.payload.len() > MAX_RECORD_BYTES => {
                    return Ok(Err("it is too large"));
                }
                Some(part) => record.extend(part.payload),
                None => return Ok(Err("a part is missing")),
            }
        }
        Ok(Ok(record))
    }

    /// The id lets NATS keep one copy when many nodes send the same. NATS also remembers the ids
    /// of messages that it has dropped, so each loss starts a new set of ids.
    async fn publish(
        &self,
        subject: String,
        payload: Vec<u8>,
        losses: u64,
    ) -> Result<PublishAckFuture, FleetError> {
        let id = format!("{losses}-{}", &blake3::hash(&payload).to_hex()[..32]);
        let message = PublishMessage::build().payload(payload.into()).message_id(id);
        self.context.send_publish(subject, message).await.map_err(cannot("send to the fleet"))
    }

    async fn fetch(&self, sequence: u64) -> Result<Option<StreamMessage>, FleetError> {
        // NATS would call this a bad request, which is retried for ever.
        if sequence == 0 {
            return Ok(None);
        }
        match self.jetstream.get_raw_message(sequence).await {
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
            message => message.map(Some).map_err(cannot("read the fleet's stream")),
        }
    }
}
