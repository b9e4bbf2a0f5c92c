//! ClassifyStream, kept fresh: one frame waits, and a newer one takes its place.
//!
//! A reply is computed only when the transport asks for one, so a client that stops reading costs
//! no processor time, and gets the newest frame's answer when it reads again.

use std::sync::Arc;
use std::time::Instant;

use farfield_proto::{ClassifyRequest, ClassifyResponse, FrameError};
use futures_util::Stream;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tonic::{Status, Streaming};

use crate::call::Call;
use crate::error::Refusal;
use crate::node::Node;

#[derive(Default)]
struct Mailbox {
    slot: Mutex<Slot>,
    changed: Notify,
}

#[derive(Default)]
struct Slot {
    newest: Option<(ClassifyRequest, Instant)>,
    dropped: u32,
    ended: Option<Result<(), Status>>,
}

struct Replies {
    node: Arc<Node>,
    call: Call,
    mailbox: Arc<Mailbox>,
}

pub fn replies(
    node: Arc<Node>,
    call: Call,
    frames: Streaming<ClassifyRequest>,
) -> impl Stream<Item = Result<ClassifyResponse, Status>> {
    let (mailbox, stop) = (Arc::<Mailbox>::default(), node.stopping.child_token());
    let reader = {
        let (node, mailbox, stop) = (node.clone(), mailbox.clone(), stop.clone());
        async move {
            let ended = stop.run_until_cancelled(mailbox.fill(frames, &node)).await;
            mailbox.slot.lock().ended = Some(ended.unwrap_or_else(|| Err(Refusal::Stopping.into())));
            mailbox.changed.notify_one();
        }
    };
    tokio::spawn(reader);
    let replies = Arc::new(Replies { node, call, mailbox });
    futures_util::stream::try_unfold((replies, stop.drop_guard()), async |(replies, stop_reading)| {
        // A task of its own, because the transport stops polling when the client stops reading, and a
        // turn handed to a future that nobody polls would be a core lost to every other robot.
        let next = tokio::spawn(replies.clone().next()).await;
        let reply = next.map_err(|error| Refusal::Internal(error.to_string()))??;
        Ok(reply.map(|reply| (reply, (replies, stop_reading))))
    })
}

impl Mailbox {
    async fn fill(&self, mut frames: Streaming<ClassifyRequest>, node: &Node) -> Result<(), Status> {
        while let Some(request) = frames.message().await? {
            let mut slot = self.slot.lock();
            if slot.newest.replace((request, Instant::now())).is_some() {
                slot.dropped = slot.dropped.saturating_add(1);
                node.metrics.dropped();
            }
            self.changed.notify_one();
        }
        Ok(())
    }

    /// The robot named by the waiting frame, once there is one. `None` when the stream is over.
    async fn waiting_robot(&self) -> Result<Option<String>, Status> {
        loop {
            match &mut *self.slot.lock() {
                Slot { newest: Some((request, _)), .. } => return Ok(Some(request.robot.clone())),
                Slot { ended: Some(ended), .. } => return ended.clone().map(|()| None),
                _ => {}
            }
            self.changed.notified().await;
        }
    }
}

impl Replies {
    async fn next(self: Arc<Self>) -> Result<Option<ClassifyResponse>, Status> {
        let Some(robot) = self.mailbox.waiting_robot().await? else { return Ok(None) };
        // The frame is taken after the wait for a core, so that it is the newest by then.
        let turn = self.node.scheduler.wait(self.call.robot_key(&robot)).await?;
        let (newest, dropped_frames) = {
            let mut slot = self.mailbox.slot.lock();
            (slot.newest.take(), std::mem::take(&mut slot.dropped))
        };
        let Some((request, arrived)) = newest else { return Ok(None) };
        let echo = crate::wire::echo(request.frame.as_ref());
        let work =
            move |node: &Node, call: &Call| node.classify(call, &request, turn, arrived, dropped_frames);
        let answer = self.node.off_thread(&self.call, work).await;
        Ok(Some(match answer.map_err(|refusal| self.node.refuse(refusal)) {
            Ok(reply) => reply,
            Err(status) if status.code() == tonic::Code::Unauthenticated => return Err(status),
            Err(status) => ClassifyResponse {
                summary: format!("not answered: {}", status.message()),
                error: Some(FrameError { code: status.code().into(), message: status.message().into() }),
                dropped_frames,
                ..echo
            },
        }))
    }
}
