//! The limits on read-ahead, and the pipeline stage that starts segment downloads within those limits.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::control::OperationControl;
use super::delivery::DeliveryStep;
use super::memory_budget::{MemoryQuota, PROCESS_BUDGET, QuotaLimits};
use super::page_decoder::DecodeJob;
use crate::error::{Error, Result};

/// Limits the pages that have been requested but not consumed.
pub const PAGE_QUOTA_LIMITS: QuotaLimits =
    QuotaLimits { max_bytes: 32 << 20, max_page_count: 5, initial_page_count: 3 };
/// Storage has a high latency, but serves many concurrent requests.
pub const SEGMENT_QUOTA_LIMITS: QuotaLimits =
    QuotaLimits { max_bytes: 48 << 20, max_page_count: 24, initial_page_count: 24 };
/// Limits the queued segment descriptors. Polling runs far ahead of the downloads, because the server soon expires a
/// finished query.
pub const MAX_QUEUE_BYTES: usize = 32 << 20;
const MIN_ITEM_BYTES: usize = 1 << 10;

/// The output of the polling loop, in reply order.
pub enum QueueItem {
    Step(DeliveryStep),
    /// A segment whose download has not started. `bytes` is its estimated size after decompression.
    Segment {
        start: Box<dyn FnOnce() -> DecodeJob + Send>,
        bytes: usize,
    },
}

pub type QueueEntry = (QueueItem, OwnedSemaphorePermit);

/// The sending side of the queue, which holds at most `MAX_QUEUE_BYTES`.
pub struct ReadAheadQueue {
    sender: mpsc::UnboundedSender<QueueEntry>,
    capacity: Arc<Semaphore>,
}

impl ReadAheadQueue {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<QueueEntry>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self { sender, capacity: Arc::new(Semaphore::new(MAX_QUEUE_BYTES)) }, receiver)
    }

    pub async fn push_item(&self, item: QueueItem, bytes: usize) -> Result<()> {
        let bytes = bytes.clamp(MIN_ITEM_BYTES, MAX_QUEUE_BYTES) as u32;
        let permit = self.capacity.clone().acquire_many_owned(bytes).await.map_err(Error::internal)?;
        self.sender.send((item, permit)).map_err(Error::internal)
    }
}

pub async fn start_downloads(
    mut queue: mpsc::UnboundedReceiver<QueueEntry>,
    steps: mpsc::Sender<DeliveryStep>,
    control: &OperationControl,
) -> Result<()> {
    let segment_quota = MemoryQuota::new(&PROCESS_BUDGET, SEGMENT_QUOTA_LIMITS);
    while let Some((item, _permit)) = queue.recv().await {
        let step = match item {
            QueueItem::Step(step) => step,
            QueueItem::Segment { .. } if control.discard.is_cancelled() => continue,
            QueueItem::Segment { start, bytes } => {
                let reservation = segment_quota.reserve_page(bytes).await;
                DeliveryStep::Rows(start(), reservation)
            }
        };
        steps.send(step).await.map_err(Error::internal)?;
    }
    Ok(())
}
