//! Returns memory to the operating system after large results. The allocators do so only on their next use, if at all.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::timeout;

/// A thread caches some of its freed memory until it exits.
pub const THREAD_IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// Memory is released after each of these delays elapses without another large result ending. The later delays are for
/// Buffers, which V8 collects at an unspecified time.
const RELEASE_DELAYS: [Duration; 3] = [Duration::from_secs(3), Duration::from_secs(6), Duration::from_secs(20)];
/// Smaller results leave too little free memory to be worth releasing.
const LARGE_RESULT_BYTES: usize = 16 << 20;

static SENT_BYTES: AtomicUsize = AtomicUsize::new(0);
static LARGE_RESULT_ENDED: Notify = Notify::const_new();

pub fn record_sent_bytes(bytes: usize) {
    SENT_BYTES.fetch_add(bytes, Ordering::Relaxed);
}

pub fn record_operation_end() {
    if SENT_BYTES.load(Ordering::Relaxed) >= LARGE_RESULT_BYTES {
        SENT_BYTES.store(0, Ordering::Relaxed);
        LARGE_RESULT_ENDED.notify_one();
    }
}

pub async fn release_memory_when_idle() {
    loop {
        LARGE_RESULT_ENDED.notified().await;
        for delay in RELEASE_DELAYS {
            wait_until_idle(delay).await;
            let _ = tokio::task::spawn_blocking(release_memory).await;
        }
    }
}

/// Returns when no large result has ended for `delay`.
async fn wait_until_idle(delay: Duration) {
    loop {
        if timeout(delay, LARGE_RESULT_ENDED.notified()).await.is_err() {
            return;
        }
    }
}

fn release_memory() {
    mimalloc::collect(true);
    // Buffers are allocated by glibc, which retains all free memory below an allocation that is still in use.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` is thread-safe and has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}
