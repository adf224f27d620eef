//! Validates a value of each scalar type.

use std::borrow::Cow;
use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::errors::create_wrong_type_error;
use super::times::{self, TimeFormat};
use super::{json, numbers};
use crate::decode::batch::{Column, Values};
use crate::error::{Error, Result};
use crate::load::spec::{BinaryMode, JsonMode, ValueModes};
use crate::load::value::Value;
use crate::protocol::compression::decode_base64;
use crate::protocol::types::{Kind, SqlType};

/// Returns true for a type whose values are base64 text, and are cast from varbinary.
pub fn is_sketch_type(ty: &SqlType) -> bool {
    ["hyperloglog", "p4hyperloglog", "khyperloglog", "qdigest", "tdigest", "setdigest"].contains(&ty.base.as_str())
}

#[inline]
pub fn append_scalar(ty: &SqlType, value: &Value, modes: ValueModes, column: &mut Column) -> Result<()> {
    match (&ty.kind, &mut column.values) {
        (_, Values::Bool(values)) => values.push(convert_to_boolean(value)?),
        (Kind::Integer { bits }, Values::Int(values)) => values.push(numbers::convert_to_integer(value, *bits)?),
        (Kind::Real, Values::Float(values)) => values.push(numbers::convert_to_real(value, modes)?.into()),
        (_, Values::Float(values)) => values.push(numbers::convert_to_double(value)?),
        _ => append_text(column, |out| write_scalar(out, ty, value, modes))?,
    }
    Ok(())
}

/// Appends the text that `write` produces to a text column.
#[inline]
pub fn append_text(column: &mut Column, write: impl FnOnce(&mut String) -> Result<()>) -> Result<()> {
    let Values::Text(strings) = &mut column.values else { unreachable!("the type is staged as text") };
    let mut result = Ok(());
    strings.push_with(|out| result = write(out));
    result
}

fn write_scalar(out: &mut String, ty: &SqlType, value: &Value, modes: ValueModes) -> Result<()> {
    match ty.kind {
        Kind::Varchar => {
            let text = convert_to_text(value, modes)?;
            if let Some(max_length) = ty.parameters.first() {
                validate_length(&text, *max_length as usize, str::is_empty)?;
            }
            out.push_str(&text);
        }
        Kind::Char { length } => {
            let text = convert_to_text(value, modes)?;
            validate_length(&text, length, |excess| excess.bytes().all(|byte| byte == b' '))?;
            out.push_str(&text);
        }
        Kind::Decimal { precision, scale } => numbers::write_decimal(out, value, precision, scale, modes)?,
        Kind::Varbinary => write_base64(out, value, modes.binary)?,
        Kind::Uuid => write_uuid(out, value)?,
        Kind::Date => times::write_date(out, value)?,
        Kind::Time { digits } => times::write_time(out, value, TimeFormat { digits, is_zoned: false })?,
        Kind::Timestamp { digits, zoned } => {
            times::write_timestamp(out, value, TimeFormat { digits, is_zoned: zoned })?
        }
        _ => write_other_scalar(out, ty, value, modes)?,
    }
    Ok(())
}

fn write_other_scalar(out: &mut String, ty: &SqlType, value: &Value, modes: ValueModes) -> Result<()> {
    match ty.base.as_str() {
        "time with time zone" => {
            let digits = ty.parameters.first().map_or(3, |digits| *digits as u8);
            times::write_time(out, value, TimeFormat { digits, is_zoned: true })?;
        }
        "interval year to month" => out.push_str(&times::parse_interval_months(value)?.to_string()),
        "interval day to second" => out.push_str(&times::parse_interval_ms(value)?.to_string()),
        "ipaddress" => {
            let text = convert_to_text(value, modes)?;
            text.trim().parse::<IpAddr>().map_err(|_| create_format_error())?;
            out.push_str(text.trim());
        }
        _ if is_sketch_type(ty) => write_base64(out, value, Some(BinaryMode::Base64))?,
        _ => out.push_str(&convert_to_text(value, modes)?),
    }
    Ok(())
}

fn convert_to_boolean(value: &Value) -> Result<bool> {
    if let Value::Bool(value) = value {
        return Ok(*value);
    }
    let text = format_primitive(value)?;
    let is_among = |words: [&str; 3]| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word));
    if is_among(["true", "t", "1"]) {
        Ok(true)
    } else if is_among(["false", "f", "0"]) {
        Ok(false)
    } else {
        Err(Error::unrepresentable("is neither true nor false"))
    }
}

#[inline]
fn convert_to_text<'v>(value: &'v Value, modes: ValueModes) -> Result<Cow<'v, str>> {
    match value {
        Value::Text(text) => Ok(Cow::Borrowed(text)),
        _ if !modes.converts_to_text => format_primitive(value),
        Value::Time(time) => Ok(Cow::Borrowed(&time.text)),
        // Older Parquet writers do not mark their strings as text.
        Value::Bytes(bytes) => Ok(str::from_utf8(bytes).map_err(|_| Error::unrepresentable("is not UTF-8"))?.into()),
        // Most connectors have no json type, so their tables hold JSON in varchar columns.
        Value::List(_) | Value::Object(_) | Value::RawJson(_) => {
            let mut text = String::new();
            json::write_json(&mut text, value, Some(JsonMode::Value))?;
            Ok(text.into())
        }
        _ => format_primitive(value),
    }
}

fn format_primitive<'v>(value: &'v Value) -> Result<Cow<'v, str>> {
    match value {
        Value::Bool(value) => Ok(value.to_string().into()),
        Value::Text(text) => Ok(Cow::Borrowed(text)),
        _ => numbers::format_exact_number(value),
    }
}

/// The engines count length in code points. `can_truncate` tests the text beyond `max_length`.
fn validate_length(text: &str, max_length: usize, can_truncate: impl Fn(&str) -> bool) -> Result<()> {
    if text.len() > max_length
        && let Some((end, _)) = text.char_indices().nth(max_length)
        && !can_truncate(&text[end..])
    {
        return Err(Error::unrepresentable(format!("would be truncated to {max_length} characters")));
    }
    Ok(())
}

fn write_uuid(out: &mut String, value: &Value) -> Result<()> {
    let uuid = match value {
        Value::Bytes(bytes) => uuid::Uuid::from_slice(bytes),
        _ => uuid::Uuid::try_parse(format_primitive(value)?.trim()),
    };
    let uuid = uuid.map_err(|_| create_format_error())?;
    out.push_str(uuid.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()));
    Ok(())
}

fn write_base64(out: &mut String, value: &Value, mode: Option<BinaryMode>) -> Result<()> {
    let create_mode_error = |problem: &str| {
        Error::unrepresentable(problem)
            .with_option("binary")
            .with_hint("set the binary option to 'base64', 'utf8' or 'hex'")
    };
    match (value, mode) {
        (Value::Bytes(bytes), _) => BASE64.encode_string(bytes, out),
        (Value::Text(text), _) if text.is_empty() => {}
        (Value::Text(_), None) => return Err(create_mode_error("is a string, whose encoding is unknown")),
        (Value::Text(text), Some(BinaryMode::Utf8)) => BASE64.encode_string(text.as_bytes(), out),
        (Value::Text(text), Some(BinaryMode::Hex)) => {
            BASE64.encode_string(decode_hex(text).ok_or_else(|| create_mode_error("is not hex"))?, out);
        }
        (Value::Text(text), Some(BinaryMode::Base64)) => {
            decode_base64(text.as_bytes()).map_err(|_| create_mode_error("is not base64"))?;
            out.push_str(text);
        }
        _ => return Err(create_wrong_type_error(value)),
    }
    Ok(())
}

fn decode_hex(text: &str) -> Option<Vec<u8>> {
    let (pairs, []) = text.as_bytes().as_chunks::<2>() else { return None };
    let decode_digit = |digit: u8| char::from(digit).to_digit(16).map(|digit| digit as u8);
    pairs.iter().map(|[high, low]| Some(decode_digit(*high)? << 4 | decode_digit(*low)?)).collect()
}

fn create_format_error() -> Error {
    Error::unrepresentable("has an invalid format")
}
