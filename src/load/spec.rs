//! The options of a load, which JavaScript has already validated.

use serde::Deserialize;

use crate::error::Result;
use crate::protocol::types::{Field, SqlType};

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct LoadSpec {
    pub source: SourceSpec,
    /// The columns that the source may fill.
    pub columns: Vec<ColumnSpec>,
    /// Whether `columns` comes from the user, and is therefore the order of the values in an array row.
    pub has_explicit_columns: bool,
    /// The columns that each file must have.
    pub key: Vec<String>,
    /// Whether a missing value would overwrite a stored one.
    pub is_upsert: bool,
    /// Whether the types of `columns` were inferred from the source.
    pub is_new_table: bool,
    pub json: Option<JsonMode>,
    pub binary: Option<BinaryMode>,
    /// Whether rows that do not fit one statement are encoded as Parquet.
    pub stages_files: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct InferenceSpec {
    pub files: Vec<FileSpec>,
    /// The names of the values in an array row, or in a CSV file that has no header.
    pub names: Option<Vec<String>>,
    /// The names in the `create` option. A column that matches one gets that name.
    pub declared_names: Vec<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum SourceSpec {
    Files {
        files: Vec<FileSpec>,
    },
    /// The input of each step is lines from `lib/insert/serialize.ts`.
    Rows {
        /// The index and name of each `varbinary` column of the result that the rows come from.
        base64_columns: Vec<(usize, String)>,
    },
    /// The input of each step is a page of a result.
    Pages {
        columns: Vec<ColumnSpec>,
    },
}

#[derive(Clone, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct FileSpec {
    pub path: String,
    /// The name in error messages. A stream has none.
    pub name: Option<String>,
    pub format: FileFormat,
    /// The values of the `column=value` directories in the file's path.
    pub partition_values: Vec<PartitionValue>,
}

impl FileSpec {
    /// Returns true if the file contains JavaScript rows.
    pub fn has_serialized_rows(&self) -> bool {
        matches!(self.format, FileFormat::Rows)
    }
}

#[derive(Clone, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct PartitionValue {
    pub name: String,
    pub value: Option<String>,
}

#[derive(Clone, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, tag = "format", rename_all = "camelCase")]
pub enum FileFormat {
    Csv {
        options: CsvReadOptions,
    },
    Jsonl,
    Parquet,
    Arrow,
    /// Lines from `lib/insert/serialize.ts`.
    Rows,
}

#[derive(Clone, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CsvReadOptions {
    /// The candidates. The first is used if the file does not determine one.
    pub delimiters: Vec<char>,
    pub header: Option<bool>,
    pub null: Option<String>,
    pub encoding: Option<String>,
    pub date_format: Option<DateFormat>,
    pub decimal_separator: Option<char>,
    pub empty_rows: Option<EmptyRowMode>,
    pub formulas: Option<FormulaMode>,
}

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DateFormat {
    pub order: DateOrder,
    pub has_short_year: bool,
    /// Whether the fields have no separators, as in `YYYYMMDD`.
    pub is_compact: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum EmptyRowMode {
    Skip,
    Null,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum FormulaMode {
    Unescape,
    Keep,
}

/// How to interpret the values of a column. A missing mode makes an ambiguous string an error.
#[derive(Clone, Copy)]
pub struct ValueModes {
    pub json: Option<JsonMode>,
    pub binary: Option<BinaryMode>,
    /// False for a file or a statement, whose format defines the meaning of ambiguous strings.
    pub is_javascript: bool,
    /// Whether a `varchar` column takes any value as its text.
    pub converts_to_text: bool,
}

/// How to interpret a string for a `json` column.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum JsonMode {
    Text,
    Value,
}

/// The encoding of a string for a `varbinary` column.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum BinaryMode {
    Base64,
    Utf8,
    Hex,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct ColumnSpec {
    pub name: String,
    #[serde(rename = "type")]
    pub type_text: String,
}

pub fn parse_fields(columns: &[ColumnSpec]) -> Result<Vec<Field>> {
    columns
        .iter()
        .map(|column| Ok(Field { name: column.name.clone(), ty: SqlType::parse(&column.type_text)? }))
        .collect()
}

impl LoadSpec {
    /// Returns true if each row must have the same columns as the first.
    pub fn requires_same_columns(&self) -> bool {
        self.is_upsert && !self.has_explicit_columns
    }
}
