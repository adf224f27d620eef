//! Encodes validated batches as the rows of a literal, or as Parquet files if they do not fit one statement.

use std::sync::Arc;

use super::literal::write_literal_rows;
use crate::decode::batch::Batch;
use crate::encode::Format;
use crate::error::Result;
use crate::export::{self, ExportSettings};
use crate::output::{Chunk, OutputPipeline};
use crate::protocol::types::Field;

/// The engines' default `query.max-length`, less a margin for the rest of the statement.
const MAX_INLINE_BYTES: usize = 950_000;
/// The engine reads files in parallel, and one is uploaded while the next is encoded.
const MAX_FILE_BYTES: u64 = 16 << 20;

pub struct StagingWriter {
    state: State,
    chunks: Vec<Chunk>,
}

enum State {
    Literal,
    /// The rows so far fit one statement.
    Undecided {
        batches: Vec<Batch>,
        literal: Vec<u8>,
    },
    Files(OutputPipeline),
}

impl StagingWriter {
    pub fn new(stages_files: bool) -> Self {
        let state =
            if stages_files { State::Undecided { batches: Vec::new(), literal: Vec::new() } } else { State::Literal };
        Self { state, chunks: Vec::new() }
    }

    pub fn is_writing_files(&self) -> bool {
        matches!(self.state, State::Files(_))
    }

    pub fn write_batch(&mut self, fields: &[Field], batch: Batch) -> Result<()> {
        match &mut self.state {
            State::Literal => {
                let mut literal = Vec::new();
                write_literal_rows(&mut literal, &batch)?;
                self.chunks.push(Chunk { row_count: batch.row_count, file: None, buffers: vec![literal] });
            }
            State::Files(pipeline) => pipeline.sink.push(pipeline.encoder.encode(&batch)?, &mut self.chunks)?,
            State::Undecided { batches, literal } => {
                write_literal_rows(literal, &batch)?;
                batches.push(batch);
                if literal.len() > MAX_INLINE_BYTES {
                    let batches = std::mem::take(batches);
                    self.state = State::Files(create_file_pipeline(fields)?);
                    batches.into_iter().try_for_each(|batch| self.write_batch(fields, batch))?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        match &mut self.state {
            State::Literal => {}
            State::Undecided { batches, literal } => {
                let row_count = batches.drain(..).map(|batch| batch.row_count).sum();
                self.chunks.push(Chunk { row_count, file: None, buffers: vec![std::mem::take(literal)] });
            }
            State::Files(pipeline) => {
                pipeline.sink.close();
                pipeline.sink.drain(&mut self.chunks)?;
            }
        }
        Ok(())
    }

    pub fn take_chunks(&mut self) -> Vec<Chunk> {
        std::mem::take(&mut self.chunks)
    }
}

fn create_file_pipeline(fields: &[Field]) -> Result<OutputPipeline> {
    let settings = ExportSettings {
        gzip: false,
        max_file_size: Some(MAX_FILE_BYTES),
        partition_by: Vec::new(),
        write_on_empty: false,
        bigquery: false,
    };
    let (pipeline, _) = export::create_pipeline(fields, &Format::Parquet, &settings, &Arc::default())?;
    Ok(pipeline)
}
