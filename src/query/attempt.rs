//! The state of one run of a statement on the server, shared by its polling, decoding and delivery.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::spec::StatementSpec;
use crate::protocol::response::StatementResponse;
use crate::protocol::zones::Gap;

const MAX_RESTART_COUNT: usize = 10;

pub struct Attempt {
    /// False for a write, and after `MAX_RESTART_COUNT` restarts.
    is_repeatable: bool,
    can_discard_rows: bool,
    has_delivered_rows: AtomicBool,
    /// True for an update, and in a transaction, which a cancel would abort.
    must_finish: AtomicBool,
    /// Cancelled when the consumer has received all rows within `max_rows`, and the query can be cancelled.
    pub row_limit_token: CancellationToken,
    /// `None` while the query is queued, and after it has finished.
    running_since: Mutex<Option<Instant>>,
    /// The zone rules that must be read before the next attempt.
    pub blocked_gaps: Mutex<Vec<Gap>>,
}

impl Attempt {
    pub fn new(spec: &StatementSpec, restart_count: usize) -> Self {
        Self {
            is_repeatable: !spec.is_write && restart_count < MAX_RESTART_COUNT,
            can_discard_rows: spec.can_discard_rows,
            has_delivered_rows: AtomicBool::new(false),
            must_finish: AtomicBool::new(spec.is_in_transaction()),
            row_limit_token: CancellationToken::new(),
            running_since: Mutex::default(),
            blocked_gaps: Mutex::default(),
        }
    }

    /// Returns true if running the statement again would deliver no duplicate rows.
    pub fn can_restart(&self) -> bool {
        self.is_repeatable && (self.can_discard_rows || !self.has_delivered_rows.load(Ordering::Relaxed))
    }

    pub fn record_delivered_rows(&self) {
        self.has_delivered_rows.store(true, Ordering::Relaxed);
    }

    pub fn must_finish(&self) -> bool {
        self.must_finish.load(Ordering::Relaxed)
    }

    pub fn record_reply(&self, reply: &StatementResponse) {
        self.must_finish.fetch_or(reply.progress.update_type.is_some(), Ordering::Relaxed);
        let mut running_since = self.running_since.lock().unwrap();
        if reply.next_uri.is_none() || reply.progress.is_queued() {
            *running_since = None;
        } else {
            running_since.get_or_insert_with(Instant::now);
        }
    }

    /// Returns how long the query has been running, or `None` if it is not running.
    pub fn get_running_time(&self) -> Option<Duration> {
        self.running_since.lock().unwrap().map(|since| since.elapsed())
    }
}
