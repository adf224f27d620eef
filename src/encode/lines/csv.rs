//! CSV in three variants: compatible with 1.0.15, configured by the `csv` option, and escaped for spreadsheets.

use serde::Deserialize;

use super::rows::Cells;
use super::{LineEncoder, LineSyntax, are_plain_floats, has_special_byte, spreadsheet};
use crate::decode::batch::{Column, Values};
use crate::decode::string_column::StringColumn;
use crate::encode::json::{JsonStyle, JsonWriter};
use crate::encode::number::MAX_EXACT_DOUBLE_DIGITS;
use crate::error::Result;
use crate::protocol::types::{Field, Kind};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The `csv` option, which JavaScript has already validated.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CsvOptions {
    delimiter: char,
    header: bool,
    null: String,
    /// Whether text is always quoted, even if it has no special characters.
    quote_text: bool,
    newline: String,
    spreadsheet: bool,
}

pub struct CsvSyntax {
    options: CsvOptions,
    /// Whether to match 1.0.15, which quotes everything except finite numbers.
    is_classic: bool,
    quoting: csv_core::Writer,
    json_writers: Vec<JsonWriter>,
    cell_kinds: Vec<CellKind>,
}

/// How a reader should interpret the text of a column.
#[derive(Clone, Copy, PartialEq)]
enum CellKind {
    Text,
    /// An integer or decimal, which is written without quotes.
    ExactNumber,
    /// A value that a spreadsheet can represent: no zone, and at most millisecond precision.
    DateOrTime,
}

pub fn create_classic_encoder(fields: &[Field]) -> LineEncoder<CsvSyntax> {
    let null = "\"\"".to_owned();
    let newline = "\n".to_owned();
    build_encoder(
        fields,
        CsvOptions { delimiter: ',', header: true, null, quote_text: true, newline, spreadsheet: false },
        true,
    )
}

pub fn create_encoder(fields: &[Field], options: &CsvOptions) -> LineEncoder<CsvSyntax> {
    build_encoder(fields, CsvOptions { header: options.header && !fields.is_empty(), ..options.clone() }, false)
}

fn build_encoder(fields: &[Field], options: CsvOptions, is_classic: bool) -> LineEncoder<CsvSyntax> {
    let delimiter = options.delimiter as u8;
    let style = if is_classic { JsonStyle::Wire } else { JsonStyle::Typed };
    let get_cell_kind = |field: &Field| match field.ty.kind {
        Kind::Integer { .. } => CellKind::ExactNumber,
        Kind::Decimal { .. } if !is_classic => CellKind::ExactNumber,
        Kind::Date | Kind::Time { digits: ..=3 } | Kind::Timestamp { digits: ..=3, zoned: false } => {
            CellKind::DateOrTime
        }
        _ => CellKind::Text,
    };
    let csv = CsvSyntax {
        options: options.clone(),
        is_classic,
        quoting: csv_core::WriterBuilder::new().delimiter(delimiter).build(),
        json_writers: fields.iter().map(|field| JsonWriter::new(&field.ty, style)).collect(),
        cell_kinds: fields.iter().map(get_cell_kind).collect(),
    };
    // CSV readers skip blank lines.
    let null = if fields.len() == 1 && options.null.is_empty() { "\"\"" } else { &options.null };
    let mut encoder = LineEncoder::new(csv, fields, delimiter, &options.newline, null.as_bytes());
    if options.spreadsheet {
        encoder.header.extend_from_slice(BYTE_ORDER_MARK);
    }
    if options.header {
        encoder.header.extend_from_slice(&encoder.separators[0]);
        for (field, separator) in fields.iter().zip(&encoder.separators[1..]) {
            encoder.syntax.write_text(&mut encoder.header, &field.name, CellKind::Text);
            encoder.header.extend_from_slice(separator);
        }
    }
    encoder
}

impl CsvSyntax {
    fn write_text(&self, out: &mut Vec<u8>, text: &str, cell_kind: CellKind) {
        if let Some(escaped) = self.escape_for_spreadsheet(cell_kind, text) {
            write_quoted(out, &escaped);
        } else if self.options.quote_text && cell_kind != CellKind::ExactNumber {
            write_quoted(out, text);
        } else {
            self.write_quoted_if_needed(out, text);
        }
    }

    fn write_quoted_if_needed(&self, out: &mut Vec<u8>, text: &str) {
        if self.is_ambiguous(text.as_bytes()) || self.quoting.should_quote(text.as_bytes()) {
            write_quoted(out, text);
        } else {
            out.extend_from_slice(text.as_bytes());
        }
    }

    /// Returns true if a reader would parse the unquoted `text` as NULL, or strip its first character.
    fn is_ambiguous(&self, text: &[u8]) -> bool {
        text.is_empty() || text == self.options.null.as_bytes() || text.starts_with(BYTE_ORDER_MARK)
    }

    /// Returns the replacement for `text` if a spreadsheet would convert it or evaluate it as a formula.
    fn escape_for_spreadsheet(&self, cell_kind: CellKind, text: &str) -> Option<String> {
        match cell_kind {
            _ if !self.options.spreadsheet => None,
            CellKind::ExactNumber => {
                spreadsheet::has_excess_digits(text).then(|| spreadsheet::format_string_formula(text))
            }
            // A year before 0 has a minus sign.
            CellKind::DateOrTime if text.starts_with(|c: char| c.is_ascii_digit()) => None,
            CellKind::DateOrTime | CellKind::Text => spreadsheet::escape_cell(text),
        }
    }

    fn get_plain_text_cells<'a>(
        &self,
        column_index: usize,
        column: &Column,
        strings: &'a StringColumn,
    ) -> Option<Cells<'a>> {
        let mut non_null_rows = (0..strings.len()).filter(|row| !column.is_null(*row));
        let delimiter = self.options.delimiter as u8;
        let cell_kind = self.cell_kinds[column_index];
        if self.options.spreadsheet
            && non_null_rows.clone().any(|row| self.escape_for_spreadsheet(cell_kind, strings.get(row)).is_some())
        {
            None
        } else if self.options.quote_text && cell_kind != CellKind::ExactNumber {
            if has_special_byte(strings, |byte| byte == b'"') { None } else { Some(Cells::quoted(strings)) }
        } else if has_special_byte(strings, |byte| (byte == delimiter) | matches!(byte, b'"' | b'\n' | b'\r'))
            || non_null_rows.any(|row| self.is_ambiguous(strings.get_bytes(row)))
        {
            None
        } else {
            Some(Cells::unquoted(strings))
        }
    }
}

impl LineSyntax for CsvSyntax {
    fn get_plain_cells<'a>(&self, column_index: usize, column: &'a Column) -> Option<Cells<'a>> {
        let is_null_numeric = self.options.null.parse::<f64>().is_ok();
        let has_too_many_digits = |value: &i64| value.unsigned_abs() >= 10_u64.pow(MAX_EXACT_DOUBLE_DIGITS as u32);
        match &column.values {
            Values::Int(values) if self.options.spreadsheet && values.iter().any(has_too_many_digits) => None,
            Values::Int(values) if !is_null_numeric => Some(Cells::Int(values)),
            Values::Float(values) if !is_null_numeric && are_plain_floats(values) => Some(Cells::Float(values)),
            Values::Text(strings) => self.get_plain_text_cells(column_index, column, strings),
            _ => None,
        }
    }

    fn write_cell(&self, out: &mut Vec<u8>, column_index: usize, column: &Column, row: usize) -> Result<()> {
        let text = self.json_writers[column_index].format_text(column, row)?;
        let is_unquoted = match &column.values {
            Values::Float(values) => {
                values[row].is_finite()
                    || !(self.is_classic || self.escape_for_spreadsheet(CellKind::Text, &text).is_some())
            }
            Values::Bool(_) => !self.is_classic,
            Values::Json(strings) => {
                !self.options.spreadsheet && matches!(strings.get_bytes(row).first(), Some(b'-' | b'0'..=b'9'))
            }
            _ => false,
        };
        if is_unquoted {
            self.write_quoted_if_needed(out, &text)
        } else {
            self.write_text(out, &text, self.cell_kinds[column_index])
        }
        Ok(())
    }
}

fn write_quoted(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    let start = out.len();
    out.resize(start + text.len() + text.bytes().filter(|byte| *byte == b'"').count(), 0);
    csv_core::quote(text.as_bytes(), &mut out[start..], b'"', b'"', true);
    out.push(b'"');
}
