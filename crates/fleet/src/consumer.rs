//! Reads one subject filter of the stream in order, a bounded batch at a time.

use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::consumer::pull::{BatchConfig, Config};
use async_nats::jetstream::consumer::{AckPolicy, Consumer, DeliverPolicy};
use async_nats::jetstream::stream::{ConsumerError, ConsumerErrorKind, Stream};
use async_nats::{Client, Message, StatusCode, Subject, Subscriber, jetstream};
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, timeout_at};

use crate::FleetError;
use crate::error::cannot;
use crate::stream::{FleetStream, StreamPosition, TIMEOUT};

const READ: &str = "read the fleet's stream";
const BATCH_MESSAGES: usize = 2048;
const MIN_BATCH_BYTES: usize = 16 << 10;
const MAX_BATCH_BYTES: usize = 512 << 10;
const BATCH_EXPIRY: Duration = Duration::from_secs(4);

pub struct Delivery {
    pub message: Message,
    pub position: StreamPosition,
}

/// The consumer is disposable and takes no acknowledgements: the node's own disk holds its checkpoint.
pub struct PullConsumer {
    context: jetstream::Context,
    consumer: Consumer<Config>,
    _lease: Lease,
    inbox: Subject,
    subscriber: Subscriber,
    batch_bytes: usize,
    max_batch_bytes: usize,
    /// When the open request brought its first message.
    flowing_since: Option<Instant>,
    /// What the open request may still bring.
    messages_due: usize,
    bytes_due: usize,
    deadline: Instant,
    delivered: u64,
    /// Messages that wait behind those delivered.
    pub lag: u64,
}

/// Deletes a consumer when dropped. NATS would keep it for another minute, in which a node that keeps
/// retrying would use up a limit on consumers.
struct Lease {
    stream: Stream,
    name: String,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (stream, name) = (self.stream.clone(), std::mem::take(&mut self.name));
        tokio::spawn(async move { stream.delete_consumer(&name).await });
    }
}

fn cannot_create(error: ConsumerError) -> FleetError {
    let advice = match error.kind() {
        ConsumerErrorKind::JetStream(e) if e.error_code() == ErrorCode::MAXIMUM_CONSUMERS_LIMIT => {
            "; raise max_consumers of the stream or its account, or name fewer fleet.memories"
        }
        _ => "",
    };
    FleetError::nats(READ, format!("{error}{advice}"))
}

impl PullConsumer {
    pub async fn open(
        client: &Client,
        stream: &FleetStream,
        filter: &str,
        after: StreamPosition,
    ) -> Result<Self, FleetError> {
        // Named here, so that it is deleted even if this is cancelled before NATS replies.
        let lease = Lease { stream: stream.jetstream.clone(), name: format!("{:032x}", fastrand::u128(..)) };
        let config = Config {
            name: Some(lease.name.clone()),
            filter_subject: filter.into(),
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: after.sequence + 1 },
            ack_policy: AckPolicy::None,
            inactive_threshold: Duration::from_secs(60),
            memory_storage: true,
            ..Config::default()
        };
        let consumer = stream.jetstream.create_consumer(config).await.map_err(cannot_create)?;
        let inbox = Subject::from(client.new_inbox());
        Ok(Self {
            context: stream.context.clone(),
            subscriber: client.subscribe(inbox.clone()).await.map_err(cannot(READ))?,
            lag: consumer.cached_info().num_pending,
            consumer,
            _lease: lease,
            inbox,
            batch_bytes: MIN_BATCH_BYTES,
            // A batch too small for the next message would never pass it.
            max_batch_bytes: MAX_BATCH_BYTES.max(2 * stream.max_message_bytes),
            flowing_since: None,
            messages_due: 0,
            bytes_due: 0,
            deadline: Instant::now(),
            delivered: 0,
        })
    }

    /// Asks for the next batch, if the last is over.
    pub async fn renew(&mut self) -> Result<(), FleetError> {
        if self.messages_due == 0 || self.bytes_due == 0 {
            let (batch, max_bytes) = (BATCH_MESSAGES, self.batch_bytes);
            let request =
                BatchConfig { batch, max_bytes, expires: Some(BATCH_EXPIRY), ..BatchConfig::default() };
            self.consumer.request_batch(request, self.inbox.clone()).await.map_err(cannot(READ))?;
            (self.messages_due, self.bytes_due, self.flowing_since) = (batch, max_bytes, None);
            self.deadline = Instant::now() + BATCH_EXPIRY + TIMEOUT;
        }
        Ok(())
    }

    /// Waits for NATS to speak, and returns all that has arrived. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Vec<Delivery>, FleetError> {
        let first = timeout_at(self.deadline, self.subscriber.next()).await.ok().flatten();
        let mut message = first.ok_or_else(|| FleetError::nats(READ, "NATS has gone silent"))?;
        self.deadline = Instant::now() + BATCH_EXPIRY + TIMEOUT;
        let mut deliveries = Vec::new();
        loop {
            deliveries.extend(self.accept(message)?);
            // Tokio would otherwise cut a long run of ready messages short, and each run costs a sync.
            match tokio::task::unconstrained(self.subscriber.next()).now_or_never().flatten() {
                Some(next) => message = next,
                None => return Ok(deliveries),
            }
        }
    }

    fn accept(&mut self, message: Message) -> Result<Option<Delivery>, FleetError> {
        // A stored message always has a reply subject, and may carry any status of its sender's.
        if message.reply.is_none() {
            let description = message.description.unwrap_or_default();
            match message.status {
                Some(StatusCode::TIMEOUT) if self.messages_due == BATCH_MESSAGES => self.lag = 0,
                Some(StatusCode::TIMEOUT) => {}
                Some(StatusCode::REQUEST_TERMINATED) if description.contains("Exceeds MaxBytes") => {
                    self.resize()
                }
                Some(StatusCode::REQUEST_TERMINATED) if description.contains("Batch Completed") => {
                    return Ok(None);
                }
                _ => return Err(FleetError::nats(READ, format!("NATS ended the read {description:?}"))),
            }
            self.messages_due = 0;
            return Ok(None);
        }
        self.messages_due = self.messages_due.saturating_sub(1);
        self.bytes_due = self.bytes_due.saturating_sub(message.length);
        self.delivered += 1;
        self.flowing_since.get_or_insert_with(Instant::now);

        let message = jetstream::Message { message, context: self.context.clone() };
        let info = message.info().map_err(cannot(READ))?;
        if info.consumer_sequence != self.delivered {
            return Err(FleetError::nats(READ, "a message was lost on the way"));
        }
        self.lag = info.pending;
        let position = StreamPosition {
            sequence: info.stream_sequence,
            stored_at_unix_ns: info.published.unix_timestamp_nanos(),
        };
        Ok(Some(Delivery { message: message.message, position }))
    }

    /// After a full batch. Every other reply queues behind a batch, so on a weak radio a large one
    /// would make them all time out.
    fn resize(&mut self) {
        let bytes = match self.flowing_since.map_or(0, |since| since.elapsed().as_secs()) {
            0 => self.batch_bytes * 2,
            1 => self.batch_bytes,
            _ => self.batch_bytes / 2,
        };
        self.batch_bytes = bytes.clamp(MIN_BATCH_BYTES, self.max_batch_bytes);
    }
}
