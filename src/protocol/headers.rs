//! The protocol's request headers, in the Presto and Trino dialects.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;

use crate::error::{Error, Result};

pub const PRESTO_PREFIX: &str = "x-presto-";
pub const TRINO_PREFIX: &str = "x-trino-";

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// Not detected yet. Each engine ignores the other's headers, so sending both sets saves a round trip.
    #[serde(rename = "auto")]
    Both,
    Presto,
    Trino,
}

impl Dialect {
    fn get_prefixes(self) -> &'static [&'static str] {
        match self {
            Self::Both => &[PRESTO_PREFIX, TRINO_PREFIX],
            Self::Presto => &[PRESTO_PREFIX],
            Self::Trino => &[TRINO_PREFIX],
        }
    }

    /// Returns true if Trino rejected a request for having both header sets, as it does under
    /// `protocol.v1.alternate-header-name`.
    pub fn is_dual_header_rejection(status: u16, body: &[u8]) -> bool {
        let contains_text = |text: &str| memchr::memmem::find(body, text.as_bytes()).is_some();
        (status == 400 && contains_text("headers detected"))
            || (status == 401 && contains_text("X-Trino-User must be sent"))
    }

    /// Returns the dialect for the server `version` in `/v1/info`. Trino renamed the headers in release 351.
    pub fn from_version(version: &str) -> Option<Self> {
        let major: u32 = version.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        Some(if major > 350 { Self::Trino } else { Self::Presto })
    }
}

/// Protocol headers, named without the dialect prefix.
#[derive(Clone, Debug, Default)]
pub struct ProtocolHeaders(Vec<(&'static str, HeaderValue)>);

impl ProtocolHeaders {
    pub fn add(&mut self, name: &'static str, value: &str) -> Result<()> {
        let mut value = encode_header_value(name, value).map_err(|error| add_option_name(error, name))?;
        value.set_sensitive(name == "extra-credential");
        self.0.push((name, value));
        Ok(())
    }

    pub fn add_optional(&mut self, name: &'static str, value: Option<&String>) -> Result<()> {
        match value {
            Some(value) => self.add(name, value),
            None => Ok(()),
        }
    }

    /// Adds a `key=value` header for each pair, with the value form-encoded.
    pub fn add_pairs<K: AsRef<str>, V: AsRef<str>>(
        &mut self,
        name: &'static str,
        pairs: impl IntoIterator<Item = (K, V)>,
    ) -> Result<()> {
        for (key, value) in pairs {
            let key = key.as_ref();
            if key.is_empty() || key.contains([',', '=']) {
                let message =
                    format!("the key {key:?} cannot be sent in the {name} header: it is empty or contains , or =");
                return Err(add_option_name(Error::invalid_option(message), name));
            }
            self.add(name, &format!("{key}={}", encode_form_value(value.as_ref())))?;
        }
        Ok(())
    }

    /// Returns the headers whose name and value are not in `excluded`.
    pub fn exclude_headers(&self, excluded: &Self) -> Self {
        Self(self.0.iter().filter(|header| !excluded.0.contains(header)).cloned().collect())
    }

    /// Adds to `headers` each header whose name is not already present.
    pub fn merge_into(&self, dialect: Dialect, headers: &mut HeaderMap) {
        let mut prefixed = HeaderMap::new();
        for prefix in dialect.get_prefixes() {
            for (name, value) in &self.0 {
                let name = HeaderName::try_from([prefix, *name].concat()).expect("protocol header names are valid");
                if !headers.contains_key(&name) {
                    prefixed.append(name, value.clone());
                }
            }
        }
        headers.extend(prefixed);
    }
}

/// Sets the `option` of `error`, and prefixes its message with it, if an option supplies the protocol header `header_name`.
fn add_option_name(mut error: Error, header_name: &str) -> Error {
    let option = match header_name {
        "catalog" | "schema" | "session" | "source" | "user" => header_name,
        "client-info" => "clientInfo",
        "client-tags" => "clientTags",
        "extra-credential" => "extraCredentials",
        "role" => "roles",
        "time-zone" => "timezone",
        "trace-token" => "traceToken",
        _ => return error,
    };
    error.message = format!("{option} is invalid: {}", error.message);
    error.with_option(option)
}

pub fn encode_form_value(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

pub fn decode_form_value(text: &str) -> String {
    percent_encoding::percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()
}

/// Encodes `text` as ISO-8859-1, the charset in which the engines read headers.
pub fn encode_latin1(text: &str) -> Option<Vec<u8>> {
    text.chars().map(|c| u8::try_from(c).ok()).collect()
}

pub fn decode_header_value(value: &HeaderValue) -> String {
    value.as_bytes().iter().map(|byte| char::from(*byte)).collect()
}

/// Encodes the value of the header `name`. The error omits `text`, which may be a secret.
pub fn encode_header_value(name: &str, text: &str) -> Result<HeaderValue> {
    encode_latin1(text).and_then(|bytes| HeaderValue::from_bytes(&bytes).ok()).ok_or_else(|| {
        Error::invalid_option(format!(
            "the {name} header cannot be sent: its value contains a line break, a control character or a character outside ISO-8859-1"
        ))
    })
}
