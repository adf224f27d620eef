//! The signals from JavaScript to a running operation, and the commit state of its statement.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub struct OperationControl {
    /// One permit for each chunk that the consumer accepts. The first permit also starts the query.
    pub credit: Semaphore,
    pub stop: CancellationToken,
    /// Requests that the statement runs to its end and that its rows are discarded.
    pub discard: CancellationToken,
    /// Requests the server's own pages instead of the statement's format. It applies only before the first credit.
    pub sends_raw_pages: AtomicBool,
    is_possibly_started: AtomicBool,
    is_committing: AtomicBool,
}

impl Default for OperationControl {
    fn default() -> Self {
        Self {
            credit: Semaphore::new(0),
            stop: CancellationToken::new(),
            discard: CancellationToken::new(),
            sends_raw_pages: AtomicBool::new(false),
            is_possibly_started: AtomicBool::new(false),
            is_committing: AtomicBool::new(false),
        }
    }
}

impl OperationControl {
    /// Returns true if the server may have started to run the statement.
    pub fn is_possibly_started(&self) -> bool {
        self.is_possibly_started.load(Ordering::Relaxed)
    }

    pub(super) fn set_possibly_started(&self, is_possibly_started: bool) {
        self.is_possibly_started.store(is_possibly_started, Ordering::Relaxed);
    }

    /// Returns true if an update has reported its row count. The count can precede the commit, which a cancel could
    /// still abort.
    pub(super) fn is_committing(&self) -> bool {
        self.is_committing.load(Ordering::Relaxed)
    }

    pub(super) fn set_committing(&self) {
        self.is_committing.store(true, Ordering::Relaxed);
    }
}
