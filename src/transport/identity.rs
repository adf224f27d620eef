//! The part of a client's identity that its `headers` function can change for each request.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use reqwest::cookie::Jar;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;

use crate::error::Result;
use crate::protocol::headers::ProtocolHeaders;

const MAX_COOKIE_JAR_COUNT: usize = 1000;
/// A header whose name contains one of these is assumed to identify the user, as `X-Api-Key` does at a gateway.
const IDENTIFYING_WORDS: [&str; 6] = ["auth", "cookie", "credential", "key", "token", "user"];

/// The parts of an inherited identity that a request omits, because a `headers` function has set a different identity.
#[derive(Clone, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OmittedIdentity {
    pub user: bool,
    /// The `Authorization` header of a password or a token.
    pub authorization: bool,
    pub certificate_and_kerberos: bool,
    roles: IndexMap<String, String>,
    extra_credentials: IndexMap<String, String>,
}

/// The result of the `headers` function.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct ResolvedHeaders {
    pub headers: IndexMap<String, String>,
    pub omitted: OmittedIdentity,
}

#[derive(Clone, Default)]
pub struct RequestIdentity {
    pub headers: HeaderMap,
    pub omitted: OmittedIdentity,
    pub cookies: Arc<Jar>,
}

type JarKey = Vec<(HeaderName, HeaderValue)>;

/// One cookie jar for each identity. The least recently used one is evicted.
#[derive(Default)]
pub struct CookieJars(Mutex<IndexMap<JarKey, Arc<Jar>>>);

impl OmittedIdentity {
    /// Returns the role and credential headers that must not be sent for another user.
    pub fn build_grant_headers(&self) -> Result<ProtocolHeaders> {
        let mut headers = ProtocolHeaders::default();
        headers.add_pairs("role", &self.roles)?;
        headers.add_pairs("extra-credential", &self.extra_credentials)?;
        Ok(headers)
    }
}

impl CookieJars {
    pub fn get_jar(&self, headers: &HeaderMap) -> Arc<Jar> {
        let identifying_headers = headers.iter().filter(|(name, _)| is_identifying(name.as_str()));
        let key: JarKey = identifying_headers.map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut jars = self.0.lock().unwrap();
        let jar = jars.shift_remove(&key).unwrap_or_default();
        if jars.len() == MAX_COOKIE_JAR_COUNT {
            jars.shift_remove_index(0);
        }
        jars.insert(key, jar.clone());
        jar
    }
}

fn is_identifying(name: &str) -> bool {
    !name.ends_with("-trace-token") && IDENTIFYING_WORDS.iter().any(|word| name.contains(word))
}
