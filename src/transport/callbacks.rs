//! The callbacks from a request to JavaScript: the user's functions, Node's root certificates, `node:http` and the log.

use std::pin::Pin;
use std::sync::Mutex;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::http_stack::HttpProfile;
use super::identity::RequestIdentity;
use crate::error::{Error, Result};

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "callback", rename_all = "camelCase")]
pub enum CallbackRequest {
    Token,
    Headers,
    OpenLogin { url: String },
    KerberosToken { host: String },
    RootCertificates,
    RootCertificatesDigest,
    CheckServerIdentity { host: String, certificate: String },
    HttpRequest(NodeRequest),
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct NodeRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
    pub is_for_storage: bool,
    pub omits_certificate: bool,
    /// The longest time allowed without receiving a byte.
    pub idle_timeout_ms: u64,
    pub max_bytes: usize,
}

/// The JSON result of a callback, and any bytes that accompany it.
pub type CallbackResponse = (Value, Vec<u8>);

/// Dropping the future cancels the callback request.
pub type CallbackFuture = Pin<Box<dyn Future<Output = Result<CallbackResponse>> + Send>>;

pub trait Callbacks: Send + Sync {
    fn invoke_callback(&self, request: CallbackRequest) -> CallbackFuture;
    fn http_profile(&self) -> &'static HttpProfile;
    /// The latest result of the `headers` function for this operation.
    fn last_identity(&self) -> &Mutex<Option<RequestIdentity>>;
    /// Calls `format_line` only if logging is enabled.
    fn write_log(&self, format_line: &dyn Fn() -> String);
}

/// Invokes a callback, and deserializes its JSON result.
pub async fn fetch_callback_value<T: DeserializeOwned>(
    callbacks: &dyn Callbacks,
    request: CallbackRequest,
) -> Result<T> {
    let (json, _) = callbacks.invoke_callback(request).await?;
    serde_json::from_value(json).map_err(Error::internal)
}
