//! Converts the JSON that crosses the boundary.

use serde::de::DeserializeOwned;

use crate::error::Error;

pub fn parse_json<T: DeserializeOwned>(json: &str) -> napi::Result<T> {
    serde_json::from_str(json).map_err(|cause| napi::Error::from_reason(format!("invalid options: {cause}")))
}

/// Returns an exception whose message is the JSON of `error`.
pub fn to_exception(error: Error) -> napi::Error {
    napi::Error::from_reason(serde_json::json!(error).to_string())
}
