//! The stage that converts encoded parts to chunks, in order.

use super::chunk::Chunk;
use crate::encode::Part;
use crate::error::Result;

pub trait Sink: Send {
    fn push(&mut self, part: Part, out: &mut Vec<Chunk>) -> Result<()>;
    /// Appends the chunks that are ready to `out`, a bounded amount per call.
    fn drain(&mut self, out: &mut Vec<Chunk>) -> Result<()>;
    /// Marks the end of the input. Later calls of `drain` emit all remaining data.
    fn close(&mut self);
}
