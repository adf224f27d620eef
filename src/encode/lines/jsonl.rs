//! JSON Lines: one object per row.

use super::rows::Cells;
use super::{LineEncoder, LineSyntax, are_plain_floats, has_special_byte};
use crate::decode::batch::{Column, Values};
use crate::encode::bigint::BigintMode;
use crate::encode::json::{JsonStyle, JsonWriter, encode_key};
use crate::encode::number::MAX_SAFE_INTEGER;
use crate::error::Result;
use crate::protocol::types::{Field, Kind, get_object_keys};

pub struct JsonlSyntax {
    json_writers: Vec<JsonWriter>,
    is_json: Vec<bool>,
}

pub fn create_encoder(fields: &[Field], bigint: BigintMode) -> LineEncoder<JsonlSyntax> {
    let syntax = JsonlSyntax {
        json_writers: fields
            .iter()
            .map(|field| JsonWriter::with_bigint_mode(&field.ty, JsonStyle::Typed, bigint))
            .collect(),
        is_json: fields.iter().map(|field| field.ty.kind == Kind::Json).collect(),
    };
    let mut encoder = LineEncoder::new(syntax, fields, b',', "}\n", b"null");
    encoder.separators[0].insert(0, b'{');
    for (separator, name) in encoder.separators.iter_mut().zip(get_object_keys(fields)) {
        separator.extend(encode_key(&name));
    }
    encoder
}

impl LineSyntax for JsonlSyntax {
    fn get_plain_cells<'a>(&self, column_index: usize, column: &'a Column) -> Option<Cells<'a>> {
        let needs_escape = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\');
        match &column.values {
            Values::Int(_) if self.json_writers[column_index].quotes_all_integers => None,
            Values::Int(values) if values.iter().all(|value| value.unsigned_abs() <= MAX_SAFE_INTEGER) => {
                Some(Cells::Int(values))
            }
            Values::Float(values) if are_plain_floats(values) => Some(Cells::Float(values)),
            Values::Text(strings) if !self.is_json[column_index] && !has_special_byte(strings, needs_escape) => {
                Some(Cells::quoted(strings))
            }
            _ => None,
        }
    }

    fn write_cell(&self, out: &mut Vec<u8>, column_index: usize, column: &Column, row: usize) -> Result<()> {
        self.json_writers[column_index].write(out, column, row)
    }
}
