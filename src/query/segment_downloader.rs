//! Downloads Trino's segments concurrently, and acknowledges each one after decoding it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use reqwest::Url;
use reqwest::header::HeaderMap;
use tokio_util::task::AbortOnDropHandle;

use super::context::QueryContext;
use super::page_decoder::{DecodeJob, DecodedPage, PageDecoder};
use crate::decode::segment::decompress_segment;
use crate::error::{Code, Error, Result, Retryable};
use crate::protocol::compression::decode_base64;
use crate::protocol::segments::{Segment, SegmentEncoding, SegmentMetadata};
use crate::transport::{ConnectionPhase, RetryLoop, SegmentLink, build_sensitive_headers};
use crate::work::offload_job;

/// A failed acknowledgement only leaves the segment in storage until it expires.
const ACKNOWLEDGE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct SegmentDownloader {
    context: QueryContext,
    /// The base URL of the coordinator that accepted the statement.
    base_url: Url,
    /// Until the first successful download, a connection error is treated as permanent.
    has_reached_storage: AtomicBool,
}

/// A segment that has not been downloaded or decoded yet.
pub struct PendingSegment {
    pub decoder: Arc<PageDecoder>,
    pub encoding: SegmentEncoding,
    pub segment: Segment,
}

struct SpooledSegment {
    link: SegmentLink,
    ack_link: Option<SegmentLink>,
    headers: HeaderMap,
}

/// Returns true if the direct protocol could have avoided `error`.
pub fn is_storage_error(error: &Error) -> bool {
    use Code::*;
    !matches!(error.code, UnsafeInteger | UnrepresentableValue | NestingTooDeep | CallbackFailed | InternalError)
}

impl SegmentDownloader {
    pub fn new(context: QueryContext, base_url: Url) -> Self {
        Self { context, base_url, has_reached_storage: AtomicBool::new(false) }
    }

    pub fn start_fetch(self: Arc<Self>, pending: PendingSegment) -> DecodeJob {
        let task = AbortOnDropHandle::new(tokio::spawn(self.fetch_segment(pending)));
        Box::pin(async { task.await.map_err(Error::internal)? })
    }

    pub async fn fetch_with_timeout(
        self: Arc<Self>,
        pending: PendingSegment,
        timeout: Option<Duration>,
    ) -> Result<DecodedPage> {
        let download = self.clone().fetch_segment(pending);
        let Some(timeout) = timeout else { return download.await };
        match tokio::time::timeout(timeout, download).await {
            Ok(result) => result,
            Err(_) => {
                Err(self
                    .handle_error(Error::new(Code::TimedOut, format!("timed out after {} ms", timeout.as_millis()))))
            }
        }
    }

    async fn fetch_segment(self: Arc<Self>, pending: PendingSegment) -> Result<DecodedPage> {
        let PendingSegment { decoder, encoding, segment } = pending;
        let coordinator = &self.context.coordinator;
        let metadata = segment.metadata();
        if metadata.uncompressed_size.is_some_and(|size| size > coordinator.max_page_bytes()) {
            return Err(self.handle_error(Error::page_too_large_with_limit(coordinator.max_page_bytes())));
        }
        match segment {
            Segment::Inline { data, .. } => {
                decode_segment(decoder, decode_base64(data.as_bytes())?.into(), encoding, metadata).await
            }
            Segment::Spooled { uri, ack_uri, headers, .. } => {
                let resolve_link = |link: &str| coordinator.resolve_segment_link(&self.base_url, link);
                let header_pairs =
                    headers.iter().flatten().flat_map(|(name, values)| values.iter().map(move |value| (name, value)));
                let spooled = SpooledSegment {
                    link: resolve_link(&uri)?,
                    ack_link: ack_uri.as_deref().map(resolve_link).transpose()?,
                    headers: build_sensitive_headers(header_pairs)?,
                };
                let decoded = self
                    .download_with_retries(&spooled, decoder, encoding, metadata)
                    .await
                    .map_err(|error| self.handle_error(error))?;
                self.context.capabilities.record_storage_reachability(true);
                self.context.acknowledgements.spawn(self.clone().acknowledge_segment(spooled));
                Ok(decoded)
            }
        }
    }

    /// Decoding is part of each attempt, so that a corrupt download is retried.
    async fn download_with_retries(
        &self,
        spooled: &SpooledSegment,
        decoder: Arc<PageDecoder>,
        encoding: SegmentEncoding,
        metadata: SegmentMetadata,
    ) -> Result<DecodedPage> {
        let QueryContext { coordinator, listener, .. } = &self.context;
        let send_attempt = || async {
            let bytes =
                coordinator.download_segment(&**listener, &spooled.link, &spooled.headers).await.map_err(|error| {
                    let is_unreachable =
                        error.retryable == Retryable::Unreachable && !self.has_reached_storage.load(Ordering::Relaxed);
                    if is_unreachable { error.with_retryable(Retryable::No) } else { error }
                })?;
            self.has_reached_storage.store(true, Ordering::Relaxed);
            let retryable = if bytes.is_empty() { Retryable::Transient(None) } else { Retryable::FewTimes };
            decode_segment(decoder.clone(), bytes, encoding, metadata).await.map_err(|error| match error.code {
                Code::MalformedReply => error.with_retryable(retryable),
                _ => error,
            })
        };
        coordinator
            .create_retry_loop(&**listener, ConnectionPhase::Established)
            .run_attempts(&**listener, send_attempt)
            .await
    }

    /// For a storage error, stops the client from requesting spooling, and adds context to the message.
    fn handle_error(&self, mut error: Error) -> Error {
        if !is_storage_error(&error) {
            return error;
        }
        self.context.capabilities.record_storage_reachability(false);
        error.message = format!("failed to download a spooled segment: {}", error.message);
        error.with_option("spooling").with_hint("set spooling: false to receive the rows through the coordinator")
    }

    async fn acknowledge_segment(self: Arc<Self>, spooled: SpooledSegment) {
        let QueryContext { coordinator, listener, .. } = &self.context;
        let Some(link) = &spooled.ack_link else { return };
        let send_attempt = || coordinator.acknowledge_segment(&**listener, link, &spooled.headers);
        let acknowledgement =
            RetryLoop::new(ACKNOWLEDGE_TIMEOUT, ConnectionPhase::Initial).run_attempts(&**listener, send_attempt);
        let _ = tokio::time::timeout(ACKNOWLEDGE_TIMEOUT, acknowledgement).await;
    }
}

async fn decode_segment(
    decoder: Arc<PageDecoder>,
    bytes: Bytes,
    encoding: SegmentEncoding,
    metadata: SegmentMetadata,
) -> Result<DecodedPage> {
    let decompress_and_decode = move || {
        let decoded = decoder.decode_json(&decompress_segment(bytes, encoding, &metadata)?)?;
        let row_count = decoded.count_rows();
        if let Some(expected) = metadata.row_count
            && expected != row_count
        {
            return Err(Error::malformed(format!(
                "a segment does not have its stated number of rows: expected {expected}, got {row_count}"
            )));
        }
        Ok(decoded)
    };
    offload_job(usize::MAX, decompress_and_decode).await?
}
