//! Chooses the Arrow types of INT96 timestamps. The default, nanoseconds, silently overflows for the year 9999.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Schema, SchemaRef, TimeUnit};
use parquet::basic::Type as PhysicalType;
use parquet::column::reader::ColumnReader;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::FileReader;

const RECORDS_PER_READ: usize = 4096;

/// Returns `schema` with a unit for each INT96 column that holds all of its values.
pub fn choose_int96_types(reader: &dyn FileReader, schema: &Schema, marks_as_utc: bool) -> Result<SchemaRef> {
    let mut units = Vec::new();
    for (index, column) in reader.metadata().file_metadata().schema_descr().columns().iter().enumerate() {
        units.push(if column.physical_type() == PhysicalType::INT96 {
            Some(choose_unit(reader, index)?)
        } else {
            None
        });
    }
    let mut units = units.into_iter();
    let fields: Vec<FieldRef> =
        schema.fields().iter().map(|field| apply_units(field, &mut units, marks_as_utc)).collect();
    Ok(Arc::new(Schema::new(fields)))
}

fn choose_unit(reader: &dyn FileReader, column_index: usize) -> Result<TimeUnit> {
    let mut overflows = false;
    let mut has_nanos = false;
    for group_index in 0..reader.num_row_groups() {
        let column_reader = reader.get_row_group(group_index)?.get_column_reader(column_index)?;
        let ColumnReader::Int96ColumnReader(mut column_reader) = column_reader else { continue };
        loop {
            let mut values = Vec::new();
            let (record_count, ..) = column_reader.read_records(
                RECORDS_PER_READ,
                Some(&mut Vec::new()),
                Some(&mut Vec::new()),
                &mut values,
            )?;
            overflows |= values.iter().any(|value| value.to_seconds().abs() >= i64::MAX / 1_000_000_000);
            has_nanos |= values.iter().any(|value| value.to_nanos() != value.to_micros().wrapping_mul(1000));
            if record_count == 0 {
                break;
            }
        }
    }
    if overflows && has_nanos {
        let column = reader.metadata().file_metadata().schema_descr().column(column_index);
        let problem = "has nanoseconds, and also years outside 1678 to 2261";
        return Err(ParquetError::General(format!("the column {} {problem}", column.path())));
    }
    Ok(if has_nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond })
}

/// `units` has an item for each leaf of `field`, which is `None` unless that is INT96.
fn apply_units(field: &FieldRef, units: &mut impl Iterator<Item = Option<TimeUnit>>, marks_as_utc: bool) -> FieldRef {
    let mut apply_to_child = |child: &FieldRef| apply_units(child, units, marks_as_utc);
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(apply_to_child).collect()),
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            DataType::List(apply_to_child(item))
        }
        DataType::Map(entries, is_sorted) => DataType::Map(apply_to_child(entries), *is_sorted),
        leaf => match (leaf, units.next().flatten()) {
            (DataType::Timestamp(_, zone), Some(unit)) => {
                DataType::Timestamp(unit, zone.clone().or(marks_as_utc.then(|| "UTC".into())))
            }
            _ => leaf.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
