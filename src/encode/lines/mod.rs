//! Text formats with one line per row. They share the loop in `rows`, and each implements `LineSyntax`.

pub mod csv;
pub mod hive;
pub mod jsonl;
mod rows;
pub mod spreadsheet;

use self::rows::{Cells, ColumnCells, join_rows};
use super::encoder::{ConcatWriter, Encoder, Writer};
use super::part::Part;
use crate::decode::batch::{Batch, Column};
use crate::decode::string_column::StringColumn;
use crate::error::Result;
use crate::protocol::types::Field;

pub trait LineSyntax: Send + Sync {
    /// Returns the values of `column` if none of them needs `write_cell`, which is decided by one scan of the column.
    fn get_plain_cells<'a>(&self, column_index: usize, column: &'a Column) -> Option<Cells<'a>>;
    /// Writes the non-NULL value at `row` of the column at `column_index`.
    fn write_cell(&self, out: &mut Vec<u8>, column_index: usize, column: &Column, row: usize) -> Result<()>;
}

pub struct LineEncoder<S> {
    syntax: S,
    column_names: Vec<String>,
    header: Vec<u8>,
    /// The bytes before the first cell, between adjacent cells, and after the last cell.
    separators: Vec<Vec<u8>>,
    null: Vec<u8>,
}

impl<S> LineEncoder<S> {
    fn new(syntax: S, fields: &[Field], delimiter: u8, newline: &str, null: &[u8]) -> Self {
        let leading_separators =
            (0..fields.len()).map(|column_index| if column_index == 0 { Vec::new() } else { vec![delimiter] });
        let separators = leading_separators.chain([newline.into()]).collect();
        let column_names = fields.iter().map(|field| field.name.clone()).collect();
        Self { syntax, column_names, header: Vec::new(), separators, null: null.to_vec() }
    }
}

impl<S: LineSyntax> LineEncoder<S> {
    fn prepare_cells<'a>(&self, column_index: usize, column: &'a Column) -> Result<Cells<'a>> {
        if let Some(cells) = self.syntax.get_plain_cells(column_index, column) {
            return Ok(cells);
        }
        let mut bytes = Vec::with_capacity(column.estimate_size());
        let mut offsets = Vec::with_capacity(column.len() + 1);
        offsets.push(0);
        for row in 0..column.len() {
            if !column.is_null(row) {
                self.syntax
                    .write_cell(&mut bytes, column_index, column, row)
                    .map_err(|error| error.with_position(row, &self.column_names[column_index]))?;
            }
            offsets.push(bytes.len());
        }
        Ok(Cells::Encoded { bytes, offsets })
    }
}

impl<S: LineSyntax> Encoder for LineEncoder<S> {
    fn encode(&self, batch: &Batch) -> Result<Part> {
        let mut columns = Vec::with_capacity(batch.columns.len());
        let mut errors = Vec::new();
        for (column_index, (column, separator)) in batch.columns.iter().zip(&self.separators[1..]).enumerate() {
            match self.prepare_cells(column_index, column) {
                Ok(cells) => columns.push(ColumnCells::new(cells, column.nulls(), separator)),
                Err(error) => errors.push(error),
            }
        }
        if let Some(first_error) = errors.into_iter().min_by_key(|error| error.row_index) {
            return Err(first_error);
        }
        Ok(join_rows(&columns, batch.row_count, &self.separators[0], &self.null))
    }

    fn create_writer(&self) -> Result<Box<dyn Writer>> {
        Ok(Box::new(ConcatWriter::new(self.header.clone())))
    }
}

/// Returns true if `write_float` formats all `values` exactly and as numbers: they are finite and not negative zero.
fn are_plain_floats(values: &[f64]) -> bool {
    values
        .iter()
        .fold(true, |all_plain, value| all_plain & value.is_finite() & (value.to_bits() != (-0.0_f64).to_bits()))
}

/// Returns true if any byte of `strings` is special. The loop has no early exit, so that it is vectorized.
#[inline]
fn has_special_byte(strings: &StringColumn, is_special: impl Fn(u8) -> bool) -> bool {
    strings.buffer().bytes().fold(false, |found, byte| found | is_special(byte))
}
