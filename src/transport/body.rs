//! Reads and decompresses the body of a response, within its limits.

use std::time::Instant;

use bytes::Bytes;
use reqwest::Url;
use reqwest::header::CONTENT_ENCODING;

use super::errors;
use super::message::{Request, Response, ResponseLimits};
use crate::error::{Error, Result};
use crate::protocol::compression::CompressionCodec;
use crate::protocol::headers::decode_header_value;
use crate::work::offload_job;

/// The most memory that is preallocated from a Content-Length header.
const MAX_PREALLOCATED_BYTES: usize = 32 << 20;
/// The engines write `nextUri` within this many bytes.
const BODY_PREFIX_BYTES: usize = 4096;

pub async fn read_response(
    mut response: reqwest::Response,
    request: &Request,
    limits: ResponseLimits,
) -> Result<Response> {
    let url = &request.url;
    let first_byte_at = Instant::now();
    let content_length = response.content_length().map_or(0, |length| usize::try_from(length).unwrap_or(usize::MAX));
    let is_plain_success = response.status() == 200 && !response.headers().contains_key(CONTENT_ENCODING);
    let mut prefix_sender = request.prefix_sender.as_ref().filter(|_| is_plain_success);
    let mut body = Vec::with_capacity(content_length.min(MAX_PREALLOCATED_BYTES));
    while let Some(chunk) = await_with_idle_timeout(limits, url, response.chunk())
        .await?
        .map_err(|error| errors::convert_network_error(&error, url))?
    {
        if content_length.max(body.len() + chunk.len()) > limits.max_body_bytes {
            return Err(Error::page_too_large_with_limit(limits.max_body_bytes));
        }
        body.extend_from_slice(&chunk);
        if let Some(sender) = prefix_sender.take_if(|_| body.len() >= BODY_PREFIX_BYTES) {
            // Fails if the receiver has been dropped.
            let _ = sender.try_send(Bytes::copy_from_slice(&body[..BODY_PREFIX_BYTES]));
        }
    }
    Ok(Response {
        url: url.clone(),
        status: response.status().as_u16(),
        headers: std::mem::take(response.headers_mut()),
        body: body.into(),
        transfer_time: first_byte_at.elapsed(),
        was_compressed: false,
    })
}

pub async fn await_with_idle_timeout<T>(
    limits: ResponseLimits,
    url: &Url,
    future: impl Future<Output = T>,
) -> Result<T> {
    tokio::time::timeout(limits.idle_timeout, future)
        .await
        .map_err(|_| errors::create_timeout_error(url, limits.idle_timeout))
}

pub async fn decompress_response(response: Response, max_bytes: usize) -> Result<Response> {
    if response.body.is_empty() {
        return Ok(response);
    }
    let encoding = response.headers.get(CONTENT_ENCODING).map(|value| decode_header_value(value).to_lowercase());
    let codec = match encoding.as_deref() {
        None | Some("identity") => return Ok(response),
        Some("gzip" | "x-gzip") => CompressionCodec::Gzip,
        Some("zstd") => CompressionCodec::Zstd,
        Some(other) => {
            return Err(Error::malformed(format!("Content-Encoding must be identity, gzip or zstd, got {other:?}")));
        }
    };
    let compressed = response.body;
    let body = offload_job(8 * compressed.len(), move || codec.decompress(&compressed, max_bytes)).await??;
    if body.len() > max_bytes {
        return Err(Error::page_too_large_with_limit(max_bytes));
    }
    Ok(Response { body: body.into(), was_compressed: true, ..response })
}
