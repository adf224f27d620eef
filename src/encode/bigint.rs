//! The `bigint` option, which selects the representation of integers that a double may not hold exactly.

use serde::Deserialize;

use super::number::is_integer_literal;
use crate::error::{Code, Error};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum BigintMode {
    Auto,
    Bigint,
    Number,
    String,
}

/// Returns the error of `BigintMode::Number` for a number that a double cannot represent exactly.
pub fn create_unsafe_number_error(digits: &str) -> Error {
    let is_integer = is_integer_literal(digits.as_bytes());
    let problem = if is_integer { "is too large for a number" } else { "would lose digits as a number" };
    Error::new(Code::UnsafeInteger, format!("{digits} {problem}"))
        .with_option("bigint")
        .with_hint("set the bigint option to 'bigint' or 'string'")
}
