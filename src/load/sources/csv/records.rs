//! Splits CSV text into records and cells, and keeps which cells were quoted.

use std::borrow::Cow;
use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use crate::error::{Error, Result};
use crate::load::sources::text::TextReader;

const MAX_CELL_COUNT: usize = 100_000;

pub struct RecordReader {
    /// Whether a blank line is a record with one empty cell.
    pub keeps_blank_lines: bool,
    text_reader: TextReader,
    parser: Reader,
    delimiter: u8,
    /// The parser's output is not used, because it shows neither whether a cell was quoted nor whether that was valid.
    scratch: Box<[u8; 4096]>,
    /// The raw text of each cell, relative to the start of the record.
    cell_ranges: Vec<Range<usize>>,
    record_length: usize,
}

pub struct Cell<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

impl RecordReader {
    pub fn open(path: &str, encoding_label: Option<&str>, delimiter: char) -> Result<Self> {
        let parser = ReaderBuilder::new().delimiter(delimiter as u8).build();
        let text_reader = TextReader::open(path, encoding_label)?;
        Ok(Self {
            keeps_blank_lines: false,
            text_reader,
            parser,
            delimiter: delimiter as u8,
            scratch: Box::new([0; _]),
            cell_ranges: Vec::new(),
            record_length: 0,
        })
    }

    /// Moves to the next record, and returns false at the end of the file.
    pub fn read_record(&mut self) -> Result<bool> {
        if !self.advance_to_next_record()? {
            return Ok(false);
        }
        loop {
            let cell_start = self.record_length;
            let is_last_cell = match self.peek_input()?.first() {
                Some(b'"') => self.skip_quoted_cell()?,
                _ => self.skip_unquoted_cell()?,
            };
            let is_terminated = !self.peek_input()?.is_empty();
            self.cell_ranges.push(cell_start..self.record_length);
            self.record_length += usize::from(is_terminated);
            if is_last_cell {
                return Ok(true);
            }
            if self.cell_ranges.len() == MAX_CELL_COUNT {
                return Err(Error::malformed_source(format!(" has more than the limit of {MAX_CELL_COUNT} cells")));
            }
        }
    }

    #[inline]
    fn advance_to_next_record(&mut self) -> Result<bool> {
        let follows_carriage_return = self.text_reader.get_text().as_bytes()[..self.record_length].ends_with(b"\r");
        self.text_reader.advance(std::mem::take(&mut self.record_length));
        self.cell_ranges.clear();
        if !self.keeps_blank_lines {
            return self.text_reader.skip_line_ends();
        }
        if follows_carriage_return && self.peek_input()?.starts_with(b"\n") {
            self.text_reader.advance(1);
        }
        Ok(!self.peek_input()?.is_empty())
    }

    pub fn is_blank_line(&self) -> bool {
        self.count_cells() == 1 && self.get_raw_cell(0).is_empty()
    }

    /// Returns the buffered bytes after the part of the record that has been read. They are empty only at the end.
    #[inline]
    fn peek_input(&mut self) -> Result<&[u8]> {
        if self.record_length == self.text_reader.get_text().len() {
            self.text_reader.read_more()?;
        }
        Ok(&self.text_reader.get_text().as_bytes()[self.record_length..])
    }

    /// Moves to the cell's terminator, and returns true if it ends the record. A search is faster than the parser.
    #[inline]
    fn skip_unquoted_cell(&mut self) -> Result<bool> {
        let delimiter = self.delimiter;
        loop {
            let input = self.peek_input()?;
            match memchr::memchr3(delimiter, b'\r', b'\n', input) {
                Some(index) => {
                    let is_last_cell = input[index] != delimiter;
                    self.record_length += index;
                    return Ok(is_last_cell);
                }
                None if input.is_empty() => return Ok(true),
                None => self.record_length = self.text_reader.get_text().len(),
            }
        }
    }

    /// Like `skip_unquoted_cell`, for a cell that starts with a quote.
    fn skip_quoted_cell(&mut self) -> Result<bool> {
        loop {
            if self.peek_input()?.is_empty() {
                return Ok(true);
            }
            let input = &self.text_reader.get_text().as_bytes()[self.record_length..];
            let (result, byte_count, _) = self.parser.read_field(input, &mut *self.scratch);
            self.record_length += byte_count;
            if let ReadFieldResult::Field { record_end } = result {
                self.record_length -= 1;
                return Ok(record_end);
            }
        }
    }

    /// After an error, this is the index of the cell that was being read.
    pub fn count_cells(&self) -> usize {
        self.cell_ranges.len()
    }

    pub fn get_record_length(&self) -> usize {
        self.record_length
    }

    pub fn has_byte_order_mark(&self) -> bool {
        self.text_reader.has_byte_order_mark
    }

    pub fn get_line_number(&self) -> u64 {
        self.text_reader.get_line_number()
    }

    /// Returns the cell at `index` with its quotes.
    #[inline]
    pub fn get_raw_cell(&self, index: usize) -> &str {
        &self.text_reader.get_text()[self.cell_ranges[index].clone()]
    }

    /// Returns `None` if the quotes of the cell are unbalanced.
    #[inline]
    pub fn get_cell(&self, index: usize) -> Option<Cell<'_>> {
        let raw_text = self.get_raw_cell(index);
        let Some(quoted_text) = raw_text.strip_prefix('"') else {
            return Some(Cell { text: raw_text.into(), is_quoted: false });
        };
        let text = quoted_text.strip_suffix('"')?;
        if memchr::memchr(b'"', text.as_bytes()).is_none() {
            return Some(Cell { text: text.into(), is_quoted: true });
        }
        let has_only_doubled_quotes = text.split("\"\"").all(|segment| !segment.contains('"'));
        has_only_doubled_quotes.then(|| Cell { text: text.replace("\"\"", "\"").into(), is_quoted: true })
    }
}
