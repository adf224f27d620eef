//! Prevents the server from abandoning a query whose consumer is slow.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, Url};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::transport::{Call, Callbacks, ConnectionPhase, Coordinator, RetryLoop};

/// Well below 5 s, the lowest `query.client.timeout` that an engine accepts.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);

pub struct Heartbeat {
    pub coordinator: Arc<Coordinator>,
    pub callbacks: Arc<dyn Callbacks>,
    /// The URL of the last page, unless the query has ended. Requesting it again counts as activity, and has no other
    /// effect.
    pub page_url: Option<Url>,
}

impl Heartbeat {
    /// Awaits `future`, and sends heartbeats until it completes.
    pub async fn keep_alive_during<T>(self, future: impl Future<Output = T>) -> T {
        let Some(page_url) = &self.page_url else { return future.await };
        tokio::select! {
            biased;
            value = future => value,
            never = Box::pin(self.send_heartbeats(page_url)) => match never {},
        }
    }

    async fn send_heartbeats(&self, page_url: &Url) -> Infallible {
        let mut method = Method::HEAD;
        let mut ticker = interval_at(Instant::now() + HEARTBEAT_INTERVAL, HEARTBEAT_INTERVAL);
        ticker.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticker.tick().await;
            let call =
                Call::new(method.clone(), page_url.clone()).without_interaction().with_idle_timeout(HEARTBEAT_INTERVAL);
            let send_attempt = || self.coordinator.send_call(&*self.callbacks, &call);
            let result = RetryLoop::new(HEARTBEAT_INTERVAL, ConnectionPhase::Established)
                .run_attempts(&*self.callbacks, send_attempt)
                .await;
            // A gateway may not forward HEAD. Other errors are ignored, because the next poll reports them.
            let is_unsupported = result.is_err_and(|error| matches!(error.status, Some(400 | 403..=405 | 501)));
            if method == Method::HEAD && is_unsupported {
                method = Method::GET;
                ticker.reset_immediately();
            }
        }
    }
}
