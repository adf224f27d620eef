//! Reads the values of Arrow arrays. Dates and times become the engines' text.

use std::fmt::{Display, Write};
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayAccessor, ArrowPrimitiveType};
use arrow_buffer::ArrowNativeType;
use arrow_schema::{DataType, Field, TimeUnit};

use super::types::count_digits;
use crate::load::value::{InvalidValue, Value};
use crate::protocol::temporal::{SECONDS_PER_DAY, format_two_digits, write_date};

/// A list of the null type can declare any length without taking space in its file.
const MAX_LIST_LENGTH: usize = 4_000_000;

/// Returns the value at an index.
pub type ValueReader<'a> = Box<dyn Fn(usize) -> Value<'a> + 'a>;

/// `types::format_sql_type` must have accepted `field`, which describes `array`.
pub fn create_field_reader<'a>(field: &Field, array: &'a dyn Array) -> ValueReader<'a> {
    let read_value = create_reader(array);
    if field.extension_type_name() != Some("arrow.uuid") {
        return read_value;
    }
    Box::new(move |index| match read_value(index) {
        Value::Bytes(bytes) if let Ok(uuid) = uuid::Uuid::from_slice(&bytes) => Value::from_text(uuid.to_string()),
        value => value,
    })
}

fn create_reader<'a>(array: &'a dyn Array) -> ValueReader<'a> {
    let read_value = create_non_null_reader(array);
    match array.nulls() {
        Some(nulls) => Box::new(move |index| if nulls.is_null(index) { Value::Null } else { read_value(index) }),
        None => read_value,
    }
}

fn create_non_null_reader<'a>(array: &'a dyn Array) -> ValueReader<'a> {
    let to_bytes = |bytes: &'a [u8]| Value::Bytes(bytes.into());
    match array.data_type() {
        DataType::Null => Box::new(|_| Value::Null),
        DataType::Boolean => map_values(array.as_boolean(), Value::Bool),
        DataType::Int8 => read_integers::<Int8Type>(array),
        DataType::Int16 => read_integers::<Int16Type>(array),
        DataType::Int32 => read_integers::<Int32Type>(array),
        DataType::Int64 => read_integers::<Int64Type>(array),
        DataType::UInt8 => read_integers::<UInt8Type>(array),
        DataType::UInt16 => read_integers::<UInt16Type>(array),
        DataType::UInt32 => read_integers::<UInt32Type>(array),
        DataType::UInt64 => read_decimals::<UInt64Type>(array, 0),
        DataType::Float16 => read_floats::<Float16Type>(array),
        DataType::Float32 => read_floats::<Float32Type>(array),
        DataType::Float64 => read_floats::<Float64Type>(array),
        DataType::Decimal32(_, scale) => read_decimals::<Decimal32Type>(array, *scale),
        DataType::Decimal64(_, scale) => read_decimals::<Decimal64Type>(array, *scale),
        DataType::Decimal128(_, scale) => read_decimals::<Decimal128Type>(array, *scale),
        DataType::Decimal256(_, scale) => read_decimals::<Decimal256Type>(array, *scale),
        DataType::Utf8 => map_values(array.as_string::<i32>(), Value::from_text),
        DataType::LargeUtf8 => map_values(array.as_string::<i64>(), Value::from_text),
        DataType::Utf8View => map_values(array.as_string_view(), Value::from_text),
        DataType::Binary => map_values(array.as_binary::<i32>(), to_bytes),
        DataType::LargeBinary => map_values(array.as_binary::<i64>(), to_bytes),
        DataType::BinaryView => map_values(array.as_binary_view(), to_bytes),
        DataType::FixedSizeBinary(_) => map_values(array.as_fixed_size_binary(), to_bytes),
        data_type if data_type.is_temporal() => read_temporal_values(array),
        _ => create_nested_reader(array),
    }
}

fn create_nested_reader<'a>(array: &'a dyn Array) -> ValueReader<'a> {
    match array.data_type() {
        DataType::List(item) => {
            let list = array.as_list::<i32>();
            read_lists(item, list.values(), |index| get_offset_range(list.value_offsets(), index))
        }
        DataType::LargeList(item) => {
            let list = array.as_list::<i64>();
            read_lists(item, list.values(), |index| get_offset_range(list.value_offsets(), index))
        }
        DataType::ListView(item) => {
            let list = array.as_list_view::<i32>();
            read_lists(item, list.values(), |index| get_sized_range(list.value_offset(index), list.value_size(index)))
        }
        DataType::LargeListView(item) => {
            let list = array.as_list_view::<i64>();
            read_lists(item, list.values(), |index| get_sized_range(list.value_offset(index), list.value_size(index)))
        }
        DataType::FixedSizeList(item, size) => {
            let size = size.as_usize();
            read_lists(item, array.as_fixed_size_list().values(), move |index| index * size..(index + 1) * size)
        }
        DataType::Map(..) => {
            let map = array.as_map();
            let read_key = create_field_reader(map.entries_fields().0, map.keys());
            let read_value = create_field_reader(map.entries_fields().1, map.values());
            Box::new(move |index| {
                let entry_indexes = get_offset_range(map.value_offsets(), index);
                Value::Map(entry_indexes.map(|entry| (read_key(entry), read_value(entry))).collect())
            })
        }
        DataType::Struct(fields) => {
            let columns = fields.iter().zip(array.as_struct().columns());
            let readers: Vec<_> = columns.map(|(field, column)| create_field_reader(field, column)).collect();
            Box::new(move |index| {
                let names = fields.iter().map(|field| field.name().as_str().into());
                Value::Object(names.zip(readers.iter().map(|read_value| read_value(index))).collect())
            })
        }
        DataType::Dictionary(..) => {
            let read_key = create_reader(array.as_any_dictionary().keys());
            let read_value = create_reader(array.as_any_dictionary().values());
            Box::new(move |index| match read_key(index) {
                Value::Int(key) => read_value(key as usize),
                Value::Number(digits) if let Ok(key) = digits.parse() => read_value(key),
                _ => Value::Null,
            })
        }
        data_type => unreachable!("format_sql_type rejects {data_type}"),
    }
}

fn map_values<'a, A: ArrayAccessor + 'a>(array: A, convert: impl Fn(A::Item) -> Value<'a> + 'a) -> ValueReader<'a> {
    Box::new(move |index| convert(array.value(index)))
}

fn read_integers<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array) -> ValueReader<'_> {
    map_values(array.as_primitive::<T>(), |value| Value::Int(value.into()))
}

fn read_floats<T: ArrowPrimitiveType<Native: Into<f64>>>(array: &dyn Array) -> ValueReader<'_> {
    map_values(array.as_primitive::<T>(), |value| Value::Float(value.into()))
}

fn read_decimals<T: ArrowPrimitiveType<Native: Display>>(array: &dyn Array, scale: i8) -> ValueReader<'_> {
    map_values(array.as_primitive::<T>(), move |unscaled| {
        let mut text = unscaled.to_string();
        let zero_count = usize::from(scale.unsigned_abs());
        if scale < 0 {
            text.push_str(&"0".repeat(zero_count));
        } else if scale > 0 {
            let sign_length = usize::from(text.starts_with('-'));
            let padding_length = (zero_count + 1 + sign_length).saturating_sub(text.len());
            text.insert_str(sign_length, &"0".repeat(padding_length));
            text.insert(text.len() - zero_count, '.');
        }
        Value::Number(text.into())
    })
}

fn read_lists<'a>(
    field: &Field,
    items: &'a dyn Array,
    get_range: impl Fn(usize) -> Range<usize> + 'a,
) -> ValueReader<'a> {
    let read_item = create_field_reader(field, items);
    Box::new(move |index| match get_range(index) {
        range if range.len() > MAX_LIST_LENGTH => Value::Invalid(Box::new(InvalidValue {
            description: format!("a list of {} items", range.len()),
            problem: format!("exceeds the limit of {MAX_LIST_LENGTH} items"),
        })),
        range => Value::List(range.map(&read_item).collect()),
    })
}

fn get_offset_range(offsets: &[impl ArrowNativeType], index: usize) -> Range<usize> {
    offsets[index].as_usize()..offsets[index + 1].as_usize()
}

fn get_sized_range<T: ArrowNativeType>(offset: T, size: T) -> Range<usize> {
    offset.as_usize()..offset.as_usize() + size.as_usize()
}

fn read_temporal_values(array: &dyn Array) -> ValueReader<'_> {
    let data = array.to_data();
    let is_32_bit = matches!(array.data_type(), DataType::Date32 | DataType::Time32(_));
    Box::new(move |index| {
        let ticks = if is_32_bit { data.buffer::<i32>(0)[index].into() } else { data.buffer::<i64>(0)[index] };
        Value::from_text(format_temporal(array.data_type(), ticks))
    })
}

fn format_temporal(data_type: &DataType, ticks: i64) -> String {
    let mut text = String::with_capacity(40);
    match data_type {
        DataType::Date32 => write_date(&mut text, ticks),
        DataType::Date64 => write_timestamp(&mut text, ticks, TimeUnit::Millisecond),
        DataType::Timestamp(unit, zone) => {
            write_timestamp(&mut text, ticks, *unit);
            text.push_str(if zone.is_some() { " UTC" } else { "" });
        }
        DataType::Duration(unit) => {
            let ticks_per_day = count_ticks_per_day(*unit).unsigned_abs();
            let _ = write!(text, "{}{} ", if ticks < 0 { "-" } else { "" }, ticks.unsigned_abs() / ticks_per_day);
            write_clock(&mut text, ticks.unsigned_abs() % ticks_per_day, *unit);
        }
        DataType::Time32(unit) | DataType::Time64(unit) if (0..count_ticks_per_day(*unit)).contains(&ticks) => {
            write_clock(&mut text, ticks.unsigned_abs(), *unit);
        }
        // The validator rejects this time of day.
        _ => text = ticks.to_string(),
    }
    text
}

fn count_ticks_per_day(unit: TimeUnit) -> i64 {
    SECONDS_PER_DAY * 10_i64.pow(count_digits(unit))
}

fn write_timestamp(out: &mut String, ticks: i64, unit: TimeUnit) {
    write_date(out, ticks.div_euclid(count_ticks_per_day(unit)));
    out.push(' ');
    write_clock(out, ticks.rem_euclid(count_ticks_per_day(unit)).unsigned_abs(), unit);
}

fn write_clock(out: &mut String, ticks: u64, unit: TimeUnit) {
    let digits = count_digits(unit);
    let seconds = (ticks / 10_u64.pow(digits)) as u32;
    out.extend([
        format_two_digits(seconds / 3600),
        ":",
        format_two_digits(seconds / 60 % 60),
        ":",
        format_two_digits(seconds % 60),
    ]);
    if digits > 0 {
        let _ = write!(out, ".{:01$}", ticks % 10_u64.pow(digits), digits as usize);
    }
}
