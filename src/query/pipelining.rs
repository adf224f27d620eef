//! Decides whether a page may be requested while the previous page is still arriving. The server then drops the
//! previous page, so a failed transfer of it cannot be retried.

use std::time::{Duration, Instant};

use super::attempt::Attempt;
use super::context::QueryContext;
use super::spec::StatementSpec;
use crate::error::{Error, RestartReason};

pub struct PipeliningPolicy<'a> {
    spec: &'a StatementSpec,
    context: &'a QueryContext,
    attempt: &'a Attempt,
    started_at: Instant,
}

impl<'a> PipeliningPolicy<'a> {
    pub fn new(spec: &'a StatementSpec, context: &'a QueryContext, attempt: &'a Attempt) -> Self {
        Self { spec, context, attempt, started_at: Instant::now() }
    }

    pub fn is_allowed(&self) -> bool {
        match self.spec.pipelining {
            Some(is_enabled) => is_enabled && !self.spec.is_write,
            None => {
                let max_restart_cost = Duration::from_millis(self.spec.timeouts.auto_pipelining_ms);
                self.can_restart()
                    && self.started_at.elapsed() < max_restart_cost
                    && !self.context.capabilities.has_pipelining_failed()
            }
        }
    }

    /// Returns true if running the read again would recover from a lost page, and no option forbids it.
    fn can_restart(&self) -> bool {
        self.spec.can_discard_rows
            && self.attempt.can_restart()
            && !self.spec.is_in_transaction()
            && !self.spec.requires_spooling()
            && self.context.coordinator.allows_retries()
    }

    /// Turns `'auto'` off for the client.
    pub fn record_failure(&self) {
        self.context.capabilities.record_pipelining_failure();
    }

    /// Records that a page was lost because of `cause`, and returns the statement's error.
    pub fn record_lost_page(&self, cause: Error) -> Error {
        self.record_failure();
        let error = cause
            .with_prefix("a page was lost after the next page had been requested: ")
            .with_option("pipelining")
            .with_hint("set pipelining: false, so that a page can be requested again");
        if self.can_restart() { error.with_restart_reason(RestartReason::PageLost) } else { error }
    }
}
