//! The interface between the sources and the code that consumes their rows.

use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};
use crate::load::spec::{FileFormat, PartitionValue};
use crate::load::value::Value;
use crate::protocol::types::Field;

/// A batch ends after about this many bytes of the source, so that it fits the CPU cache.
pub const BATCH_BYTES: usize = 256 << 10;

/// What is known of the target, which a CSV file needs to find its header.
pub struct SourceContext {
    /// The names of the cells in a file without a header.
    pub names: Vec<String>,
    /// The columns, or `None` while they are being inferred.
    pub fields: Option<Vec<Field>>,
}

#[derive(Default)]
pub struct SourceHeader {
    /// The name of each value in a row, unless each row has its own keys.
    pub names: Option<Vec<String>>,
    /// The SQL type of each value, if the format declares it.
    pub types: Option<Vec<String>>,
    /// `None` for a statement.
    pub format: Option<FileFormat>,
    pub partition_values: Vec<PartitionValue>,
}

/// The message of an error from these methods continues a position, such as `line 5`, which the source adds before it.
pub trait RowConsumer {
    fn start_source(&mut self, header: SourceHeader) -> Result<()>;
    fn consume_row(&mut self, row: &Value) -> Result<()>;
}

pub trait FileSource: Send {
    /// Returns the position of the header for error messages, and the header.
    fn get_header(&self) -> (String, SourceHeader);
    /// Reads about one batch. Returns false at the end of the file.
    fn read_rows(&mut self, consumer: &mut dyn RowConsumer, stop: &CancellationToken) -> Result<bool>;
}

/// JavaScript ignores this error, because it has requested the stop.
pub fn check_stopped(stop: &CancellationToken) -> Result<()> {
    if stop.is_cancelled() { Err(Error::internal("the load was stopped")) } else { Ok(()) }
}
