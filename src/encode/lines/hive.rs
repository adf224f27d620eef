//! Hive's TEXTFILE format with the default separators. It has no quoting, so an unrepresentable value is an error.

use super::rows::Cells;
use super::{LineEncoder, LineSyntax, are_plain_floats, has_special_byte};
use crate::decode::batch::{Column, Values};
use crate::encode::json::format_scalar;
use crate::error::{Error, Result};
use crate::protocol::types::{Field, Kind, SqlType};

const NULL: &[u8] = b"\\N";
/// Separators range from byte 1, which separates columns, to this byte.
const LAST_SEPARATOR: u8 = 8;

pub struct HiveSyntax {
    escape: Option<u8>,
}

pub fn create_encoder(fields: &[Field], escape: Option<u8>) -> Result<LineEncoder<HiveSyntax>> {
    if let Some(field) = fields.iter().find(|field| 1 + count_separators(&field.ty) > usize::from(LAST_SEPARATOR)) {
        return Err(Error::unrepresentable(format!(
            "column {:?} nests more deeply than the {LAST_SEPARATOR} separators of a Hive text file allow",
            field.name
        )));
    }
    Ok(LineEncoder::new(HiveSyntax { escape }, fields, 1, "\n", NULL))
}

fn count_separators(ty: &SqlType) -> usize {
    match &ty.kind {
        Kind::Array(item) => 1 + count_separators(item),
        Kind::Map(_, value) => 2 + count_separators(value),
        Kind::Row(fields) => 1 + fields.iter().map(|field| count_separators(&field.ty)).max().unwrap_or(0),
        _ => 0,
    }
}

impl HiveSyntax {
    /// `outer_separator` is the separator of the innermost container of the value.
    fn write_value(&self, out: &mut Vec<u8>, column: &Column, index: usize, outer_separator: u8) -> Result<()> {
        let start = out.len();
        let separator = outer_separator + 1;
        let mut write_items = |item_count: usize, write: &dyn Fn(&mut Vec<u8>, usize) -> Result<()>| {
            for item in 0..item_count {
                if item > 0 {
                    out.push(separator);
                }
                write(out, item)?;
            }
            match &out[start..] {
                NULL => Err(Error::unrepresentable("Hive reads an array or row of one NULL as NULL itself")),
                [] if item_count > 0 => {
                    Err(Error::unrepresentable("Hive reads an array or row of one empty value as having no elements"))
                }
                _ => Ok(()),
            }
        };
        match &column.values {
            _ if column.is_null(index) => out.extend_from_slice(NULL),
            Values::Array { offsets, items } => {
                let range = offsets.get_range(index);
                write_items(range.len(), &|out, item| self.write_value(out, items, range.start + item, separator))?;
            }
            Values::Map { offsets, keys, values } => {
                let range = offsets.get_range(index);
                write_items(range.len(), &|out, entry| {
                    self.write_text(out, keys.get(range.start + entry), separator + 1)?;
                    out.push(separator + 1);
                    self.write_value(out, values, range.start + entry, separator + 1)
                })?;
            }
            Values::Row(fields) => write_items(fields.len(), &|out, field_index| {
                self.write_value(out, &fields[field_index], index, separator)
            })?,
            _ => self.write_text(out, &format_scalar(column, index)?, outer_separator)?,
        }
        Ok(())
    }

    fn write_text(&self, out: &mut Vec<u8>, text: &str, outer_separator: u8) -> Result<()> {
        // Unless escaped, these are read as NULL, or stripped at the start of a file.
        let is_marker = text.as_bytes() == NULL || text.starts_with('\u{feff}');
        for (offset, byte) in text.bytes().enumerate() {
            if matches!(byte, b'\n' | b'\r') {
                return Err(Error::unrepresentable("a Hive text file cannot contain a line break in a value"));
            }
            if (1..=outer_separator).contains(&byte) || Some(byte) == self.escape || (is_marker && offset == 0) {
                let Some(escape) = self.escape else {
                    let problem = "the text contains a separator, is \\N, or starts with a byte-order mark";
                    return Err(Error::unrepresentable(problem)
                        .with_option("hive.escape")
                        .with_hint("set hive.escape, and the same escape on the table"));
                };
                out.push(escape);
            }
            out.push(byte);
        }
        Ok(())
    }
}

impl LineSyntax for HiveSyntax {
    fn get_plain_cells<'a>(&self, _: usize, column: &'a Column) -> Option<Cells<'a>> {
        let escape = self.escape.unwrap_or(b'\\');
        let is_special = |byte: u8| (byte <= b'\r') | (byte == b'\\') | (byte == escape) | (byte == 0xEF);
        match &column.values {
            Values::Int(values) => Some(Cells::Int(values)),
            Values::Float(values) if are_plain_floats(values) => Some(Cells::Float(values)),
            Values::Text(strings) if !has_special_byte(strings, is_special) => Some(Cells::unquoted(strings)),
            _ => None,
        }
    }

    fn write_cell(&self, out: &mut Vec<u8>, _: usize, column: &Column, row: usize) -> Result<()> {
        self.write_value(out, column, row, 1)
    }
}
