//! One encoded batch, the input of a writer.

use arrow_array::RecordBatch;

use crate::decode::batch::Batch;
use crate::error::{Error, Result};

pub enum Part {
    /// Bytes that cannot be split at row boundaries.
    Blob {
        row_count: usize,
        bytes: Vec<u8>,
    },
    /// Text, and the end offset of each row.
    Lines {
        bytes: Vec<u8>,
        ends: Vec<usize>,
    },
    Columns(RecordBatch),
    /// Rows that must be sorted into partitions before they are encoded.
    Unencoded(Batch),
}

impl Part {
    pub fn count_rows(&self) -> usize {
        match self {
            Self::Blob { row_count, .. } => *row_count,
            Self::Lines { ends, .. } => ends.len(),
            Self::Columns(columns) => columns.num_rows(),
            Self::Unencoded(batch) => batch.row_count,
        }
    }

    /// Keeps the fewest rows that reach about `size` bytes, at least one, and returns the rest.
    pub fn split_off(&mut self, size: u64) -> Option<Self> {
        let size = usize::try_from(size).unwrap_or(usize::MAX);
        match self {
            Self::Lines { bytes, ends } => {
                let kept_count = ends.partition_point(|end| *end < size) + 1;
                if kept_count >= ends.len() {
                    return None;
                }
                let split_offset = ends[kept_count - 1];
                let rest = bytes.split_off(split_offset);
                bytes.shrink_to_fit();
                Some(Self::Lines {
                    bytes: rest,
                    ends: ends.drain(kept_count..).map(|end| end - split_offset).collect(),
                })
            }
            Self::Columns(columns) if columns.get_array_memory_size() > size => {
                let sizes = columns.columns().iter().map(|array| array.to_data().get_slice_memory_size().unwrap_or(0));
                let row_count = columns.num_rows();
                let kept_count = size / (sizes.sum::<usize>() / row_count.max(1) + 1) + 1;
                if kept_count >= row_count {
                    return None;
                }
                let rest = columns.slice(kept_count, row_count - kept_count);
                *columns = columns.slice(0, kept_count);
                Some(Self::Columns(rest))
            }
            _ => None,
        }
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        match self {
            Self::Blob { bytes, .. } | Self::Lines { bytes, .. } => Ok(bytes),
            _ => Err(Error::internal("expected a part that contains bytes")),
        }
    }

    pub fn into_columns(self) -> Result<RecordBatch> {
        match self {
            Self::Columns(columns) => Ok(columns),
            _ => Err(Error::internal("expected a part that contains Arrow columns")),
        }
    }
}
