//! Decodes page bytes into batches of typed columns, with no I/O.

pub mod batch;
pub mod binary;
pub mod byte_sink;
pub mod json;
pub mod segment;
mod short_values;
pub mod string_column;
#[cfg(test)]
pub mod tests;
pub mod zone_gaps;

/// A batch ends at whichever limit it reaches first, so that it fits the CPU cache and blocks the event loop only
/// briefly.
const BATCH_BYTES: usize = 256 * 1024;
const BATCH_ROWS: usize = 4096;
/// Each column has a fixed cost per batch, so wide results need larger batches to amortize it.
const BATCH_BYTES_PER_COLUMN: usize = 512;

fn get_target_batch_bytes(column_count: usize) -> usize {
    BATCH_BYTES.max(column_count * BATCH_BYTES_PER_COLUMN)
}

/// How to decode the arrays, maps and rows that PrestoDB sends as JSON strings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NestedValueMode {
    Raw,
    Parsed,
}
