//! Encodes the value of a `json` column as JSON text.

use std::fmt::Write;

use super::numbers::is_exact_as_double;
use crate::encode::MAX_SAFE_INTEGER;
use crate::error::{Error, Result};
use crate::load::sources::json::parse_json;
use crate::load::spec::JsonMode;
use crate::load::value::{Value, shorten_text};

pub fn write_json(out: &mut String, value: &Value, mode: Option<JsonMode>) -> Result<()> {
    match (value, mode) {
        (Value::Text(text), Some(JsonMode::Text)) => write_json_text(out, text),
        // Malformed JSON text must not be stored as a string either.
        (Value::Text(text), None) if resembles_json(text) => {
            Err(Error::unrepresentable("could be JSON text or a string")
                .with_option("json")
                .with_hint("set the json option to 'text' or 'value'"))
        }
        _ => write_value(out, value),
    }
}

fn resembles_json(text: &str) -> bool {
    text.trim().is_empty() || text.trim_start().starts_with(['[', '{', '"']) || parse_json(text).is_ok()
}

fn write_json_text(out: &mut String, text: &str) -> Result<()> {
    write_value(out, &parse_json(text)?)
}

fn write_value(out: &mut String, value: &Value) -> Result<()> {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(true) => out.push_str("true"),
        Value::Bool(false) => out.push_str("false"),
        Value::Int(integer) => out.push_str(itoa::Buffer::new().format(*integer)),
        Value::Float(double) if double.is_finite() => write_double(out, *double),
        Value::Number(text) => write_number(out, text)?,
        Value::Text(text) => write_string(out, text),
        Value::Time(time) => write_string(out, &time.text),
        Value::RawJson(text) => write_json_text(out, text)?,
        Value::List(items) => write_list(out, items)?,
        Value::Object(entries) => write_object(out, entries.iter().map(|(key, value)| (&**key, value)))?,
        Value::Instance(instance) if let Some(json) = &instance.json => write_value(out, json)?,
        Value::Instance(_) if value.has_only_hidden_state() => {
            let problem = "contains an instance with no enumerable property, which would become {}";
            return Err(Error::unrepresentable(problem).with_hint("add a toJSON method"));
        }
        Value::Instance(instance) => write_value(out, &instance.content)?,
        Value::Invalid(invalid) => return Err(Error::unrepresentable(&invalid.problem)),
        _ => return Err(Error::unrepresentable("contains a value that JSON cannot represent")),
    }
    Ok(())
}

fn write_list(out: &mut String, items: &[Value]) -> Result<()> {
    out.push('[');
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write_value(out, item)?;
    }
    out.push(']');
    Ok(())
}

fn write_object<'v>(out: &mut String, entries: impl Iterator<Item = (&'v str, &'v Value<'v>)>) -> Result<()> {
    out.push('{');
    for (index, (key, value)) in entries.filter(|(_, value)| !matches!(value, Value::Undefined)).enumerate() {
        if index > 0 {
            out.push(',');
        }
        write_string(out, key);
        out.push(':');
        write_value(out, value)?;
    }
    out.push('}');
    Ok(())
}

/// The engines store an integer exactly, and parse any other number as a double.
fn write_number(out: &mut String, text: &str) -> Result<()> {
    if text.contains(['.', 'e', 'E']) && !text.parse().is_ok_and(|double| is_exact_as_double(double, text)) {
        return Err(Error::unrepresentable(format!("has the number {}, which would be rounded", shorten_text(text))));
    }
    out.push_str(text);
    Ok(())
}

fn write_double(out: &mut String, double: f64) {
    if double == 0.0 && double.is_sign_negative() {
        out.push_str("-0.0");
    } else if double.abs() > MAX_SAFE_INTEGER as f64 {
        // Without an exponent, the padding zeros would be stored as exact digits.
        let _ = write!(out, "{double:e}");
    } else {
        out.push_str(ryu_js::Buffer::new().format(double));
    }
}

fn write_string(out: &mut String, text: &str) {
    out.push_str(&serde_json::to_string(text).expect("a string is valid JSON"));
}
