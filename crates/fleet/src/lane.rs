//! Keeps the log and the stream in step, for the subjects of one filter.

use std::convert::Infallible;
use std::time::Duration;

use async_nats::Client;
use farfield_store::{Change, Store};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep_until};

use crate::FleetError;
use crate::channel::{Channel, Mark};
use crate::error::{cannot, on_disk};
use crate::link::retry_delay;
use crate::outbox::{Outbox, digest};
use crate::pull::{Delivery, Pull};
use crate::status::{Board, LaneStatus};
use crate::subjects::Subjects;

const RELEASE: &str = env!("CARGO_PKG_VERSION");
const AUDIT_EVERY: Duration = Duration::from_secs(2);
const RESEND_AFTER: Duration = Duration::from_secs(2);
/// Bounds what is held of large records between two writes to the store.
const MERGE_BYTES: usize = 4 << 20;

/// A lane's place. As saved, it says that the log up to `shared` and the stream up to `read` hold
/// the same changes. It lies in the log's own database, so it is as true of any copy of that.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Place {
    shared: u64,
    read: Mark,
    /// What the stream had dropped before this reading of it began.
    losses: u64,
    set_aside: u64,
    /// Another release may understand what this one set aside.
    release: String,
}

pub struct Lane {
    store: Store,
    board: Board,
    log_grew: watch::Receiver<()>,
    filter: String,
    outbox: Outbox,
    place: Place,
    saved: Place,
    lag: u64,
    /// Other nodes are likely to be sending what this one is.
    contended: bool,
}

/// When a lane may next send.
struct Turn {
    /// Once the stream has been read up to here, the last batch has been crossed off.
    after_sequence: u64,
    not_before: Instant,
}

impl Lane {
    pub fn new(
        store: Store,
        board: Board,
        log_grew: watch::Receiver<()>,
        subjects: Subjects,
        filter: String,
    ) -> Result<Self, FleetError> {
        let saved = store.bookmark(&filter)?.and_then(|bytes| postcard::from_bytes::<Place>(&bytes).ok());
        let place =
            saved.filter(|place| place.set_aside == 0 || place.release == RELEASE).unwrap_or_default();
        let mut outbox = Outbox::new(store.clone(), subjects, filter.clone());
        outbox.scanned = place.shared;
        let saved = place.clone();
        let lane = Self { store, board, log_grew, filter, outbox, place, saved, lag: 0, contended: false };
        lane.post(false);
        Ok(lane)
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
    pub async fn run(&mut self, client: &Client, channel: &Channel) -> Result<Infallible, FleetError> {
        let mut audited_end = None;
        self.audit(channel, &mut audited_end).await?;
        let mut pull = Pull::open(client, channel, &self.filter, self.place.read).await?;
        self.lag = pull.lag;
        self.scan().await?;
        self.board.lane_opened();

        let head_start = if self.outbox.is_empty() { Duration::ZERO } else { retry_delay() };
        let mut turn = Turn { after_sequence: 0, not_before: Instant::now() + head_start };
        let mut audits = interval_at(Instant::now() + AUDIT_EVERY, AUDIT_EVERY);
        audits.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            pull.renew().await?;
            // Reading comes first, so nothing is sent that the stream holds or that it has deleted.
            let may_send =
                self.lag == 0 && !self.outbox.is_empty() && self.place.read.sequence >= turn.after_sequence;
            tokio::select! {
                deliveries = pull.next() => {
                    let deliveries = deliveries?;
                    if deliveries.is_empty() && pull.lag == 0 {
                        turn.after_sequence = 0;
                    }
                    self.receive(channel, deliveries).await?;
                    self.lag = pull.lag;
                }
                () = sleep_until(turn.not_before), if may_send => turn = self.take_turn(channel).await,
                () = wait_for_growth(&mut self.log_grew) => self.outbox.scan().await?,
                _ = audits.tick() => {
                    if !self.audit(channel, &mut audited_end).await? {
                        return Err(FleetError::nats("rely on the fleet's stream", "it has lost messages"));
                    }
                    self.save().await?;
                }
            }
            self.post(self.lag == 0 && self.outbox.is_empty());
        }
    }

    /// Saves the place, at a moment when the log holds nothing that the stream does not.
    pub async fn save(&mut self) -> Result<(), FleetError> {
        let place = Place { shared: self.outbox.scanned, release: RELEASE.into(), ..self.place.clone() };
        if self.outbox.is_empty() && place != self.saved {
            let bytes = postcard::to_stdvec(&place).expect("a place is plain data");
            let (store, name) = (self.store.clone(), self.filter.clone());
            on_disk(move || store.set_bookmark(&name, bytes)).await?;
            self.saved = place;
        }
        Ok(())
    }

    async fn scan(&mut self) -> Result<(), FleetError> {
        self.outbox.scan().await?;
        self.post(false);
        Ok(())
    }

    /// Whether the stream still holds all that was read from it. If not, starts over.
    async fn audit(&mut self, channel: &Channel, audited_end: &mut Option<Mark>) -> Result<bool, FleetError> {
        let (losses, end) = channel.losses_and_end().await?;
        let (read, unchanged) = (self.place.read, audited_end.replace(end) == Some(end));
        if read.sequence == 0 {
            self.place.losses = losses;
            return Ok(true);
        }
        let not_rewound =
            read == end || unchanged && read.sequence < end.sequence || channel.holds(read).await?;
        if losses == self.place.losses && not_rewound {
            return Ok(true);
        }
        tracing::warn!("NATS has lost messages: reading the stream again, to send what it lacks");
        (self.place, self.outbox.scanned, self.contended) = (Place { losses, ..Place::default() }, 0, true);
        Ok(false)
    }

    async fn receive(&mut self, channel: &Channel, deliveries: Vec<Delivery>) -> Result<(), FleetError> {
        let (mut records, mut bytes, mut deliveries) = (Vec::new(), 0, deliveries.into_iter().peekable());
        while let Some(Delivery { message, mark }) = deliveries.next() {
            let record = channel.unwrap(&message.payload).await?;
            bytes += record.as_ref().map_or(0, Vec::len);
            records.push((message.subject.to_string(), record));
            if bytes >= MERGE_BYTES || deliveries.peek().is_none() {
                self.merge(channel.subjects.clone(), std::mem::take(&mut records)).await?;
                (self.place.read, bytes) = (mark, 0);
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
            store.merge(changes).map(|_| (digests, faults))
        });
        let (digests, faults) = merged.await?;
        self.outbox.scan().await?;
        digests.iter().for_each(|digest| self.outbox.cross_off(digest));
        for fault in faults {
            self.place.set_aside += 1;
            if self.place.set_aside.is_power_of_two() {
                tracing::warn!(fault, so_far = self.place.set_aside, "a message from the fleet is set aside");
            }
        }
        Ok(())
    }

    /// A node that cannot send must still receive, so a failure here only puts off the next turn.
    async fn take_turn(&mut self, channel: &Channel) -> Turn {
        let later = || Turn { after_sequence: 0, not_before: Instant::now() + RESEND_AFTER };
        match self.send(channel).await {
            Ok(None) => Turn { after_sequence: 0, not_before: Instant::now() },
            Ok(Some(last)) if last > self.place.read.sequence => {
                Turn { after_sequence: last, not_before: Instant::now() }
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
    async fn send(&mut self, channel: &Channel) -> Result<Option<u64>, FleetError> {
        let mut acks = Vec::new();
        for parcel in self.outbox.next_batch(self.contended).await? {
            acks.push(channel.send(parcel.subject, &parcel.record, self.place.losses).await?);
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
        let (lag, outbox, set_aside) = (self.lag, self.outbox.len() as u64, self.place.set_aside);
        self.board
            .post(&self.filter, LaneStatus { lag, outbox, set_aside, scanned: self.outbox.scanned, in_step });
    }
}

async fn wait_for_growth(log_grew: &mut watch::Receiver<()>) {
    log_grew.changed().await.expect("the store keeps its listeners for as long as it is held");
}
