//! Arrow IPC streams and files, and Parquet files.

mod arrays;
mod ipc;

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use self::ipc::IpcWriter;
use super::encoder::{Encoder, Writer};
use super::part::Part;
use crate::decode::batch::Batch;
use crate::error::{Error, Result};
use crate::protocol::types::{Field, Kind, SqlType, get_name_or_default, make_unique_names};
use crate::protocol::zones::ZoneRules;

/// A row group stays in memory until it is written, so this limit bounds the memory of an export.
const ROW_GROUP_BYTES: usize = 32 << 20;

/// A dictionary uses tens of kilobytes even when empty, and with more columns a row group has too few rows to amortize
/// it.
const MAX_DICTIONARY_COLUMNS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum ColumnarFormat {
    ArrowStream,
    ArrowFile,
    Parquet,
}

pub struct ColumnarEncoder {
    fields: Vec<Field>,
    schema: SchemaRef,
    container: ColumnarFormat,
    zones: Arc<ZoneRules>,
}

impl ColumnarEncoder {
    pub fn new(fields: &[Field], container: ColumnarFormat, zones: &Arc<ZoneRules>) -> Result<Self> {
        let mut fields = fields.to_vec();
        if container == ColumnarFormat::Parquet {
            deduplicate_names(&mut fields);
        }
        let empty_arrays = arrays::convert_columns(&fields, &Batch::new(&fields).columns, zones)?;
        let schema = Arc::new(Schema::new(arrays::create_arrow_fields(&fields, &empty_arrays)));
        Ok(Self { fields, schema, container, zones: zones.clone() })
    }
}

/// Adds a numeric suffix to names that differ only in case, at any depth, because Spark and Hive ignore case.
fn deduplicate_names(fields: &mut [Field]) {
    let names = make_unique_names(fields, get_name_or_default, str::to_lowercase);
    for (field, name) in fields.iter_mut().zip(names) {
        field.name = name;
        deduplicate_nested_names(&mut field.ty);
    }
}

fn deduplicate_nested_names(ty: &mut SqlType) {
    match &mut ty.kind {
        Kind::Array(child) | Kind::Map(_, child) => deduplicate_nested_names(child),
        Kind::Row(fields) => deduplicate_names(fields),
        _ => {}
    }
}

impl Encoder for ColumnarEncoder {
    fn encode(&self, batch: &Batch) -> Result<Part> {
        let arrays = self.fields.iter().zip(&batch.columns).map(|(field, column)| {
            arrays::convert_column(&field.ty, column, &self.zones).map_err(|error| error.with_column(&field.name))
        });
        let options = RecordBatchOptions::new().with_row_count(Some(batch.row_count));
        let columns = RecordBatch::try_new_with_options(self.schema.clone(), arrays.collect::<Result<_>>()?, &options);
        Ok(Part::Columns(columns.map_err(Error::internal)?))
    }

    fn create_writer(&self) -> Result<Box<dyn Writer>> {
        Ok(match self.container {
            ColumnarFormat::ArrowStream => Box::new(IpcWriter::create_stream(&self.schema)?),
            ColumnarFormat::ArrowFile => Box::new(IpcWriter::create_file(&self.schema)?),
            ColumnarFormat::Parquet => {
                let properties = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    // The inner names of lists and maps are then those of the Parquet specification.
                    .set_coerce_types(true)
                    .set_dictionary_enabled(self.schema.flattened_fields().len() <= MAX_DICTIONARY_COLUMNS)
                    .build();
                Box::new(
                    ArrowWriter::try_new(Vec::new(), self.schema.clone(), Some(properties)).map_err(Error::internal)?,
                )
            }
        })
    }
}

impl Writer for ArrowWriter<Vec<u8>> {
    fn write(&mut self, part: Part) -> Result<()> {
        ArrowWriter::write(self, &part.into_columns()?).map_err(Error::internal)?;
        if self.in_progress_size() > ROW_GROUP_BYTES { Writer::flush(self) } else { Ok(()) }
    }

    fn take_bytes(&mut self) -> Vec<u8> {
        std::mem::take(self.inner_mut())
    }

    fn get_size(&self) -> u64 {
        (self.bytes_written() + self.in_progress_size()) as u64
    }

    fn flush(&mut self) -> Result<()> {
        ArrowWriter::flush(self).map_err(Error::internal)
    }

    fn finish(&mut self) -> Result<()> {
        ArrowWriter::finish(self).map(drop).map_err(Error::internal)
    }
}
