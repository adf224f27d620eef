//! Reads the pages of a statement's result, as the server sent them.

use super::json::parse_json;
use super::row::{RowConsumer, SourceHeader};
use crate::decode::NestedValueMode;
use crate::decode::batch::{Column, Values};
use crate::decode::json::decode_page;
use crate::error::Result;
use crate::load::value::Value;
use crate::protocol::compression::decode_base64;
use crate::protocol::types::{Field, Kind, SqlType, has_usable_names};

pub struct PageSource {
    fields: Vec<Field>,
    has_started: bool,
    row_count: u64,
}

impl PageSource {
    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields, has_started: false, row_count: 0 }
    }

    pub fn read_page(&mut self, page: Option<&[u8]>, consumer: &mut dyn RowConsumer) -> Result<()> {
        if !self.has_started {
            self.has_started = true;
            let names = Some(self.fields.iter().map(|field| field.name.clone()).collect());
            let header = SourceHeader { names, ..SourceHeader::default() };
            consumer.start_source(header).map_err(|error| error.with_prefix("the source statement"))?;
        }
        let Some(page) = page else { return Ok(()) };
        decode_page(page, &self.fields, NestedValueMode::Parsed, &mut |batch| {
            for row in 0..batch.row_count {
                self.row_count += 1;
                let cells = read_fields(&self.fields, &batch.columns, row)?;
                consumer
                    .consume_row(&Value::List(cells))
                    .map_err(|error| error.with_prefix(&format!("row {}", self.row_count)))?;
            }
            Ok(())
        })
    }
}

fn read_fields<'a>(fields: &'a [Field], columns: &'a [Column], index: usize) -> Result<Vec<Value<'a>>> {
    fields.iter().zip(columns).map(|(field, column)| read_value(&field.ty, column, index)).collect()
}

fn read_value<'a>(ty: &'a SqlType, column: &'a Column, index: usize) -> Result<Value<'a>> {
    Ok(match (&ty.kind, &column.values) {
        _ if column.is_null(index) => Value::Null,
        (_, Values::Bool(values)) => Value::Bool(values[index]),
        (_, Values::Int(values)) => Value::Int(values[index]),
        (_, Values::Float(values)) => Value::Float(values[index]),
        (_, Values::Text(strings)) => read_text(ty, strings.get(index))?,
        (_, Values::Json(strings)) if ty.base == "variant" => Value::from_text(strings.get(index)),
        (_, Values::Json(strings)) => parse_json(strings.get(index))?,
        (Kind::Array(item), Values::Array { offsets, items }) => {
            Value::List(offsets.get_range(index).map(|index| read_value(item, items, index)).collect::<Result<_>>()?)
        }
        (Kind::Map(key, value), Values::Map { offsets, keys, values }) => {
            let read_entry = |index| Ok((read_text(key, keys.get(index))?, read_value(value, values, index)?));
            Value::Map(offsets.get_range(index).map(read_entry).collect::<Result<_>>()?)
        }
        (Kind::Row(fields), Values::Row(columns)) if has_usable_names(fields) => {
            let names = fields.iter().map(|field| field.name.as_str().into());
            Value::Object(names.zip(read_fields(fields, columns, index)?).collect())
        }
        (Kind::Row(fields), Values::Row(columns)) => Value::List(read_fields(fields, columns, index)?),
        _ => unreachable!("a column has the Values variant of its type"),
    })
}

fn read_text<'a>(ty: &SqlType, text: &'a str) -> Result<Value<'a>> {
    Ok(match ty.kind {
        Kind::Varbinary => Value::Bytes(decode_base64(text.as_bytes())?.into()),
        Kind::Decimal { .. } => Value::Number(text.into()),
        _ => Value::from_text(text),
    })
}
