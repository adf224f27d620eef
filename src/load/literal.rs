//! Encodes staged rows as JSON for an SQL string literal. One literal is planned much faster than a `VALUES` list.

use crate::decode::batch::{Batch, Column, Values};
use crate::encode::{write_exact_float, write_int, write_list, write_string};
use crate::error::Result;

/// Appends one line for each row: a JSON array of cells that can be cast to varchar, with its apostrophes doubled.
pub fn write_literal_rows(out: &mut Vec<u8>, batch: &Batch) -> Result<()> {
    let mut json = Vec::new();
    let mut nested_json = Vec::new();
    for row in 0..batch.row_count {
        write_list(&mut json, *b"[]", &batch.columns, |json, column| {
            if column.is_null(row) || !matches!(column.values, Values::Array { .. } | Values::Row(_)) {
                return write_value(json, column, row);
            }
            nested_json.clear();
            write_list(&mut nested_json, *b"[]", [column], |nested_json, column| {
                write_value(nested_json, column, row)
            })?;
            write_string(json, &String::from_utf8_lossy(&nested_json));
            Ok(())
        })?;
        json.push(b'\n');
    }
    for segment in json.split_inclusive(|byte| *byte == b'\'') {
        out.extend_from_slice(segment);
        if segment.ends_with(b"'") {
            out.push(b'\'');
        }
    }
    Ok(())
}

fn write_value(out: &mut Vec<u8>, column: &Column, index: usize) -> Result<()> {
    match &column.values {
        _ if column.is_null(index) => out.extend_from_slice(b"null"),
        Values::Bool(values) => write_int(out, values[index].into()),
        Values::Int(values) => write_int(out, values[index]),
        // As a JSON number, the engine would parse and format it once more.
        Values::Float(values) => {
            out.push(b'"');
            write_exact_float(out, values[index]);
            out.push(b'"');
        }
        Values::Text(strings) => write_string(out, strings.get(index)),
        Values::Array { offsets, items } => {
            write_list(out, *b"[]", offsets.get_range(index), |out, item| write_value(out, items, item))?;
        }
        Values::Row(fields) => write_list(out, *b"[]", fields, |out, field| write_value(out, field, index))?,
        Values::Json(_) | Values::Map { .. } => unreachable!("no type is staged as JSON or as a map"),
    }
    Ok(())
}
