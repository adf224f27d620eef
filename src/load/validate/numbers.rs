//! Converts numbers without loss.

use std::borrow::Cow;

use super::errors::{create_range_error, create_rounding_error, create_wrong_type_error};
use crate::encode::{MAX_SAFE_INTEGER, parse_exact_double, preserves_digits};
use crate::error::{Error, Result};
use crate::load::spec::ValueModes;
use crate::load::value::Value;

/// An exponent of this magnitude moves any digit out of every decimal type.
const MAX_EXPONENT: i64 = 1000;
/// Any decimal with at most this many digits round-trips through a real.
const MAX_EXACT_REAL_DIGITS: usize = 6;
/// A spreadsheet uses scientific notation from this exponent.
const MIN_SPREADSHEET_EXPONENT: i64 = 11;

/// A decimal number such as `-1.5e3`, in parts.
pub struct NumberParts<'a> {
    pub is_negative: bool,
    pub integer: &'a str,
    pub fraction: &'a str,
    pub exponent: Option<i64>,
}

impl<'a> NumberParts<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (integer, rest) = split_digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let exponent = match rest {
            "" => None,
            _ => Some(rest.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()),
        };
        let has_digits = !integer.is_empty() || !fraction.is_empty();
        has_digits.then_some(Self { is_negative: text.starts_with('-'), integer, fraction, exponent })
    }

    /// Returns the digits before and after the decimal point, with the exponent applied.
    fn expand_exponent(&self) -> (Cow<'a, str>, Cow<'a, str>) {
        let Some(exponent) = self.exponent else { return (self.integer.into(), self.fraction.into()) };
        let digits = [self.integer, self.fraction].concat();
        let point_index =
            (self.integer.len() as i64 + exponent).clamp(-MAX_EXPONENT, digits.len() as i64 + MAX_EXPONENT);
        let Ok(point_index) = usize::try_from(point_index) else {
            return ("".into(), ("0".repeat(point_index.unsigned_abs() as usize) + &digits).into());
        };
        let padding = "0".repeat(point_index.saturating_sub(digits.len()));
        let mut integer = digits + &padding;
        let fraction = integer.split_off(point_index);
        (integer.into(), fraction.into())
    }
}

/// Splits `text` after its leading digits.
#[inline]
pub fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

/// Returns the text of a number, or the trimmed text of a string.
#[inline]
pub fn format_exact_number<'v>(value: &'v Value) -> Result<Cow<'v, str>> {
    match value {
        Value::Text(text) | Value::Number(text) => Ok(text.trim().into()),
        Value::Int(value) => Ok(value.to_string().into()),
        Value::Float(value) if value.is_finite() && value.abs() > MAX_SAFE_INTEGER as f64 => {
            Err(Error::unrepresentable("exceeds 2^53, and may have been rounded")
                .with_hint("pass a bigint or a string"))
        }
        Value::Float(value) => Ok(ryu_js::Buffer::new().format(*value).to_owned().into()),
        _ => Err(create_wrong_type_error(value)),
    }
}

pub fn write_decimal(out: &mut String, value: &Value, precision: u8, scale: u8, modes: ValueModes) -> Result<()> {
    let min_lossy_exponent = if scale == 0 {
        0
    } else if modes.is_javascript {
        i64::MAX
    } else {
        MIN_SPREADSHEET_EXPONENT
    };
    write_digits(out, &format_exact_number(value)?, usize::from(precision - scale), scale.into(), min_lossy_exponent)
}

fn write_digits(
    out: &mut String,
    text: &str,
    max_integer_digits: usize,
    scale: usize,
    min_lossy_exponent: i64,
) -> Result<()> {
    let parts = NumberParts::parse(text).ok_or_else(create_not_a_number_error)?;
    // Excel saves the id 123456789012 as 1.23457E+11, which would be stored as a different id.
    if parts.exponent.is_some_and(|exponent| exponent > parts.fraction.len() as i64 && exponent >= min_lossy_exponent) {
        return Err(Error::unrepresentable(
            "is missing its last digits, as when a spreadsheet saves a long number in scientific notation",
        ));
    }
    let (integer, fraction) = parts.expand_exponent();
    let integer = integer.trim_start_matches('0');
    if integer.len() > max_integer_digits {
        return Err(create_range_error());
    }
    let fraction = truncate_fraction(&fraction, scale).ok_or_else(create_rounding_error)?;
    if parts.is_negative {
        out.push('-');
    }
    out.push_str(if integer.is_empty() { "0" } else { integer });
    if !fraction.is_empty() {
        out.push('.');
        out.push_str(fraction);
    }
    Ok(())
}

#[inline]
pub fn convert_to_integer(value: &Value, bits: u8) -> Result<i64> {
    let integer = match value {
        Value::Int(integer) => *integer,
        Value::Text(text) | Value::Number(text) if let Ok(integer) = text.parse() => integer,
        _ => {
            let mut digits = String::new();
            write_digits(&mut digits, &format_exact_number(value)?, 19, 0, 0)?;
            digits.parse().map_err(|_| create_range_error())?
        }
    };
    let unused_bits = 64 - bits;
    if integer << unused_bits >> unused_bits != integer {
        return Err(create_range_error());
    }
    Ok(integer)
}

#[inline]
pub fn convert_to_double(value: &Value) -> Result<f64> {
    if let Value::Float(double) = value {
        return Ok(*double);
    }
    let text = format_exact_number(value)?;
    let double: f64 = text.parse().map_err(|_| create_not_a_number_error())?;
    let is_named_constant = !double.is_finite() && NumberParts::parse(&text).is_none() && !text.contains(['e', 'E']);
    if is_named_constant || is_exact_as_double(double, &text) { Ok(double) } else { Err(create_rounding_error()) }
}

/// Returns the first `digit_count` digits of `fraction`, if all others are zero.
pub fn truncate_fraction(fraction: &str, digit_count: usize) -> Option<&str> {
    let (kept_digits, excess) = fraction.split_at(fraction.len().min(digit_count));
    excess.bytes().all(|digit| digit == b'0').then_some(kept_digits)
}

/// Returns true if `double`, the nearest double to the number `text`, preserves its significant digits.
#[inline]
pub fn is_exact_as_double(double: f64, text: &str) -> bool {
    let is_short = text.len() <= 15 && double.is_normal();
    is_short
        || (double.is_finite() && zmij::Buffer::new().format_finite(double) == text)
        || parse_exact_double(text.as_bytes()).is_some()
        || preserves_digits(double, text)
}

/// A JavaScript number is rounded, because the language has no other way to express a real. Any other value must lose
/// no digit.
pub fn convert_to_real(value: &Value, modes: ValueModes) -> Result<f32> {
    let double = convert_to_double(value)?;
    if !double.is_finite() || f64::from(double as f32) == double {
        return Ok(double as f32);
    }
    // Parsing the decimal digits avoids rounding twice.
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(double);
    let real: f32 = text.parse().map_err(Error::internal)?;
    if !real.is_finite() {
        return Err(create_range_error());
    }
    let may_round = modes.is_javascript && matches!(value, Value::Float(_) | Value::Int(_));
    if may_round || (text.len() <= MAX_EXACT_REAL_DIGITS + 1 && real.is_normal()) {
        return Ok(real);
    }
    let scientific_text = format!("{double:e}");
    let parts = NumberParts::parse(&scientific_text).ok_or_else(create_not_a_number_error)?;
    let last_digit_exponent = parts.exponent.unwrap_or(0) - parts.fraction.len() as i64;
    if real == 0.0 || (double - f64::from(real)).abs() >= 10_f64.powi(last_digit_exponent as i32) {
        return Err(create_rounding_error());
    }
    Ok(real)
}

#[cold]
fn create_not_a_number_error() -> Error {
    Error::unrepresentable("is not a number")
}
