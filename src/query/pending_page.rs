//! A page request that runs in its own task, so that it continues while an earlier page is handled.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::event::EventListener;
use crate::error::{Error, Result};
use crate::protocol::response::{StatementResponse, find_next_uri};
use crate::transport::{Call, Callbacks, Coordinator, Response};
use crate::work::offload_job;

/// Makes one attempt at `call`. Dropping it aborts the request.
pub struct PendingPage {
    pub call: Call,
    pub requested_at: Instant,
    prefix_receiver: mpsc::Receiver<Bytes>,
    task: AbortOnDropHandle<Result<(Response, StatementResponse)>>,
}

impl PendingPage {
    pub fn start(coordinator: Arc<Coordinator>, listener: Arc<dyn EventListener>, call: Call) -> Self {
        let (prefix_sender, prefix_receiver) = mpsc::channel(1);
        let observed_call = call.clone().with_prefix_sender(prefix_sender);
        let task = tokio::spawn(async move { fetch_reply(&coordinator, &*listener, &observed_call).await });
        Self { call, requested_at: Instant::now(), prefix_receiver, task: AbortOnDropHandle::new(task) }
    }

    /// Returns the page's `nextUri`, if it is known while the rest of the page is still arriving.
    pub async fn wait_for_next_link(&mut self) -> Option<String> {
        let body_prefix = self.prefix_receiver.recv().await?;
        if self.task.is_finished() { None } else { find_next_uri(&body_prefix) }
    }

    pub async fn wait_for_reply(&mut self) -> Result<(Response, StatementResponse)> {
        (&mut self.task).await.map_err(Error::internal)?
    }
}

/// Makes one attempt. Parsing is part of the attempt, so that a truncated reply is retried.
pub async fn fetch_reply(
    coordinator: &Coordinator,
    callbacks: &dyn Callbacks,
    call: &Call,
) -> Result<(Response, StatementResponse)> {
    let response = coordinator.send_call(callbacks, call).await?;
    let body = response.body.clone();
    let reply = match StatementResponse::parse_skipping_rows(&body) {
        Some(reply) => reply,
        None => offload_job(body.len(), move || StatementResponse::parse(&body)).await??,
    };
    Ok((response, reply))
}
