//! The output formats, and the encoder for each.

use std::sync::Arc;

use serde::Deserialize;

use super::bigint::BigintMode;
use super::encoder::Encoder;
use super::layout::Layout;
use super::lines::{csv, hive, jsonl};
use super::part::Part;
use super::{columnar, tape};
use crate::decode::NestedValueMode;
use crate::decode::batch::Batch;
use crate::error::Result;
use crate::protocol::types::Field;
use crate::protocol::zones::ZoneRules;

/// The output format of a statement's rows.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "NativeFormat"))]
#[serde(deny_unknown_fields, tag = "format", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Format {
    /// The CSV of presto-stream-client 1.0.15.
    Classic,
    /// JavaScript values.
    Rows {
        options: tape::TapeOptions,
    },
    /// The server's raw JSON, validated, for a `jsonParser`.
    Verbatim,
    Csv {
        options: csv::CsvOptions,
    },
    Hive {
        escape: Option<char>,
    },
    Jsonl {
        /// Absent if integers are written as digits.
        bigint: Option<BigintMode>,
    },
    /// The IPC stream format.
    Arrow,
    /// The IPC file format.
    ArrowFile,
    Parquet,
}

impl Format {
    pub fn get_nested_mode(&self) -> NestedValueMode {
        match self {
            Self::Classic | Self::Verbatim => NestedValueMode::Raw,
            Self::Rows { options } if !options.typed => NestedValueMode::Raw,
            _ => NestedValueMode::Parsed,
        }
    }

    /// Returns true for Arrow and Parquet, whose writers are CPU-intensive.
    pub fn is_columnar(&self) -> bool {
        matches!(self, Self::Arrow | Self::ArrowFile | Self::Parquet)
    }

    pub fn create_encoder(&self, fields: &[Field], zones: &Arc<ZoneRules>) -> Result<Box<dyn Encoder>> {
        Ok(match self {
            Self::Classic => Box::new(csv::create_classic_encoder(fields)),
            Self::Rows { options } => Box::new(tape::TapeEncoder::new(fields, options, zones)),
            Self::Verbatim => Box::new(VerbatimEncoder(tape::create_layout(fields))),
            Self::Csv { options } => Box::new(csv::create_encoder(fields, options)),
            Self::Hive { escape } => Box::new(hive::create_encoder(fields, escape.map(|escape| escape as u8))?),
            Self::Jsonl { bigint } => Box::new(jsonl::create_encoder(fields, bigint.unwrap_or(BigintMode::Bigint))),
            Self::Arrow => {
                Box::new(columnar::ColumnarEncoder::new(fields, columnar::ColumnarFormat::ArrowStream, zones)?)
            }
            Self::ArrowFile => {
                Box::new(columnar::ColumnarEncoder::new(fields, columnar::ColumnarFormat::ArrowFile, zones)?)
            }
            Self::Parquet => {
                Box::new(columnar::ColumnarEncoder::new(fields, columnar::ColumnarFormat::Parquet, zones)?)
            }
        })
    }
}

/// Only counts rows, because the page itself is sent to JavaScript.
struct VerbatimEncoder(Layout);

impl Encoder for VerbatimEncoder {
    fn encode(&self, batch: &Batch) -> Result<Part> {
        Ok(Part::Blob { row_count: batch.row_count, bytes: Vec::new() })
    }

    fn get_layout(&self) -> Option<Layout> {
        Some(self.0.clone())
    }
}
