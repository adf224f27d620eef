//! Tunes each page request: its delay, its size and its compression.
//!
//! gzip multiplies the server's time per page and saves three quarters of the bytes, so its benefit depends on the link
//! speed, which is measured by trial requests.

use std::time::{Duration, Instant};

use crate::protocol::response::StatementResponse;

/// A server that takes this long to send an empty reply is long-polling, so no backoff is needed.
const LONG_POLL_THRESHOLD: Duration = Duration::from_millis(200);
const IMMEDIATE_POLL_COUNT: i32 = 5;

/// The servers' default `targetResultSize`.
const DEFAULT_TARGET_BYTES: usize = 1 << 20;
const MAX_TARGET_BYTES: usize = 8 << 20;
/// Pages stay small enough for this many to fit in the read-ahead quota.
const READ_AHEAD_PAGE_COUNT: usize = 4;
/// The transfer time of a smaller page reflects the server's startup more than the link speed.
const MIN_SAMPLE_BYTES: usize = 128 << 10;
/// Above this rate, no server compresses as fast as the link transfers.
const FAST_LINK_BYTES_PER_SECOND: f64 = 25e6;
const INITIAL_TRIAL_INTERVAL: u32 = 4;

/// The measurements of one reply with rows.
pub struct ThroughputSample {
    /// The size after decompression.
    pub bytes: usize,
    /// The estimated size of the rows as JSON, divided by `bytes`.
    pub json_size_ratio: f64,
    /// The time from the first byte to the last.
    pub transfer_time: Duration,
    pub was_compressed: bool,
}

/// Delays polling while replies arrive immediately and show no progress.
pub struct PollBackoff {
    max_delay: Duration,
    state: Option<String>,
    idle_poll_count: i32,
    last_requested_at: Instant,
}

impl PollBackoff {
    pub fn new(max_delay: Duration) -> Self {
        Self { max_delay, state: None, idle_poll_count: 0, last_requested_at: Instant::now() }
    }

    pub fn record_reply(&mut self, requested_at: Instant, reply: &StatementResponse) {
        let has_rows = reply.rows.as_ref().is_some_and(|rows| !rows.is_empty());
        if has_rows || reply.progress.state != self.state || requested_at.elapsed() >= LONG_POLL_THRESHOLD {
            self.idle_poll_count = 0;
        } else {
            self.idle_poll_count = self.idle_poll_count.saturating_add(1);
        }
        self.state.clone_from(&reply.progress.state);
        self.last_requested_at = requested_at;
    }

    /// Returns the time of the next poll, or `None` to poll immediately.
    pub fn get_next_poll_time(&self) -> Option<Instant> {
        if self.idle_poll_count <= IMMEDIATE_POLL_COUNT {
            return None;
        }
        let delay_ms = 1.5_f64.powi(self.idle_poll_count - IMMEDIATE_POLL_COUNT) as u64;
        Some(self.last_requested_at + Duration::from_millis(delay_ms).min(self.max_delay))
    }
}

pub struct PageSizeTuner {
    target_bytes: usize,
    max_bytes: usize,
    expected_bytes: usize,
}

impl PageSizeTuner {
    pub fn new(max_page_bytes: usize) -> Self {
        Self {
            target_bytes: DEFAULT_TARGET_BYTES,
            max_bytes: MAX_TARGET_BYTES.min(max_page_bytes / 8),
            expected_bytes: 0,
        }
    }

    /// Returns the `targetResultSize` in bytes, if it is above the default.
    pub fn get_target_bytes(&self) -> Option<usize> {
        (self.target_bytes > DEFAULT_TARGET_BYTES).then_some(self.target_bytes)
    }

    /// Returns the estimated size of the next page.
    pub fn expected_bytes(&self) -> usize {
        self.expected_bytes
    }

    /// The server measures the target in its internal encoding, so the target is scaled by the size of the last page.
    pub fn record_page(
        &mut self,
        requested_bytes: Option<usize>,
        bytes: usize,
        has_capacity: bool,
        quota_bytes: usize,
    ) {
        let max_bytes = self.max_bytes.min(quota_bytes / READ_AHEAD_PAGE_COUNT);
        let requested_bytes = requested_bytes.unwrap_or(DEFAULT_TARGET_BYTES);
        let scaled_bytes = (requested_bytes as f64 * max_bytes as f64 / bytes.max(1) as f64) as usize;
        let desired_bytes = if has_capacity { self.target_bytes * 2 } else { self.target_bytes };
        self.target_bytes = desired_bytes.min(scaled_bytes).min(max_bytes).max(DEFAULT_TARGET_BYTES);
        self.expected_bytes = (bytes as f64 * self.target_bytes as f64 / requested_bytes as f64) as usize;
    }
}

/// Enables compression while it is faster, and tries the other mode at increasing intervals.
pub struct CompressionTuner {
    initially_prefers_compression: bool,
    prefers_compression: bool,
    /// The throughput of the current mode, in JSON bytes per second.
    throughput: f64,
    is_trial: bool,
    pages_until_trial: u32,
    trial_interval: u32,
}

impl CompressionTuner {
    /// `prefers_compression` is the result of the client's previous query.
    pub fn new(prefers_compression: bool) -> Self {
        let pages_until_trial = if prefers_compression { INITIAL_TRIAL_INTERVAL } else { 1 };
        Self {
            initially_prefers_compression: prefers_compression,
            prefers_compression,
            throughput: 0.0,
            is_trial: false,
            pages_until_trial,
            trial_interval: INITIAL_TRIAL_INTERVAL,
        }
    }

    pub fn reset_samples(&mut self) {
        *self = Self::new(self.initially_prefers_compression);
    }

    pub fn prefers_compression(&self) -> bool {
        self.prefers_compression
    }

    pub fn is_trial(&self) -> bool {
        self.is_trial
    }

    pub fn should_compress_next(&self) -> bool {
        self.prefers_compression != self.is_trial
    }

    pub fn record_sample(&mut self, sample: &ThroughputSample) {
        if sample.bytes < MIN_SAMPLE_BYTES {
            return;
        }
        let bytes_per_second = sample.bytes as f64 / sample.transfer_time.as_secs_f64().max(1e-6);
        let throughput = bytes_per_second * sample.json_size_ratio;
        if self.is_trial {
            // If the server has compression disabled, requesting it only prevents binary pages.
            let is_faster = throughput > self.throughput && sample.was_compressed != self.prefers_compression;
            if is_faster {
                self.prefers_compression = !self.prefers_compression;
                self.throughput = throughput;
            } else {
                self.trial_interval = self.trial_interval.saturating_mul(4);
            }
            self.is_trial = false;
            self.pages_until_trial = self.trial_interval;
        } else {
            self.throughput = throughput;
            self.pages_until_trial = self.pages_until_trial.saturating_sub(1);
            self.is_trial = self.pages_until_trial == 0
                && (self.prefers_compression || bytes_per_second < FAST_LINK_BYTES_PER_SECOND);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns whether each of 100 pages is compressed. `get_link_speed` returns the bytes per second for a page index.
    fn simulate_pages(starts_compressed: bool, get_link_speed: impl Fn(usize) -> f64) -> Vec<bool> {
        let mut tuner = CompressionTuner::new(starts_compressed);
        let fetch_page = |page_index| {
            let was_compressed = tuner.should_compress_next();
            let throughput = if was_compressed {
                (4.0 * get_link_speed(page_index)).min(18e6)
            } else {
                get_link_speed(page_index).min(80e6)
            };
            let transfer_time = Duration::from_secs_f64(1e6 / throughput);
            tuner.record_sample(&ThroughputSample {
                bytes: 1_000_000,
                json_size_ratio: 1.0,
                transfer_time,
                was_compressed,
            });
            was_compressed
        };
        (0..100).map(fetch_page).collect()
    }

    fn count_compressed(pages: &[bool]) -> usize {
        pages.iter().filter(|compressed| **compressed).count()
    }

    #[test]
    fn compresses_most_pages_only_on_a_slow_link() {
        assert_eq!(count_compressed(&simulate_pages(false, |_| 1e9)), 0);
        assert!(count_compressed(&simulate_pages(false, |_| 6e6)) >= 95);
        assert!(count_compressed(&simulate_pages(false, |_| 22e6)) <= 5);
    }

    #[test]
    fn disables_compression_after_a_slow_start_or_a_stale_measurement() {
        assert!(count_compressed(&simulate_pages(false, |page_index| if page_index < 2 { 3e6 } else { 1e9 })) <= 5);
        assert!(count_compressed(&simulate_pages(true, |_| 1e9)) <= 5);
    }

    #[test]
    fn grows_pages_up_to_the_limit_while_the_quota_has_capacity() {
        let get_max_page_bytes = |expansion_factor: usize, has_capacity, max_page_bytes| {
            let mut tuner = PageSizeTuner::new(max_page_bytes);
            let fetch_page = |_| {
                let bytes = tuner.get_target_bytes().unwrap_or(DEFAULT_TARGET_BYTES) * expansion_factor;
                tuner.record_page(tuner.get_target_bytes(), bytes, has_capacity, usize::MAX);
                bytes
            };
            (0..10).map(fetch_page).max().unwrap()
        };
        assert_eq!(get_max_page_bytes(1, true, usize::MAX), MAX_TARGET_BYTES);
        assert_eq!(get_max_page_bytes(4, true, usize::MAX), MAX_TARGET_BYTES);
        assert_eq!(get_max_page_bytes(1, false, usize::MAX), DEFAULT_TARGET_BYTES);
        assert_eq!(get_max_page_bytes(1, true, 4 << 20), DEFAULT_TARGET_BYTES);
    }
}
