//! Reads Parquet files, and Arrow IPC files and streams.

mod int96;
mod parquet_file;
mod types;
mod values;

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::SchemaRef;
use tokio_util::sync::CancellationToken;

use super::row::{BATCH_BYTES, FileSource, RowConsumer, SourceHeader};
use crate::error::{Error, Result};
use crate::load::value::Value;

const FILE_MAGIC: &[u8] = b"ARROW1";
const END_OF_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];

pub struct ArrowSource {
    format_name: &'static str,
    reader: Box<dyn RecordBatchReader + Send>,
    schema: SchemaRef,
    types: Vec<String>,
    /// The rows of the latest record batch that have not been read.
    remaining_rows: Option<RecordBatch>,
    row_count: u64,
    end_check: EndCheck,
}

/// Detects rows that a reader has omitted without an error.
enum EndCheck {
    None,
    RowCount(u64),
    /// A second handle of the stream's file, which shares its position.
    Position(File),
}

impl ArrowSource {
    /// With `marks_int96_as_utc`, an INT96 timestamp is an instant, as Spark writes it. It then suits either column type.
    pub fn open_parquet(path: &str, marks_int96_as_utc: bool) -> Result<Self> {
        let file = File::open(path).map_err(Error::unreadable)?;
        let (reader, row_count) = run_decoder("Parquet", || parquet_file::open_reader(file, marks_int96_as_utc))?;
        Self::new("Parquet", Box::new(reader), EndCheck::RowCount(row_count))
    }

    pub fn open_ipc(path: &str) -> Result<Self> {
        let mut file = File::open(path).map_err(Error::unreadable)?;
        let (reader, end_check) =
            run_decoder("Arrow", || -> Result<(Box<dyn RecordBatchReader + Send>, _), Box<dyn std::error::Error>> {
                if read_eight_bytes(&mut file, SeekFrom::Start(0))?.starts_with(FILE_MAGIC) {
                    return Ok((Box::new(FileReader::try_new(BufReader::new(file), None)?), EndCheck::None));
                }
                // The reader takes the end of the file for the end of the stream.
                if read_eight_bytes(&mut file, SeekFrom::End(-8))? != END_OF_STREAM {
                    return Err("the end-of-stream marker is missing".into());
                }
                file.rewind()?;
                Ok((Box::new(StreamReader::try_new(file.try_clone()?, None)?), EndCheck::Position(file)))
            })?;
        Self::new("Arrow", reader, end_check)
    }

    fn new(format_name: &'static str, reader: Box<dyn RecordBatchReader + Send>, end_check: EndCheck) -> Result<Self> {
        let schema = reader.schema();
        let mut types = Vec::new();
        for field in schema.fields() {
            types.push(types::format_sql_type(field, 0).map_err(|error| error.with_column(field.name()))?);
        }
        Ok(Self { format_name, reader, schema, types, remaining_rows: None, row_count: 0, end_check })
    }

    fn take_rows(&mut self) -> Result<Option<RecordBatch>> {
        match self.remaining_rows.take() {
            Some(rows) => Ok(Some(rows)),
            None => run_decoder(self.format_name, || self.reader.next().transpose()),
        }
    }

    fn check_end(&self) -> Result<()> {
        let problem = match &self.end_check {
            EndCheck::RowCount(expected) if *expected != self.row_count => {
                format!("expected {expected} rows from the metadata, got {}", self.row_count)
            }
            EndCheck::Position(file) if !is_at_end(file) => "data follows the end of the stream".into(),
            _ => return Ok(()),
        };
        Err(create_corruption_error(self.format_name, problem))
    }
}

impl FileSource for ArrowSource {
    fn get_header(&self) -> (String, SourceHeader) {
        let names = self.schema.fields().iter().map(|field| field.name().clone()).collect();
        let header = SourceHeader { names: Some(names), types: Some(self.types.clone()), ..SourceHeader::default() };
        ("the schema".into(), header)
    }

    fn read_rows(&mut self, consumer: &mut dyn RowConsumer, _: &CancellationToken) -> Result<bool> {
        let Some(rows) = self.take_rows()? else {
            self.check_end()?;
            return Ok(false);
        };
        let columns = self.schema.fields().iter().zip(rows.columns());
        let readers: Vec<_> = columns.map(|(field, array)| values::create_field_reader(field, array)).collect();
        let mut byte_count = 0;
        for index in 0..rows.num_rows() {
            if byte_count >= BATCH_BYTES {
                self.remaining_rows = Some(rows.slice(index, rows.num_rows() - index));
                break;
            }
            self.row_count += 1;
            let row = Value::List(readers.iter().map(|read_value| read_value(index)).collect());
            byte_count += row.estimate_size();
            consumer.consume_row(&row).map_err(|error| error.with_prefix(&format!("row {}", self.row_count)))?;
        }
        Ok(true)
    }
}

fn is_at_end(mut file: &File) -> bool {
    matches!(file.read(&mut [0]), Ok(0))
}

fn read_eight_bytes(file: &mut File, position: SeekFrom) -> std::io::Result<[u8; 8]> {
    let mut bytes = [0; 8];
    file.seek(position)?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// The Arrow and Parquet crates panic on some corrupt input.
fn run_decoder<T, E: std::fmt::Display>(format_name: &str, decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(decode)) {
        Ok(result) => result.map_err(|cause| create_corruption_error(format_name, cause)),
        Err(_) => Err(create_corruption_error(format_name, "the decoder rejected its contents")),
    }
}

fn create_corruption_error(format_name: &str, cause: impl std::fmt::Display) -> Error {
    Error::malformed_source(format!("the data is truncated, corrupt or not {format_name}: {cause}"))
}
