//! The sink for a result that is delivered as a single stream.

use super::chunk::Chunk;
use super::sink::Sink;
use crate::encode::{Encoder, Part, Writer};
use crate::error::Result;

pub struct StreamSink {
    writer: Box<dyn Writer>,
    /// The number of rows that are written but not yet in a chunk.
    pending_row_count: usize,
    /// Whether chunks are plain bytes that can be merged, unlike tapes and pages.
    can_coalesce: bool,
    is_closing: bool,
}

impl StreamSink {
    pub fn new(encoder: &dyn Encoder) -> Result<Self> {
        Ok(Self {
            writer: encoder.create_writer()?,
            pending_row_count: 0,
            can_coalesce: encoder.get_layout().is_none(),
            is_closing: false,
        })
    }
}

impl Sink for StreamSink {
    fn push(&mut self, part: Part, out: &mut Vec<Chunk>) -> Result<()> {
        self.pending_row_count += part.count_rows();
        self.writer.write(part)?;
        self.drain(out)
    }

    fn drain(&mut self, out: &mut Vec<Chunk>) -> Result<()> {
        if self.is_closing {
            self.is_closing = false;
            self.writer.finish()?;
        }
        let bytes = self.writer.take_bytes();
        if self.pending_row_count > 0 || !bytes.is_empty() {
            let chunk =
                Chunk { row_count: std::mem::take(&mut self.pending_row_count), file: None, buffers: vec![bytes] };
            if self.can_coalesce { chunk.append_to(out) } else { out.push(chunk) }
        }
        Ok(())
    }

    fn close(&mut self) {
        self.is_closing = true;
    }
}
