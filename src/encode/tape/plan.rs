//! The conversion of each SQL type to JavaScript values, computed once per result.

use std::sync::Arc;

use serde::Deserialize;

use super::buffer::{Converter, Tag};
use super::dates::{DateMode, DatePlan};
use super::interner::StringInterner;
use crate::encode::bigint::BigintMode;
use crate::encode::json::{JsonStyle, JsonWriter};
use crate::encode::layout::{Layout, RecordLayout};
use crate::protocol::types::{Field, Kind, SqlType, get_object_keys, has_usable_names};
use crate::protocol::zones::ZoneRules;

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TapeOptions {
    pub typed: bool,
    /// Whether typed values must be preserved by `JSON.stringify`.
    pub is_json_safe: bool,
    pub bigint: BigintMode,
    dates: DateMode,
    /// The base types for which the user has a parser.
    parsers: Vec<String>,
}

pub enum ValuePlan {
    /// No conversion. Repeated strings are interned in the table at `table_index`.
    Plain {
        table_index: usize,
    },
    /// NaN and the infinities are text on the wire.
    WireFloat,
    /// NaN, the infinities and negative zero become text, because `JSON.stringify` would change them.
    JsonSafeFloat,
    Bigint,
    Binary,
    Json,
    Date(DatePlan),
    Parser {
        converter: usize,
        json_writer: JsonWriter,
    },
    /// An array, or a map whose keys are interned in the table at `table_index`.
    ColumnarFormat {
        items: Box<ValuePlan>,
        table_index: usize,
    },
    Row {
        record_index: Option<usize>,
        fields: Vec<ValuePlan>,
    },
}

fn create_record_layout(fields: &[Field]) -> RecordLayout {
    let get_expected_tag = |field: &Field| match field.ty.kind {
        Kind::Integer { .. } => Tag::Int,
        Kind::Real | Kind::Double => Tag::Float,
        _ => Tag::Text,
    };
    RecordLayout {
        keys: get_object_keys(fields),
        expected_tags: fields.iter().map(|field| get_expected_tag(field) as u8).collect(),
    }
}

pub fn create_layout(fields: &[Field]) -> Layout {
    Layout { row: create_record_layout(fields), ..Layout::default() }
}

impl TapeOptions {
    /// Returns true if zoned timestamps are converted to instants.
    pub fn needs_instants(&self) -> bool {
        self.dates != DateMode::Text && !self.parsers.iter().any(|base| base == "timestamp with time zone")
    }
}

impl ValuePlan {
    /// Creates the plan for `ty`, and registers its records and parsers in `layout` and its tables in `interner`.
    pub fn new(
        ty: &SqlType,
        options: &TapeOptions,
        zones: &Arc<ZoneRules>,
        layout: &mut Layout,
        interner: &mut StringInterner,
    ) -> Self {
        if options.parsers.contains(&ty.base) {
            layout.parsers.push((ty.base.clone(), ty.text.clone()));
            let style = if options.typed { JsonStyle::Typed } else { JsonStyle::Wire };
            let converter = Converter::FirstParser as usize + layout.parsers.len() - 1;
            return Self::Parser { converter, json_writer: JsonWriter::new(ty, style) };
        }
        match &ty.kind {
            Kind::Integer { bits: 64 } => Self::Bigint,
            Kind::Real | Kind::Double if !options.typed => Self::WireFloat,
            Kind::Real | Kind::Double if options.is_json_safe => Self::JsonSafeFloat,
            Kind::Varbinary if options.typed && !options.is_json_safe => Self::Binary,
            Kind::Json if options.typed => Self::Json,
            Kind::Array(child) | Kind::Map(_, child) => Self::ColumnarFormat {
                items: Box::new(Self::new(child, options, zones, layout, interner)),
                table_index: interner.add_table(),
            },
            Kind::Row(fields) => {
                let mut record_index = None;
                if options.typed && has_usable_names(fields) {
                    record_index = Some(layout.records.len());
                    layout.records.push(create_record_layout(fields));
                }
                Self::Row {
                    record_index,
                    fields: fields.iter().map(|field| Self::new(&field.ty, options, zones, layout, interner)).collect(),
                }
            }
            kind => match DatePlan::new(kind, options.dates, zones) {
                Some(plan) => Self::Date(plan),
                None => Self::Plain { table_index: interner.add_table() },
            },
        }
    }
}
