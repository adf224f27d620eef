//! Buffers inline segments until the first spooled segment has been downloaded. If storage is unreachable, the
//! statement can then restart without spooling, and without delivering any row twice.

use std::time::{Duration, Instant};

use super::segment_downloader::PendingSegment;

/// How long the first rows of a stream are buffered while waiting for a spooled segment.
const MAX_STREAM_DELAY: Duration = Duration::from_secs(1);
/// By default each of Trino's workers sends 3 MB inline, before compression.
const MAX_BUFFERED_BYTES: usize = 64 << 20;

pub struct InlineSegmentBuffer {
    /// `None` if the consumer receives no rows before the end of the result.
    max_delay: Option<Duration>,
    segments: Vec<PendingSegment>,
    buffered_bytes: usize,
    buffered_since: Option<Instant>,
    has_flushed_rows: bool,
}

impl InlineSegmentBuffer {
    pub fn new(is_stream: bool, is_storage_reachable: bool) -> Self {
        let max_delay = is_stream.then_some(if is_storage_reachable { Duration::ZERO } else { MAX_STREAM_DELAY });
        Self { max_delay, segments: Vec::new(), buffered_bytes: 0, buffered_since: None, has_flushed_rows: false }
    }

    pub fn push_segment(&mut self, pending: PendingSegment) {
        self.buffered_since.get_or_insert_with(Instant::now);
        self.buffered_bytes += pending.segment.get_descriptor_size();
        self.segments.push(pending);
    }

    pub fn is_flush_due(&self) -> bool {
        let has_timed_out = match (self.buffered_since, self.max_delay) {
            (Some(buffered_since), Some(max_delay)) => buffered_since.elapsed() >= max_delay,
            _ => false,
        };
        self.buffered_bytes > MAX_BUFFERED_BYTES || has_timed_out
    }

    pub fn take_segments(&mut self) -> Vec<PendingSegment> {
        self.has_flushed_rows |= !self.segments.is_empty();
        std::mem::take(&mut self.segments)
    }

    pub fn can_restart(&self) -> bool {
        !self.has_flushed_rows
    }
}
