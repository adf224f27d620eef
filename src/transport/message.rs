//! The HTTP request and response types.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION, SET_COOKIE};
use reqwest::{Method, Url};
use tokio::sync::mpsc;

use crate::protocol::headers::decode_header_value;

pub const CLIENT_NAME: HeaderValue =
    HeaderValue::from_static(concat!("presto-stream-client-", env!("CARGO_PKG_VERSION")));

/// The kind of server that receives a request. Storage receives no client certificate, and may use a public CA.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum PeerKind {
    Coordinator,
    /// The coordinator, for a request whose login replaces the client certificate.
    CoordinatorWithoutCertificate,
    Storage,
}

#[derive(Clone, Copy)]
pub struct ResponseLimits {
    pub idle_timeout: Duration,
    pub max_body_bytes: usize,
}

pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
    pub prefix_sender: Option<mpsc::Sender<Bytes>>,
    pub cookie_jar: Option<Arc<Jar>>,
}

impl Request {
    /// A pipelined request must send these cookies, so the native stack calls this before it reads the body.
    pub fn store_cookies(&self, response_headers: &HeaderMap) {
        if let Some(jar) = &self.cookie_jar {
            jar.set_cookies(&mut response_headers.get_all(SET_COOKIE).iter(), &self.url);
        }
    }
}

/// A response whose body has been received completely.
pub struct Response {
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The time from the first byte to the last.
    pub transfer_time: Duration,
    pub was_compressed: bool,
}

impl Response {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn get_content_type(&self) -> Option<String> {
        self.headers.get(CONTENT_TYPE).map(decode_header_value)
    }

    pub fn get_redirect_location(&self) -> Option<String> {
        if !matches!(self.status, 301 | 302 | 303 | 307 | 308) {
            return None;
        }
        self.headers.get(LOCATION).map(decode_header_value)
    }
}
