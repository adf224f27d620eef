//! Decodes the flat blocks of a binary page into the same values as the server's JSON.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::byte_reader::{ByteReader, create_unsupported_error};
use super::value_format::ValueFormat;
use crate::decode::batch::{Column, Values};
use crate::decode::string_column::StringColumn;
use crate::error::{Error, Result};
use crate::protocol::temporal::write_date;
use crate::protocol::types::{Kind, SqlType};

const SIGN_BIT: u128 = 1 << 127;
/// The maximum length of an encoding name in an error message.
const MAX_ENCODING_NAME_BYTES: usize = 32;

pub fn read_flat_block(
    reader: &mut ByteReader,
    encoding: &[u8],
    ty: &SqlType,
    value_format: &ValueFormat,
) -> Result<Column> {
    let row_count = reader.read_count()?;
    if let (b"VARIABLE_WIDTH", Kind::Varchar | Kind::Char { .. } | Kind::Varbinary | Kind::Json) = (encoding, &ty.kind)
    {
        return read_variable_width(reader, row_count, ty.kind == Kind::Varbinary);
    }
    let nulls = reader.read_nulls(row_count)?;
    let mut fixed = FixedWidthReader { reader, row_count, nulls: &nulls };
    let decode_long = i64::from_le_bytes;
    let values = match (encoding, &ty.kind) {
        (b"BYTE_ARRAY", Kind::Boolean) => Values::Bool(fixed.read_values(|[byte]| byte != 0)?),
        (b"BYTE_ARRAY", Kind::Integer { .. }) => {
            Values::Int(fixed.read_values(|bytes| i8::from_le_bytes(bytes).into())?)
        }
        (b"SHORT_ARRAY", Kind::Integer { .. }) => {
            Values::Int(fixed.read_values(|bytes| i16::from_le_bytes(bytes).into())?)
        }
        (b"INT_ARRAY", Kind::Integer { .. }) => {
            Values::Int(fixed.read_values(|bytes| i32::from_le_bytes(bytes).into())?)
        }
        (b"LONG_ARRAY", Kind::Integer { .. }) => Values::Int(fixed.read_values(decode_long)?),
        (b"LONG_ARRAY", Kind::Double) => Values::Float(fixed.read_values(f64::from_le_bytes)?),
        // A double in this encoding is an Iceberg column widened from REAL, whose JSON still has the digits of a real.
        (b"INT_ARRAY", Kind::Real | Kind::Double) => {
            let real_format = value_format.real_format;
            Values::Float(fixed.read_values(|bytes| real_format.to_json_double(f32::from_le_bytes(bytes)))?)
        }
        (b"INT_ARRAY", Kind::Date) => {
            fixed.read_as_text(|text, days| write_date(text, i32::from_le_bytes(days).into()))?
        }
        (b"LONG_ARRAY", Kind::Time { .. }) => {
            fixed.read_as_text(|text, millis| value_format.write_time(text, decode_long(millis)))?
        }
        (b"LONG_ARRAY", Kind::Timestamp { zoned: false, .. }) => {
            fixed.read_as_text(|text, millis| value_format.write_timestamp(text, decode_long(millis)))?
        }
        (b"INT128_ARRAY", Kind::Uuid) => fixed.read_as_text(|text, bytes| value_format.write_uuid(text, bytes))?,
        (b"LONG_ARRAY", Kind::Decimal { scale, .. }) => fixed.read_as_text(|text, bytes| {
            write_decimal(text, decode_long(bytes) < 0, decode_long(bytes).unsigned_abs(), *scale)
        })?,
        // Sign and magnitude, not two's complement.
        (b"INT128_ARRAY", Kind::Decimal { scale, .. }) => fixed.read_as_text(|text, bytes| {
            let value = u128::from_le_bytes(bytes);
            write_decimal(text, value > SIGN_BIT, value & !SIGN_BIT, *scale)
        })?,
        // An all-NULL column may use the encoding of the unknown type.
        _ if nulls.len() == row_count && !nulls.contains(&false) => {
            let mut column = Column::new(ty);
            (0..row_count).for_each(|_| column.push_null());
            return Ok(column);
        }
        _ => {
            return Err(create_unsupported_error(&format!(
                "has the unsupported block encoding {:?} for the type {}",
                String::from_utf8_lossy(&encoding[..encoding.len().min(MAX_ENCODING_NAME_BYTES)]),
                ty.text
            )));
        }
    };
    Ok(Column::with_nulls(values, nulls))
}

struct FixedWidthReader<'i, 'a> {
    reader: &'i mut ByteReader<'a>,
    row_count: usize,
    nulls: &'i [bool],
}

impl<'a> FixedWidthReader<'_, 'a> {
    /// Reads the stored values. The page has none for NULL positions.
    fn read_non_null<const N: usize>(&mut self) -> Result<&'a [[u8; N]]> {
        self.reader.read_arrays(self.row_count - self.nulls.iter().filter(|is_null| **is_null).count())
    }

    fn read_values<const N: usize, T: Default>(&mut self, convert: impl Fn([u8; N]) -> T) -> Result<Vec<T>> {
        let mut values = self.read_non_null()?.iter().map(|bytes| convert(*bytes));
        if self.nulls.is_empty() {
            return Ok(values.collect());
        }
        Ok(self
            .nulls
            .iter()
            .map(|is_null| if *is_null { T::default() } else { values.next().unwrap_or_default() })
            .collect())
    }

    fn read_as_text<const N: usize>(&mut self, mut write: impl FnMut(&mut String, [u8; N])) -> Result<Values> {
        let mut values = self.read_non_null()?.iter();
        let mut strings = StringColumn::default();
        for index in 0..self.row_count {
            let value = if self.nulls.get(index) == Some(&true) { None } else { values.next() };
            strings.push_with(|text| {
                if let Some(bytes) = value {
                    write(text, *bytes);
                }
            });
        }
        Ok(Values::Text(strings))
    }
}

fn write_decimal(text: &mut String, is_negative: bool, magnitude: impl itoa::Integer, scale: u8) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(magnitude);
    let (integer_part, fraction) = digits.split_at(digits.len().saturating_sub(scale.into()));
    if is_negative {
        text.push('-');
    }
    text.push_str(if integer_part.is_empty() { "0" } else { integer_part });
    if scale > 0 {
        text.push('.');
        text.extend(std::iter::repeat_n('0', usize::from(scale) - fraction.len()));
        text.push_str(fraction);
    }
}

fn read_variable_width(reader: &mut ByteReader, row_count: usize, is_binary: bool) -> Result<Column> {
    let ends = reader.read_u32s(row_count)?;
    let nulls = reader.read_nulls(row_count)?;
    let length = reader.read_count()?;
    let bytes = reader.read_bytes(length)?;
    if !ends.is_sorted() || ends.last().is_some_and(|end| *end as usize > length) {
        return Err(Error::malformed(format!(
            "a block's offsets are out of order or exceed its length of {length} bytes"
        )));
    }
    if !is_binary && let Some(strings) = StringColumn::from_buffer(bytes, &ends) {
        return Ok(Column::with_nulls(Values::Text(strings), nulls));
    }
    let mut strings = StringColumn::default();
    for (start, end) in std::iter::once(&0).chain(&ends).zip(&ends) {
        let bytes = &bytes[*start as usize..*end as usize];
        strings.push_with(|text| {
            if is_binary { BASE64_STANDARD.encode_string(bytes, text) } else { write_lossy(text, bytes) }
        });
    }
    Ok(Column::with_nulls(Values::Text(strings), nulls))
}

/// Replaces invalid UTF-8 as Java does: unlike in Rust, an encoded surrogate becomes one replacement character.
fn write_lossy(text: &mut String, mut bytes: &[u8]) {
    while let Some(chunk) = bytes.utf8_chunks().next() {
        text.push_str(chunk.valid());
        bytes = match &bytes[chunk.valid().len()..] {
            [] => return,
            [0xED, 0xA0..=0xBF, 0x80..=0xBF, rest @ ..] | [0xED, 0xA0..=0xBF, rest @ ..] => rest,
            invalid => &invalid[chunk.invalid().len()..],
        };
        text.push(char::REPLACEMENT_CHARACTER);
    }
}
