//! Opens a Parquet file, with limits that the Parquet crate lacks.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::{ArrowBinaryType, ArrowStringType};
use parquet::basic::{Compression, Type as PhysicalType};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length, SerializedFileReader};

use super::int96::choose_int96_types;
use crate::protocol::types::MAX_TYPE_DEPTH;

/// The crate allocates the size that a page header declares.
const MAX_PAGE_BYTES: u64 = 256 << 20;
/// The crate parses a schema recursively, with no limit on its depth. Only the stack that is used takes memory.
const SCHEMA_STACK_BYTES: usize = 256 << 20;
const TARGET_BATCH_BYTES: usize = 1 << 20;
const MAX_BATCH_ROWS: usize = 4096;

/// Checks the size in each page header.
struct PageSizeLimitedFile(File);

/// Returns the reader, and the row count that the file declares.
pub fn open_reader(file: File, marks_int96_as_utc: bool) -> Result<(ParquetRecordBatchReader, u64)> {
    let mut metadata = std::thread::scope(|scope| {
        let parser_thread =
            std::thread::Builder::new().stack_size(SCHEMA_STACK_BYTES).spawn_scoped(scope, || read_metadata(&file))?;
        parser_thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    if metadata.parquet_schema().columns().iter().any(|column| column.physical_type() == PhysicalType::INT96) {
        let reader = SerializedFileReader::new(PageSizeLimitedFile(file.try_clone()?))?;
        let schema = choose_int96_types(&reader, metadata.schema(), marks_int96_as_utc)?;
        metadata =
            ArrowReaderMetadata::try_new(metadata.metadata().clone(), ArrowReaderOptions::new().with_schema(schema))?;
    }
    let row_groups = metadata.metadata().row_groups();
    let row_count = u64::try_from(metadata.metadata().file_metadata().num_rows())?;
    let row_bytes = row_groups.iter().map(|group| group.total_byte_size() / group.num_rows().max(1)).max();
    let batch_size = (TARGET_BATCH_BYTES / row_bytes.unwrap_or(1).max(1) as usize).clamp(1, MAX_BATCH_ROWS);
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(PageSizeLimitedFile(file), metadata);
    Ok((builder.with_batch_size(batch_size).build()?, row_count))
}

fn read_metadata(file: &File) -> Result<ArrowReaderMetadata> {
    let metadata = parquet::file::metadata::ParquetMetaDataReader::new().parse_and_finish(file)?;
    // A list takes two levels.
    let columns = metadata.file_metadata().schema_descr().columns();
    if columns.iter().any(|column| column.path().parts().len() > 2 * MAX_TYPE_DEPTH) {
        return Err(ParquetError::General(format!("a column's type nests more than {MAX_TYPE_DEPTH} levels")));
    }
    // The Brotli crate would add more than a megabyte to the addon.
    let mut chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
    if chunks.any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO)) {
        return Err(ParquetError::General("Brotli and LZO are not supported; use Snappy, gzip, zstd or LZ4".into()));
    }
    // A view does not copy a long value of the dictionary for each row.
    let options = ArrowReaderOptions::new()
        .with_arrow_string_type(Some(ArrowStringType::Utf8View))
        .with_arrow_binary_type(Some(ArrowBinaryType::BinaryView));
    ArrowReaderMetadata::try_new(Arc::new(metadata), options)
}

impl Length for PageSizeLimitedFile {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl ChunkReader for PageSizeLimitedFile {
    type T = BufReader<File>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut reader = self.0.get_read(start)?;
        match parse_page_size(reader.fill_buf()?) {
            Some(size) if size > MAX_PAGE_BYTES => {
                Err(ParquetError::General(format!("a page has {size} bytes, and the limit is {MAX_PAGE_BYTES}")))
            }
            _ => Ok(reader),
        }
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF(format!(
                "{length} bytes at offset {start} exceed the file size of {}",
                self.len()
            )));
        }
        self.0.get_bytes(start, length)
    }
}

/// A page header starts with two 32-bit fields in Thrift's compact encoding: the type and the uncompressed size.
fn parse_page_size(header: &[u8]) -> Option<u64> {
    let [0x15, _, 0x15, varint @ ..] = header else { return None };
    let length = varint.iter().take(5).position(|byte| *byte < 0x80)? + 1;
    let zigzag = varint[..length].iter().rfold(0, |value, byte| value << 7 | u64::from(byte & 0x7f));
    Some(zigzag >> 1)
}
