//! The narrowest SQL type that holds a set of values unchanged.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::names::normalize_name;
use super::validate::numbers::{NumberParts, is_exact_as_double};
use super::validate::times::{TimeParts, has_fixed_offset};
use super::value::Value;
use crate::encode::MAX_SAFE_INTEGER;
use crate::error::{Error, Result};
use crate::protocol::types::format_row_field;

/// An object with more keys than this is a map or a document, and not a row.
const MAX_FIELD_COUNT: usize = 1000;
const MAX_COLUMN_COUNT: usize = 10_000;
/// Deeper values are stored as JSON text.
const MAX_DEPTH: usize = 16;
/// A new decimal column has one of these precisions, so that it has room for later loads.
const DECIMAL_PRECISIONS: [usize; 2] = [18, 38];
const MAX_TIMESTAMP_DIGITS: usize = 12;

#[derive(Default)]
pub enum InferredType {
    /// All values so far are NULL.
    #[default]
    Unknown,
    Declared(String),
    Boolean,
    Number(NumberRange),
    Date,
    Timestamp {
        digits: usize,
        is_zoned: bool,
    },
    Binary,
    Text,
    Array(Box<InferredType>),
    Map(Box<InferredType>, Box<InferredType>),
    Row(InferredFields),
}

#[derive(Clone, Copy)]
pub struct NumberRange {
    integer_digits: usize,
    scale: usize,
    fits_bigint: bool,
    fits_decimal: bool,
    fits_double: bool,
}

/// The columns of a table or the fields of a row, keyed by normalized name.
#[derive(Default)]
pub struct InferredFields(IndexMap<String, InferredType, foldhash::fast::RandomState>);

/// Returns the value that unquoted text denotes. Text such as `007`, `+1` or `12E3` is not a number, because it would
/// be displayed differently.
pub fn classify_text(text: Cow<str>) -> Value {
    let is_canonical = |parts: NumberParts| {
        let has_leading_zero = parts.integer.len() > 1 && parts.integer.starts_with('0');
        let has_bare_exponent =
            parts.exponent.is_some() && parts.fraction.is_empty() && !text[1..].contains(['+', '-']);
        let is_irregular = parts.integer.is_empty() || text.starts_with('+') || text.ends_with('.') || text == "-0";
        !has_leading_zero && !has_bare_exponent && !is_irregular
    };
    match &*text {
        "" => Value::Null,
        "NaN" | "Infinity" | "-Infinity" => Value::Float(f64::NAN),
        _ if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => Value::Bool(text.len() == 4),
        _ if NumberParts::parse(&text).is_some_and(is_canonical) => Value::Number(text),
        _ => Value::Text(text),
    }
}

impl InferredFields {
    pub fn find_or_add(&mut self, name: &str) -> Result<usize> {
        if let Some(index) = self.0.get_index_of(name) {
            return Ok(index);
        }
        if self.0.len() == MAX_COLUMN_COUNT {
            return Err(Error::unrepresentable(format!(" exceeds the limit of {MAX_COLUMN_COUNT} columns")));
        }
        let entry = self.0.entry(normalize_name(name));
        let index = entry.index();
        entry.or_default();
        Ok(index)
    }

    pub fn get_type_mut(&mut self, index: usize) -> &mut InferredType {
        &mut self.0[index]
    }

    pub fn add_value(&mut self, name: &str, value: &Value, depth: usize) -> Result<()> {
        let index = self.find_or_add(name)?;
        self.0[index].add_value(value, depth);
        Ok(())
    }

    pub fn append_missing(&mut self, other: Self) {
        for (name, ty) in other.0 {
            self.0.entry(name).or_insert(ty);
        }
    }

    pub fn into_entries(self) -> impl Iterator<Item = (String, InferredType)> {
        self.0.into_iter()
    }
}

impl InferredType {
    /// The first file that declares a type determines it. The values of all files are validated for it later.
    pub fn set_declared_type(&mut self, type_text: String) {
        if matches!(self, Self::Unknown) && type_text != "unknown" {
            *self = Self::Declared(type_text);
        }
    }

    pub fn add_value(&mut self, value: &Value, depth: usize) {
        let value = value.get_content();
        if value.is_null() || matches!(self, Self::Text | Self::Declared(_)) {
            return;
        }
        let value_type = if depth < MAX_DEPTH { Self::from_value(value) } else { Self::Text };
        match (&mut *self, value_type) {
            (Self::Unknown, value_type) => *self = value_type,
            (Self::Number(range), Self::Number(other)) => range.extend(other),
            (
                Self::Timestamp { digits, is_zoned },
                Self::Timestamp { digits: other_digits, is_zoned: is_other_zoned },
            ) if *is_zoned == is_other_zoned => {
                *digits = other_digits.max(*digits);
            }
            (Self::Timestamp { .. }, _) => *self = Self::Text,
            (current, other) if std::mem::discriminant(current) == std::mem::discriminant(&other) => {}
            _ => *self = Self::Text,
        }
        self.add_children(value, depth + 1);
    }

    fn add_children(&mut self, value: &Value, depth: usize) {
        match (&mut *self, value) {
            (Self::Array(item_type), Value::List(items)) => {
                items.iter().for_each(|item| item_type.add_value(item, depth))
            }
            (Self::Map(key_type, value_type), Value::Map(entries)) => {
                for (key, value) in entries {
                    key_type.add_value(key, depth);
                    value_type.add_value(value, depth);
                }
            }
            (Self::Row(fields), Value::Object(entries)) => {
                let result = entries.iter().try_for_each(|(key, value)| fields.add_value(key, value, depth));
                // A row cannot express an empty object or an empty key.
                if result.is_err()
                    || entries.is_empty()
                    || fields.0.len() > MAX_FIELD_COUNT
                    || fields.0.contains_key("")
                {
                    *self = Self::Text;
                }
            }
            _ => {}
        }
    }

    /// Returns the type of `value`, without the types of its children.
    fn from_value(value: &Value) -> Self {
        match value {
            Value::Bool(_) => Self::Boolean,
            Value::Int(integer) => Self::from_digits(itoa::Buffer::new().format(*integer)),
            Value::Float(double)
                if double.fract() == 0.0 && *double != 0.0 && double.abs() <= MAX_SAFE_INTEGER as f64 =>
            {
                Self::from_value(&Value::Int(*double as i64))
            }
            Value::Float(_) => Self::Number(NumberRange {
                integer_digits: 0,
                scale: 0,
                fits_bigint: false,
                fits_decimal: false,
                fits_double: true,
            }),
            Value::Number(text) => Self::from_digits(text),
            Value::Text(text) => Self::from_time_text(text),
            Value::Time(time) => Self::from_time_text(&time.text),
            Value::Bytes(_) => Self::Binary,
            Value::List(_) => Self::Array(Box::default()),
            Value::Map(_) => Self::Map(Box::default(), Box::default()),
            Value::Object(_) => Self::Row(InferredFields::default()),
            _ => Self::Text,
        }
    }

    fn from_digits(text: &str) -> Self {
        let Some(parts) = NumberParts::parse(text) else { return Self::Text };
        let is_negative_zero = parts.is_negative && !text.contains(|c| matches!(c, '1'..='9'));
        Self::Number(NumberRange {
            integer_digits: parts.integer.len(),
            scale: parts.fraction.len(),
            fits_bigint: text.parse::<i64>().is_ok(),
            fits_decimal: parts.exponent.is_none() && !is_negative_zero,
            fits_double: text.parse().is_ok_and(|double| is_exact_as_double(double, text)),
        })
    }

    fn from_time_text(text: &str) -> Self {
        match TimeParts::parse(text) {
            TimeParts { date: Some(_), clock: None, .. } if text.len() == "2027-01-31".len() => Self::Date,
            TimeParts { date: Some(_), clock: Some(clock), zone } if zone.is_empty() || has_fixed_offset(zone) => {
                Self::Timestamp { digits: clock.fraction.trim_end_matches('0').len(), is_zoned: !zone.is_empty() }
            }
            _ => Self::Text,
        }
    }

    pub fn format_sql_type(&self) -> String {
        match self {
            Self::Declared(type_text) => type_text.clone(),
            Self::Boolean => "boolean".into(),
            Self::Number(range) => range.format_sql_type(),
            Self::Date => "date".into(),
            Self::Timestamp { digits: digits @ ..=MAX_TIMESTAMP_DIGITS, is_zoned } => {
                let zone_clause = if *is_zoned { " with time zone" } else { "" };
                format!("timestamp({}){zone_clause}", digits.next_multiple_of(3).max(3))
            }
            Self::Binary => "varbinary".into(),
            Self::Array(item) => format!("array({})", item.format_sql_type()),
            Self::Map(key, value) => format!("map({}, {})", key.format_sql_type(), value.format_sql_type()),
            Self::Row(fields) => {
                let format_field = |(name, ty): (&String, &Self)| format_row_field(name, &ty.format_sql_type());
                format!("row({})", fields.0.iter().map(format_field).collect::<Vec<_>>().join(", "))
            }
            _ => "varchar".into(),
        }
    }
}

impl NumberRange {
    fn extend(&mut self, other: Self) {
        self.integer_digits = self.integer_digits.max(other.integer_digits);
        self.scale = self.scale.max(other.scale);
        self.fits_bigint &= other.fits_bigint;
        self.fits_decimal &= other.fits_decimal;
        self.fits_double &= other.fits_double;
    }

    fn format_sql_type(self) -> String {
        let precision = DECIMAL_PRECISIONS.into_iter().find(|precision| *precision >= self.integer_digits + self.scale);
        match precision {
            _ if self.fits_bigint => "bigint".into(),
            Some(precision) if self.fits_decimal => format!("decimal({precision}, {})", self.scale),
            _ if self.fits_double => "double".into(),
            _ => "varchar".into(),
        }
    }
}
