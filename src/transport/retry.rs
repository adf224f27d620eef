//! Decides whether and when a failed request is retried.

use std::time::{Duration, Instant};

use super::callbacks::Callbacks;
use crate::error::{Error, Result, Retryable};

const INITIAL_DELAY: Duration = Duration::from_millis(20);
const MAX_DELAY: Duration = Duration::from_secs(2);
const MAX_LIMITED_ATTEMPT_COUNT: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConnectionPhase {
    /// The server has not responded yet, so a connection error indicates a wrong address.
    Initial,
    Established,
}

/// Retries one request, and counts its consecutive failures.
pub struct RetryLoop {
    timeout: Duration,
    phase: ConnectionPhase,
    first_failure_at: Option<Instant>,
    failure_count: u32,
    limited_retry_count: u32,
}

impl RetryLoop {
    pub fn new(timeout: Duration, phase: ConnectionPhase) -> Self {
        Self { timeout, phase, first_failure_at: None, failure_count: 0, limited_retry_count: 0 }
    }

    pub fn with_max_timeout(self, timeout: Duration) -> Self {
        Self { timeout: self.timeout.min(timeout), ..self }
    }

    pub async fn run_attempts<T, F: Future<Output = Result<T>>>(
        mut self,
        callbacks: &dyn Callbacks,
        mut send_attempt: impl FnMut() -> F,
    ) -> Result<T> {
        let mut first_error = None;
        loop {
            let error = match send_attempt().await {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            let Some(delay) = self.compute_next_delay(error.retryable, Instant::now()) else {
                return Err(first_error.unwrap_or_else(|| self.finalize_error(error)));
            };
            callbacks.write_log(&|| format!("retrying in {} ms: {}", delay.as_millis(), error.message));
            if callbacks.http_profile().reports_first_error {
                first_error.get_or_insert(error.with_retryable(Retryable::No));
            }
            tokio::time::sleep(delay).await;
        }
    }

    fn compute_next_delay(&mut self, retryable: Retryable, now: Instant) -> Option<Duration> {
        self.failure_count += 1;
        if retryable == Retryable::FewTimes {
            self.limited_retry_count += 1;
        }
        let retry_after = match retryable {
            Retryable::Transient(retry_after) => retry_after.unwrap_or_default(),
            Retryable::Unreachable if self.phase == ConnectionPhase::Established => Duration::ZERO,
            Retryable::FewTimes if self.limited_retry_count < MAX_LIMITED_ATTEMPT_COUNT => Duration::ZERO,
            _ => return None,
        };
        let first_failure_at = *self.first_failure_at.get_or_insert(now);
        let remaining_time = self.timeout.saturating_sub(now - first_failure_at);
        let backoff = INITIAL_DELAY.saturating_mul(1 << (self.failure_count - 1).min(16)).min(MAX_DELAY);
        let jittered_backoff = backoff.mul_f64(0.5 + fastrand::f64() / 2.0);
        (retry_after < remaining_time).then(|| jittered_backoff.min(remaining_time).max(retry_after))
    }

    fn finalize_error(&self, mut error: Error) -> Error {
        let failure_count = self.failure_count;
        match error.retryable {
            Retryable::Transient(Some(retry_after)) if retry_after > MAX_DELAY => {
                error.message += &format!(" (Retry-After of {} s exceeds retryTimeout)", retry_after.as_secs());
                error = error.with_option("retryTimeout");
            }
            Retryable::No => {}
            _ if failure_count > 1 => error.message += &format!(" (gave up after {failure_count} attempts)"),
            _ => {}
        }
        error.with_retryable(Retryable::No)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_grow_to_the_maximum_and_stop_at_the_timeout() {
        let mut retry = RetryLoop::new(Duration::from_secs(60), ConnectionPhase::Established);
        let start = Instant::now();
        let mut delays = Vec::new();
        while let Some(delay) =
            retry.compute_next_delay(Retryable::Transient(None), start + delays.iter().sum::<Duration>())
        {
            delays.push(delay);
        }
        assert!(delays[0] <= INITIAL_DELAY && delays[10] >= MAX_DELAY / 2);
        assert!(delays.iter().all(|delay| *delay <= MAX_DELAY));
        assert_eq!(delays.iter().sum::<Duration>(), Duration::from_secs(60));
    }

    #[test]
    fn retries_a_connection_error_only_after_the_initial_phase() {
        let get_delay = |phase| {
            RetryLoop::new(Duration::from_secs(1), phase).compute_next_delay(Retryable::Unreachable, Instant::now())
        };
        assert!(get_delay(ConnectionPhase::Initial).is_none());
        assert!(get_delay(ConnectionPhase::Established).is_some());
    }
}
