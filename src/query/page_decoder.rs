//! Decodes the pages of one result and encodes them as parts, several pages concurrently.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;

use super::attempt::Attempt;
use super::row_limit::RowLimit;
use super::zone_rule_loader::ZoneRuleLoader;
use crate::decode::batch::Batch;
use crate::decode::binary::{BinaryPages, ValueFormat};
use crate::decode::{json, zone_gaps};
use crate::encode::{Encoder, Format, Part};
use crate::error::{Code, Error, Result};
use crate::protocol::types::Field;
use crate::protocol::unicode::repair_unicode;
use crate::protocol::zones::Gap;
use crate::work::offload_job;

/// The decoded size after which a binary page is continued in another job. A run-length encoded block can expand to
/// gigabytes.
const MAX_EXPANDED_BYTES: usize = 8 << 20;

/// A page that is being decoded. It returns no parts unless all are valid. The row index of an error is relative to the
/// start of the job.
pub type DecodeJob = Pin<Box<dyn Future<Output = Result<DecodedPage>> + Send>>;

#[derive(Default)]
pub struct DecodedPage {
    pub parts: Vec<Part>,
    /// The batches after `parts`, which wait for zone rules or for the row limit.
    deferred_batches: Vec<Batch>,
    /// Whether rows were removed because of the row limit.
    pub is_truncated: bool,
    /// Starts the job for the rest of the page.
    pub start_remainder: Option<Box<dyn FnOnce() -> DecodeJob + Send>>,
}

pub struct PageDecoder {
    pub fields: Vec<Field>,
    pub format: Format,
    pub encoder: Arc<dyn Encoder>,
    /// Present if zoned timestamps are converted to instants.
    pub zone_rule_loader: Option<ZoneRuleLoader>,
    pub row_limit: Option<RowLimit>,
    pub attempt: Arc<Attempt>,
}

impl DecodedPage {
    pub fn count_rows(&self) -> usize {
        self.parts.iter().map(Part::count_rows).chain(self.deferred_batches.iter().map(|batch| batch.row_count)).sum()
    }
}

impl PageDecoder {
    pub fn start_json_page(self: Arc<Self>, page: Bytes) -> DecodeJob {
        self.clone().chain_deferred_encoding(start_job(page.len(), move || self.decode_json(&page)))
    }

    pub fn start_binary_pages(
        self: Arc<Self>,
        encoded_pages: Bytes,
        value_format: Arc<ValueFormat>,
        max_page_bytes: usize,
    ) -> DecodeJob {
        self.clone().chain_deferred_encoding(start_job(usize::MAX, move || {
            let pages = BinaryPages::parse(&encoded_pages, &self.fields, &value_format, max_page_bytes)?;
            drop(encoded_pages);
            self.decode_binary_pages(pages)
        }))
    }

    /// Extends `job` to apply the row limit, load the missing zone rules and encode its deferred batches. Jobs are
    /// awaited in order, so rows are counted in order and no rule is requested twice.
    pub fn chain_deferred_encoding(self: Arc<Self>, job: DecodeJob) -> DecodeJob {
        Box::pin(async move {
            let mut decoded = job.await?;
            if let Some(limit) = &self.row_limit {
                decoded.is_truncated = match self.format {
                    Format::Verbatim => limit.truncate_raw_page(&mut decoded.parts)?,
                    _ => limit.truncate_batches(&mut decoded.deferred_batches),
                };
            }
            if let Some(loader) = &self.zone_rule_loader {
                let find_gaps =
                    || decoded.deferred_batches.iter().flat_map(|batch| self.find_zone_gaps(batch)).collect();
                loader.load_unless_blocked(find_gaps, &self.attempt).await?;
            }
            let bytes = decoded.deferred_batches.iter().map(Batch::estimate_size).sum();
            start_job(bytes, move || {
                for batch in std::mem::take(&mut decoded.deferred_batches) {
                    let part = self
                        .encoder
                        .encode(&batch)
                        .map_err(|error| error.offset_row_index(decoded.count_rows() as u64))?;
                    decoded.parts.push(part);
                }
                Ok(decoded)
            })
            .await
        })
    }

    fn encode_or_defer_batch(&self, batch: &Batch, decoded: &mut DecodedPage) -> Result<()> {
        // A value past the row limit must not fail the result, so it is never encoded.
        let needs_row_limit = self.row_limit.is_some() && !matches!(self.format, Format::Verbatim);
        if !needs_row_limit && decoded.deferred_batches.is_empty() && self.find_zone_gaps(batch).is_empty() {
            decoded.parts.push(self.encoder.encode(batch)?);
        } else {
            decoded.deferred_batches.push(batch.clone());
        }
        Ok(())
    }

    fn find_zone_gaps(&self, batch: &Batch) -> BTreeSet<Gap> {
        if let Some(loader) = &self.zone_rule_loader
            && let Some(precision) = loader.spec.get_max_instant_precision()
        {
            zone_gaps::find_zone_gaps(&self.fields, batch, precision, &loader.rules)
        } else {
            BTreeSet::new()
        }
    }

    /// Repairs invalid Unicode only after a parse error, so that a valid page needs no extra pass.
    pub fn decode_json(&self, page: &[u8]) -> Result<DecodedPage> {
        match self.decode_json_strictly(page) {
            Err(error) if error.code == Code::MalformedReply => match repair_unicode(page) {
                // Offsets within a page are 32 bits wide.
                Some(page) if page.len() > i32::MAX as usize => Err(Error::page_too_large()),
                Some(page) => self.decode_json_strictly(&page),
                None => Err(error),
            },
            result => result,
        }
    }

    fn decode_json_strictly(&self, page: &[u8]) -> Result<DecodedPage> {
        let mut decoded = DecodedPage::default();
        json::decode_page(page, &self.fields, self.format.get_nested_mode(), &mut |batch| {
            self.encode_or_defer_batch(batch, &mut decoded)
        })?;
        if matches!(self.format, Format::Verbatim) && !decoded.parts.is_empty() {
            decoded.parts = vec![Part::Blob { row_count: decoded.count_rows(), bytes: page.to_vec() }];
        }
        Ok(decoded)
    }

    fn decode_binary_pages(self: Arc<Self>, mut pages: BinaryPages) -> Result<DecodedPage> {
        let mut decoded = DecodedPage::default();
        let mut bytes = 0;
        while bytes < MAX_EXPANDED_BYTES
            && let Some(batch) = pages.next_batch()?
        {
            let row_offset = decoded.count_rows() as u64;
            self.encode_or_defer_batch(batch, &mut decoded).map_err(|error| error.offset_row_index(row_offset))?;
            bytes += batch.estimate_size();
        }
        if !pages.is_empty() {
            decoded.start_remainder = Some(Box::new(move || {
                self.clone().chain_deferred_encoding(start_job(usize::MAX, move || self.decode_binary_pages(pages)))
            }));
        }
        Ok(decoded)
    }
}

fn start_job(bytes: usize, decode_page: impl FnOnce() -> Result<DecodedPage> + Send + 'static) -> DecodeJob {
    let task = offload_job(bytes, decode_page);
    Box::pin(async { task.await? })
}
