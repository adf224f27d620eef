//! Decodes a JSON array of rows into batches, in one validating pass.
//!
//! jiter reads each value that `short_values` does not. It is faster than sonic-rs and simd-json on flat tables.

use std::str::FromStr;

use jiter::{Jiter, NumberInt, Peek};

use super::batch::{Batch, Column, Values};
use super::short_values::try_read_value;
use super::string_column::StringColumn;
use super::{BATCH_ROWS, NestedValueMode, get_target_batch_bytes};
use crate::error::{Error, Result};
use crate::protocol::types::{Field, Kind, SqlType};

/// Calls `on_batch` with each batch of `page`. The row index of an error is relative to the start of the page.
pub fn decode_page(
    page: &[u8],
    fields: &[Field],
    nested_mode: NestedValueMode,
    on_batch: &mut dyn FnMut(&Batch) -> Result<()>,
) -> Result<()> {
    let page = simdutf8::basic::from_utf8(page).map_err(Error::malformed)?;
    let mut reader = RowReader { page, offset: 0 };
    let mut batch = Batch::new(fields);
    let mut row_offset = 0;
    let mut batch_start = 0;
    let mut has_next_row = reader.open_array("data")?;
    while has_next_row {
        reader.read_row(fields, nested_mode, &mut batch).map_err(|error| error.offset_row_index(row_offset))?;
        has_next_row = reader.read_separator()?;
        if !has_next_row
            || batch.row_count == BATCH_ROWS
            || reader.offset - batch_start >= get_target_batch_bytes(fields.len())
        {
            on_batch(&batch).map_err(|error| error.offset_row_index(row_offset))?;
            row_offset += batch.row_count as u64;
            batch_start = reader.offset;
            batch.clear();
        }
    }
    Ok(Jiter::new(&page.as_bytes()[reader.offset..]).finish()?)
}

/// Reads the two outer arrays of a page. jiter cannot continue after a value that it has not read itself.
struct RowReader<'a> {
    page: &'a str,
    offset: usize,
}

impl RowReader<'_> {
    #[inline(always)]
    fn read_row(&mut self, fields: &[Field], nested_mode: NestedValueMode, batch: &mut Batch) -> Result<()> {
        let mut has_next_value = self.open_array("a row")?;
        for (column, field) in batch.columns.iter_mut().zip(fields) {
            if !has_next_value {
                return Err(create_width_error("fewer", fields.len()));
            }
            match try_read_value(self.page, self.offset, column) {
                Some(end) => self.offset = end,
                None => {
                    self.offset += read_first_value(&self.page.as_bytes()[self.offset..], column, nested_mode)
                        .map_err(|error| error.with_position(batch.row_count, &field.name))?
                }
            }
            has_next_value = self.read_separator()?;
        }
        if has_next_value {
            return Err(create_width_error("more", fields.len()));
        }
        batch.row_count += 1;
        Ok(())
    }

    /// Reads the start of the array `name`. Returns true if it has an item, and otherwise reads its end too.
    #[inline(always)]
    fn open_array(&mut self, name: &str) -> Result<bool> {
        if !self.skip_byte(b'[') {
            return Err(Error::malformed(format!("{name} is not an array")));
        }
        Ok(!self.skip_byte(b']'))
    }

    /// Returns true after a comma, and false after the end of an array.
    #[inline(always)]
    fn read_separator(&mut self) -> Result<bool> {
        if self.skip_byte(b',') {
            Ok(true)
        } else if self.skip_byte(b']') {
            Ok(false)
        } else {
            Err(Error::malformed("expected a comma or the end of an array"))
        }
    }

    /// Skips whitespace, and then `expected` if it is the next byte. Returns true if it was.
    #[inline(always)]
    fn skip_byte(&mut self, expected: u8) -> bool {
        // The engines write no whitespace, and the loop compiles to a slower test.
        if self.page.as_bytes().get(self.offset) == Some(&expected) {
            self.offset += 1;
            return true;
        }
        while let Some(&byte) = self.page.as_bytes().get(self.offset) {
            if byte == expected {
                self.offset += 1;
                return true;
            }
            if !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
                break;
            }
            self.offset += 1;
        }
        false
    }
}

/// Appends the value at the start of `bytes` to `column`, and returns its length.
#[inline(never)]
pub(super) fn read_first_value(bytes: &[u8], column: &mut Column, nested_mode: NestedValueMode) -> Result<usize> {
    let mut json = Jiter::new(bytes);
    let peek = json.peek()?;
    read_value(&mut json, peek, column, nested_mode)?;
    Ok(json.current_index())
}

#[inline(always)]
fn read_value(json: &mut Jiter, peek: Peek, column: &mut Column, nested_mode: NestedValueMode) -> Result<()> {
    match (&mut column.values, peek) {
        (Values::Text(strings), Peek::String) => strings.push(json.known_str()?),
        (_, Peek::Null) => {
            json.known_null()?;
            column.push_null();
        }
        (Values::Int(values), _) => values.push(read_integer(json, peek)?),
        (Values::Float(values), Peek::String) => values.push(parse_non_finite(json.known_str()?)?),
        (Values::Float(values), _) => values.push(json.known_float(peek)?),
        (Values::Bool(values), _) => values.push(json.known_bool(peek)?),
        _ => read_compound(json, peek, column, nested_mode)?,
    }
    Ok(())
}

fn read_compound(json: &mut Jiter, peek: Peek, column: &mut Column, nested_mode: NestedValueMode) -> Result<()> {
    match (&mut column.values, peek) {
        (Values::Text(_), _) => {
            return Err(Error::malformed("expected a string, which is the wire format of this type"));
        }
        (Values::Json(strings), _) => {
            let start = json.current_index();
            // Unlike skipping, parsing validates the nested strings.
            json.known_value(peek)?;
            strings.push(std::str::from_utf8(json.slice_to_current(start)).map_err(Error::malformed)?);
        }
        (Values::Array { offsets, items }, Peek::Array) => {
            let mut next = json.known_array()?;
            while let Some(peek) = next {
                read_value(json, peek, items, nested_mode)?;
                next = json.array_step()?;
            }
            offsets.push(items.len());
        }
        (Values::Map { offsets, keys, values }, Peek::Object) => {
            let mut next = json.known_object()?;
            while let Some(key) = next {
                keys.push(key);
                let peek = json.peek()?;
                read_value(json, peek, values, nested_mode)?;
                next = json.next_key()?;
            }
            offsets.push(keys.len());
        }
        (Values::Row(fields), Peek::Array) => {
            let field_count = fields.len();
            let mut next = json.known_array()?;
            for field in fields {
                read_value(json, next.ok_or_else(|| create_width_error("fewer", field_count))?, field, nested_mode)?;
                next = json.array_step()?;
            }
            if next.is_some() {
                return Err(create_width_error("more", field_count));
            }
        }
        (_, Peek::String) => return read_stringified(json, column, nested_mode),
        _ => return Err(Error::malformed("the JSON type of a value does not match its SQL type")),
    }
    Ok(())
}

/// Reads an array, map or row that PrestoDB sent as a JSON string, as it does at every nesting level.
fn read_stringified(json: &mut Jiter, column: &mut Column, nested_mode: NestedValueMode) -> Result<()> {
    if nested_mode == NestedValueMode::Raw {
        if !column.try_convert_to_text() {
            return Err(Error::malformed("a column contains both strings and nested values"));
        }
        return read_value(json, Peek::String, column, nested_mode);
    }
    let mut inner = Jiter::new(json.known_str()?.as_bytes());
    match inner.peek()? {
        peek @ (Peek::Array | Peek::Object) => read_compound(&mut inner, peek, column, nested_mode)?,
        _ => return Err(Error::malformed("expected an array, map or row")),
    }
    Ok(inner.finish()?)
}

/// Parses the `keys` of a map, which are strings in JSON, as values of type `ty`.
pub fn parse_map_keys(ty: &SqlType, keys: &StringColumn) -> Result<Column> {
    fn parse_keys<T: FromStr>(ty: &SqlType, keys: &StringColumn) -> Result<Vec<T>> {
        let create_error = |index| {
            Error::malformed(format!("the map key {:?} is not a valid {}", keys.get(index), ty.text))
                .with_row_index(index)
        };
        (0..keys.len()).map(|index| keys.get(index).parse().map_err(|_| create_error(index))).collect()
    }
    Ok(Column::from(match ty.kind {
        Kind::Boolean => Values::Bool(parse_keys(ty, keys)?),
        Kind::Integer { .. } => Values::Int(parse_keys(ty, keys)?),
        Kind::Real | Kind::Double => Values::Float(parse_keys(ty, keys)?),
        _ => Values::Text(keys.clone()),
    }))
}

#[inline(always)]
fn read_integer(json: &mut Jiter, peek: Peek) -> Result<i64> {
    if let Ok(NumberInt::Int(value)) = json.known_int(peek) {
        return Ok(value);
    }
    // jiter parses integers of at most 18 digits.
    let digits = std::str::from_utf8(json.known_number_bytes(peek)?).unwrap_or_default();
    digits.parse().map_err(|_| Error::malformed("expected an integer of at most 64 bits"))
}

fn parse_non_finite(text: &str) -> Result<f64> {
    match text {
        "NaN" => Ok(f64::NAN),
        "Infinity" => Ok(f64::INFINITY),
        "-Infinity" => Ok(f64::NEG_INFINITY),
        _ => Err(Error::malformed("expected a number but found a string")),
    }
}

#[cold]
fn create_width_error(comparison: &str, field_count: usize) -> Error {
    Error::malformed(format!("a row has {comparison} values than the {field_count} that its schema declares"))
}
