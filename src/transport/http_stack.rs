//! The HTTP implementation of an operation, and everything that differs under a mocking library such as nock or msw.

use std::time::Duration;

use serde::Deserialize;

/// The HTTP implementation that sends an operation's requests.
#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum HttpStack {
    Native,
    Node,
    /// `node:http` under a mocking library, whose stubs may have been written for the requests of 1.0.15.
    Stubbed,
}

/// The behaviour that depends on the `HttpStack`. Other modules read these flags instead of matching on the stack.
pub struct HttpProfile {
    /// Whether JavaScript sends the requests with `node:http`.
    pub uses_node_http: bool,
    /// The default of the `retryTimeout` option.
    pub default_retry_timeout: Duration,
    /// Whether a request that fails after retries reports its first error instead of its last.
    pub reports_first_error: bool,
    /// Whether each `nextUri` is requested without parameters for the page size and encoding.
    pub preserves_next_uri: bool,
    /// Whether a cancel is `DELETE /v1/query/{id}` instead of a DELETE of the `nextUri`.
    pub cancels_by_query_id: bool,
    /// Whether a query that has already failed is cancelled too.
    pub cancels_failed_queries: bool,
}

const NATIVE_PROFILE: HttpProfile = HttpProfile {
    uses_node_http: false,
    default_retry_timeout: Duration::from_secs(120),
    reports_first_error: false,
    preserves_next_uri: false,
    cancels_by_query_id: false,
    cancels_failed_queries: false,
};

const NODE_PROFILE: HttpProfile = HttpProfile { uses_node_http: true, ..NATIVE_PROFILE };

const STUBBED_PROFILE: HttpProfile = HttpProfile {
    uses_node_http: true,
    // A test of a failure must receive its error before the test runner's timeout.
    default_retry_timeout: Duration::from_millis(500),
    // A stub responds once, so the error of a retry would only report that no stub matches.
    reports_first_error: true,
    // A stub matches only the exact URL.
    preserves_next_uri: true,
    // 1.0.15 cancels by query id.
    cancels_by_query_id: true,
    // 1.0.15 cancels a failed query, and tests written for it may assert that every stub was used.
    cancels_failed_queries: true,
};

impl HttpStack {
    pub fn get_profile(self) -> &'static HttpProfile {
        match self {
            Self::Native => &NATIVE_PROFILE,
            Self::Node => &NODE_PROFILE,
            Self::Stubbed => &STUBBED_PROFILE,
        }
    }
}
