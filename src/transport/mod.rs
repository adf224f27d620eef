//! Sends HTTP requests, with credentials, TLS, proxies, redirects and retries.

mod body;
mod call;
mod callbacks;
mod coordinator;
mod credentials;
mod errors;
mod http_stack;
mod identity;
mod message;
mod network;
mod node_http;
mod oauth;
mod proxy;
mod redirects;
mod retry;
mod storage;
mod tls;

pub use self::call::Call;
pub use self::callbacks::{CallbackFuture, CallbackRequest, CallbackResponse, Callbacks};
pub use self::coordinator::{ClientSettings, Coordinator};
pub use self::credentials::build_sensitive_headers;
pub use self::errors::is_request_unprocessed;
pub use self::http_stack::{HttpProfile, HttpStack};
pub use self::identity::RequestIdentity;
#[cfg(test)]
pub use self::identity::ResolvedHeaders;
pub use self::message::Response;
#[cfg(test)]
pub use self::node_http::NodeOutcome;
pub use self::retry::{ConnectionPhase, RetryLoop};
pub use self::storage::SegmentLink;
