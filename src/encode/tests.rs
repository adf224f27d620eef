//! Round-trip tests of each format, with an independent reader where one exists.

use arrow_array::RecordBatch;
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use serde_json::{Value, json};

use super::format::Format;
use crate::decode::tests::{decode_batches, parse_fields};
use crate::error::{Code, Result};

fn encode_rows(format: &Value, columns: &str, rows: &Value) -> Result<Vec<u8>> {
    let encoder = serde_json::from_value::<Format>(format.clone())
        .unwrap()
        .create_encoder(&parse_fields(columns), &Default::default())?;
    let mut writer = encoder.create_writer()?;
    decode_batches(columns, rows.to_string())?.iter().try_for_each(|batch| writer.write(encoder.encode(batch)?))?;
    writer.finish()?;
    Ok(writer.take_bytes())
}

fn encode_text(format: &Value, columns: &str, rows: &Value) -> String {
    String::from_utf8(encode_rows(format, columns, rows).unwrap()).unwrap()
}

pub fn create_csv_format(delimiter: char, quote_text: bool, newline: &str) -> Value {
    let options = json!({ "delimiter": delimiter, "header": true, "null": "NULL", "quoteText": quote_text, "newline": newline, "spreadsheet": false });
    json!({ "format": "csv", "options": options })
}

/// Returns rows of two strings and an integer. Odd seeds produce only plain text, which takes the fast path.
fn generate_special_rows(seed: u64) -> Vec<(String, String, i64)> {
    const FRAGMENTS: [&str; 14] =
        ["a", "é", "😀", " ", ",", ";", "\t", "\"", "\r", "\n", "\\", "\0", "\u{feff}", "NULL"];
    let mut rng = fastrand::Rng::with_seed(seed);
    let fragment_count = if seed.is_multiple_of(2) { FRAGMENTS.len() } else { 4 };
    let generate_text =
        |rng: &mut fastrand::Rng| (0..rng.usize(..5)).map(|_| FRAGMENTS[rng.usize(..fragment_count)]).collect();
    (0..50).map(|_| (generate_text(&mut rng), generate_text(&mut rng), rng.i64(..) >> rng.u32(..64))).collect()
}

const SPECIAL_COLUMNS: &str = r#""a,""b" varchar, s varchar, n bigint"#;

#[test]
fn csv_round_trips_special_characters_under_all_options() {
    let formats = [
        (json!({ "format": "classic" }), b','),
        (create_csv_format(',', true, "\n"), b','),
        (create_csv_format(';', false, "\r\n"), b';'),
        (create_csv_format('\t', false, "\n"), b'\t'),
    ];
    for (seed, (format, delimiter)) in (0..40).flat_map(|seed| formats.iter().map(move |format| (seed, format))) {
        let rows = generate_special_rows(seed);
        let bytes = encode_rows(format, SPECIAL_COLUMNS, &json!(rows)).unwrap();
        let mut reader = csv::ReaderBuilder::new().delimiter(*delimiter).from_reader(&bytes[..]);
        assert_eq!(reader.headers().unwrap(), vec!["a,\"b", "s", "n"]);
        assert_eq!(
            reader.deserialize().collect::<csv::Result<Vec<(String, String, i64)>>>().unwrap(),
            rows,
            "seed {seed}"
        );
    }
}

#[test]
fn csv_distinguishes_null_from_text_and_writes_nested_values_as_json() {
    let rows = json!([[null, [1, null]], ["NULL", null], ["", []]]);
    let written = encode_text(&create_csv_format(',', false, "\n"), "s varchar, a array(integer)", &rows);
    assert_eq!(written, "s,a\nNULL,\"[1,null]\"\n\"NULL\",NULL\n\"\",[]\n");
}

#[test]
fn jsonl_round_trips_special_characters() {
    for seed in 0..40 {
        let rows = generate_special_rows(seed);
        let written = encode_text(&json!({ "format": "jsonl" }), SPECIAL_COLUMNS, &json!(rows));
        let parsed: Vec<Value> = written.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(parsed, rows.iter().map(|(a, s, n)| json!({ "a,\"b": a, "s": s, "n": n })).collect::<Vec<_>>());
    }
}

#[test]
fn hive_uses_one_separator_per_level_and_rejects_line_breaks() {
    let format = json!({ "format": "hive" });
    let columns = "s varchar, m map(varchar, array(integer))";
    assert_eq!(
        encode_text(&format, columns, &json!([[null, { "k": [1, 2], "l": null }]])),
        "\\N\u{1}k\u{3}1\u{4}2\u{2}l\u{3}\\N\n"
    );
    assert_eq!(encode_rows(&format, columns, &json!([["a\nb", null]])).unwrap_err().code, Code::UnrepresentableValue);
}

#[test]
fn arrow_and_parquet_store_identical_exact_values() {
    use arrow_array::cast::AsArray;
    use arrow_array::types::{Date32Type, Decimal128Type, TimestampMicrosecondType};
    let columns = "d decimal(38,2), day date, at timestamp(6) with time zone, r row(x array(varchar))";
    let rows =
        json!([["-0.05", "1969-12-31", "1970-01-01 01:00:00.000001 +01:00", [["a", null]]], [null, null, null, null]]);
    let encode_as = |format: &str| Bytes::from(encode_rows(&json!({ "format": format }), columns, &rows).unwrap());
    let arrow: RecordBatch =
        arrow_ipc::reader::StreamReader::try_new(&encode_as("arrow")[..], None).unwrap().next().unwrap().unwrap();
    let parquet = ParquetRecordBatchReader::try_new(encode_as("parquet"), 10).unwrap().next().unwrap().unwrap();
    // The fourth column differs only in the name of the list item field.
    assert_eq!(arrow.columns()[..3], parquet.columns()[..3]);
    let get_list_parts = |batch: &RecordBatch| {
        let (_, offsets, items, nulls) = batch.column(3).as_struct().column(0).as_list::<i32>().clone().into_parts();
        (offsets, items, nulls)
    };
    assert_eq!(get_list_parts(&arrow), get_list_parts(&parquet));
    assert_eq!(arrow.column(0).as_primitive::<Decimal128Type>().iter().collect::<Vec<_>>(), [Some(-5), None]);
    assert_eq!(arrow.column(1).as_primitive::<Date32Type>().value(0), -1);
    assert_eq!(arrow.column(2).as_primitive::<TimestampMicrosecondType>().value(0), 1);
}

#[test]
fn rows_reject_unsafe_integer_in_number_mode() {
    let create_format = |bigint: &str| json!({ "format": "rows", "options": { "typed": true, "isJsonSafe": false, "bigint": bigint, "dates": "text", "parsers": [] } });
    let large = json!([[[1]], [[9_007_199_254_740_992_i64]]]);
    let error = encode_rows(&create_format("number"), "a array(bigint)", &large).unwrap_err();
    assert_eq!((error.code, error.row_index), (Code::UnsafeInteger, Some(1)));
    assert!(encode_rows(&create_format("auto"), "a array(bigint)", &large).unwrap().ends_with(b"9007199254740992"));
}

#[test]
fn reports_the_first_row_that_cannot_be_encoded() {
    let rows = json!([["", ""], ["", "\n"], ["\n", ""]]);
    let error = encode_rows(&json!({ "format": "hive" }), "a varchar, b varchar", &rows).unwrap_err();
    assert_eq!(error.row_index, Some(1));
}
