//! Reads one row from each line: of a JSON Lines file, or of the rows that JavaScript has serialized.

use tokio_util::sync::CancellationToken;

use super::json::{Dialect, parse_value};
use super::row::{BATCH_BYTES, FileSource, RowConsumer, SourceHeader};
use super::text::TextReader;
use crate::error::{Code, Error, Result};

pub struct LineSource {
    reader: TextReader,
    dialect: Dialect,
}

impl LineSource {
    pub fn open(path: &str, dialect: Dialect) -> Result<Self> {
        Ok(Self { reader: TextReader::open(path, None)?, dialect })
    }

    /// Returns the length of the next line that is not empty, or `None` at the end of the file.
    fn find_line(&mut self) -> Result<Option<usize>> {
        if !self.reader.skip_line_ends()? {
            return Ok(None);
        }
        let mut length = 0;
        loop {
            let bytes = self.reader.get_text().as_bytes();
            if let Some(offset) = memchr::memchr2(b'\r', b'\n', &bytes[length..]) {
                return Ok(Some(length + offset));
            }
            length = bytes.len();
            if !self.reader.read_more()? {
                return Ok(Some(length));
            }
        }
    }

    fn read_lines(&mut self, consumer: &mut dyn RowConsumer) -> Result<bool> {
        let mut byte_count = 0;
        while byte_count < BATCH_BYTES {
            let Some(length) = self.find_line()? else { return Ok(false) };
            // Files that were concatenated have a byte-order mark at the start of each.
            let line = self.reader.get_text()[..length].trim_start_matches('\u{feff}').trim();
            if !line.is_empty() {
                consume_line(line, self.dialect, consumer)?;
            }
            self.reader.advance(length);
            byte_count += length;
        }
        Ok(true)
    }
}

impl FileSource for LineSource {
    fn get_header(&self) -> (String, SourceHeader) {
        (String::new(), SourceHeader::default())
    }

    fn read_rows(&mut self, consumer: &mut dyn RowConsumer, _: &CancellationToken) -> Result<bool> {
        self.read_lines(consumer).map_err(|mut error| {
            if error.option.as_deref() == Some("csv.encoding") {
                error.option = None;
                error = error.with_hint("save the file as UTF-8");
            }
            let noun = if self.dialect == Dialect::Plain { "line" } else { "row" };
            error.with_prefix(&format!("{noun} {}", self.reader.get_line_number()))
        })
    }
}

/// `row_count` is the number of rows in earlier inputs.
pub fn read_serialized_rows(input: &[u8], row_count: &mut u64, consumer: &mut dyn RowConsumer) -> Result<()> {
    for line in str::from_utf8(input).map_err(Error::internal)?.lines() {
        *row_count += 1;
        consume_line(line, Dialect::Serialized, consumer)
            .map_err(|error| error.with_prefix(&format!("row {row_count}")))?;
    }
    Ok(())
}

fn consume_line(line: &str, dialect: Dialect, consumer: &mut dyn RowConsumer) -> Result<()> {
    let row = parse_value(line, dialect).map_err(|mut error| {
        error.code = Code::MalformedSource;
        error.with_prefix(" ").with_hint("JSON Lines has one whole object on each line")
    })?;
    consumer.consume_row(&row)
}
