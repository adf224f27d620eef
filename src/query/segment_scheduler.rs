//! Queues the segments of a result for download, and falls back to the direct protocol if storage is unreachable.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;

use super::context::QueryContext;
use super::inline_buffer::InlineSegmentBuffer;
use super::read_ahead::{QueueItem, ReadAheadQueue, SEGMENT_QUOTA_LIMITS};
use super::segment_downloader::{PendingSegment, SegmentDownloader, is_storage_error};
use super::spec::StatementSpec;
use crate::error::{RestartReason, Result};
use crate::protocol::segments::Segment;

pub struct SegmentScheduler<'a> {
    context: &'a QueryContext,
    queue: &'a ReadAheadQueue,
    /// The base URL of the coordinator that accepted the statement.
    base_url: Url,
    first_segment_timeout: Duration,
    /// Created for the first segment that is queued or downloaded.
    downloader: Option<Arc<SegmentDownloader>>,
    /// Present until the first spooled segment or direct page, if the statement can restart without spooling.
    inline_buffer: Option<InlineSegmentBuffer>,
}

impl<'a> SegmentScheduler<'a> {
    pub fn new(spec: &StatementSpec, context: &'a QueryContext, queue: &'a ReadAheadQueue, base_url: Url) -> Self {
        let is_storage_reachable = context.capabilities.is_storage_reachable() == Some(true);
        Self {
            context,
            queue,
            base_url,
            first_segment_timeout: Duration::from_millis(spec.timeouts.first_segment_ms),
            downloader: None,
            inline_buffer: spec.can_fall_back().then(|| InlineSegmentBuffer::new(spec.is_stream, is_storage_reachable)),
        }
    }

    /// Returns true once a segment has been queued or downloaded.
    pub fn is_active(&self) -> bool {
        self.downloader.is_some()
    }

    /// Queues `pending`. While a fallback is possible, buffers an inline segment and downloads a spooled one first.
    pub async fn schedule_segment(&mut self, pending: PendingSegment) -> Result<()> {
        let Some(buffer) = &mut self.inline_buffer else {
            return self.enqueue_segment(pending).await;
        };
        if matches!(pending.segment, Segment::Inline { .. }) {
            buffer.push_segment(pending);
            return Ok(());
        }
        let can_restart = buffer.can_restart();
        self.download_first_segment(pending, can_restart).await
    }

    /// Queues the buffered inline segments if they have exceeded their size or time limit.
    pub async fn flush_buffer_if_due(&mut self) -> Result<()> {
        if self.inline_buffer.as_ref().is_some_and(InlineSegmentBuffer::is_flush_due) {
            self.flush_buffer().await?;
        }
        Ok(())
    }

    /// Queues the buffered inline segments.
    pub async fn flush_buffer(&mut self) -> Result<()> {
        let Some(buffer) = &mut self.inline_buffer else { return Ok(()) };
        for pending in buffer.take_segments() {
            self.enqueue_segment(pending).await?;
        }
        Ok(())
    }

    /// Queues the buffered inline segments, and stops buffering.
    pub async fn disable_fallback(&mut self) -> Result<()> {
        self.flush_buffer().await?;
        self.inline_buffer = None;
        Ok(())
    }

    /// Awaits the first spooled segment, which shows whether storage is reachable.
    async fn download_first_segment(&mut self, pending: PendingSegment, can_restart: bool) -> Result<()> {
        let bytes = estimate_decompressed_bytes(&pending.segment);
        let decoder = pending.decoder.clone();
        let timeout = can_restart.then_some(self.first_segment_timeout);
        let result = match self.get_downloader().fetch_with_timeout(pending, timeout).await {
            Err(error) if can_restart && is_storage_error(&error) => {
                // Discards the buffered inline segments. The next attempt returns their rows again.
                self.inline_buffer = None;
                return Err(error.with_restart_reason(RestartReason::StorageUnreachable));
            }
            result => result,
        };
        self.disable_fallback().await?;
        let start = Box::new(|| decoder.chain_deferred_encoding(Box::pin(async { result })));
        self.queue.push_item(QueueItem::Segment { start, bytes }, 0).await
    }

    async fn enqueue_segment(&mut self, pending: PendingSegment) -> Result<()> {
        let bytes = estimate_decompressed_bytes(&pending.segment);
        let descriptor_bytes = pending.segment.get_descriptor_size();
        let downloader = self.get_downloader();
        let start = Box::new(move || pending.decoder.clone().chain_deferred_encoding(downloader.start_fetch(pending)));
        self.queue.push_item(QueueItem::Segment { start, bytes }, descriptor_bytes).await
    }

    fn get_downloader(&mut self) -> Arc<SegmentDownloader> {
        self.downloader
            .get_or_insert_with(|| Arc::new(SegmentDownloader::new(self.context.clone(), self.base_url.clone())))
            .clone()
    }
}

fn estimate_decompressed_bytes(segment: &Segment) -> usize {
    let metadata = segment.metadata();
    metadata.uncompressed_size.or(metadata.segment_size).unwrap_or(SEGMENT_QUOTA_LIMITS.max_bytes / 2)
}
