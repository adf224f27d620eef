//! Chooses the size, compression and encoding (JSON or binary) of each page request.

use std::sync::Arc;

use super::binary_negotiation::BinaryNegotiation;
use super::context::QueryContext;
use super::memory_budget::MemoryQuota;
use super::spec::StatementSpec;
use super::tuning::{CompressionTuner, PageSizeTuner, ThroughputSample};
use crate::decode::binary::ValueFormat;
use crate::protocol::links;
use crate::protocol::response::{RowData, StatementResponse};
use crate::protocol::types::Field;
use crate::transport::{Call, Response};

/// The approximate size of rows as JSON, divided by their size as binary pages in base64.
const JSON_TO_BINARY_SIZE_RATIO: f64 = 0.75;
/// A smaller page arrives at once, so that pipelining would save no time.
const MIN_PIPELINED_BYTES: usize = 64 << 10;

pub struct PageNegotiator<'a> {
    spec: &'a StatementSpec,
    context: &'a QueryContext,
    binary: BinaryNegotiation,
    /// True from the first request that was eligible for binary pages.
    was_binary_available: bool,
    is_update: bool,
    page_size: PageSizeTuner,
    compression: CompressionTuner,
}

/// What one request has asked for. The tuners may have changed by the time of its response.
#[derive(Clone, Copy)]
pub struct PageSettings {
    /// The `targetResultSize`.
    requested_bytes: Option<usize>,
    is_compression_trial: bool,
    was_binary_available: bool,
}

impl<'a> PageNegotiator<'a> {
    pub fn new(spec: &'a StatementSpec, context: &'a QueryContext) -> Self {
        Self {
            spec,
            context,
            binary: BinaryNegotiation::Json,
            was_binary_available: false,
            is_update: false,
            page_size: PageSizeTuner::new(context.coordinator.max_page_bytes()),
            compression: CompressionTuner::new(context.capabilities.is_link_slow()),
        }
    }

    /// Returns the estimated size of the next page in bytes.
    pub fn get_expected_bytes(&self) -> usize {
        self.page_size.expected_bytes()
    }

    /// Returns the server's value format, or `None` while binary pages cannot be requested.
    pub fn get_value_format(&self) -> Option<&Arc<ValueFormat>> {
        self.binary.get_value_format()
    }

    pub fn set_fields(&mut self, fields: &[Field]) {
        self.binary = BinaryNegotiation::new(fields, self.spec);
    }

    /// Disables binary pages, which would hide the update count.
    pub fn mark_as_update(&mut self) {
        self.is_update = true;
    }

    /// Returns true if the next page is likely to be large. The `nextUri` of a compressed page cannot be read
    /// early, and a second transfer would distort the measurement of a trial.
    pub fn can_pipeline(&self) -> bool {
        !self.is_update
            && self.get_expected_bytes() >= MIN_PIPELINED_BYTES
            && !self.compression.is_trial()
            && !self.should_compress()
    }

    fn should_compress(&self) -> bool {
        self.spec.compression.unwrap_or(self.compression.should_compress_next())
    }

    /// Sets the compression of `call`, and the page size and encoding in its URL.
    pub fn configure_call(&mut self, call: &mut Call) -> PageSettings {
        let is_binary_available = self.get_value_format().is_some() && self.is_binary_supported(call);
        if is_binary_available && !self.was_binary_available {
            self.was_binary_available = true;
            // A server that is slow to write JSON measures like a slow link. A small binary page distinguishes them.
            if self.compression.should_compress_next() {
                self.page_size = PageSizeTuner::new(self.context.coordinator.max_page_bytes());
            }
            self.compression.reset_samples();
        }
        call.accepts_compression = self.should_compress();
        // JSON compresses far better than binary pages.
        let prefers_json = self.spec.compression.is_none() && call.accepts_compression;
        let is_compression_trial = self.compression.is_trial();
        let requested_bytes = if is_compression_trial { None } else { self.page_size.get_target_bytes() };
        if !self.context.listener.http_profile().preserves_next_uri {
            links::set_page_parameters(&mut call.url, requested_bytes, is_binary_available && !prefers_json);
        }
        PageSettings { requested_bytes, is_compression_trial, was_binary_available: self.was_binary_available }
    }

    /// Adjusts the page size and compression. `is_overlapped` is true if the next page was transferred at the same time.
    pub fn record_response(
        &mut self,
        settings: PageSettings,
        is_overlapped: bool,
        response: &Response,
        reply: &StatementResponse,
        quota: &MemoryQuota,
    ) {
        let (bytes, json_size_ratio) = match &reply.rows {
            Some(RowData::Json(page)) => (page.len(), 1.0),
            Some(RowData::Binary(pages)) => (pages.len(), JSON_TO_BINARY_SIZE_RATIO),
            Some(RowData::Segments(_)) | None => return,
        };
        let has_capacity = quota.has_capacity_for(bytes);
        self.page_size.record_page(settings.requested_bytes, bytes, has_capacity, quota.get_fair_share_bytes());
        let is_sample_current = settings.is_compression_trial == self.compression.is_trial()
            && settings.was_binary_available == self.was_binary_available;
        if self.spec.compression.is_none() && is_sample_current {
            self.compression.record_sample(&ThroughputSample {
                bytes,
                json_size_ratio,
                transfer_time: if is_overlapped { response.transfer_time / 2 } else { response.transfer_time },
                was_compressed: response.was_compressed,
            });
            self.context.capabilities.set_link_slow(self.compression.prefers_compression());
        }
    }

    /// Counts a JSON page towards the switch to binary pages. `next_call` is the request for the following page.
    pub async fn record_json_page(&mut self, page_bytes: usize, query_id: &str, next_call: &Call) {
        if self.is_binary_supported(next_call) {
            self.binary.record_page(page_bytes, query_id, self.spec, self.context).await;
        }
    }

    fn is_binary_supported(&self, call: &Call) -> bool {
        !self.is_update && links::is_prestodb(&call.url)
    }
}
