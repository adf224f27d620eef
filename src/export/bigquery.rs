//! Builds the BigQuery schema of a result, and converts its values to a form that BigQuery can load.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::decode::batch::{Batch, Column, Values};
use crate::decode::json::parse_map_keys;
use crate::decode::string_column::{Offsets, StringColumn};
use crate::encode::bigint::BigintMode;
use crate::encode::{Encoder, Format, Part, Writer, format_scalar};
use crate::error::{Error, Result};
use crate::protocol::temporal::{NANOS_PER_DAY, parse_date, write_date};
use crate::protocol::types::{Field, Kind, SqlType, get_name_or_default, make_unique_names};
use crate::protocol::zones::{TimestampReader, ZoneRules};

const MAX_RECORD_DEPTH: usize = 15;
/// Below BigQuery's limit of 300, to leave room for a deduplication suffix.
const MAX_NAME_LENGTH: usize = 280;
const RESERVED_PREFIXES: [&str; 9] = [
    "_TABLE_",
    "_FILE_",
    "_PARTITION",
    "_ROW_TIMESTAMP",
    "__ROOT__",
    "_COLIDENTIFIER",
    "_CHANGE_SEQUENCE_NUMBER",
    "_CHANGE_TYPE",
    "_CHANGE_TIMESTAMP",
];
/// The years 1 to 9999, as days since 1970.
const VALID_DAYS: std::ops::RangeInclusive<i64> = -719_162..=2_932_896;

/// Maps types and values to those that BigQuery can load from one file format.
struct BigQueryMapper {
    supports_nesting: bool,
    supports_json: bool,
    zones: Arc<ZoneRules>,
}

struct BigQueryEncoder {
    fields: Vec<Field>,
    mapper: BigQueryMapper,
    inner: Box<dyn Encoder>,
}

/// Returns an encoder for `format`, and the BigQuery schema that its output matches.
pub fn create_encoder(fields: &[Field], format: &Format, zones: &Arc<ZoneRules>) -> Result<(Box<dyn Encoder>, Value)> {
    let mapper = BigQueryMapper {
        supports_nesting: !matches!(format, Format::Csv { .. }),
        supports_json: !format.is_columnar(),
        zones: zones.clone(),
    };
    let mapped_fields = mapper.map_fields(fields);
    let schema = mapper.build_schema(&mapped_fields, 1)?;
    let inner = match format {
        Format::Jsonl { .. } => {
            Format::Jsonl { bigint: Some(BigintMode::Auto) }.create_encoder(&mapped_fields, zones)?
        }
        _ => format.create_encoder(&mapped_fields, zones)?,
    };
    Ok((Box::new(BigQueryEncoder { fields: fields.to_vec(), mapper, inner }), schema))
}

impl Encoder for BigQueryEncoder {
    fn encode(&self, batch: &Batch) -> Result<Part> {
        let columns = self.fields.iter().zip(&batch.columns).map(|(field, column)| {
            self.mapper.map_column(&field.ty, column.clone()).map_err(|error| error.with_column(&field.name))
        });
        self.inner.encode(&Batch { row_count: batch.row_count, columns: columns.collect::<Result<_>>()? })
    }

    fn create_writer(&self) -> Result<Box<dyn Writer>> {
        self.inner.create_writer()
    }
}

impl BigQueryMapper {
    fn map_fields(&self, fields: &[Field]) -> Vec<Field> {
        let names = make_unique_names(
            fields,
            |index, name| sanitize_name(&get_name_or_default(index, name)),
            str::to_lowercase,
        );
        names.into_iter().zip(fields).map(|(name, field)| Field { name, ty: self.map_type(&field.ty) }).collect()
    }

    /// Returns the BigQuery-compatible type for `ty`. A map becomes an array of records, and a nested array is wrapped
    /// in a record.
    fn map_type(&self, ty: &SqlType) -> SqlType {
        let with_kind = |kind| SqlType { kind, ..ty.clone() };
        let create_record = |fields: &[(&str, SqlType)]| {
            with_kind(Kind::Row(
                fields.iter().map(|(name, ty)| Field { name: (*name).to_owned(), ty: ty.clone() }).collect(),
            ))
        };
        with_kind(match &ty.kind {
            Kind::Time { digits: 7.. } | Kind::Timestamp { digits: 7.., .. } | Kind::Other => Kind::Text,
            kind if !self.supports_nesting => kind.clone(),
            Kind::Array(item) if is_repeated(item) => {
                Kind::Array(create_record(&[("value", self.map_type(item))]).into())
            }
            Kind::Array(item) => Kind::Array(self.map_type(item).into()),
            Kind::Map(key, value) => Kind::Array(
                create_record(&[("key", self.map_type(&key.to_key_type())), ("value", self.map_type(value))]).into(),
            ),
            Kind::Row(fields) => Kind::Row(self.map_fields(fields)),
            kind => kind.clone(),
        })
    }

    /// Converts `column` to the type that `map_type` returns. The row index of an error is the index of the value in
    /// `column`.
    fn map_column(&self, ty: &SqlType, mut column: Column) -> Result<Column> {
        let create_array = |offsets: Offsets, items: Result<Column>| match items {
            Ok(items) => Ok(Values::Array { offsets, items: items.into() }),
            Err(error) => Err(offsets.map_error_to_parent(error)),
        };
        if let Some(strings) = self.map_scalars(ty, &column)? {
            column.values = Values::Text(strings);
        }
        column.values = match (&ty.kind, column.values) {
            (_, values) if !self.supports_nesting => values,
            (Kind::Array(item), Values::Array { offsets, items }) => {
                create_array(offsets, self.map_array_items(item, *items))?
            }
            (Kind::Map(key, value), Values::Map { offsets, keys, values }) => {
                let map_entries = || {
                    Ok(vec![
                        self.map_column(&key.to_key_type(), parse_map_keys(key, &keys)?)?,
                        self.map_column(value, *values)?,
                    ])
                };
                create_array(offsets, map_entries().map(|fields| Values::Row(fields).into()))?
            }
            (Kind::Row(fields), Values::Row(columns)) => Values::Row(
                fields
                    .iter()
                    .zip(columns)
                    .map(|(field, column)| self.map_column(&field.ty, column))
                    .collect::<Result<_>>()?,
            ),
            (_, values) => values,
        };
        Ok(column)
    }

    fn map_array_items(&self, ty: &SqlType, items: Column) -> Result<Column> {
        let is_json_null = |index| {
            self.supports_json && ty.kind == Kind::Json && format_scalar(&items, index).is_ok_and(|text| text == "null")
        };
        if let Some(index) = (0..items.len()).find(|index| items.is_null(*index) || is_json_null(*index)) {
            return Err(Error::unrepresentable("BigQuery cannot load an array that contains NULL")
                .with_hint("filter out the NULL elements")
                .with_row_index(index));
        }
        let items = self.map_column(ty, items)?;
        Ok(if is_repeated(ty) { Values::Row(vec![items]).into() } else { items })
    }

    /// Validates the range of dates, and returns replacement text for types whose wire format BigQuery cannot load.
    fn map_scalars(&self, ty: &SqlType, column: &Column) -> Result<Option<StringColumn>> {
        if !matches!(ty.kind, Kind::Date | Kind::Timestamp { digits: ..=6, .. } | Kind::Other) {
            return Ok(None);
        }
        let mut reader = TimestampReader::new(&self.zones);
        let mut strings = StringColumn::default();
        let mut convert_value = |index: usize| {
            let text = format_scalar(column, index)?;
            let (days, nanos) = match ty.kind {
                Kind::Date => (parse_date(&text)?, 0),
                Kind::Timestamp { .. } => {
                    reader.read_instant(&text).map(|nanos| (nanos.div_euclid(NANOS_PER_DAY) as i64, nanos))?
                }
                _ => (0, 0),
            };
            if !VALID_DAYS.contains(&days) {
                return Err(Error::unrepresentable(format!("{text} is outside BigQuery's years 1 to 9999")));
            }
            Ok(if matches!(ty.kind, Kind::Timestamp { zoned: true, .. }) {
                format_utc_timestamp(days, nanos).into()
            } else {
                text
            })
        };
        for index in 0..column.len() {
            if column.is_null(index) {
                strings.push("");
            } else {
                strings.push(&convert_value(index).map_err(|error| error.with_row_index(index))?);
            }
        }
        Ok(Some(strings))
    }

    fn build_schema(&self, fields: &[Field], depth: usize) -> Result<Value> {
        let build_field_schema = |field: &Field| {
            let (ty, mode) = match &field.ty.kind {
                Kind::Array(item) if self.supports_nesting => (&**item, "REPEATED"),
                _ => (&field.ty, "NULLABLE"),
            };
            let mut field_schema = json!({ "name": field.name, "type": self.get_type_name(&ty.kind), "mode": mode });
            match &ty.kind {
                Kind::Row(_) if self.supports_nesting && depth > MAX_RECORD_DEPTH => {
                    return Err(Error::unrepresentable(format!(
                        "the field {:?} exceeds BigQuery's limit of {MAX_RECORD_DEPTH} levels of nested records",
                        field.name
                    )));
                }
                Kind::Row(fields) if self.supports_nesting => {
                    field_schema["fields"] = self.build_schema(fields, depth + 1)?
                }
                _ => {}
            }
            Ok(field_schema)
        };
        fields.iter().map(build_field_schema).collect()
    }

    fn get_type_name(&self, kind: &Kind) -> &'static str {
        match *kind {
            Kind::Boolean => "BOOL",
            Kind::Integer { .. } => "INT64",
            Kind::Real | Kind::Double => "FLOAT64",
            Kind::Decimal { precision, scale } if scale <= 9 && precision - scale <= 29 => "NUMERIC",
            Kind::Decimal { .. } => "BIGNUMERIC",
            Kind::Varbinary => "BYTES",
            Kind::Json if self.supports_json => "JSON",
            Kind::Date => "DATE",
            Kind::Time { .. } => "TIME",
            Kind::Timestamp { zoned: true, .. } => "TIMESTAMP",
            Kind::Timestamp { zoned: false, .. } => "DATETIME",
            Kind::Row(_) if self.supports_nesting => "RECORD",
            _ => "STRING",
        }
    }
}

fn is_repeated(ty: &SqlType) -> bool {
    matches!(ty.kind, Kind::Array(_) | Kind::Map(..))
}

fn format_utc_timestamp(days: i64, nanos: i128) -> String {
    let mut text = String::new();
    write_date(&mut text, days);
    let micros = (nanos.rem_euclid(NANOS_PER_DAY) / 1000) as u64;
    let seconds = micros / 1_000_000;
    text + &format!(" {:02}:{:02}:{:02}.{:06} UTC", seconds / 3600, seconds / 60 % 60, seconds % 60, micros % 1_000_000)
}

fn sanitize_name(name: &str) -> String {
    let sanitized: String =
        name.chars().take(MAX_NAME_LENGTH).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    // The appended underscore accounts for a possible deduplication suffix.
    let is_reserved = RESERVED_PREFIXES.iter().any(|prefix| (sanitized.to_uppercase() + "_").starts_with(prefix));
    if sanitized.starts_with(|c: char| c.is_ascii_digit()) {
        format!("_{sanitized}")
    } else if is_reserved {
        format!("c{sanitized}")
    } else {
        sanitized
    }
}
