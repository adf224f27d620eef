//! Distributes rows to Hive-style `column=value` directories, with bounded memory and few open files.
//!
//! Rows are buffered up to `MAX_BUFFERED_BYTES`, and then written one partition at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::file_sink::FileSink;
use crate::decode::batch::Batch;
use crate::encode::{Encoder, Part, format_scalar};
use crate::error::{Error, Result};
use crate::output::{Chunk, Sink};
use crate::protocol::types::{Field, Kind};

const MAX_BUFFERED_BYTES: usize = 48 << 20;
/// An upload buffers several megabytes for each open file.
const MAX_OPEN_FILES: usize = 8;
const ROWS_PER_PART: usize = 4096;
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// The index and escaped name of each partition column.
pub struct PartitionKeys(Vec<(usize, String)>);

/// The encoder of a partitioned export. It passes batches through, and the sink encodes them.
pub struct PassthroughEncoder;

/// The index of a buffered batch, and the index of a row in it.
type RowRef = (u32, u32);

pub struct PartitionSink {
    keys: PartitionKeys,
    stored_fields: Vec<Field>,
    encoder: Arc<dyn Encoder>,
    files: FileSink,
    /// The buffered batches without the partition columns, each with the index of its first row in the result.
    batches: Vec<(u64, Batch)>,
    buffered_bytes: usize,
    /// The rows that remain to be written, keyed by directory.
    row_refs: BTreeMap<String, Vec<RowRef>>,
    row_count: u64,
    is_flushing: bool,
    is_closing: bool,
}

impl PartitionKeys {
    pub fn new(fields: &[Field], names: &[String]) -> Result<Self> {
        let mut keys = Self(Vec::new());
        for name in names {
            let create_error = |problem: &str| {
                Error::invalid_option(format!("partitionBy names {name:?}, {problem}")).with_option("partitionBy")
            };
            let mut candidates = fields.iter().enumerate().filter(|(_, field)| field.name.eq_ignore_ascii_case(name));
            let (index, field) =
                candidates.next().ok_or_else(|| create_error("which is not a column of the result"))?;
            if candidates.next().is_some() || keys.has_column(index) {
                return Err(create_error("which occurs more than once in partitionBy or in the result"));
            }
            if matches!(field.ty.kind, Kind::Array(_) | Kind::Map(..) | Kind::Row(_)) {
                return Err(create_error("but an array, map or row cannot be a partition column"));
            }
            if keys.0.len() + 1 == fields.len() {
                return Err(create_error("which leaves no column to store in the files"));
            }
            let mut escaped = String::new();
            // Hive finds only directories whose column name is lowercase.
            escape_path_segment(&mut escaped, &name.to_lowercase());
            keys.0.push((index, escaped));
        }
        Ok(keys)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn has_column(&self, column: usize) -> bool {
        self.0.iter().any(|(index, _)| *index == column)
    }

    pub fn get_stored_fields(&self, fields: &[Field]) -> Vec<Field> {
        self.remove_key_columns(fields.to_vec())
    }

    fn remove_key_columns<T>(&self, columns: Vec<T>) -> Vec<T> {
        columns
            .into_iter()
            .enumerate()
            .filter(|(index, _)| !self.has_column(*index))
            .map(|(_, column)| column)
            .collect()
    }

    pub fn get_null_directory(&self) -> String {
        self.0.iter().map(|(_, name)| format!("{name}={NULL_PARTITION}/")).collect()
    }

    fn write_directory(&self, directory: &mut String, batch: &Batch, row: usize) -> Result<()> {
        for (index, name) in &self.0 {
            directory.extend([name, "="]);
            match &batch.columns[*index] {
                column if column.is_null(row) => directory.push_str(NULL_PARTITION),
                column => match &*format_scalar(column, row)? {
                    text @ ("" | "\\N" | NULL_PARTITION) => {
                        let problem = format!("Hive cannot distinguish the partition value {text:?} from NULL");
                        let hint = format!("select a different value, or nullif({name}, '{text}')");
                        return Err(Error::unrepresentable(problem).with_hint(&hint).with_position(row, name));
                    }
                    text => escape_path_segment(directory, text),
                },
            }
            directory.push('/');
        }
        Ok(())
    }
}

/// Applies Hive's path escaping, and also escapes characters that Windows rejects in a name or strips from its end.
fn escape_path_segment(out: &mut String, text: &str) {
    for (index, c) in text.char_indices() {
        let is_special = c.is_ascii_control() || "\"#%'*/:=?\\{}[]^<>|".contains(c);
        if is_special || (index + 1 == text.len() && matches!(c, '.' | ' ')) {
            out.push_str(percent_encoding::percent_encode_byte(c as u8));
        } else {
            out.push(c);
        }
    }
}

impl Encoder for PassthroughEncoder {
    fn encode(&self, batch: &Batch) -> Result<Part> {
        Ok(Part::Unencoded(batch.clone()))
    }
}

impl PartitionSink {
    pub fn new(keys: PartitionKeys, stored_fields: Vec<Field>, encoder: Arc<dyn Encoder>, files: FileSink) -> Self {
        Self {
            keys,
            stored_fields,
            encoder,
            files,
            batches: Vec::new(),
            buffered_bytes: 0,
            row_refs: BTreeMap::new(),
            row_count: 0,
            is_flushing: false,
            is_closing: false,
        }
    }

    fn write_partition(&mut self, directory: &str, row_refs: &[RowRef], out: &mut Vec<Chunk>) -> Result<()> {
        let mut batch = Batch::new(&self.stored_fields);
        for row_refs in row_refs.chunks(ROWS_PER_PART) {
            batch.clear();
            batch.row_count = row_refs.len();
            for (index, column) in batch.columns.iter_mut().enumerate() {
                for (batch_index, row) in row_refs {
                    column.push_from(&self.batches[*batch_index as usize].1.columns[index], *row as usize);
                }
            }
            let part = self.encoder.encode(&batch).map_err(|error| {
                error.map_row_index(|index| {
                    let (batch_index, row) = row_refs[index];
                    let (row_offset, _) = self.batches[batch_index as usize];
                    row_offset + u64::from(row)
                })
            })?;
            self.files.write(directory, part, out)?;
        }
        if self.is_closing || self.files.iter_open_directories().len() > MAX_OPEN_FILES {
            self.files.close_file(directory, out)
        } else {
            self.files.flush(directory, out)
        }
    }
}

impl Sink for PartitionSink {
    fn push(&mut self, part: Part, _: &mut Vec<Chunk>) -> Result<()> {
        let Part::Unencoded(batch) = part else {
            return Err(Error::internal("PartitionSink expected an unencoded batch"));
        };
        let mut directory = String::new();
        for row in 0..batch.row_count {
            directory.clear();
            self.keys
                .write_directory(&mut directory, &batch, row)
                .map_err(|error| error.offset_row_index(self.row_count))?;
            let row_ref = (self.batches.len() as u32, row as u32);
            if let Some(row_refs) = self.row_refs.get_mut(&directory) {
                row_refs.push(row_ref);
            } else {
                self.buffered_bytes += directory.len() + size_of::<(String, Vec<RowRef>)>();
                self.row_refs.insert(directory.clone(), vec![row_ref]);
            }
        }
        let batch = Batch { row_count: batch.row_count, columns: self.keys.remove_key_columns(batch.columns) };
        self.buffered_bytes += batch.estimate_size() + batch.row_count * size_of::<RowRef>();
        let row_offset = self.row_count;
        self.row_count += batch.row_count as u64;
        self.batches.push((row_offset, batch));
        Ok(())
    }

    fn drain(&mut self, out: &mut Vec<Chunk>) -> Result<()> {
        if !self.is_flushing && (self.is_closing || self.buffered_bytes > MAX_BUFFERED_BYTES) {
            self.is_flushing = true;
            // With sorted input these partitions are complete, so closing them frees slots for the next ones.
            let idle_directories: Vec<String> = self
                .files
                .iter_open_directories()
                .filter(|directory| !self.row_refs.contains_key(*directory))
                .cloned()
                .collect();
            idle_directories.iter().try_for_each(|directory| self.files.close_file(directory, out))?;
        }
        while self.is_flushing && out.len() < MAX_OPEN_FILES {
            match self.row_refs.pop_first() {
                Some((directory, row_refs)) => self.write_partition(&directory, &row_refs, out)?,
                None => {
                    self.batches = Vec::new();
                    self.buffered_bytes = 0;
                    self.is_flushing = false;
                }
            }
        }
        if self.is_flushing { Ok(()) } else { self.files.drain(out) }
    }

    fn close(&mut self) {
        self.is_closing = true;
        self.files.close();
    }
}
