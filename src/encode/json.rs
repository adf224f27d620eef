//! Writes values as compact JSON, for nested cells and JSON Lines.

use std::borrow::Cow;
use std::ops::Range;

use jiter::{Jiter, Peek};

use super::bigint::{BigintMode, create_unsafe_number_error};
use super::json_cell::{StringMode, increment_depth, visit_json_cell};
use super::number::{
    MAX_SAFE_INTEGER, is_integer_literal, parse_exact_double, write_exact_float, write_float, write_int,
};
use crate::decode::batch::{Column, Values};
use crate::error::{Error, Result};
use crate::protocol::types::{Kind, SqlType, has_usable_names};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JsonStyle {
    /// The output of `JSON.stringify` for the wire value, but with exact integers.
    Wire,
    /// Identical on every engine: rows keyed by field name, map keys sorted, and `json` values inlined.
    Typed,
}

/// Writes the values of one SQL type as JSON. It is built once per result.
pub struct JsonWriter {
    style: JsonStyle,
    bigint: BigintMode,
    pub quotes_all_integers: bool,
    is_json: bool,
    /// `"name":` for each field of a row that is written as an object.
    keys: Option<Vec<Vec<u8>>>,
    children: Vec<JsonWriter>,
}

impl JsonWriter {
    pub fn new(ty: &SqlType, style: JsonStyle) -> Self {
        Self::with_bigint_mode(ty, style, BigintMode::Bigint)
    }

    /// `BigintMode::Bigint` writes every integer as digits.
    pub fn with_bigint_mode(ty: &SqlType, style: JsonStyle, bigint: BigintMode) -> Self {
        let is_typed = style != JsonStyle::Wire;
        let quotes_all_integers = bigint == BigintMode::String && ty.kind == Kind::Integer { bits: 64 };
        let create_child = |ty| Self::with_bigint_mode(ty, style, bigint);
        let mut writer = Self {
            style,
            bigint,
            quotes_all_integers,
            is_json: is_typed && ty.kind == Kind::Json,
            keys: None,
            children: Vec::new(),
        };
        match &ty.kind {
            Kind::Array(child) | Kind::Map(_, child) => writer.children.push(create_child(child)),
            Kind::Row(fields) => {
                writer.children = fields.iter().map(|field| create_child(&field.ty)).collect();
                writer.keys = (is_typed && has_usable_names(fields))
                    .then(|| fields.iter().map(|field| encode_key(&field.name)).collect());
            }
            _ => {}
        }
        writer
    }

    pub fn write(&self, out: &mut Vec<u8>, column: &Column, index: usize) -> Result<()> {
        if column.is_null(index) {
            out.extend_from_slice(b"null");
            return Ok(());
        }
        match &column.values {
            Values::Bool(values) => out.extend_from_slice(format_boolean(values[index]).as_bytes()),
            Values::Int(values) if self.quotes_all_integers || values[index].unsigned_abs() > MAX_SAFE_INTEGER => {
                write_large_number(out, itoa::Buffer::new().format(values[index]), self.bigint)?;
            }
            Values::Int(values) => write_int(out, values[index]),
            Values::Float(values) => self.write_float(out, values[index]),
            Values::Text(strings) if !self.is_json => write_string(out, strings.get(index)),
            Values::Text(strings) | Values::Json(strings) => {
                let start = out.len();
                let is_json = visit_json_cell(strings.get_bytes(index), |json, peek, string_mode| {
                    out.truncate(start);
                    JsonMinifier { style: self.style, bigint: self.bigint, string_mode }.copy_value(out, json, peek, 0)
                })?;
                if !is_json {
                    out.truncate(start);
                    write_string(out, strings.get(index));
                }
            }
            Values::Array { offsets, items } => {
                write_list(out, *b"[]", offsets.get_range(index), |out, item| {
                    self.children[0].write(out, items, item)
                })?;
            }
            Values::Map { offsets, keys, values } => {
                let mut entries: Vec<usize> = offsets.get_range(index).collect();
                match self.style {
                    JsonStyle::Wire => entries.sort_by_key(|entry| get_property_rank(keys.get(*entry))),
                    _ => entries.sort_by_key(|entry| keys.get_bytes(*entry)),
                }
                write_list(out, *b"{}", entries, |out, entry| {
                    write_string(out, keys.get(entry));
                    out.push(b':');
                    self.children[0].write(out, values, entry)
                })?;
            }
            Values::Row(fields) => self.write_row(out, fields, index)?,
        }
        Ok(())
    }

    /// Formats the non-NULL value at `index`: a scalar as plain text, and any other value as JSON.
    pub fn format_text<'a>(&self, column: &'a Column, index: usize) -> Result<Cow<'a, str>> {
        match &column.values {
            Values::Text(strings) => return Ok(strings.get(index).into()),
            Values::Bool(values) => return Ok(format_boolean(values[index]).into()),
            _ => {}
        }
        let mut json = Vec::with_capacity(64);
        self.write(&mut json, column, index)?;
        Ok(match json[0] {
            b'"' => Jiter::new(&json).next_str()?.to_owned().into(),
            _ => String::from_utf8(json).map_err(Error::internal)?.into(),
        })
    }

    fn write_row(&self, out: &mut Vec<u8>, fields: &[Column], index: usize) -> Result<()> {
        let brackets = if self.keys.is_some() { *b"{}" } else { *b"[]" };
        write_list(out, brackets, 0..fields.len(), |out, field| {
            if let Some(keys) = &self.keys {
                out.extend_from_slice(&keys[field]);
            }
            self.children[field].write(out, &fields[field], index)
        })
    }

    fn write_float(&self, out: &mut Vec<u8>, value: f64) {
        if !value.is_finite() {
            out.push(b'"');
            write_float(out, value);
            out.push(b'"');
        } else if self.style == JsonStyle::Wire {
            write_float(out, value);
        } else {
            write_exact_float(out, value);
        }
    }
}

/// Formats the non-NULL scalar at `index` as plain text.
pub fn format_scalar(column: &Column, index: usize) -> Result<Cow<'_, str>> {
    JsonWriter {
        style: JsonStyle::Typed,
        bigint: BigintMode::Bigint,
        quotes_all_integers: false,
        is_json: false,
        keys: None,
        children: Vec::new(),
    }
    .format_text(column, index)
}

fn write_large_number(out: &mut Vec<u8>, digits: &str, bigint: BigintMode) -> Result<()> {
    match bigint {
        BigintMode::Bigint => out.extend_from_slice(digits.as_bytes()),
        BigintMode::Auto | BigintMode::String => write_string(out, digits),
        BigintMode::Number => return Err(create_unsafe_number_error(digits)),
    }
    Ok(())
}

fn format_boolean(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}

pub fn encode_key(name: &str) -> Vec<u8> {
    let mut key = Vec::new();
    write_string(&mut key, name);
    key.push(b':');
    key
}

pub fn write_string(out: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(out, text).expect("writing to memory cannot fail");
}

/// Writes `items` between two brackets, with commas between them.
pub fn write_list<T>(
    out: &mut Vec<u8>,
    [open, close]: [u8; 2],
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T) -> Result<()>,
) -> Result<()> {
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(out, item)?;
    }
    out.push(close);
    Ok(())
}

/// Returns the sort key for JavaScript's property order: array indices ascending, then other keys in insertion order.
fn get_property_rank(key: &str) -> u32 {
    let is_canonical = key == "0" || matches!(key.as_bytes().first(), Some(b'1'..=b'9'));
    if is_canonical { key.parse().unwrap_or(u32::MAX) } else { u32::MAX }
}

/// Copies arbitrary JSON without whitespace.
#[derive(Clone, Copy)]
struct JsonMinifier {
    style: JsonStyle,
    bigint: BigintMode,
    string_mode: StringMode,
}

impl JsonMinifier {
    fn copy_value(self, out: &mut Vec<u8>, json: &mut Jiter, peek: Peek, depth: usize) -> Result<()> {
        match peek {
            Peek::String => self.copy_string(out, json.known_str()?),
            Peek::Array => {
                let depth = increment_depth(depth)?;
                out.push(b'[');
                let mut next = json.known_array()?;
                while let Some(peek) = next {
                    self.copy_value(out, json, peek, depth)?;
                    next = json.array_step()?;
                    if next.is_some() {
                        out.push(b',');
                    }
                }
                out.push(b']');
            }
            Peek::Object => self.copy_object(out, json, increment_depth(depth)?)?,
            _ => {
                let start = json.current_index();
                json.known_skip(peek)?;
                let literal = json.slice_to_current(start);
                let needs_formatting = self.style == JsonStyle::Wire
                    && peek.is_num()
                    && (!is_integer_literal(literal) || literal == b"-0");
                if needs_formatting && let Some(value) = parse_exact_double(literal) {
                    write_float(out, value);
                } else if self.bigint != BigintMode::Bigint && peek.is_num() && parse_exact_double(literal).is_none() {
                    write_large_number(out, &String::from_utf8_lossy(literal), self.bigint)?;
                } else {
                    out.extend_from_slice(literal);
                }
            }
        }
        Ok(())
    }

    fn copy_object(self, out: &mut Vec<u8>, json: &mut Jiter, depth: usize) -> Result<()> {
        let start = out.len();
        let mut entries: Vec<(u32, Range<usize>)> = Vec::new();
        out.push(b'{');
        let mut next = json.known_object()?;
        while let Some(key) = next {
            if !entries.is_empty() {
                out.push(b',');
            }
            let rank = get_property_rank(key);
            let entry_start = out.len() - start;
            self.copy_string(out, key);
            out.push(b':');
            let peek = json.peek()?;
            self.copy_value(out, json, peek, depth)?;
            entries.push((rank, entry_start..out.len() - start));
            next = json.next_key()?;
        }
        out.push(b'}');
        if self.style == JsonStyle::Wire && !entries.is_sorted_by_key(|(rank, _)| *rank) {
            entries.sort_by_key(|(rank, _)| *rank);
            let unsorted = out.split_off(start);
            write_list(out, *b"{}", entries, |out, (_, entry)| {
                out.extend_from_slice(&unsorted[entry]);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn copy_string(self, out: &mut Vec<u8>, text: &str) {
        match self.string_mode {
            StringMode::Decoded => write_string(out, text),
            StringMode::Escaped => out.extend([b"\"", text.as_bytes(), b"\""].concat()),
        }
    }
}
