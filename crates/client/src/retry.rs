use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tonic::Status;

use crate::{Error, Options, error};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// One call's deadline and backoff. Every RPC is safe to repeat, as models are named by content.
pub(crate) struct RetryPolicy<'a> {
    options: &'a Options,
    started: Instant,
    pause: Duration,
}

impl<'a> RetryPolicy<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, started: Instant::now(), pause: FIRST_PAUSE }
    }

    /// Runs one attempt. `None` asks for another, the pause before it having been waited out.
    pub async fn attempt<T>(
        &mut self,
        call: impl Future<Output = Result<T, Status>>,
    ) -> Result<Option<T>, Error> {
        let status = match self.in_time(call).await? {
            Ok(reply) => return Ok(Some(reply)),
            Err(status) => status,
        };
        // Jitter, so that a fleet does not return all at once.
        let pause = self.pause.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        let limit = self.options.deadline.min(self.options.reconnect_for);
        if !error::may_pass(&status) || self.started.elapsed() + pause >= limit {
            return Err(Error::from_status(&status, self.options));
        }
        sleep(pause).await;
        Ok(None)
    }

    /// For a step that cannot be repeated.
    pub async fn once<T>(self, call: impl Future<Output = Result<T, Status>>) -> Result<T, Error> {
        self.in_time(call).await?.map_err(|status| Error::from_status(&status, self.options))
    }

    async fn in_time<T>(&self, call: impl Future<Output = T>) -> Result<T, Error> {
        let Options { server, deadline, .. } = self.options;
        let late = |_| Error::Deadline { server: server.clone(), deadline: *deadline };
        timeout(deadline.saturating_sub(self.started.elapsed()), call).await.map_err(late)
    }
}
