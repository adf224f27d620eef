//! The pipeline from a result's batches to its chunks.

mod chunk;
mod sink;
mod stream_sink;

use std::sync::Arc;

pub use self::chunk::{Chunk, ChunkFile};
pub use self::sink::Sink;
use self::stream_sink::StreamSink;
use crate::encode::{Encoder, Format};
use crate::error::Result;
use crate::protocol::types::Field;
use crate::protocol::zones::ZoneRules;

/// The two stages that process a result's batches.
pub struct OutputPipeline {
    /// Encodes batches concurrently.
    pub encoder: Arc<dyn Encoder>,
    /// Consumes parts sequentially.
    pub sink: Box<dyn Sink>,
    /// Whether the sink is too CPU-intensive to run on an I/O thread.
    pub is_cpu_bound: bool,
}

impl OutputPipeline {
    pub fn create_stream(fields: &[Field], format: &Format, zones: &Arc<ZoneRules>) -> Result<Self> {
        let encoder: Arc<dyn Encoder> = format.create_encoder(fields, zones)?.into();
        Ok(Self { sink: Box::new(StreamSink::new(&*encoder)?), encoder, is_cpu_bound: format.is_columnar() })
    }
}
