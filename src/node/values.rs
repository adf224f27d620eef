//! Exposes the parsing of types and the naming of columns to JavaScript.
#![cfg_attr(test, allow(dead_code, reason = "napi registers nothing in a test build"))]

use napi_derive::napi;

use crate::protocol::types::{self, SqlType};

/// Parses a type such as `array(varchar(3))`, and returns its `SqlType` as JSON.
#[napi(catch_unwind)]
pub fn parse_type(text: String) -> napi::Result<String> {
    let parsed = SqlType::parse(&text).map_err(|error| napi::Error::from_reason(&error.message))?;
    serde_json::to_string(&parsed).map_err(|cause| napi::Error::from_reason(cause.to_string()))
}

/// Returns the keys that row objects have for `columns`, which is the JSON of an array of `{ name, type }`.
#[napi(catch_unwind)]
pub fn get_object_keys(columns: String) -> napi::Result<Vec<String>> {
    let fields = types::parse_columns(&columns).map_err(|error| napi::Error::from_reason(&error.message))?;
    Ok(types::get_object_keys(&fields))
}
