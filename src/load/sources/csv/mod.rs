//! Reads CSV files, and detects their dialect. Ambiguous input is an error.

mod cells;
mod dates;
mod header;
mod locale;
mod numbers;
mod records;

use tokio_util::sync::CancellationToken;

use self::cells::{CellReader, CsvColumn, RecordOutcome, locate_read_error};
use self::header::{CsvLayout, find_layout};
use self::locale::{CellClass, DetectedFormats, Locale};
use self::records::RecordReader;
use super::row::{BATCH_BYTES, FileSource, RowConsumer, SourceContext, SourceHeader, check_stopped};
use crate::error::{Error, Result};
use crate::load::names::NameIndex;
use crate::load::spec::{CsvReadOptions, FileSpec};
use crate::load::validate::numbers::NumberParts;

pub struct CsvSource {
    path: String,
    layout: CsvLayout,
    header_line_number: u64,
    record_reader: RecordReader,
    cell_reader: CellReader,
    /// A blank line in a file of one column is ambiguous only if a row follows it.
    blank_line_error: Option<Error>,
}

impl CsvSource {
    pub fn open(file: &FileSpec, options: &CsvReadOptions, context: &SourceContext) -> Result<Self> {
        let name_index = NameIndex::new(context.names.clone(), "column", true);
        // Without a header, the file has the columns that its directories do not supply.
        let is_partition =
            |index| file.partition_values.iter().any(|value| name_index.find_index(&value.name) == Some(index));
        let stored_names = context.names.iter().enumerate().filter(|(index, _)| !is_partition(*index));
        let mut names: Vec<String> = stored_names.map(|(_, name)| name.clone()).collect();

        let layout = find_layout(&file.path, options, context, &name_index, names.len())?;
        let mut record_reader = open_at_header(&file.path, options, &layout)?;
        if layout.header_index.is_some() {
            names = read_header(&record_reader, options.header.is_none() && context.fields.is_none())?;
        }
        // Some programs write a row whose only value is NULL as a blank line.
        record_reader.keeps_blank_lines = names.len() == 1;
        let create_column = |name: String| {
            let class = match &context.fields {
                Some(fields) => {
                    name_index.find_index(&name).map_or(CellClass::Other, |index| (&fields[index].ty.kind).into())
                }
                None => CellClass::Unknown,
            };
            CsvColumn { name, class }
        };
        let cell_reader = CellReader {
            columns: names.into_iter().map(create_column).collect(),
            has_header: layout.header_index.is_some(),
            has_byte_order_mark: record_reader.has_byte_order_mark(),
            has_padded_delimiter: layout.header_index.is_some()
                && (1..record_reader.count_cells()).all(|index| record_reader.get_raw_cell(index).starts_with(' ')),
            locale: Locale::new(options, layout.delimiter),
            options: options.clone(),
        };
        Ok(Self {
            path: file.path.clone(),
            header_line_number: record_reader.get_line_number(),
            layout,
            record_reader,
            cell_reader,
            blank_line_error: None,
        })
    }

    /// Reads the whole file a second time. Read errors are ignored, because the main reader reports them.
    fn detect_formats(&self, stop: &CancellationToken) -> Result<DetectedFormats> {
        let mut detected_formats = DetectedFormats::new(self.cell_reader.columns.len());
        let mut record_reader = open_at_header(&self.path, &self.cell_reader.options, &self.layout)?;
        while let Ok(true) = record_reader.read_record() {
            check_stopped(stop)?;
            for (index, column) in self.cell_reader.columns.iter().enumerate().take(record_reader.count_cells()) {
                if let Some(cell) = record_reader.get_cell(index)
                    && Some(&*cell.text) != self.cell_reader.options.null.as_deref()
                {
                    detected_formats.add_cell(index, column.class, &cell.text);
                }
            }
        }
        Ok(detected_formats)
    }

    fn consume_record_with_location(&mut self, consumer: &mut dyn RowConsumer, stop: &CancellationToken) -> Result<()> {
        let Err(error) = self.consume_record(consumer, stop) else { return Ok(()) };
        let error = error.with_prefix(&format!("line {}", self.record_reader.get_line_number()));
        if self.record_reader.is_blank_line() && self.cell_reader.options.empty_rows.is_none() {
            self.blank_line_error = Some(error);
            return Ok(());
        }
        Err(error)
    }

    fn consume_record(&mut self, consumer: &mut dyn RowConsumer, stop: &CancellationToken) -> Result<()> {
        loop {
            match self.cell_reader.read_row(&self.record_reader)? {
                RecordOutcome::Row(row) => {
                    return consumer.consume_row(&row).map_err(|error| self.cell_reader.add_null_hint(error, &row));
                }
                RecordOutcome::Skipped => return Ok(()),
                RecordOutcome::NeedsFullScan => {
                    self.cell_reader.locale.detected_formats = Some(self.detect_formats(stop)?)
                }
            }
        }
    }
}

impl FileSource for CsvSource {
    fn get_header(&self) -> (String, SourceHeader) {
        let names = self.cell_reader.columns.iter().map(|column| column.name.clone()).filter(|name| !name.is_empty());
        let header = SourceHeader { names: Some(names.collect()), ..SourceHeader::default() };
        (format!("the header on line {}", self.header_line_number), header)
    }

    fn read_rows(&mut self, consumer: &mut dyn RowConsumer, stop: &CancellationToken) -> Result<bool> {
        let mut byte_count = 0;
        while byte_count < BATCH_BYTES {
            if !self
                .record_reader
                .read_record()
                .map_err(|error| locate_read_error(error, &self.record_reader, &self.cell_reader.columns))?
            {
                return Ok(false);
            }
            let is_blank_line = self.record_reader.is_blank_line();
            if let Some(error) = self.blank_line_error.take_if(|_| !is_blank_line) {
                return Err(error);
            }
            if self.blank_line_error.is_none() {
                self.consume_record_with_location(consumer, stop)?;
            }
            // A cell takes memory even if it is empty.
            byte_count += self.record_reader.get_record_length() + self.record_reader.count_cells();
        }
        Ok(true)
    }
}

/// Returns a reader whose current record is the header, if the file has one.
fn open_at_header(path: &str, options: &CsvReadOptions, layout: &CsvLayout) -> Result<RecordReader> {
    let mut record_reader = RecordReader::open(path, options.encoding.as_deref(), layout.delimiter)?;
    for _ in 0..layout.header_index.map_or(0, |index| index + 1) {
        record_reader.read_record()?;
    }
    Ok(record_reader)
}

/// With `may_be_data`, a numeric cell is an error, because the record could be a data row.
fn read_header(record_reader: &RecordReader, may_be_data: bool) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for index in 0..record_reader.count_cells() {
        let name = record_reader.get_cell(index).map_or(record_reader.get_raw_cell(index).into(), |cell| cell.text);
        if may_be_data && NumberParts::parse(name.trim()).is_some() {
            let message = format!(
                "line {} has the number {name}, so it may be data or the header",
                record_reader.get_line_number()
            );
            return Err(Error::malformed_source(message)
                .with_option("csv.header")
                .with_hint("set csv.header to true or false"));
        }
        names.push(if name.trim().is_empty() { String::new() } else { name.into_owned() });
    }
    Ok(names)
}
