//! Converts the cells of a CSV record to the values of a row.

use std::borrow::Cow;

use super::locale::{CellClass, Locale, Normalization};
use super::records::{Cell, RecordReader};
use crate::encode::unescape_spreadsheet_cell;
use crate::error::{Error, Result};
use crate::load::inferred_type::classify_text;
use crate::load::spec::{CsvReadOptions, EmptyRowMode, FormulaMode};
use crate::load::value::{Value, shorten_text};

/// What other programs write for NULL.
const COMMON_NULL_MARKERS: [&str; 8] = ["null", "\\n", "na", "n/a", "#n/a", "none", "nil", "-"];

pub struct CellReader {
    pub columns: Vec<CsvColumn>,
    pub options: CsvReadOptions,
    pub locale: Locale,
    pub has_header: bool,
    pub has_byte_order_mark: bool,
    /// Whether a space follows each delimiter of the header. Such a space is then no part of a value either.
    pub has_padded_delimiter: bool,
}

pub struct CsvColumn {
    /// Empty for a column with no header, such as the one after a trailing delimiter.
    pub name: String,
    pub class: CellClass,
}

pub enum RecordOutcome<'a> {
    Row(Value<'a>),
    Skipped,
    /// A cell is ambiguous, unless other cells of the file tell how to read it.
    NeedsFullScan,
}

impl CellReader {
    pub fn read_row<'a>(&mut self, record: &'a RecordReader) -> Result<RecordOutcome<'a>> {
        let cell_count = record.count_cells();
        let is_empty = (0..cell_count).all(|index| record.get_raw_cell(index).trim_ascii().is_empty());
        if (is_empty || self.is_lone_empty_string(record))
            && let Some(outcome) = self.read_empty_row(record)?
        {
            return Ok(outcome);
        }
        self.check_shape(record)?;
        // Quotes mark a value as text, unless the writer quotes every value.
        let quotes_mark_text = (0..cell_count).any(|index| record.get_raw_cell(index).starts_with(|c| c != '"'));
        let mut values = Vec::with_capacity(cell_count);
        for index in 0..self.columns.len() {
            let add_column = |error: Error, column: &CsvColumn| {
                error.with_prefix(&format!(
                    ", {}: {:?} ",
                    describe_column(index, Some(column)),
                    shorten_text(record.get_raw_cell(index))
                ))
            };
            match self
                .read_value(record, index, quotes_mark_text)
                .map_err(|error| add_column(error, &self.columns[index]))?
            {
                None => return Ok(RecordOutcome::NeedsFullScan),
                Some(_) if self.columns[index].name.is_empty() => {}
                Some(value) => values.push(value),
            }
        }
        Ok(RecordOutcome::Row(Value::List(values)))
    }

    /// `export` writes this for NULL and for the empty string, unless it has a NULL marker.
    fn is_lone_empty_string(&self, record: &RecordReader) -> bool {
        record.count_cells() == 1 && record.get_raw_cell(0) == "\"\"" && self.options.null.is_none()
    }

    /// Returns `None` if the record is a data row.
    fn read_empty_row(&self, record: &RecordReader) -> Result<Option<RecordOutcome<'static>>> {
        let is_whitespace = record.count_cells() == 1 && record.get_raw_cell(0) != "\"\"";
        if is_whitespace && self.columns.len() > 1 {
            return Ok(Some(RecordOutcome::Skipped));
        }
        let has_spaces = (0..record.count_cells()).any(|index| record.get_raw_cell(index).contains([' ', '\t']));
        match self.options.empty_rows {
            Some(EmptyRowMode::Skip) => Ok(Some(RecordOutcome::Skipped)),
            Some(EmptyRowMode::Null) if has_spaces => Ok(None),
            Some(EmptyRowMode::Null) => {
                let named_columns = self.columns.iter().filter(|column| !column.name.is_empty());
                Ok(Some(RecordOutcome::Row(Value::List(named_columns.map(|_| Value::Null).collect()))))
            }
            None => {
                let hint = match record.get_raw_cell(0) {
                    "\"\"" => {
                        "set csv.emptyRows to 'skip' or 'null', or csv.null to a marker to make it the empty string"
                    }
                    _ => "set csv.emptyRows to 'skip' or 'null'",
                };
                let error =
                    Error::malformed_source(" has only empty cells, so it could be a row of NULLs or a blank line");
                Err(error.with_option("csv.emptyRows").with_hint(hint))
            }
        }
    }

    fn check_shape(&self, record: &RecordReader) -> Result<()> {
        let cell_count = record.count_cells();
        let column_count = self.columns.len();
        if cell_count != column_count {
            let unbalanced_index = (0..cell_count).find(|index| record.get_cell(*index).is_none());
            if let Some(index) = unbalanced_index {
                return Err(create_quote_error()
                    .with_prefix(&format!(", {} ", describe_column(index, self.columns.get(index)))));
            }
            let message = format!(" has {cell_count} cells for {column_count} columns");
            let hint =
                "quote each value that contains the delimiter, remove any title or total line, or set csv.delimiter";
            return Err(Error::malformed_source(message).with_option("csv.delimiter").with_hint(hint));
        }
        let is_name = |(index, column): (usize, &CsvColumn)| {
            record
                .get_cell(index)
                .is_some_and(|cell| cell.text.strip_prefix('\u{feff}').unwrap_or(&cell.text) == column.name)
        };
        if self.has_header && column_count > 1 && self.columns.iter().enumerate().all(is_name) {
            return Err(Error::malformed_source(" repeats the header")
                .with_hint("pass files separately instead of concatenating them"));
        }
        Ok(())
    }

    /// Returns `None` if the value depends on the formats in the rest of the file.
    #[inline]
    fn read_value<'a>(
        &mut self,
        record: &'a RecordReader,
        index: usize,
        quotes_mark_text: bool,
    ) -> Result<Option<Value<'a>>> {
        let Cell { mut text, is_quoted } = record.get_cell(index).ok_or_else(create_quote_error)?;
        if self.has_padded_delimiter && index > 0 && !is_quoted {
            text = record.get_raw_cell(index).trim_start_matches(' ').into();
            if text.starts_with('"') {
                return Err(Error::malformed_source("has a space before its quote").with_hint("remove the space"));
            }
        }
        let CsvColumn { name, class } = &self.columns[index];
        if name.is_empty() && !text.trim().is_empty() {
            return Err(Error::malformed_source("is under an empty header").with_hint("name the column, or remove it"));
        }
        if !is_quoted && text == self.options.null.as_deref().unwrap_or_default() {
            return Ok(Some(Value::Null));
        }
        let mut is_text = is_quoted;
        if text.starts_with(['=', '\''])
            && let Some(unescaped_text) = self.unescape_formula(&text)?
        {
            text = Cow::Owned(unescaped_text);
            is_text = true;
        }
        match self.locale.normalize_cell(index, *class, &text)? {
            Normalization::Unchanged => {}
            Normalization::NeedsFullScan => return Ok(None),
            Normalization::Replaced(normalized_text) => {
                is_text &= normalized_text == text;
                text = Cow::Owned(normalized_text);
            }
        }
        if *class != CellClass::Unknown {
            return Ok(Some(Value::Text(text)));
        }
        Ok(Some(if is_text && quotes_mark_text { Value::Text(text) } else { classify_text(text) }))
    }

    /// Returns the text that `text` displays as, if it is escaped for a spreadsheet and the options say to unescape it.
    fn unescape_formula(&self, text: &str) -> Result<Option<String>> {
        let Some(unescaped_text) = unescape_spreadsheet_cell(text) else { return Ok(None) };
        match self.options.formulas {
            Some(FormulaMode::Unescape) => Ok(Some(unescaped_text.to_owned())),
            // A file that `export` has escaped has a byte-order mark.
            None if text.starts_with('=') || self.has_byte_order_mark => {
                Err(Error::unrepresentable("may be escaped for a spreadsheet")
                    .with_option("csv.formulas")
                    .with_hint("set csv.formulas to 'unescape' or 'keep'"))
            }
            _ => Ok(None),
        }
    }

    /// Adds a hint to the validator's error if `row` has a marker of NULL in a column that is not text.
    pub fn add_null_hint(&self, error: Error, row: &Value) -> Error {
        let Value::List(values) = row else { return error };
        let classes = self.columns.iter().filter(|column| !column.name.is_empty()).map(|column| column.class);
        for (value, class) in values.iter().zip(classes) {
            if let Value::Text(text) = value
                && class != CellClass::Other
                && error.hint.is_none()
                && COMMON_NULL_MARKERS.iter().any(|marker| text.eq_ignore_ascii_case(marker))
            {
                return error.with_option("csv.null").with_hint(&format!("if {text:?} means NULL, set csv.null to it"));
            }
        }
        error
    }
}

/// Adds the line and the column to an error of `RecordReader::read_record`.
pub fn locate_read_error(error: Error, records: &RecordReader, columns: &[CsvColumn]) -> Error {
    let index = records.count_cells();
    let error = match error.option.as_deref() {
        Some("csv.encoding") => error.with_hint("set csv.encoding to the file's encoding, such as windows-1252"),
        _ => error,
    };
    error.with_prefix(&format!("line {}, {}", records.get_line_number(), describe_column(index, columns.get(index))))
}

fn describe_column(index: usize, column: Option<&CsvColumn>) -> String {
    match column {
        Some(CsvColumn { name, .. }) if !name.is_empty() => format!("column {name:?}"),
        _ => format!("column {}", index + 1),
    }
}

fn create_quote_error() -> Error {
    Error::malformed_source("has unbalanced quotes").with_hint("a quote inside a quoted value must be doubled")
}
