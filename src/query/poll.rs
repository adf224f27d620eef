//! The polling loop: fetches pages ahead of the consumer, within a memory quota, and starts their decoding.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::attempt::Attempt;
use super::context::QueryContext;
use super::cursor::QueryCursor;
use super::delivery::DeliveryStep;
use super::event::Event;
use super::memory_budget::MemoryReservation;
use super::output_setup::{ResultColumns, create_output};
use super::page_decoder::{DecodeJob, PageDecoder};
use super::page_fetcher::PageFetcher;
use super::read_ahead::{MAX_QUEUE_BYTES, QueueItem, ReadAheadQueue};
use super::segment_downloader::PendingSegment;
use super::segment_scheduler::SegmentScheduler;
use super::spec::StatementSpec;
use crate::error::{Error, Result};
use crate::protocol::response::{RowData, StatementResponse};
use crate::protocol::segments::SegmentList;

/// The queue length under the direct protocol. Only segments benefit from polling further ahead of the consumer.
const MAX_DIRECT_STEP_COUNT: usize = 16;

/// The query states in which 1.0.15 defers the columns event until there are rows.
const DEFERRED_COLUMNS_STATES: [&str; 4] = ["QUEUED", "PLANNING", "STARTING", "RUNNING"];

struct Poller<'a, 'c> {
    cursor: &'a mut QueryCursor<'c>,
    spec: &'a StatementSpec,
    context: &'a QueryContext,
    attempt: &'a Arc<Attempt>,
    queue: &'a ReadAheadQueue,
    fetcher: PageFetcher<'a>,
    /// The reservation for the page that is being handled.
    reservation: Option<MemoryReservation>,
    segments: SegmentScheduler<'a>,
    /// The columns, from their first reply until `decoder` is created.
    pending_columns: Option<ResultColumns>,
    decoder: Option<Arc<PageDecoder>>,
}

/// Polls to the end of the result. An error is queued too, so that it is delivered after the rows that precede it.
pub async fn poll_pages(
    cursor: &mut QueryCursor<'_>,
    first_reply: StatementResponse,
    spec: &StatementSpec,
    context: &QueryContext,
    attempt: &Arc<Attempt>,
    queue: ReadAheadQueue,
) -> Result<()> {
    let segments = SegmentScheduler::new(spec, context, &queue, cursor.base_url().clone());
    let mut poller = Poller {
        cursor,
        spec,
        context,
        attempt,
        queue: &queue,
        fetcher: PageFetcher::new(spec, context, attempt),
        reservation: None,
        segments,
        pending_columns: None,
        decoder: None,
    };
    let result = poller.run_loop(first_reply).await;
    poller.segments.flush_buffer().await?;
    match result {
        Ok(()) => Ok(()),
        Err(error) => poller.enqueue_step(DeliveryStep::Fail(error), 0).await,
    }
}

impl Poller<'_, '_> {
    async fn run_loop(&mut self, first_reply: StatementResponse) -> Result<()> {
        // 1.0.15 emits no event for the reply to the POST, but old servers include rows in that reply.
        if first_reply.rows.is_some() || first_reply.next_uri.is_none() {
            self.handle_reply(first_reply).await?;
        } else {
            self.record_columns(first_reply.columns)?;
        }
        while let Some(call) = self.cursor.create_next_call() {
            let (reply, reservation) = self.fetcher.fetch_page(self.cursor, call, self.segments.is_active()).await?;
            self.reservation = reservation;
            self.cursor.create_heartbeat().keep_alive_during(self.handle_reply(reply)).await?;
            self.reservation = None;
        }
        Ok(())
    }

    async fn handle_reply(&mut self, reply: StatementResponse) -> Result<()> {
        self.attempt.record_reply(&reply);
        let StatementResponse { next_uri, columns, rows, progress, failure, .. } = reply;
        let should_defer_columns = rows.is_none()
            && next_uri.is_some()
            && progress.state.as_deref().is_some_and(|state| DEFERRED_COLUMNS_STATES.contains(&state));
        if progress.update_type.is_some() {
            self.fetcher.negotiator.mark_as_update();
        }
        let query_id = progress.id.clone();
        let progress_bytes =
            [&progress.stats, &progress.warnings].into_iter().flatten().map(|json| json.get().len()).sum();
        self.enqueue_step(DeliveryStep::Emit(Event::Progress { progress }), progress_bytes).await?;
        if let Some(error) = failure {
            return Err(error);
        }

        self.record_columns(columns)?;
        if !should_defer_columns && let Some(columns) = self.pending_columns.take() {
            let (begin_step, decoder) = create_output(columns, self.spec, self.context, self.attempt)?;
            self.enqueue_step(begin_step, 0).await?;
            self.decoder = Some(Arc::new(decoder));
        }
        if let Some(rows) = rows
            && !self.cursor.control.discard.is_cancelled()
        {
            self.handle_rows(rows, &query_id).await?;
        }
        self.segments.flush_buffer_if_due().await
    }

    async fn handle_rows(&mut self, rows: RowData, query_id: &str) -> Result<()> {
        let Some(decoder) = self.decoder.clone() else {
            if rows.is_empty() {
                return Ok(());
            }
            return Err(Error::malformed("received rows before any columns"));
        };
        match rows {
            RowData::Json(page) => {
                self.enqueue_page(page.len(), || decoder.start_json_page(page.clone())).await?;
                if let Some(next_call) = self.cursor.create_next_call() {
                    self.fetcher.negotiator.record_json_page(page.len(), query_id, &next_call).await;
                }
            }
            RowData::Binary(pages) => {
                let Some(value_format) = self.fetcher.negotiator.get_value_format().cloned() else {
                    return Err(Error::malformed("received binary pages, but requested JSON"));
                };
                let max_page_bytes = self.context.coordinator.max_page_bytes();
                self.enqueue_page(pages.len(), || decoder.start_binary_pages(pages, value_format, max_page_bytes))
                    .await?;
            }
            RowData::Segments(SegmentList { encoding, segments }) => {
                for segment in segments {
                    // Segments count against a quota of their own.
                    self.reservation = None;
                    let pending = PendingSegment { decoder: decoder.clone(), encoding, segment };
                    self.segments.schedule_segment(pending).await?;
                }
            }
        }
        Ok(())
    }

    async fn enqueue_page(&mut self, page_bytes: usize, start_decoding: impl FnOnce() -> DecodeJob) -> Result<()> {
        self.segments.disable_fallback().await?;
        let reservation = match self.reservation.take() {
            Some(reservation) => reservation,
            None => self.fetcher.quota.reserve_page(page_bytes).await,
        };
        self.enqueue_step(DeliveryStep::Rows(start_decoding(), reservation.commit_page(page_bytes)), 0).await
    }

    /// Records the first columns that the server sends, and ignores later ones.
    fn record_columns(&mut self, json: Option<Box<RawValue>>) -> Result<()> {
        if self.pending_columns.is_none()
            && self.decoder.is_none()
            && let Some(json) = json
        {
            let columns = ResultColumns::parse(json)?;
            self.fetcher.negotiator.set_fields(&columns.fields);
            self.pending_columns = Some(columns);
        }
        Ok(())
    }

    async fn enqueue_step(&self, step: DeliveryStep, step_bytes: usize) -> Result<()> {
        let min_bytes = if self.segments.is_active() { 0 } else { MAX_QUEUE_BYTES / MAX_DIRECT_STEP_COUNT };
        self.queue.push_item(QueueItem::Step(step), step_bytes.max(min_bytes)).await
    }
}
