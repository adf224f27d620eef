//! One column of a binary page, in flat, RLE, dictionary or nested encoding.

use std::ops::Range;

use super::byte_reader::ByteReader;
use super::value_format::ValueFormat;
use super::values;
use crate::decode::batch::{Column, Values};
use crate::decode::string_column::StringColumn;
use crate::error::{Error, Result};
use crate::protocol::types::{Kind, SqlType};

/// The maximum nesting of dictionary and RLE blocks. The server flattens deeper nesting.
const MAX_WRAPPER_DEPTH: usize = 8;
/// The size of a value in a batch, excluding its text.
const VALUE_BYTES: u64 = 8;

pub struct Block {
    row_count: usize,
    content: BlockContent,
}

enum BlockContent {
    Flat(Column),
    /// `char`, which is stored without its padding.
    Padded {
        values: Column,
        length: usize,
    },
    /// The first value of the inner block, repeated.
    RunLength(Box<Block>),
    Dictionary {
        values: Box<Block>,
        ids: Vec<u32>,
        /// Prefix sums of the row sizes, so that `estimate_size` does not recurse into `values`.
        cumulative_bytes: Vec<u64>,
    },
    /// An array's items, a map's keys and values, or a row's fields.
    Nested {
        children: Vec<Block>,
        offsets: Vec<u32>,
        nulls: Vec<bool>,
    },
}

impl Block {
    pub fn parse(
        reader: &mut ByteReader,
        ty: &SqlType,
        expected_row_count: usize,
        value_format: &ValueFormat,
    ) -> Result<Self> {
        let block = Self::read_block(reader, ty, value_format, 0)?;
        if block.row_count != expected_row_count {
            return Err(Error::malformed(format!(
                "a block has {} rows, but its page has {expected_row_count}",
                block.row_count
            )));
        }
        Ok(block)
    }

    fn read_block(
        reader: &mut ByteReader,
        ty: &SqlType,
        value_format: &ValueFormat,
        wrapper_depth: usize,
    ) -> Result<Self> {
        let name_length = reader.read_count()?;
        let encoding = reader.read_bytes(name_length)?;
        let child_types = match (encoding, &ty.kind) {
            (b"ARRAY", Kind::Array(item)) => vec![&**item],
            (b"MAP", Kind::Map(key, value)) => vec![&**key, &**value],
            (b"ROW", Kind::Row(fields)) if reader.read_count()? == fields.len() => {
                fields.iter().map(|field| &field.ty).collect()
            }
            (b"RLE" | b"DICTIONARY", _) if wrapper_depth == MAX_WRAPPER_DEPTH => {
                return Err(Error::malformed(format!(
                    "a binary page nests RLE and DICTIONARY blocks more than {MAX_WRAPPER_DEPTH} levels"
                )));
            }
            (b"RLE" | b"DICTIONARY", _) => {
                let row_count = reader.read_count()?;
                let values = Self::read_block(reader, ty, value_format, wrapper_depth + 1)?;
                return if encoding == b"RLE" {
                    Self::create_run_length(row_count, values)
                } else {
                    Self::read_dictionary(reader, row_count, values)
                };
            }
            _ => {
                let values = values::read_flat_block(reader, encoding, ty, value_format)?;
                let row_count = values.len();
                let content = match ty.kind {
                    Kind::Char { length } => BlockContent::Padded { values, length },
                    _ => BlockContent::Flat(values),
                };
                return Ok(Self { row_count, content });
            }
        };
        let children =
            child_types.into_iter().map(|ty| Self::read_block(reader, ty, value_format, 0)).collect::<Result<_>>()?;
        Self::read_nested(reader, &ty.kind, children)
    }

    fn create_run_length(row_count: usize, values: Self) -> Result<Self> {
        values.check_row_size(0)?;
        Ok(Self { row_count, content: BlockContent::RunLength(values.into()) })
    }

    fn read_dictionary(reader: &mut ByteReader, row_count: usize, values: Self) -> Result<Self> {
        let ids = reader.read_u32s(row_count)?;
        // Skip the dictionary id, which only the server's caches use.
        reader.read_bytes(24)?;
        let mut cumulative_bytes = vec![0; row_count + 1];
        for (row, id) in ids.iter().enumerate() {
            cumulative_bytes[row + 1] = cumulative_bytes[row] + values.check_row_size(*id as usize)?;
        }
        Ok(Self { row_count, content: BlockContent::Dictionary { values: values.into(), ids, cumulative_bytes } })
    }

    fn read_nested(reader: &mut ByteReader, kind: &Kind, mut children: Vec<Self>) -> Result<Self> {
        if let Kind::Map(..) = kind {
            // Skip the hash table of the keys, whose length is -1 if it is absent.
            let length = i32::from_le_bytes(reader.read_array()?);
            reader.read_arrays::<4>(length.max(0) as usize)?;
            children[0].convert_to_text();
        }
        let row_count = reader.read_count()?;
        let offsets = reader.read_u32s(row_count + 1)?;
        let nulls = reader.read_nulls(row_count)?;
        let is_valid_row = |index: usize| nulls.get(index) == Some(&true) || offsets[index + 1] - offsets[index] == 1;
        if !offsets.is_sorted()
            || children.iter().any(|child| child.row_count < offsets[row_count] as usize)
            || (matches!(kind, Kind::Row(_)) && !(0..row_count).all(is_valid_row))
        {
            return Err(Error::malformed("a block's offsets are out of order or out of range for its values"));
        }
        Ok(Self { row_count, content: BlockContent::Nested { children, offsets, nulls } })
    }

    /// Converts map keys to strings, as in the JSON format.
    fn convert_to_text(&mut self) {
        match &mut self.content {
            BlockContent::RunLength(values) | BlockContent::Dictionary { values, .. } => values.convert_to_text(),
            BlockContent::Flat(column) => {
                let mut strings = StringColumn::default();
                match &column.values {
                    Values::Bool(values) => values.iter().for_each(|value| strings.push(&value.to_string())),
                    Values::Int(values) => {
                        values.iter().for_each(|value| strings.push(itoa::Buffer::new().format(*value)))
                    }
                    _ => return,
                }
                column.values = Values::Text(strings);
            }
            _ => {}
        }
    }

    /// Returns the expanded size of `row`, or an error above 2 GiB. Nested RLE and dictionary blocks could otherwise
    /// multiply it without limit.
    fn check_row_size(&self, row: usize) -> Result<u64> {
        if row >= self.row_count {
            return Err(Error::malformed(format!("block index {row} is out of range for length {}", self.row_count)));
        }
        let size = self.estimate_size(row..row + 1);
        if size > i32::MAX as u64 {
            return Err(Error::page_too_large());
        }
        Ok(size)
    }

    /// Returns the approximate size of `rows` in bytes after expansion.
    pub fn estimate_size(&self, rows: Range<usize>) -> u64 {
        let row_count = rows.len() as u64;
        let get_text_bytes = |column: &Column| match &column.values {
            Values::Text(strings) => u64::from(strings.offsets()[rows.end] - strings.offsets()[rows.start]),
            _ => 0,
        };
        match &self.content {
            BlockContent::Flat(values) => row_count * VALUE_BYTES + get_text_bytes(values),
            BlockContent::Padded { values, length } => {
                row_count * (VALUE_BYTES + *length as u64) + get_text_bytes(values)
            }
            BlockContent::RunLength(values) => row_count * values.estimate_size(0..1),
            BlockContent::Dictionary { cumulative_bytes, .. } => {
                cumulative_bytes[rows.end] - cumulative_bytes[rows.start]
            }
            BlockContent::Nested { children, offsets, .. } => {
                let items = offsets[rows.start] as usize..offsets[rows.end] as usize;
                let child_sizes = children.iter().map(|child| child.estimate_size(items.clone()));
                // A NULL row occupies an index in each of its fields.
                child_sizes.fold(row_count * VALUE_BYTES * children.len() as u64, u64::saturating_add)
            }
        }
    }

    pub fn copy_to(&self, column: &mut Column, rows: Range<usize>) {
        match &self.content {
            BlockContent::Flat(values) => column.extend_from(values, rows),
            BlockContent::Padded { values, length } => rows.for_each(|row| copy_padded(column, values, row, *length)),
            BlockContent::RunLength(values) => rows.for_each(|_| values.copy_row(column, 0)),
            BlockContent::Dictionary { values, ids, .. } => {
                ids[rows].iter().for_each(|id| values.copy_row(column, *id as usize))
            }
            BlockContent::Nested { children, offsets, nulls } => {
                let mut start = rows.start;
                for null_row in rows.clone().filter(|row| nulls.get(*row) == Some(&true)) {
                    copy_nested(column, children, &offsets[start..=null_row]);
                    column.push_null();
                    start = null_row + 1;
                }
                copy_nested(column, children, &offsets[start..=rows.end]);
            }
        }
    }

    #[inline]
    fn copy_row(&self, column: &mut Column, row: usize) {
        match &self.content {
            BlockContent::Flat(values) => column.push_from(values, row),
            _ => self.copy_to(column, row..row + 1),
        }
    }
}

fn copy_padded(column: &mut Column, values: &Column, row: usize, length: usize) {
    match (&values.values, &mut column.values) {
        (Values::Text(source_values), Values::Text(target)) if !values.is_null(row) => target.push_with(|text| {
            // Java pads to a length in UTF-16 units.
            let padding = length.saturating_sub(source_values.get(row).encode_utf16().count());
            text.push_str(source_values.get(row));
            text.extend(std::iter::repeat_n(' ', padding));
        }),
        _ => column.push_null(),
    }
}

/// Copies the consecutive values between `bounds`, none of which is NULL.
fn copy_nested(column: &mut Column, children: &[Block], bounds: &[u32]) {
    let range = bounds[0] as usize..bounds[bounds.len() - 1] as usize;
    match &mut column.values {
        Values::Array { offsets, items } => {
            offsets.extend_from_bounds(bounds);
            children[0].copy_to(items, range);
        }
        Values::Map { offsets, keys, values } => {
            offsets.extend_from_bounds(bounds);
            let mut key_column = Column::from(Values::Text(std::mem::take(keys)));
            children[0].copy_to(&mut key_column, range.clone());
            children[1].copy_to(values, range);
            if let Values::Text(strings) = key_column.values {
                *keys = strings;
            }
        }
        Values::Row(fields) => {
            children.iter().zip(fields).for_each(|(child, field)| child.copy_to(field, range.clone()))
        }
        _ => unreachable!("nested blocks are only parsed for nested types"),
    }
}
