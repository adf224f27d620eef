//! Finds the delimiter and the header line of a CSV file, from its first records.

use super::cells::locate_read_error;
use super::records::RecordReader;
use crate::error::{Error, Result};
use crate::load::names::NameIndex;
use crate::load::sources::row::SourceContext;
use crate::load::spec::CsvReadOptions;

const SAMPLE_RECORD_COUNT: usize = 100;

pub struct CsvLayout {
    pub delimiter: char,
    /// The index of the header among the records, or `None` if the file has no header.
    pub header_index: Option<usize>,
}

/// The first records of a file, as they are split at one delimiter.
struct RecordSample {
    delimiter: char,
    records: Vec<RecordShape>,
    /// The error that ended the sample early.
    error: Option<Error>,
}

struct RecordShape {
    line_number: u64,
    cell_count: usize,
    non_empty_count: usize,
    /// The number of cells that are the name of a column.
    match_count: usize,
    /// Whether a blank line, a row of empty cells or Excel's `sep=` line precedes the record.
    follows_blank_line: bool,
}

/// `column_count` is the number of cells in a record, if the file has no header.
pub fn find_layout(
    path: &str,
    options: &CsvReadOptions,
    context: &SourceContext,
    name_index: &NameIndex,
    column_count: usize,
) -> Result<CsvLayout> {
    let mut samples = Vec::new();
    for delimiter in &options.delimiters {
        samples.push(read_sample(
            RecordReader::open(path, options.encoding.as_deref(), *delimiter)?,
            *delimiter,
            name_index,
        ));
    }
    let layout = match (options.header, &context.fields) {
        (Some(false), _) => find_delimiter(&samples, column_count),
        (_, Some(_)) => find_header_by_names(&samples, name_index),
        (_, None) => find_header_by_shape(&samples, options.header.is_some()),
    };
    layout.map_err(|error| samples.swap_remove(0).error.unwrap_or(error))
}

fn read_sample(mut reader: RecordReader, delimiter: char, name_index: &NameIndex) -> RecordSample {
    let mut sample = RecordSample { delimiter, records: Vec::new(), error: None };
    let mut next_line_number = 1;
    let mut follows_blank_line = false;
    while sample.records.len() < SAMPLE_RECORD_COUNT {
        match reader.read_record() {
            Ok(true) => {}
            Ok(false) => break,
            Err(error) => {
                sample.error = Some(locate_read_error(error, &reader, &[]));
                break;
            }
        }
        let cells: Vec<_> = (0..reader.count_cells()).map(|index| reader.get_cell(index)).collect();
        let non_empty_count =
            cells.iter().filter(|cell| cell.as_ref().is_none_or(|cell| !cell.text.trim().is_empty())).count();
        sample.records.push(RecordShape {
            line_number: reader.get_line_number(),
            cell_count: cells.len(),
            non_empty_count,
            match_count: cells.iter().flatten().filter(|cell| name_index.find_index(&cell.text).is_some()).count(),
            follows_blank_line: follows_blank_line || reader.get_line_number() > next_line_number,
        });
        follows_blank_line = non_empty_count == 0 || reader.get_raw_cell(0).starts_with("sep=");
        let inner_line_count: usize = cells.iter().flatten().map(|cell| cell.text.matches('\n').count()).sum();
        next_line_number = reader.get_line_number() + inner_line_count as u64 + 1;
    }
    sample
}

/// For a file without a header, the number of columns tells the delimiter.
fn find_delimiter(samples: &[RecordSample], column_count: usize) -> Result<CsvLayout> {
    let has_column_count =
        |sample: &&RecordSample| sample.records.first().is_some_and(|record| record.cell_count == column_count);
    let candidates: Vec<&RecordSample> = samples.iter().filter(has_column_count).collect();
    if column_count > 1 && candidates.len() > 1 {
        return Err(create_delimiter_error(candidates[0], candidates[1], 0));
    }
    let sample = if column_count > 1 { candidates.first().copied() } else { None };
    Ok(CsvLayout { delimiter: sample.unwrap_or(&samples[0]).delimiter, header_index: None })
}

/// The header is the first record that has the most column names.
fn find_header_by_names(samples: &[RecordSample], name_index: &NameIndex) -> Result<CsvLayout> {
    let mut best = None;
    let mut best_match_count = 0;
    for sample in samples {
        for (index, record) in sample.records.iter().enumerate() {
            if record.match_count > best_match_count {
                best_match_count = record.match_count;
                best = Some((sample, index));
            }
        }
    }
    let Some((sample, index)) = best else {
        let names = name_index.format_names();
        return Err(create_header_error(format!(
            "no line of the first {SAMPLE_RECORD_COUNT} is a header with a name among {names}"
        )));
    };
    if !has_only_titles_above(&sample.records[..=index]) {
        let line_number = sample.records[index].line_number;
        return Err(create_header_error(format!(
            "line {line_number} has column names, but the lines above it could be data"
        )));
    }
    Ok(CsvLayout { delimiter: sample.delimiter, header_index: Some(index) })
}

/// The last of `records` is the header. One title may be as wide as the header, if a blank line separates the two.
fn has_only_titles_above(records: &[RecordShape]) -> bool {
    let [titles @ .., header] = records else { return true };
    let wide_count = titles.iter().filter(|title| title.non_empty_count >= header.non_empty_count).count();
    let is_header_of_next = |[record, next]: &[RecordShape; 2]| {
        record.non_empty_count > 0
            && record.match_count == record.non_empty_count
            && next.non_empty_count > 0
            && !next.follows_blank_line
    };
    wide_count <= usize::from(header.follows_blank_line) && !titles.array_windows().any(is_header_of_next)
}

/// Without column names, the delimiter is the one that splits all records into the same number of cells.
fn find_header_by_shape(samples: &[RecordSample], is_header_certain: bool) -> Result<CsvLayout> {
    let candidates: Vec<(&RecordSample, usize)> =
        samples.iter().filter_map(|sample| Some((sample, skip_titles(&sample.records)?))).collect();
    let is_rectangular = |(sample, index): &&(&RecordSample, usize)| {
        let records = &sample.records[*index..];
        records.iter().all(|record| record.cell_count == records[0].cell_count || record.non_empty_count == 0)
    };
    let mut rectangular: Vec<_> = candidates.iter().filter(is_rectangular).collect();
    rectangular.sort_by_key(|(_, index)| *index);
    if let [(first, first_index), (second, second_index), ..] = rectangular[..]
        && first_index == second_index
    {
        return Err(create_delimiter_error(first, second, *first_index));
    }
    if let Some((sample, index)) = rectangular.first().copied().or(candidates.first()) {
        if !is_header_certain
            && sample.records.get(index + 1).is_some_and(|next| next.follows_blank_line || next.non_empty_count == 0)
        {
            let line_number = sample.records[*index].line_number;
            return Err(Error::malformed_source(format!("line {line_number} could be a title or the header"))
                .with_option("csv.header")
                .with_hint("remove the title, or set csv.header to true"));
        }
        return Ok(CsvLayout { delimiter: sample.delimiter, header_index: Some(*index) });
    }
    // The file has one column, or starts with a title. With the delimiter that yields the most cells, a title causes
    // an error about the cell count.
    let count_data_cells = |sample: &&RecordSample| sample.records.iter().skip(1).map(|record| record.cell_count).min();
    let sample = samples.iter().rev().max_by_key(count_data_cells).unwrap_or(&samples[0]);
    let header_index = sample.records.iter().position(|record| record.non_empty_count > 0);
    header_index.ok_or_else(|| create_header_error("the file has no header".into()))?;
    Ok(CsvLayout { delimiter: sample.delimiter, header_index })
}

/// Returns the index of the first record with several values, if the records above it can only be titles.
fn skip_titles(records: &[RecordShape]) -> Option<usize> {
    let index = records.iter().position(|record| record.non_empty_count > 1)?;
    (index == 0 || records[index].follows_blank_line).then_some(index)
}

fn create_header_error(message: String) -> Error {
    Error::malformed_source(message)
        .with_option("csv.header")
        .with_hint("if the file has no header, set csv.header to false")
}

fn create_delimiter_error(first: &RecordSample, second: &RecordSample, index: usize) -> Error {
    let line_number = first.records[index].line_number;
    Error::malformed_source(format!(
        "line {line_number} could be split at {:?} or at {:?}",
        first.delimiter, second.delimiter
    ))
    .with_option("csv.delimiter")
    .with_hint("set csv.delimiter")
}
