//! The read-ahead memory that all statements of a process share.
//!
//! A statement can always reserve one page, so no statement waits for another. Further pages must fit in an equal share
//! of the budget, and their number grows only as pages are consumed.

use std::ffi::c_long;
use std::sync::{Arc, LazyLock, Mutex};

use mimalloc::sys::mi_option_purge_delay;
use tokio::sync::watch;

pub static PROCESS_BUDGET: MemoryBudget = MemoryBudget::new(128 << 20);

/// Paused consumers can hold the whole budget. Any other statement can then still reserve this many pages, while the
/// total is within 1.5 times the budget.
const OVERCOMMIT_PAGE_COUNT: usize = 3;

pub struct MemoryBudget {
    bytes: usize,
    usage: Mutex<BudgetUsage>,
}

struct BudgetUsage {
    bytes: usize,
    /// The number of statements with reserved bytes. A statement that is waiting for its first rows has none.
    statement_count: usize,
}

/// The limits of one statement, even if no other statement is running.
#[derive(Clone, Copy)]
pub struct QuotaLimits {
    pub max_bytes: usize,
    pub max_page_count: usize,
    /// The page limit until the first page is consumed. Each consumed page raises the limit by one.
    pub initial_page_count: usize,
}

#[derive(Default)]
struct QuotaUsage {
    bytes: usize,
    page_count: usize,
    consumed_page_count: usize,
}

/// One statement's share of the budget.
pub struct MemoryQuota {
    budget: &'static MemoryBudget,
    limits: QuotaLimits,
    quota_usage: Arc<watch::Sender<QuotaUsage>>,
}

/// The memory reserved for one page. Dropping the reservation releases it.
pub struct MemoryReservation {
    budget: &'static MemoryBudget,
    quota_usage: Arc<watch::Sender<QuotaUsage>>,
    bytes: usize,
    has_page: bool,
}

impl MemoryBudget {
    const fn new(bytes: usize) -> Self {
        Self { bytes, usage: Mutex::new(BudgetUsage { bytes: 0, statement_count: 0 }) }
    }

    fn update_usage(&self, quota_usage: &mut QuotaUsage, released_bytes: usize, reserved_bytes: usize) {
        let mut usage = self.usage.lock().unwrap();
        let was_under_pressure = usage.bytes > self.bytes / 2;
        usage.statement_count -= usize::from(quota_usage.bytes > 0);
        quota_usage.bytes = quota_usage.bytes - released_bytes + reserved_bytes;
        usage.bytes = usage.bytes - released_bytes + reserved_bytes;
        usage.statement_count += usize::from(quota_usage.bytes > 0);
        let is_under_pressure = usage.bytes > self.bytes / 2;
        if is_under_pressure != was_under_pressure {
            set_immediate_purge(is_under_pressure);
        }
    }
}

/// By default the allocator keeps freed memory for reuse. That is faster, but adds 100 MB with 100 statements.
fn set_immediate_purge(is_immediate: bool) {
    static DEFAULT_DELAY_MS: LazyLock<c_long> = LazyLock::new(|| mimalloc::option_get(mi_option_purge_delay));
    let default_delay_ms = *DEFAULT_DELAY_MS;
    mimalloc::option_set(mi_option_purge_delay, if is_immediate { 0 } else { default_delay_ms });
}

impl MemoryQuota {
    pub fn new(budget: &'static MemoryBudget, limits: QuotaLimits) -> Self {
        Self { budget, limits, quota_usage: Arc::default() }
    }

    /// Waits until a page of about `bytes` may be fetched.
    pub async fn reserve_page(&self, bytes: usize) -> MemoryReservation {
        let _ = self.quota_usage.subscribe().wait_for(|quota_usage| self.can_reserve(quota_usage, bytes)).await;
        self.create_reservation(bytes)
    }

    pub fn try_reserve_page(&self, bytes: usize) -> Option<MemoryReservation> {
        self.has_capacity_for(bytes).then(|| self.create_reservation(bytes))
    }

    fn create_reservation(&self, bytes: usize) -> MemoryReservation {
        self.quota_usage.send_modify(|quota_usage| {
            quota_usage.page_count += 1;
            self.budget.update_usage(quota_usage, 0, bytes);
        });
        MemoryReservation { budget: self.budget, quota_usage: self.quota_usage.clone(), bytes, has_page: false }
    }

    pub fn has_capacity_for(&self, bytes: usize) -> bool {
        self.can_reserve(&self.quota_usage.borrow(), bytes)
    }

    /// Returns the number of bytes that this statement may currently reserve. Its first page is exempt.
    pub fn get_fair_share_bytes(&self) -> usize {
        self.limits.max_bytes.min(self.budget.bytes / self.budget.usage.lock().unwrap().statement_count.max(1))
    }

    fn can_reserve(&self, quota_usage: &QuotaUsage, bytes: usize) -> bool {
        if quota_usage.page_count == 0 {
            return true;
        }
        let max_page_count =
            self.limits.max_page_count.min(self.limits.initial_page_count + quota_usage.consumed_page_count);
        let max_total_bytes =
            if quota_usage.page_count < OVERCOMMIT_PAGE_COUNT { self.budget.bytes / 2 * 3 } else { self.budget.bytes };
        quota_usage.page_count < max_page_count
            && quota_usage.bytes + bytes <= self.get_fair_share_bytes()
            && self.budget.usage.lock().unwrap().bytes + bytes <= max_total_bytes
    }
}

impl MemoryReservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Replaces the estimate with the size of the received page.
    pub fn commit_page(mut self, bytes: usize) -> Self {
        self.quota_usage.send_modify(|quota_usage| self.budget.update_usage(quota_usage, self.bytes, bytes));
        self.bytes = bytes;
        self.has_page = true;
        self
    }
}

impl Drop for MemoryReservation {
    fn drop(&mut self) {
        self.quota_usage.send_modify(|quota_usage| {
            quota_usage.page_count -= 1;
            quota_usage.consumed_page_count += usize::from(self.has_page);
            self.budget.update_usage(quota_usage, self.bytes, 0);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITS: QuotaLimits = QuotaLimits { max_bytes: 50, max_page_count: 4, initial_page_count: 2 };

    /// Reserves pages of 10 bytes while the quota has capacity, and returns the number of reserved pages.
    async fn fill_quota(quota: &MemoryQuota, pages: &mut Vec<MemoryReservation>) -> usize {
        while quota.has_capacity_for(10) {
            pages.push(quota.reserve_page(1).await.commit_page(10));
        }
        pages.len()
    }

    #[tokio::test]
    async fn raises_the_page_limit_as_pages_are_consumed() {
        static BUDGET: MemoryBudget = MemoryBudget::new(100);
        let quota = MemoryQuota::new(&BUDGET, LIMITS);
        let mut pages = Vec::new();
        drop(quota.reserve_page(10).await);
        for expected in [2, 3, 4, 4] {
            assert_eq!(fill_quota(&quota, &mut pages).await, expected);
            pages.pop();
        }
    }

    #[tokio::test]
    async fn allows_two_pages_despite_queued_and_paused_statements() {
        static BUDGET: MemoryBudget = MemoryBudget::new(100);
        let mut other_reservations = Vec::new();
        for bytes in [0; 50].into_iter().chain([50, 50]) {
            other_reservations.push(MemoryQuota::new(&BUDGET, LIMITS).reserve_page(bytes).await);
        }
        assert_eq!(fill_quota(&MemoryQuota::new(&BUDGET, LIMITS), &mut Vec::new()).await, 2);
    }

    #[tokio::test]
    async fn allows_one_page_each_under_contention_and_the_full_limit_afterwards() {
        static BUDGET: MemoryBudget = MemoryBudget::new(100);
        let mut statements: Vec<_> = (0..20).map(|_| (MemoryQuota::new(&BUDGET, LIMITS), Vec::new())).collect();
        let mut page_counts = Vec::new();
        for _ in 0..3 {
            page_counts.clear();
            for (quota, pages) in &mut statements {
                pages.pop();
                page_counts.push(fill_quota(quota, pages).await);
            }
        }
        assert_eq!(page_counts, [1; 20]);
        statements.truncate(1);
        let (quota, pages) = &mut statements[0];
        assert_eq!(fill_quota(quota, pages).await, 4);
        drop(statements);
        let usage = BUDGET.usage.lock().unwrap();
        assert_eq!((usage.bytes, usage.statement_count), (0, 0));
    }
}
