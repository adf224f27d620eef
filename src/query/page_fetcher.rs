//! Fetches the pages of one attempt in order, within a memory quota. With pipelining, two requests are in flight.

use super::attempt::Attempt;
use super::context::QueryContext;
use super::cursor::QueryCursor;
use super::memory_budget::{MemoryQuota, MemoryReservation, PROCESS_BUDGET};
use super::page_request::{PageNegotiator, PageSettings};
use super::pending_page::PendingPage;
use super::pipelining::PipeliningPolicy;
use super::read_ahead::PAGE_QUOTA_LIMITS;
use super::spec::StatementSpec;
use crate::error::{Error, RestartReason, Result, Retryable};
use crate::protocol::response::StatementResponse;
use crate::transport::{Call, Response};

pub struct PageFetcher<'a> {
    pub negotiator: PageNegotiator<'a>,
    pub quota: MemoryQuota,
    policy: PipeliningPolicy<'a>,
    /// The request that was sent while the previous page was arriving.
    pipelined_request: Option<PageRequest>,
}

struct PageRequest {
    page: PendingPage,
    settings: PageSettings,
    reservation: Option<MemoryReservation>,
}

impl<'a> PageFetcher<'a> {
    pub fn new(spec: &'a StatementSpec, context: &'a QueryContext, attempt: &'a Attempt) -> Self {
        Self {
            negotiator: PageNegotiator::new(spec, context),
            quota: MemoryQuota::new(&PROCESS_BUDGET, PAGE_QUOTA_LIMITS),
            policy: PipeliningPolicy::new(spec, context, attempt),
            pipelined_request: None,
        }
    }

    /// Returns the reply to `call`, and the reservation for its rows. Segments have a quota of their own, so there is
    /// no reservation if `is_spooled`.
    pub async fn fetch_page(
        &mut self,
        cursor: &mut QueryCursor<'_>,
        call: Call,
        is_spooled: bool,
    ) -> Result<(StatementResponse, Option<MemoryReservation>)> {
        let may_have_expired = cursor.is_possibly_expired();
        let was_pipelined = self.pipelined_request.is_some();
        let PageRequest { mut page, settings, reservation } = match self.pipelined_request.take() {
            Some(request) => request,
            None => self.wait_and_send_request(cursor, call, is_spooled).await,
        };
        if !is_spooled
            && self.negotiator.can_pipeline()
            && let Some(link) = page.wait_for_next_link().await
        {
            self.pipelined_request = self.try_pipeline_request(cursor, &link);
        }
        let is_overlapped = self.pipelined_request.is_some();
        let mut result = page.wait_for_reply().await;
        let (response, reply) = if is_overlapped {
            self.complete_page_without_retry(cursor, result)?
        } else {
            // A gateway may reject a second concurrent request for the same query.
            if was_pipelined
                && let Err(error) = &mut result
                && error.retryable == Retryable::No
            {
                self.policy.record_failure();
                error.retryable = Retryable::FewTimes;
            }
            cursor.complete_page(&page, result).await.map_err(|error| match error.status {
                Some(404) if may_have_expired => error.with_restart_reason(RestartReason::QueryExpired),
                _ => error,
            })?
        };
        self.negotiator.record_response(settings, is_overlapped, &response, &reply, &self.quota);
        Ok((reply, reservation))
    }

    async fn wait_and_send_request(
        &mut self,
        cursor: &mut QueryCursor<'_>,
        mut call: Call,
        is_spooled: bool,
    ) -> PageRequest {
        let mut reservation = None;
        if !is_spooled {
            let pending_reservation = self.quota.reserve_page(self.negotiator.get_expected_bytes());
            reservation = Some(cursor.create_heartbeat().keep_alive_during(pending_reservation).await);
        }
        cursor.wait_for_poll_time().await;
        let settings = self.negotiator.configure_call(&mut call);
        PageRequest { page: cursor.request_page(call), settings, reservation }
    }

    fn try_pipeline_request(&mut self, cursor: &mut QueryCursor<'_>, link: &str) -> Option<PageRequest> {
        if !self.policy.is_allowed() {
            return None;
        }
        let reservation = self.quota.try_reserve_page(self.negotiator.get_expected_bytes())?;
        let mut call = cursor.advance_to_link(link)?;
        let settings = self.negotiator.configure_call(&mut call);
        Some(PageRequest { page: cursor.request_page(call), settings, reservation: Some(reservation) })
    }

    /// Applies the `result` of a page that the server no longer has.
    fn complete_page_without_retry(
        &self,
        cursor: &mut QueryCursor<'_>,
        result: Result<(Response, StatementResponse)>,
    ) -> Result<(Response, StatementResponse)> {
        let (response, reply) = match result {
            Ok(received) => received,
            Err(error) if error.retryable == Retryable::No => return Err(error),
            Err(error) => return Err(self.policy.record_lost_page(error)),
        };
        // If Trino fails to serialize a value, the page ends there, and only a later request reports the failure.
        if reply.progress.stats.is_none() {
            return Err(self.policy.record_lost_page(Error::malformed("the page ends before its stats")));
        }
        cursor.apply_reply(&response, &reply)?;
        Ok((response, reply))
    }
}
