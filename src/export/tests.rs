//! Tests of writing rows to export files.

use std::io::Read;

use serde_json::{Value, json};

use super::create_pipeline;
use crate::decode::tests::{decode_batches, parse_fields};
use crate::encode::tests::create_csv_format;
use crate::error::{Code, Result};

/// The directory and bytes of each file, by file index.
type ExportedFiles = Vec<(String, Vec<u8>)>;

fn run_export(format: Value, overrides: &Value, columns: &str, rows: &Value) -> Result<(ExportedFiles, Option<Value>)> {
    let mut settings = json!({ "gzip": false, "partitionBy": [], "writeOnEmpty": true, "bigquery": false });
    settings.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    let format = serde_json::from_value(format).unwrap();
    let settings = serde_json::from_value(settings).unwrap();
    let (mut pipeline, schema) = create_pipeline(&parse_fields(columns), &format, &settings, &Default::default())?;
    let mut chunks = Vec::new();
    for batch in decode_batches(columns, rows.to_string())? {
        pipeline.sink.push(pipeline.encoder.encode(&batch)?, &mut chunks)?;
    }
    pipeline.sink.close();
    loop {
        let mut drained = Vec::new();
        pipeline.sink.drain(&mut drained)?;
        if drained.is_empty() {
            break;
        }
        chunks.append(&mut drained);
    }
    let mut files = ExportedFiles::new();
    let mut finished_count = 0;
    for chunk in chunks {
        let file = chunk.file.unwrap();
        files.resize(files.len().max(file.index as usize + 1), Default::default());
        files[file.index as usize].0 = file.directory;
        files[file.index as usize].1.extend(chunk.buffers.concat());
        finished_count += usize::from(file.is_last);
    }
    assert_eq!(finished_count, files.len());
    Ok((files, schema))
}

fn export_csv(settings: &Value, columns: &str, rows: &Value) -> ExportedFiles {
    run_export(create_csv_format(',', false, "\n"), settings, columns, rows).unwrap().0
}

fn parse_numbers(csv: impl Read) -> Vec<u32> {
    csv::Reader::from_reader(csv).deserialize().map(|row| row.unwrap()).collect()
}

#[test]
fn splits_files_at_row_boundaries_with_a_header_in_each() {
    let rows: Value = (0..10_000).map(|n| json!([n])).collect();
    let files = export_csv(&json!({ "maxFileSize": 5000, "gzip": true }), "n integer", &rows);
    let actual: Vec<u32> =
        files.iter().flat_map(|(_, bytes)| parse_numbers(flate2::read::GzDecoder::new(&bytes[..]))).collect();
    assert_eq!((files.len(), actual), (10, (0..10_000).collect()));
}

#[test]
fn writes_file_for_empty_result_only_with_write_on_empty() {
    assert_eq!(export_csv(&json!({}), "n integer", &json!([])), [(String::new(), b"n\n".to_vec())]);
    assert_eq!(export_csv(&json!({ "writeOnEmpty": false }), "n integer", &json!([])), []);
}

#[test]
fn partitions_preserve_row_order_and_escape_path_traversal() {
    let rows = json!([["../x", 1], [null, 2], ["a", 3], ["../x", 4], ["..", 5]]);
    let files = export_csv(&json!({ "partitionBy": ["k"] }), "k varchar, n integer", &rows);
    let actual: Vec<_> =
        files.iter().map(|(directory, bytes)| (directory.as_str(), parse_numbers(&bytes[..]))).collect();
    assert_eq!(
        actual,
        [
            ("k=.%2E/", vec![5]),
            ("k=..%2Fx/", vec![1, 4]),
            ("k=__HIVE_DEFAULT_PARTITION__/", vec![2]),
            ("k=a/", vec![3])
        ]
    );
}

#[test]
fn bigquery_export_sanitizes_names_and_matches_its_schema() {
    let export_jsonl =
        |columns, rows: Value| run_export(json!({ "format": "jsonl" }), &json!({ "bigquery": true }), columns, &rows);
    let (files, schema) =
        export_jsonl(r#""1 m" map(integer, bigint)"#, json!([[{ "7": 9_007_199_254_740_993_i64 }]])).unwrap();
    assert_eq!(files[0].1, b"{\"_1_m\":[{\"key\":7,\"value\":\"9007199254740993\"}]}\n");
    let create_int_field = |name| json!({ "name": name, "type": "INT64", "mode": "NULLABLE" });
    assert_eq!(
        schema.unwrap(),
        json!([{ "name": "_1_m", "type": "RECORD", "mode": "REPEATED", "fields": [create_int_field("key"), create_int_field("value")] }])
    );
    assert_eq!(export_jsonl("a array(integer)", json!([[[null]]])).unwrap_err().code, Code::UnrepresentableValue);
}
