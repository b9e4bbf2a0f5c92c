//! Keeps the log and the stream in step, for the subjects of one filter.

use std::convert::Infallible;
use std::time::Duration;

use async_nats::Client;
use farfield_store::{Change, Store, StoreError};
use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep_until};

use crate::FleetError;
use crate::checkpoint::{Checkpoint, RELEASE};
use crate::connection::retry_delay;
use crate::consumer::{Delivery, PullConsumer};
use crate::error::{cannot, on_disk};
use crate::outbox::{Outbox, digest};
use crate::status::{LaneStatus, StatusBoard};
use crate::stream::{FleetStream, StreamPosition};
use crate::subjects::Subjects;

const AUDIT_EVERY: Duration = Duration::from_secs(2);
const RESEND_AFTER: Duration = Duration::from_secs(2);
/// Bounds what is held of large records between two writes to the store.
const MERGE_BYTES: usize = 4 << 20;

pub struct Lane {
    store: Store,
    board: StatusBoard,
    log_grew: watch::Receiver<()>,
    filter: String,
    outbox: Outbox,
    checkpoint: Checkpoint,
    saved: Checkpoint,
    lag: u64,
    /// Changes read since `saved` that the disk had no room for.
    skipped: u64,
    /// Other nodes are likely to be sending what this one is.
    contended: bool,
}

/// When a lane may next send.
struct NextSend {
    /// Once the stream has been read up to here, the last batch has been confirmed.
    after_sequence: u64,
    not_before: Instant,
}

impl Lane {
    pub fn new(
        store: Store,
        board: StatusBoard,
        log_grew: watch::Receiver<()>,
        subjects: Subjects,
        filter: String,
    ) -> Self {
        let checkpoint = Checkpoint::load(&store, &filter);
        let mut outbox = Outbox::new(store.clone(), subjects, filter.clone());
        outbox.scanned = checkpoint.shared;
        let saved = checkpoint.clone();
        let lane = Self {
            store,
            board,
            log_grew,
            filter,
            outbox,
            checkpoint,
            saved,
            lag: 0,
            skipped: 0,
            contended: false,
        };
        lane.post(false);
        lane
    }

    /// Keeps the count of the outbox true while NATS is away.
    pub async fn idle(&mut self) -> Infallible {
        loop {
            if let Err(error) = self.outbox.scan().await {
                self.board.fail(error);
            }
            self.post(false);
            wait_for_growth(&mut self.log_grew).await;
        }
    }

    /// Shares until something fails. Cancelling it loses nothing.
    pub async fn run(&mut self, client: &Client, stream: &FleetStream) -> Result<Infallible, FleetError> {
        loop {
            self.replicate(client, stream).await?;
            tracing::info!(self.skipped, "the disk has room again: reading what was skipped");
            (self.checkpoint, self.outbox.scanned, self.skipped) = (self.saved.clone(), self.saved.shared, 0);
        }
    }

    /// Returns once there is room for the changes that were skipped.
    async fn replicate(&mut self, client: &Client, stream: &FleetStream) -> Result<(), FleetError> {
        let mut audited_end = None;
        self.audit(stream, &mut audited_end).await?;
        let mut consumer = PullConsumer::open(client, stream, &self.filter, self.checkpoint.read).await?;
        self.lag = consumer.lag;
        self.scan().await?;
        self.board.lane_opened(&self.filter);

        let head_start = if self.outbox.is_empty() { Duration::ZERO } else { retry_delay() };
        let mut next_send = NextSend { after_sequence: 0, not_before: Instant::now() + head_start };
        let mut audits = interval_at(Instant::now() + AUDIT_EVERY, AUDIT_EVERY);
        audits.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            consumer.renew().await?;
            // Reading comes first, so nothing is sent that the stream holds or that it has deleted.
            let may_send = self.lag == 0
                && !self.outbox.is_empty()
                && self.checkpoint.read.sequence >= next_send.after_sequence;
            tokio::select! {
                deliveries = consumer.next() => {
                    let deliveries = deliveries?;
                    if deliveries.is_empty() && consumer.lag == 0 {
                        next_send.after_sequence = 0;
                    }
                    self.receive(stream, deliveries).await?;
                    self.lag = consumer.lag;
                }
                () = sleep_until(next_send.not_before), if may_send => next_send = self.try_send(stream).await,
                () = wait_for_growth(&mut self.log_grew) => self.outbox.scan().await?,
                _ = audits.tick() => {
                    if !self.audit(stream, &mut audited_end).await? {
                        return Err(FleetError::nats("rely on the fleet's stream", "it has lost messages"));
                    }
                    if self.skipped > 0 && !self.store.health().disk_full {
                        return Ok(());
                    }
                    self.save().await?;
                }
            }
            self.post(self.lag + self.skipped == 0 && self.outbox.is_empty());
        }
    }

    /// Saves the checkpoint, at a moment when neither the log nor the stream lacks what the other has.
    pub async fn save(&mut self) -> Result<(), FleetError> {
        let checkpoint =
            Checkpoint { shared: self.outbox.scanned, release: RELEASE.into(), ..self.checkpoint.clone() };
        if self.outbox.is_empty() && self.skipped == 0 && checkpoint != self.saved {
            let (store, filter) = (self.store.clone(), self.filter.clone());
            match on_disk(move || checkpoint.save(&store, &filter).map(|()| checkpoint)).await {
                // An older checkpoint is still true, and costs only some reading.
                Err(FleetError::Store(StoreError::DiskFull)) => {}
                saved => self.saved = saved?,
            }
        }
        Ok(())
    }

    async fn scan(&mut self) -> Result<(), FleetError> {
        self.outbox.scan().await?;
        self.post(false);
        Ok(())
    }

    /// Whether the stream still holds all that was read from it. If not, starts over.
    async fn audit(
        &mut self,
        stream: &FleetStream,
        audited_end: &mut Option<StreamPosition>,
    ) -> Result<bool, FleetError> {
        let (losses, end) = stream.losses_and_end().await?;
        let (read, unchanged) = (self.checkpoint.read, audited_end.replace(end) == Some(end));
        if read.sequence == 0 {
            self.checkpoint.losses = losses;
            return Ok(true);
        }
        let not_rewound =
            read == end || unchanged && read.sequence < end.sequence || stream.holds(read).await?;
        if losses == self.checkpoint.losses && not_rewound {
            return Ok(true);
        }
        tracing::warn!("NATS has lost messages: reading the stream again, to send what it lacks");
        (self.checkpoint, self.outbox.scanned, self.contended) =
            (Checkpoint { losses, ..Checkpoint::default() }, 0, true);
        self.skipped = 0;
        Ok(false)
    }

    async fn receive(&mut self, stream: &FleetStream, deliveries: Vec<Delivery>) -> Result<(), FleetError> {
        let (mut records, mut bytes, mut deliveries) = (Vec::new(), 0, deliveries.into_iter().peekable());
        while let Some(Delivery { message, position }) = deliveries.next() {
            let record = stream.record_in(&message.payload).await?;
            bytes += record.as_ref().map_or(0, Vec::len);
            records.push((message.subject.to_string(), record));
            if bytes >= MERGE_BYTES || deliveries.peek().is_none() {
                self.merge(stream.subjects.clone(), std::mem::take(&mut records)).await?;
                (self.checkpoint.read, bytes) = (position, 0);
            }
        }
        Ok(())
    }

    async fn merge(
        &mut self,
        subjects: Subjects,
        records: Vec<(String, Result<Vec<u8>, &'static str>)>,
    ) -> Result<(), FleetError> {
        let store = self.store.clone();
        let merged = on_disk(move || {
            let (mut changes, mut faults) = (Vec::new(), Vec::new());
            for (subject, record) in records {
                match record.map_err(String::from).and_then(|r| Change::decode(&r).map_err(|e| e.to_string()))
                {
                    Ok(change) if subjects.of_change(&change) == subject => changes.push(change),
                    Ok(_) => faults.push("it is on another memory's subject".into()),
                    Err(fault) => faults.push(fault),
                }
            }
            let digests: Vec<_> = changes.iter().map(digest).collect();
            let skipped = match store.merge(changes) {
                Err(StoreError::DiskFull) => digests.len() as u64,
                merged => merged?.skipped,
            };
            Ok((digests, faults, skipped))
        });
        let (digests, faults, skipped) = merged.await?;
        if skipped > 0 {
            self.skipped += skipped;
            self.board.fail(format!("the fleet's models are skipped for now: {}", StoreError::DiskFull));
        }
        self.outbox.scan().await?;
        digests.iter().for_each(|digest| self.outbox.confirm(digest));
        for fault in faults {
            self.checkpoint.set_aside += 1;
            if self.checkpoint.set_aside.is_power_of_two() {
                tracing::warn!(
                    fault,
                    so_far = self.checkpoint.set_aside,
                    "a message from the fleet is set aside"
                );
            }
        }
        Ok(())
    }

    /// A node that cannot send must still receive, so a failure here only puts off the next try.
    async fn try_send(&mut self, stream: &FleetStream) -> NextSend {
        let later = || NextSend { after_sequence: 0, not_before: Instant::now() + RESEND_AFTER };
        match self.send(stream).await {
            Ok(None) => NextSend { after_sequence: 0, not_before: Instant::now() },
            Ok(Some(last)) if last > self.checkpoint.read.sequence => {
                NextSend { after_sequence: last, not_before: Instant::now() }
            }
            // NATS took it all for copies of messages that are behind us, yet were not there to read.
            Ok(Some(_)) => later(),
            Err(error) => {
                self.board.fail(error);
                later()
            }
        }
    }

    /// Sends one batch, and returns the last sequence number that NATS gave any of it.
    async fn send(&mut self, stream: &FleetStream) -> Result<Option<u64>, FleetError> {
        let mut acks = Vec::new();
        for outgoing in self.outbox.next_batch(self.contended).await? {
            acks.push(stream.send(outgoing.subject, &outgoing.record, self.checkpoint.losses).await?);
        }
        let mut last = None;
        for ack in acks {
            let ack = ack.await.map_err(cannot("send to the fleet"))?;
            self.contended |= ack.duplicate;
            last = last.max(Some(ack.sequence));
        }
        Ok(last)
    }

    fn post(&self, in_step: bool) {
        let (lag, outbox, set_aside) =
            (self.lag + self.skipped, self.outbox.len() as u64, self.checkpoint.set_aside);
        self.board
            .post(&self.filter, LaneStatus { lag, outbox, set_aside, scanned: self.outbox.scanned, in_step });
    }
}

async fn wait_for_growth(log_grew: &mut watch::Receiver<()>) {
    log_grew.changed().await.expect("the store keeps its listeners for as long as it is held");
}
