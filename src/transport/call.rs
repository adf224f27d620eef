//! A request to the coordinator, before credentials are added.

use std::time::Duration;

use bytes::Bytes;
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use tokio::sync::mpsc;

use crate::protocol::headers::ProtocolHeaders;

#[derive(Clone)]
pub struct Call {
    pub method: Method,
    pub url: Url,
    pub headers: ProtocolHeaders,
    pub body: Option<Bytes>,
    pub accepts_compression: bool,
    /// Present for a segment download. The response may then have any body, and a redirect is returned to the caller.
    pub(super) segment_headers: Option<HeaderMap>,
    /// Whether the call may wait for the user's `token` and `headers` functions, or for a login in a browser.
    pub(super) is_interactive: bool,
    pub(super) should_authenticate: bool,
    /// Replaces `requestTimeout` if it is shorter.
    pub(super) idle_timeout: Duration,
    pub(super) prefix_sender: Option<mpsc::Sender<Bytes>>,
}

impl Call {
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            headers: ProtocolHeaders::default(),
            body: None,
            accepts_compression: false,
            segment_headers: None,
            is_interactive: true,
            should_authenticate: true,
            idle_timeout: Duration::MAX,
            prefix_sender: None,
        }
    }

    /// For a request that must be sent even if JavaScript is busy or has exited, and that must not open a browser.
    pub fn without_interaction(self) -> Self {
        Self { is_interactive: false, ..self }
    }

    pub fn with_idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// `prefix_sender` receives the first bytes of a large, uncompressed, successful response as soon as they arrive.
    pub fn with_prefix_sender(self, prefix_sender: mpsc::Sender<Bytes>) -> Self {
        Self { prefix_sender: Some(prefix_sender), ..self }
    }

    pub(super) fn without_login(self) -> Self {
        Self { is_interactive: false, should_authenticate: false, ..self }
    }
}
