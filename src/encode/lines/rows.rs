//! Joins the cells of a batch into lines. Nothing here can fail or allocate per cell, which keeps the loop fast.

use crate::decode::byte_sink::{ByteSink, COPY_BLOCK_BYTES, SliceSink};
use crate::decode::string_column::StringColumn;
use crate::encode::number::{MAX_NUMBER_BYTES, compute_max_int_length, write_float, write_int};
use crate::encode::part::Part;

const QUOTE: &[u8; 1] = b"\"";
const CONSTANT_BLOCK_BYTES: usize = 16;
const MAX_UNUSED_PERCENT: usize = 10;

/// The values of one column, in a form that needs no further escaping.
#[repr(u8)]
pub enum Cells<'a> {
    Int(&'a [i64]),
    Float(&'a [f64]),
    Text {
        bytes: &'a [u8],
        offsets: &'a [u32],
        quote_length: u8,
    },
    /// Unlike the input, the escaped text may exceed 32-bit offsets.
    Encoded {
        bytes: Vec<u8>,
        offsets: Vec<usize>,
    },
}

pub struct ColumnCells<'a> {
    cells: Cells<'a>,
    nulls: &'a [bool],
    /// Follows each cell.
    separator: ConstantText<'a>,
}

/// Text that is written many times, with a copy of its start in a block.
struct ConstantText<'a> {
    bytes: &'a [u8],
    block: [u8; CONSTANT_BLOCK_BYTES],
}

impl<'a> Cells<'a> {
    pub fn quoted(strings: &'a StringColumn) -> Self {
        Self::Text { bytes: strings.buffer().as_bytes(), offsets: strings.offsets(), quote_length: 1 }
    }

    pub fn unquoted(strings: &'a StringColumn) -> Self {
        Self::Text { bytes: strings.buffer().as_bytes(), offsets: strings.offsets(), quote_length: 0 }
    }
}

impl<'a> ColumnCells<'a> {
    pub fn new(cells: Cells<'a>, nulls: &'a [bool], separator: &'a [u8]) -> Self {
        Self { cells, nulls, separator: ConstantText::new(separator) }
    }

    /// Returns an upper bound for the bytes of the cells and their separators. A tight bound avoids a copy.
    fn compute_max_size(&self, row_count: usize, null: &[u8]) -> usize {
        let value_bytes = match &self.cells {
            Cells::Int(values) => row_count * compute_max_int_length(values),
            Cells::Float(_) => row_count * MAX_NUMBER_BYTES,
            Cells::Text { bytes, quote_length, .. } => bytes.len() + row_count * 2 * usize::from(*quote_length),
            Cells::Encoded { bytes, .. } => bytes.len(),
        };
        let null_count = self.nulls.iter().filter(|is_null| **is_null).count();
        value_bytes + null_count * null.len() + row_count * self.separator.bytes.len()
    }

    #[inline(always)]
    fn write_cell(&self, out: &mut SliceSink, row: usize, null: &ConstantText) {
        match &self.cells {
            _ if self.nulls.get(row) == Some(&true) => null.write_to(out),
            Cells::Int(values) => write_int(out, values[row]),
            Cells::Float(values) => write_float(out, values[row]),
            Cells::Text { bytes, offsets, quote_length } => {
                let (start, end) = (offsets[row] as usize, offsets[row + 1] as usize);
                out.push_block(QUOTE, usize::from(*quote_length));
                out.push_prefix(&bytes[start..], end - start);
                out.push_block(QUOTE, usize::from(*quote_length));
            }
            Cells::Encoded { bytes, offsets } => {
                out.push_prefix(&bytes[offsets[row]..], offsets[row + 1] - offsets[row])
            }
        }
        self.separator.write_to(out);
    }
}

impl<'a> ConstantText<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let mut block = [0; CONSTANT_BLOCK_BYTES];
        let length = bytes.len().min(CONSTANT_BLOCK_BYTES);
        block[..length].copy_from_slice(&bytes[..length]);
        Self { bytes, block }
    }

    #[inline(always)]
    fn write_to(&self, out: &mut SliceSink) {
        if self.bytes.len() <= CONSTANT_BLOCK_BYTES {
            out.push_block(&self.block, self.bytes.len());
        } else {
            out.push_bytes(self.bytes);
        }
    }
}

/// Returns a line for each row. A line starts with `line_prefix`, and ends with the separator of the last column.
pub fn join_rows(columns: &[ColumnCells], row_count: usize, line_prefix: &[u8], null: &[u8]) -> Part {
    let cell_bytes: usize = columns.iter().map(|column| column.compute_max_size(row_count, null)).sum();
    let capacity = row_count * line_prefix.len() + cell_bytes + COPY_BLOCK_BYTES;
    let mut bytes = vec![0; capacity];
    let mut ends = vec![0; row_count];
    let (line_prefix, null) = (ConstantText::new(line_prefix), ConstantText::new(null));
    let mut out = SliceSink { remaining: &mut bytes };
    for (row, end) in ends.iter_mut().enumerate() {
        line_prefix.write_to(&mut out);
        for column in columns {
            column.write_cell(&mut out, row, &null);
        }
        *end = capacity - out.remaining.len();
    }
    let unused_bytes = out.remaining.len();
    bytes.truncate(capacity - unused_bytes);
    // A part may wait for a slow reader. The clone has the exact size, whereas `shrink_to_fit` may free nothing.
    if unused_bytes > capacity / 100 * MAX_UNUSED_PERCENT {
        bytes = bytes.clone();
    }
    Part::Lines { bytes, ends }
}
