//! The sink that writes an export to numbered files, and splits them at row boundaries.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::gzip::GzipEncoder;
use super::settings::ExportSettings;
use crate::encode::{Encoder, Part, Writer};
use crate::error::{Error, Result};
use crate::output::{Chunk, ChunkFile, Sink};

pub struct FileSink {
    encoder: Arc<dyn Encoder>,
    gzip: bool,
    max_size: u64,
    /// The directory of the single file of an empty result, or `None` if no such file is written.
    empty_result_directory: Option<String>,
    /// The open files, keyed by directory.
    open_files: BTreeMap<String, OpenFile>,
    file_count: u64,
    is_closing: bool,
}

struct OpenFile {
    metadata: ChunkFile,
    writer: Box<dyn Writer>,
    gzip: Option<GzipEncoder>,
    /// The number of rows that are written but not yet in a chunk.
    pending_row_count: usize,
}

impl FileSink {
    pub fn new(encoder: Arc<dyn Encoder>, settings: &ExportSettings, empty_result_directory: String) -> Self {
        Self {
            encoder,
            gzip: settings.gzip,
            max_size: settings.max_file_size.unwrap_or(u64::MAX),
            empty_result_directory: settings.write_on_empty.then_some(empty_result_directory),
            open_files: BTreeMap::new(),
            file_count: 0,
            is_closing: false,
        }
    }

    pub fn write(&mut self, directory: &str, part: Part, out: &mut Vec<Chunk>) -> Result<()> {
        let mut rest = Some(part);
        while let Some(mut part) = rest {
            let max_size = self.max_size;
            let file = self.get_or_open_file(directory)?;
            rest = part.split_off(max_size.saturating_sub(file.writer.get_size()));
            file.pending_row_count += part.count_rows();
            file.writer.write(part)?;
            if file.writer.get_size() >= max_size { self.close_file(directory, out)? } else { file.emit_chunk(out)? }
        }
        Ok(())
    }

    pub fn iter_open_directories(&self) -> impl ExactSizeIterator<Item = &String> {
        self.open_files.keys()
    }

    /// Emits the rows that the writer for `directory` has buffered, and keeps its file open.
    pub fn flush(&mut self, directory: &str, out: &mut Vec<Chunk>) -> Result<()> {
        let Some(file) = self.open_files.get_mut(directory) else { return Ok(()) };
        file.writer.flush()?;
        file.emit_chunk(out)
    }

    pub fn close_file(&mut self, directory: &str, out: &mut Vec<Chunk>) -> Result<()> {
        let Some(mut file) = self.open_files.remove(directory) else { return Ok(()) };
        file.writer.finish()?;
        file.metadata.is_last = true;
        file.emit_chunk(out)
    }

    fn get_or_open_file(&mut self, directory: &str) -> Result<&mut OpenFile> {
        if !self.open_files.contains_key(directory) {
            let metadata = ChunkFile { index: self.file_count, directory: directory.to_owned(), is_last: false };
            let gzip = self.gzip.then(GzipEncoder::new);
            self.open_files.insert(
                directory.to_owned(),
                OpenFile { metadata, writer: self.encoder.create_writer()?, gzip, pending_row_count: 0 },
            );
            self.file_count += 1;
        }
        Ok(self.open_files.get_mut(directory).expect("the file was inserted above"))
    }
}

impl OpenFile {
    fn emit_chunk(&mut self, out: &mut Vec<Chunk>) -> Result<()> {
        let mut bytes = self.writer.take_bytes();
        if let Some(gzip) = &mut self.gzip {
            bytes = gzip.write(&bytes, self.metadata.is_last).map_err(Error::internal)?;
        }
        if self.metadata.is_last || self.pending_row_count > 0 || !bytes.is_empty() {
            Chunk {
                row_count: std::mem::take(&mut self.pending_row_count),
                file: Some(self.metadata.clone()),
                buffers: vec![bytes],
            }
            .append_to(out);
        }
        Ok(())
    }
}

impl Sink for FileSink {
    fn push(&mut self, part: Part, out: &mut Vec<Chunk>) -> Result<()> {
        self.write("", part, out)
    }

    fn drain(&mut self, out: &mut Vec<Chunk>) -> Result<()> {
        if !self.is_closing {
            return Ok(());
        }
        if let Some(directory) = self.empty_result_directory.take()
            && self.file_count == 0
        {
            self.get_or_open_file(&directory)?;
        }
        let directories: Vec<String> = self.iter_open_directories().cloned().collect();
        directories.iter().try_for_each(|directory| self.close_file(directory, out))
    }

    fn close(&mut self) {
        self.is_closing = true;
    }
}
