//! Maps Arrow types to the SQL types that hold their values.

use arrow_schema::{DataType, Field, TimeUnit};

use crate::error::{Code, Error, Result};
use crate::protocol::types::MAX_TYPE_DEPTH;
use crate::protocol::types::format_row_field;

const MAX_DECIMAL_PRECISION: i32 = 38;

/// Fails for a type that `values::create_reader` cannot read.
pub fn format_sql_type(field: &Field, depth: usize) -> Result<String> {
    match (field.extension_type_name(), field.data_type()) {
        (Some("arrow.uuid"), DataType::FixedSizeBinary(16)) => Ok("uuid".into()),
        (Some("arrow.json"), DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View) => Ok("json".into()),
        (_, data_type) => format_data_type(data_type, depth),
    }
}

fn format_data_type(data_type: &DataType, depth: usize) -> Result<String> {
    use DataType::*;
    if depth > MAX_TYPE_DEPTH {
        return Err(Error::new(Code::NestingTooDeep, format!("the type nests more than {MAX_TYPE_DEPTH} levels")));
    }
    let format_child = |field: &Field| format_sql_type(field, depth + 1);
    Ok(match data_type {
        Null => "unknown".into(),
        Boolean => "boolean".into(),
        Int8 => "tinyint".into(),
        Int16 | UInt8 => "smallint".into(),
        Int32 | UInt16 => "integer".into(),
        Int64 | UInt32 => "bigint".into(),
        UInt64 => "decimal(20, 0)".into(),
        Float16 | Float32 => "real".into(),
        Float64 => "double".into(),
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => format_decimal_type((*precision).into(), (*scale).into()),
        Utf8 | LargeUtf8 | Utf8View => "varchar".into(),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => "varbinary".into(),
        Date32 | Date64 => "date".into(),
        Time32(unit) | Time64(unit) => format!("time({})", count_digits(*unit)),
        Timestamp(unit, None) => format!("timestamp({})", count_digits(*unit)),
        Timestamp(unit, Some(_)) => format!("timestamp({}) with time zone", count_digits(*unit)),
        Duration(_) => "interval day to second".into(),
        Dictionary(_, values) => format_data_type(values, depth + 1)?,
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            format!("array({})", format_child(item)?)
        }
        Map(entries, _)
            if let Struct(fields) = entries.data_type()
                && let [key, value] = &fields[..] =>
        {
            format!("map({}, {})", format_child(key)?, format_child(value)?)
        }
        Struct(fields) if !fields.is_empty() => {
            let mut definitions = Vec::new();
            for field in fields {
                definitions.push(format_row_field(field.name(), &format_child(field)?));
            }
            format!("row({})", definitions.join(", "))
        }
        _ => return Err(Error::unrepresentable(format!("the Arrow type {data_type} is not supported"))),
    })
}

fn format_decimal_type(precision: i32, scale: i32) -> String {
    // A negative scale appends zeros.
    let precision = (precision - scale.min(0)).max(scale).max(1);
    if precision > MAX_DECIMAL_PRECISION { "varchar".into() } else { format!("decimal({precision}, {})", scale.max(0)) }
}

pub fn count_digits(unit: TimeUnit) -> u32 {
    match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}
