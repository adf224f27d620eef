//! Tests of decoding pages into batches.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

use super::batch::{Batch, Values};
use super::binary::{BinaryPages, ValueFormat};
use super::json::decode_page;
use super::segment::decompress_segment;
use super::{BATCH_ROWS, NestedValueMode};
use crate::error::{Code, Result};
use crate::protocol::segments::{SegmentEncoding, SegmentMetadata};
use crate::protocol::types::{Field, Kind, SqlType};

/// Parses `columns` in the syntax of a table definition: `a bigint, b varchar`.
pub fn parse_fields(columns: &str) -> Vec<Field> {
    let Kind::Row(fields) = SqlType::parse(&format!("row({columns})")).unwrap().kind else { panic!("{columns}") };
    fields
}

pub fn decode_batches(columns: &str, page: impl AsRef<[u8]>) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();
    decode_page(page.as_ref(), &parse_fields(columns), NestedValueMode::Parsed, &mut |batch| {
        batches.push(batch.clone());
        Ok(())
    })?;
    Ok(batches)
}

/// Returns the `binaryData` JSON of one binary page with one column.
fn create_binary_data(row_count: u32, encoding: &str, block: &[u8]) -> String {
    let encode_count = |count: usize| (count as u32).to_le_bytes();
    let body = [&encode_count(1), &encode_count(encoding.len()), encoding.as_bytes(), &row_count.to_le_bytes(), block]
        .concat();
    let page =
        [&row_count.to_le_bytes()[..], &[0], &encode_count(body.len()), &encode_count(body.len()), &[0; 8], &body]
            .concat();
    format!("[\"{}\"]", BASE64_STANDARD.encode(page))
}

#[test]
fn decodes_64_bit_integers_and_nulls() {
    let [batch] = &decode_batches("n bigint", "[[-9223372036854775808],[null],[9007199254740993]]").unwrap()[..] else {
        panic!()
    };
    assert_eq!(batch.columns[0].values, Values::Int(vec![i64::MIN, 0, 9_007_199_254_740_993]));
    assert_eq!([0, 1, 2].map(|row| batch.columns[0].is_null(row)), [false, true, false]);
    assert_eq!(decode_batches("n bigint", "[[9223372036854775808]]").unwrap_err().code, Code::MalformedReply);
}

#[test]
fn decodes_prestodb_json_strings_like_trino_nested_values() {
    let columns = "m map(varchar, array(row(x double, y varchar)))";
    let stringified = serde_json::json!([[
        serde_json::json!({ "k": serde_json::json!([r#"[ "NaN", "é" ]"#, null]).to_string() }).to_string()
    ]]);
    let format_batches = |page: &str| format!("{:?}", decode_batches(columns, page).unwrap());
    assert_eq!(format_batches(&stringified.to_string()), format_batches(r#"[[{"k":[["NaN","é"],null]}]]"#));
}

#[test]
fn splits_long_page_and_reports_page_relative_row_number() {
    let create_page = |last: &str| format!("[{}{last}]", "[1],".repeat(BATCH_ROWS + 10));
    let sizes: Vec<usize> =
        decode_batches("n integer", create_page("[2]")).unwrap().iter().map(|batch| batch.row_count).collect();
    assert_eq!(sizes, [BATCH_ROWS, 11]);
    let message = decode_batches("n integer", create_page("[true]")).unwrap_err().add_row_to_message().message.clone();
    assert!(message.starts_with(&format!("row {}, column \"n\"", BATCH_ROWS + 11)), "{message}");
}

#[test]
fn rejects_truncated_page_and_wrong_column_count() {
    let page = r#"[[1,"a"],[2,"b"]]"#;
    let truncated = (0..page.len()).map(|end| &page[..end]);
    for malformed in truncated.chain(["[[1]]", r#"[[1,"a",2]]"#, r#"[[1,"a"]] x"#]) {
        assert_eq!(
            decode_batches("n integer, s varchar", malformed).unwrap_err().code,
            Code::MalformedReply,
            "{malformed}"
        );
    }
}

#[test]
fn decodes_binary_page_to_same_values_as_json() {
    // The second of the three rows is NULL, so the block has no value for it.
    let block = [&[1, 0b0100_0000][..], &(-150_i64).to_le_bytes(), &7_i64.to_le_bytes()].concat();
    let list = create_binary_data(3, "LONG_ARRAY", &block);
    let parse_pages =
        |limit| BinaryPages::parse(list.as_bytes(), &parse_fields("d decimal(5,2)"), &ValueFormat::default(), limit);
    let mut pages = parse_pages(usize::MAX).unwrap();
    let column = &pages.next_batch().unwrap().unwrap().columns[0];
    let Values::Text(strings) = &column.values else { panic!() };
    assert_eq!((strings.get(0), column.is_null(1), strings.get(2)), ("-1.50", true, "0.07"));
    assert_eq!(parse_pages(10).err().unwrap().code, Code::PageTooLarge);
}

#[test]
fn decompresses_segment_only_if_it_has_uncompressed_size() {
    let rows = Bytes::from("[[1]]".repeat(50));
    let create_metadata = |size| SegmentMetadata { uncompressed_size: size, ..SegmentMetadata::default() };
    let zstd = (SegmentEncoding::Zstd, Bytes::from(zstd::bulk::compress(&rows, 1).unwrap()));
    for (encoding, stored) in [zstd, (SegmentEncoding::Lz4, lz4_flex::block::compress(&rows).into())] {
        assert_eq!(decompress_segment(stored.clone(), encoding, &create_metadata(Some(rows.len()))).unwrap(), rows);
        assert_eq!(decompress_segment(rows.clone(), encoding, &create_metadata(None)).unwrap(), rows);
        assert!(decompress_segment(stored, encoding, &create_metadata(Some(rows.len() + 1))).is_err());
    }
}
