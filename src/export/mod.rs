//! The output of an export: numbered files, partitions and a BigQuery schema. JavaScript stores the bytes.

mod bigquery;
mod file_sink;
mod gzip;
mod partitions;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde_json::Value;

use self::file_sink::FileSink;
use self::partitions::PartitionSink;
pub use self::settings::ExportSettings;
use crate::encode::{Encoder, Format};
use crate::error::Result;
use crate::output::OutputPipeline;
use crate::protocol::types::Field;
use crate::protocol::zones::ZoneRules;

/// Returns the pipeline of an export, and the BigQuery schema if `settings` requests one.
pub fn create_pipeline(
    fields: &[Field],
    format: &Format,
    settings: &ExportSettings,
    zones: &Arc<ZoneRules>,
) -> Result<(OutputPipeline, Option<Value>)> {
    let keys = partitions::PartitionKeys::new(fields, &settings.partition_by)?;
    let stored_fields = keys.get_stored_fields(fields);
    let (encoder, schema) = if settings.bigquery {
        let (encoder, schema) = bigquery::create_encoder(&stored_fields, format, zones)?;
        (encoder, Some(schema))
    } else {
        (format.create_encoder(&stored_fields, zones)?, None)
    };
    let encoder: Arc<dyn Encoder> = encoder.into();
    let files = FileSink::new(encoder.clone(), settings, keys.get_null_directory());
    let pipeline = if keys.is_empty() {
        OutputPipeline { encoder, sink: Box::new(files), is_cpu_bound: settings.gzip || format.is_columnar() }
    } else {
        let sink = Box::new(PartitionSink::new(keys, stored_fields, encoder, files));
        OutputPipeline { encoder: Arc::new(partitions::PassthroughEncoder), sink, is_cpu_bound: true }
    };
    Ok((pipeline, schema))
}
