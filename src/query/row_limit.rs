//! Applies the `maxRows` option to the pages of one result.

use std::sync::atomic::{AtomicUsize, Ordering};

use jiter::Jiter;

use crate::decode::batch::Batch;
use crate::encode::Part;
use crate::error::Result;

/// Pages must be passed in the order of the result. Each method returns true if it has removed any rows.
pub struct RowLimit {
    remaining_row_count: AtomicUsize,
}

impl RowLimit {
    pub fn new(max_rows: usize) -> Self {
        Self { remaining_row_count: AtomicUsize::new(max_rows) }
    }

    pub fn truncate_batches(&self, batches: &mut Vec<Batch>) -> bool {
        let mut is_truncated = false;
        for batch in batches.iter_mut() {
            let kept_row_count = self.reserve_rows(batch.row_count);
            if kept_row_count < batch.row_count {
                batch.truncate(kept_row_count);
                is_truncated = true;
            }
        }
        batches.retain(|batch| batch.row_count > 0);
        is_truncated
    }

    /// `parts` is empty, or is the server's own JSON of one page.
    pub fn truncate_raw_page(&self, parts: &mut Vec<Part>) -> Result<bool> {
        let Some(Part::Blob { row_count, bytes }) = parts.first_mut() else { return Ok(false) };
        let kept_row_count = self.reserve_rows(*row_count);
        if kept_row_count == *row_count {
            return Ok(false);
        }
        if kept_row_count == 0 {
            parts.clear();
            return Ok(true);
        }
        let mut json = Jiter::new(bytes.as_slice());
        json.next_array()?;
        json.next_skip()?;
        for _ in 1..kept_row_count {
            json.array_step()?;
            json.next_skip()?;
        }
        let end = json.current_index();
        bytes.truncate(end);
        bytes.push(b']');
        *row_count = kept_row_count;
        Ok(true)
    }

    /// Returns how many of the next `row_count` rows are within the limit.
    fn reserve_rows(&self, row_count: usize) -> usize {
        let kept_row_count = row_count.min(self.remaining_row_count.load(Ordering::Relaxed));
        self.remaining_row_count.fetch_sub(kept_row_count, Ordering::Relaxed);
        kept_row_count
    }
}
