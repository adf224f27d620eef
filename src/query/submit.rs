//! Sends the POST of a statement. A write is retried only if the retry cannot run it twice.

use std::sync::Arc;

use reqwest::Method;

use super::capabilities::ServerCapabilities;
use super::context::QueryContext;
use super::control::OperationControl;
use super::cursor::QueryCursor;
use super::event::EventListener;
use super::pending_page::fetch_reply;
use super::spec::StatementSpec;
use crate::error::{Result, Retryable};
use crate::protocol::links::{self, STATEMENT_PATH};
use crate::protocol::response::StatementResponse;
use crate::transport::{Call, ConnectionPhase, Coordinator, Response, is_request_unprocessed};

const PROBE_SQL: &str = "SELECT 1";

struct Submission<'a> {
    coordinator: &'a Arc<Coordinator>,
    capabilities: &'a ServerCapabilities,
    listener: &'a Arc<dyn EventListener>,
    spec: &'a StatementSpec,
}

pub async fn submit_statement<'a>(
    context: &QueryContext,
    spec: &StatementSpec,
    control: &'a OperationControl,
    phase: ConnectionPhase,
) -> Result<(QueryCursor<'a>, StatementResponse)> {
    let QueryContext { coordinator, capabilities, listener, .. } = context;
    let submission = Submission { coordinator, capabilities, listener, spec };
    let call = submission.create_post_call(spec)?;
    let send_attempt = || async {
        control.set_possibly_started(capabilities.has_queueing() != Some(true));
        match fetch_reply(coordinator, &**listener, &call).await {
            Err(error) if spec.is_write && !is_request_unprocessed(&error) && !submission.detect_queueing().await => {
                Err(error.with_retryable(Retryable::No))
            }
            Err(error) => {
                control.set_possibly_started(false);
                Err(error)
            }
            Ok(accepted) => Ok(accepted),
        }
    };
    let accepted = coordinator.create_retry_loop(&**listener, phase).run_attempts(&**listener, send_attempt).await?;
    submission.create_cursor(accepted, control)
}

impl Submission<'_> {
    fn create_post_call(&self, spec: &StatementSpec) -> Result<Call> {
        let mut call = Call::new(Method::POST, links::join_url(self.coordinator.base_url(), STATEMENT_PATH));
        call.headers = spec.build_headers(self.coordinator, self.capabilities)?;
        call.body = Some(spec.sql.clone().into());
        call.accepts_compression = spec.compression == Some(true);
        Ok(call)
    }

    fn create_cursor<'c>(
        &self,
        (response, mut reply): (Response, StatementResponse),
        control: &'c OperationControl,
    ) -> Result<(QueryCursor<'c>, StatementResponse)> {
        if let Some(error) = reply.failure.take() {
            return Err(error);
        }
        let is_queued = reply.next_uri.as_deref().is_some_and(links::is_queued);
        self.capabilities.record_queueing(is_queued);
        control.set_possibly_started(!is_queued);
        let cursor =
            QueryCursor::new(self.coordinator.clone(), self.listener.clone(), control, self.spec, &response, &reply)?;
        Ok((cursor, reply))
    }

    /// Returns true if a POST is known to only queue a statement. Sends a probe query if that is still unknown.
    async fn detect_queueing(&self) -> bool {
        if self.capabilities.has_queueing().is_none() {
            let _ = self.send_probe().await;
        }
        self.capabilities.has_queueing() == Some(true)
    }

    async fn send_probe(&self) -> Result<()> {
        let call = self.create_post_call(&self.spec.create_auxiliary_spec(PROBE_SQL.into()))?;
        let control = OperationControl::default();
        let send_attempt = || fetch_reply(self.coordinator, &**self.listener, &call);
        let accepted = self
            .coordinator
            .create_retry_loop(&**self.listener, ConnectionPhase::Initial)
            .run_attempts(&**self.listener, send_attempt)
            .await?;
        let (mut cursor, _) = self.create_cursor(accepted, &control)?;
        cursor.cancel().await
    }
}
