//! Sends a request through JavaScript's `node:http`, for the user's `agent` or a mocking library.
//!
//! JavaScript performs a single exchange. Retries, redirects and credentials stay in Rust.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName};
use serde::Deserialize;

use super::callbacks::{CallbackRequest, Callbacks, NodeRequest};
use super::errors::{self, Redactor};
use super::message::{PeerKind, Request, Response, ResponseLimits};
use crate::error::{Error, Result};
use crate::protocol::headers::{decode_header_value, encode_header_value};

/// The result of a `node:http` request. The response body is passed separately.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, tag = "outcome", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum NodeOutcome {
    Response { status: u16, headers: Vec<(String, String)>, transfer_ms: f64 },
    TimedOut,
    TooLarge,
    Failed { code: Option<String>, message: String, was_connected: bool },
}

pub async fn send_request(
    callbacks: &dyn Callbacks,
    peer_kind: PeerKind,
    request: &Request,
    limits: ResponseLimits,
    proxy_secrets: &[String],
) -> Result<Response> {
    let url = &request.url;
    let callback_request = CallbackRequest::HttpRequest(NodeRequest {
        method: request.method.to_string(),
        url: url.to_string(),
        headers: request.headers.iter().map(|(name, value)| (name.to_string(), decode_header_value(value))).collect(),
        body: request.body.as_ref().map(|sql| String::from_utf8_lossy(sql).into_owned()),
        is_for_storage: peer_kind == PeerKind::Storage,
        omits_certificate: peer_kind == PeerKind::CoordinatorWithoutCertificate,
        idle_timeout_ms: limits.idle_timeout.as_millis() as u64,
        max_bytes: limits.max_body_bytes,
    });
    let (outcome, body) = callbacks.invoke_callback(callback_request).await?;
    match serde_json::from_value(outcome).map_err(Error::internal)? {
        NodeOutcome::Response { status, headers, transfer_ms } => Ok(Response {
            url: url.clone(),
            status,
            headers: parse_headers(&headers)?,
            body: body.into(),
            transfer_time: Duration::from_secs_f64(transfer_ms / 1000.0),
            was_compressed: false,
        }),
        NodeOutcome::TimedOut => Err(errors::create_timeout_error(url, limits.idle_timeout)),
        NodeOutcome::TooLarge => Err(Error::page_too_large_with_limit(limits.max_body_bytes)),
        // A mocking library's error for an unmatched request includes the request headers.
        NodeOutcome::Failed { code, message, was_connected } => {
            let reason = Redactor::new(&request.headers, url, proxy_secrets).redact_text(&message);
            Err(errors::convert_node_error(code, was_connected, &reason, url))
        }
    }
}

fn parse_headers(pairs: &[(String, String)]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let header_name = HeaderName::try_from(name).map_err(Error::malformed)?;
        headers.try_append(header_name, encode_header_value(name, value)?).map_err(Error::malformed)?;
    }
    Ok(headers)
}
