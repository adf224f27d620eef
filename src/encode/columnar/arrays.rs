//! Converts columns to Arrow arrays. A type that Arrow cannot represent exactly remains text.

use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, StringBuilder};
use arrow_array::types::ArrowTimestampType;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    Time64MicrosecondType, Time64NanosecondType, TimestampMicrosecondType, TimestampMillisecondType,
    TimestampNanosecondType,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, ListArray, MapArray, PrimitiveArray, StructArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, Field as ArrowField, Fields};

use crate::decode::batch::{Column, Values};
use crate::decode::json::parse_map_keys;
use crate::decode::string_column::{Offsets, StringColumn};
use crate::encode::json::format_scalar;
use crate::error::{Error, Result};
use crate::protocol::compression::decode_base64;
use crate::protocol::temporal::{parse_date, parse_time};
use crate::protocol::types::{Field, Kind, SqlType, get_field_names};
use crate::protocol::zones::{TimestampReader, ZoneRules};

pub fn convert_columns(fields: &[Field], columns: &[Column], zones: &ZoneRules) -> Result<Vec<ArrayRef>> {
    fields.iter().zip(columns).map(|(field, column)| convert_column(&field.ty, column, zones)).collect()
}

pub fn create_arrow_fields(fields: &[Field], arrays: &[ArrayRef]) -> Fields {
    let named = get_field_names(fields).into_iter().zip(arrays);
    named.map(|(name, array)| ArrowField::new(name, array.data_type().clone(), true)).collect()
}

/// Converts `column` to an Arrow array. The row index of an error is the index of the value in `column`.
pub fn convert_column(ty: &SqlType, column: &Column, zones: &ZoneRules) -> Result<ArrayRef> {
    let create_range_error = |_| Error::malformed(format!("a value is too large for {}", ty.text));
    match (&ty.kind, &column.values) {
        (_, Values::Bool(values)) => {
            Ok(Arc::new(BooleanArray::new(values.as_slice().into(), build_null_buffer(column))))
        }
        (Kind::Integer { bits: 8 }, Values::Int(values)) => {
            build_array_ref::<Int8Type>(column, |index| values[index].try_into().map_err(create_range_error))
        }
        (Kind::Integer { bits: 16 }, Values::Int(values)) => {
            build_array_ref::<Int16Type>(column, |index| values[index].try_into().map_err(create_range_error))
        }
        (Kind::Integer { bits: 32 }, Values::Int(values)) => {
            build_array_ref::<Int32Type>(column, |index| values[index].try_into().map_err(create_range_error))
        }
        (_, Values::Int(values)) => build_array_ref::<Int64Type>(column, |index| Ok(values[index])),
        // Parsing the decimal digits avoids rounding twice.
        (Kind::Real, Values::Float(values)) => build_array_ref::<Float32Type>(column, |index| match values[index] {
            value if value.is_normal() => ryu_js::Buffer::new().format(value).parse().map_err(Error::internal),
            value => Ok(value as f32),
        }),
        (_, Values::Float(values)) => build_array_ref::<Float64Type>(column, |index| Ok(values[index])),
        (kind, Values::Text(strings)) => convert_text_column(kind, column, strings, zones),
        (Kind::Array(item), Values::Array { offsets, items }) => {
            let items = convert_column(item, items, zones).map_err(|error| offsets.map_error_to_parent(error))?;
            let field = ArrowField::new_list_field(items.data_type().clone(), true);
            into_array_ref(ListArray::try_new(field.into(), convert_offsets(offsets), items, build_null_buffer(column)))
        }
        (Kind::Map(key, value), Values::Map { offsets, keys, values }) => {
            let entries = build_map_entries(key, keys, value, values, zones)
                .map_err(|error| offsets.map_error_to_parent(error))?;
            let field = ArrowField::new("entries", entries.data_type().clone(), false);
            into_array_ref(MapArray::try_new(
                field.into(),
                convert_offsets(offsets),
                entries,
                build_null_buffer(column),
                false,
            ))
        }
        (Kind::Row(fields), Values::Row(columns)) => {
            let arrays = convert_columns(fields, columns, zones)?;
            into_array_ref(StructArray::try_new(
                create_arrow_fields(fields, &arrays),
                arrays,
                build_null_buffer(column),
            ))
        }
        _ => build_string_array(column),
    }
}

fn convert_text_column(kind: &Kind, column: &Column, strings: &StringColumn, zones: &ZoneRules) -> Result<ArrayRef> {
    match *kind {
        Kind::Decimal { precision, scale } => {
            let array = build_primitive_array::<Decimal128Type>(column, |index| {
                parse_unscaled_decimal(strings.get(index), scale)
            })?;
            into_array_ref(array.with_precision_and_scale(precision, scale as i8))
        }
        Kind::Varbinary => {
            let mut array = BinaryBuilder::with_capacity(strings.len(), strings.buffer().len());
            for index in 0..strings.len() {
                let bytes = decode_base64(strings.get_bytes(index)).map_err(|error| error.with_row_index(index))?;
                array.append_option((!column.is_null(index)).then_some(bytes));
            }
            Ok(Arc::new(array.finish()))
        }
        Kind::Date => build_array_ref::<Date32Type>(column, |index| {
            parse_date(strings.get(index))?.try_into().map_err(Error::malformed)
        }),
        Kind::Time { digits: ..=6 } => build_array_ref::<Time64MicrosecondType>(column, |index| {
            convert_nanos(parse_time(strings.get(index))?, 1000)
        }),
        Kind::Time { digits: ..=9 } => {
            build_array_ref::<Time64NanosecondType>(column, |index| convert_nanos(parse_time(strings.get(index))?, 1))
        }
        Kind::Timestamp { digits: ..=3, zoned } => {
            build_timestamp_array::<TimestampMillisecondType>(column, strings, 1_000_000, zoned, zones)
        }
        Kind::Timestamp { digits: ..=6, zoned } => {
            build_timestamp_array::<TimestampMicrosecondType>(column, strings, 1000, zoned, zones)
        }
        Kind::Timestamp { digits: ..=9, zoned } => {
            build_timestamp_array::<TimestampNanosecondType>(column, strings, 1, zoned, zones)
        }
        _ => build_string_array(column),
    }
}

fn build_map_entries(
    key: &SqlType,
    keys: &StringColumn,
    value: &SqlType,
    values: &Column,
    zones: &ZoneRules,
) -> Result<StructArray> {
    let arrays = vec![convert_column(key, &parse_map_keys(key, keys)?, zones)?, convert_column(value, values, zones)?];
    let create_field = |name, index: usize| ArrowField::new(name, arrays[index].data_type().clone(), index == 1);
    StructArray::try_new(vec![create_field("key", 0), create_field("value", 1)].into(), arrays, None)
        .map_err(Error::internal)
}

fn build_string_array(column: &Column) -> Result<ArrayRef> {
    let mut array = StringBuilder::with_capacity(column.len(), column.estimate_size());
    for index in 0..column.len() {
        match &column.values {
            _ if column.is_null(index) => array.append_null(),
            Values::Text(strings) => array.append_value(strings.get(index)),
            _ => array.append_value(format_scalar(column, index)?),
        }
    }
    Ok(Arc::new(array.finish()))
}

fn build_timestamp_array<T: ArrowTimestampType>(
    column: &Column,
    strings: &StringColumn,
    nanos_per_unit: i128,
    zoned: bool,
    zones: &ZoneRules,
) -> Result<ArrayRef> {
    let mut reader = TimestampReader::new(zones);
    let array = build_primitive_array::<T>(column, |index| {
        convert_nanos(reader.read_instant(strings.get(index))?, nanos_per_unit)
    })?;
    Ok(Arc::new(array.with_timezone_opt(zoned.then_some("UTC"))))
}

fn convert_nanos(nanos: i128, nanos_per_unit: i128) -> Result<i64> {
    if nanos % nanos_per_unit != 0 {
        return Err(Error::malformed("a time has more fractional digits than its type declares"));
    }
    (nanos / nanos_per_unit).try_into().map_err(|_| {
        Error::unrepresentable("64-bit nanoseconds span only the years 1678 to 2261")
            .with_hint("cast the column to timestamp(6) or varchar")
    })
}

/// Parses a decimal as its unscaled integer, such as `-1.50` as -150.
fn parse_unscaled_decimal(text: &str, scale: u8) -> Result<i128> {
    let (integer_part, fraction) = text.split_once('.').unwrap_or((text, ""));
    let try_parse = || {
        let padding = usize::from(scale).checked_sub(fraction.len())?;
        let digits = integer_part.strip_prefix('-').unwrap_or(integer_part).bytes().chain(fraction.bytes());
        let magnitude = digits.chain(std::iter::repeat_n(b'0', padding)).try_fold(0_i128, |value, digit| {
            value.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
        })?;
        (!text.is_empty()).then_some(if integer_part.starts_with('-') { -magnitude } else { magnitude })
    };
    try_parse().ok_or_else(|| Error::malformed(format!("expected a decimal of scale {scale}")))
}

fn build_primitive_array<T: ArrowPrimitiveType>(
    column: &Column,
    mut get_value: impl FnMut(usize) -> Result<T::Native>,
) -> Result<PrimitiveArray<T>> {
    let mut values = vec![T::default_value(); column.len()];
    for (index, slot) in values.iter_mut().enumerate().filter(|(index, _)| !column.is_null(*index)) {
        *slot = get_value(index).map_err(|error| error.with_row_index(index))?;
    }
    Ok(PrimitiveArray::new(values.into(), build_null_buffer(column)))
}

fn build_array_ref<T: ArrowPrimitiveType>(
    column: &Column,
    get_value: impl FnMut(usize) -> Result<T::Native>,
) -> Result<ArrayRef> {
    Ok(Arc::new(build_primitive_array::<T>(column, get_value)?))
}

fn into_array_ref(array: Result<impl Array + 'static, ArrowError>) -> Result<ArrayRef> {
    Ok(Arc::new(array.map_err(Error::internal)?))
}

fn build_null_buffer(column: &Column) -> Option<NullBuffer> {
    column.has_nulls().then(|| (0..column.len()).map(|index| !column.is_null(index)).collect())
}

fn convert_offsets(offsets: &Offsets) -> OffsetBuffer<i32> {
    OffsetBuffer::from_lengths(offsets.iter_lengths())
}
