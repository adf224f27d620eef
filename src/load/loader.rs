//! Converts a source to staged chunks, one bounded step at a time.

use std::sync::mpsc;
use std::thread;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::batch_builder::BatchBuilder;
use super::consumer::ValidatingConsumer;
use super::conversion::{render_conversion, render_literal_conversion};
use super::sources::{SourceContext, SourceReader};
use super::spec::{LoadSpec, parse_fields};
use super::staging::StagingWriter;
use crate::error::{Error, Result};
use crate::output::Chunk;

/// The number of batches in a step that writes files. A step that writes a literal has one.
const FILE_STEP_BATCH_COUNT: usize = 32;
/// The number of batches that may wait for the thread that writes them.
const QUEUED_BATCH_COUNT: usize = 2;

pub struct Loader {
    reader: SourceReader,
    consumer: ValidatingConsumer,
    writer: StagingWriter,
    has_reported_columns: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct StepResult {
    /// The number of rows that have been validated in all steps.
    pub row_count: u64,
    pub is_done: bool,
    /// Present in the first step that has rows, and in the last step.
    pub columns: Option<Vec<StagedColumn>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct StagedColumn {
    name: String,
    /// The name and type in a Parquet file.
    staged_name: String,
    staged_type: String,
    /// SQL that converts the column of a Parquet file.
    file_conversion: String,
    /// SQL that converts the cell of a literal row `r`.
    literal_conversion: String,
    is_present: bool,
    has_nulls: bool,
}

impl Loader {
    pub fn new(spec: LoadSpec) -> Result<Self> {
        let fields = parse_fields(&spec.columns)?;
        let context = SourceContext {
            names: fields.iter().map(|field| field.name.clone()).collect(),
            fields: Some(fields.clone()),
        };
        Ok(Self {
            reader: SourceReader::new(&spec.source, context)?,
            writer: StagingWriter::new(spec.stages_files),
            consumer: ValidatingConsumer::new(spec, fields),
            has_reported_columns: false,
        })
    }

    /// Reads `input`, or the next part of the files. For a source that JavaScript provides, `None` is its end.
    pub fn run_step(&mut self, input: Option<&[u8]>, stop: &CancellationToken) -> Result<(Vec<Chunk>, StepResult)> {
        let is_done = if self.writer.is_writing_files() && self.reader.is_reading_files() {
            self.run_pipelined_step(stop)?
        } else {
            let has_more = self.reader.read_rows(input, &mut self.consumer, stop)?;
            if let Some(batch) = self.consumer.take_batch() {
                self.writer.write_batch(&self.consumer.get_builder()?.staged_fields, batch)?;
            }
            !has_more
        };
        if is_done {
            self.writer.finish()?;
        }
        let reports_columns = is_done || (!self.has_reported_columns && self.consumer.row_count > 0);
        self.has_reported_columns |= reports_columns;
        let columns = if reports_columns { Some(describe_columns(self.consumer.get_builder()?)) } else { None };
        Ok((self.writer.take_chunks(), StepResult { row_count: self.consumer.row_count, is_done, columns }))
    }

    /// Parses on this thread, and encodes Parquet on another. Returns true at the end of the source.
    fn run_pipelined_step(&mut self, stop: &CancellationToken) -> Result<bool> {
        let Self { reader, consumer, writer, .. } = self;
        let fields = consumer.get_builder()?.staged_fields.clone();
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(QUEUED_BATCH_COUNT);
            let writer_thread =
                scope.spawn(|| receiver.into_iter().try_for_each(|batch| writer.write_batch(&fields, batch)));
            let mut has_more = true;
            for _ in 0..FILE_STEP_BATCH_COUNT {
                has_more = reader.read_rows(None, consumer, stop)?;
                let is_writer_running = consumer.take_batch().is_none_or(|batch| sender.send(batch).is_ok());
                if !has_more || !is_writer_running {
                    break;
                }
            }
            drop(sender);
            writer_thread.join().map_err(|_| Error::internal("the Parquet writer panicked"))??;
            Ok(!has_more)
        })
    }
}

fn describe_columns(builder: &BatchBuilder) -> Vec<StagedColumn> {
    let mut descriptions = Vec::new();
    for (index, (column, staged_field)) in builder.columns.iter().zip(&builder.staged_fields).enumerate() {
        descriptions.push(StagedColumn {
            name: column.field.name.clone(),
            staged_name: staged_field.name.clone(),
            staged_type: staged_field.ty.text.clone(),
            file_conversion: render_conversion(&column.field.ty, &staged_field.name, 0),
            literal_conversion: render_literal_conversion(&column.field.ty, &format!("r[{}]", index + 1)),
            is_present: column.is_present,
            has_nulls: column.has_nulls,
        });
    }
    descriptions
}
