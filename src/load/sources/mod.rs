//! Parses each kind of source to rows of untyped values.

mod arrow;
mod csv;
pub mod json;
mod lines;
mod pages;
mod row;
mod text;

use std::collections::VecDeque;

use tokio_util::sync::CancellationToken;

use self::pages::PageSource;
use self::row::FileSource;
pub use self::row::{RowConsumer, SourceContext, SourceHeader};
use super::spec::{FileFormat, FileSpec, SourceSpec, parse_fields};
use crate::error::{Error, Result};

pub enum SourceReader {
    Files(FileSequence),
    Rows { row_count: u64 },
    Pages(PageSource),
}

pub struct FileSequence {
    context: SourceContext,
    /// The first of these is the file that is being read.
    remaining_files: VecDeque<FileSpec>,
    open_source: Option<Box<dyn FileSource>>,
}

/// Returns true if the values of `source` come from JavaScript objects.
pub fn is_javascript(source: &SourceSpec) -> bool {
    match source {
        SourceSpec::Files { files } => files.iter().any(FileSpec::has_serialized_rows),
        SourceSpec::Rows { .. } => true,
        SourceSpec::Pages { .. } => false,
    }
}

impl SourceReader {
    pub fn new(source: &SourceSpec, context: SourceContext) -> Result<Self> {
        Ok(match source {
            SourceSpec::Files { files } => Self::Files(FileSequence::new(files.clone(), context)),
            SourceSpec::Rows { .. } => Self::Rows { row_count: 0 },
            SourceSpec::Pages { columns } => Self::Pages(PageSource::new(parse_fields(columns)?)),
        })
    }

    pub fn is_reading_files(&self) -> bool {
        matches!(self, Self::Files(_))
    }

    /// Reads `input`, or about one batch of the files. Returns false at the end of the source.
    pub fn read_rows(
        &mut self,
        input: Option<&[u8]>,
        consumer: &mut dyn RowConsumer,
        stop: &CancellationToken,
    ) -> Result<bool> {
        match self {
            Self::Files(files) => return files.read_rows(consumer, stop),
            Self::Rows { row_count } => lines::read_serialized_rows(input.unwrap_or_default(), row_count, consumer)?,
            Self::Pages(pages) => pages.read_page(input, consumer)?,
        }
        Ok(input.is_some())
    }
}

impl FileSequence {
    pub fn new(files: Vec<FileSpec>, context: SourceContext) -> Self {
        Self { context, remaining_files: files.into(), open_source: None }
    }

    /// Reads about one batch. Returns false after the last file.
    pub fn read_rows(&mut self, consumer: &mut dyn RowConsumer, stop: &CancellationToken) -> Result<bool> {
        row::check_stopped(stop)?;
        let Some(file) = self.remaining_files.front() else { return Ok(false) };
        let add_file_name = |error: Error| match &file.name {
            Some(name) => error.with_prefix(&format!("{name}: ")),
            None => error,
        };
        let source = match &mut self.open_source {
            Some(source) => source,
            None => self.open_source.insert(open_file(file, &self.context, consumer).map_err(add_file_name)?),
        };
        if !source.read_rows(consumer, stop).map_err(add_file_name)? {
            self.open_source = None;
            self.remaining_files.pop_front();
        }
        Ok(!self.remaining_files.is_empty())
    }
}

/// Opens `file`, and passes its header to `consumer`.
fn open_file(file: &FileSpec, context: &SourceContext, consumer: &mut dyn RowConsumer) -> Result<Box<dyn FileSource>> {
    let source: Box<dyn FileSource> = match &file.format {
        FileFormat::Csv { options } => Box::new(csv::CsvSource::open(file, options, context)?),
        FileFormat::Jsonl => Box::new(lines::LineSource::open(&file.path, json::Dialect::Plain)?),
        FileFormat::Rows => Box::new(lines::LineSource::open(&file.path, json::Dialect::Serialized)?),
        FileFormat::Parquet => Box::new(arrow::ArrowSource::open_parquet(&file.path, context.fields.is_some())?),
        FileFormat::Arrow => Box::new(arrow::ArrowSource::open_ipc(&file.path)?),
    };
    let (position, header) = source.get_header();
    let header =
        SourceHeader { format: Some(file.format.clone()), partition_values: file.partition_values.clone(), ..header };
    consumer.start_source(header).map_err(|error| error.with_prefix(&position))?;
    Ok(source)
}
