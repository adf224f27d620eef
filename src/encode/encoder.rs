//! The two stages of every format: encoding a batch, and concatenating the encoded parts.

use super::layout::Layout;
use super::part::Part;
use crate::decode::batch::Batch;
use crate::error::Result;

/// Encodes batches in any order, on any thread.
pub trait Encoder: Send + Sync {
    fn encode(&self, batch: &Batch) -> Result<Part>;

    /// Creates a writer for one stream or file of this format.
    fn create_writer(&self) -> Result<Box<dyn Writer>> {
        Ok(Box::new(ConcatWriter::new(Vec::new())))
    }

    /// Returns the layout that JavaScript needs to build rows from the output, if any.
    fn get_layout(&self) -> Option<Layout> {
        None
    }
}

/// Combines parts, in order, into one stream or file.
pub trait Writer: Send {
    fn write(&mut self, part: Part) -> Result<()>;
    /// Removes and returns the bytes that are ready.
    fn take_bytes(&mut self) -> Vec<u8>;
    /// Returns the approximate total size in bytes if the output were finished now.
    fn get_size(&self) -> u64;

    /// Encodes the rows that are buffered for better compression.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The writer for formats whose parts are simply concatenated.
pub struct ConcatWriter {
    buffer: Vec<u8>,
    taken_bytes: u64,
}

impl ConcatWriter {
    pub fn new(header: Vec<u8>) -> Self {
        Self { buffer: header, taken_bytes: 0 }
    }
}

impl Writer for ConcatWriter {
    fn write(&mut self, part: Part) -> Result<()> {
        let mut bytes = part.into_bytes()?;
        if self.buffer.is_empty() {
            self.buffer = bytes
        } else {
            self.buffer.append(&mut bytes)
        }
        Ok(())
    }

    fn take_bytes(&mut self) -> Vec<u8> {
        self.taken_bytes = self.get_size();
        std::mem::take(&mut self.buffer)
    }

    fn get_size(&self) -> u64 {
        self.taken_bytes + self.buffer.len() as u64
    }
}
