//! The errors that several types share.

use crate::error::Error;
use crate::load::value::Value;

#[cold]
pub fn create_wrong_type_error(value: &Value) -> Error {
    match value.get_content() {
        Value::Invalid(invalid) => Error::unrepresentable(&invalid.problem),
        _ => Error::unrepresentable("has the wrong type"),
    }
}

#[cold]
pub fn create_range_error() -> Error {
    Error::unrepresentable("is out of range")
}

#[cold]
pub fn create_rounding_error() -> Error {
    Error::unrepresentable("would be rounded")
}
