//! The bodies of the fuzz targets. An ordinary error is acceptable; a panic or an internal error is a failure.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use presto_stream_client::fuzzing::{
    BinaryPages, Code, DisplayZone, Field, Format, RequiredProbes, Result, RowData, Segment, SqlType,
    StatementResponse, ValueFormat, decode_base64, decode_page, decompress_segment, parse_columns, repair_unicode,
};
use serde_json::{Value, json};

const MAX_PAGE_BYTES: usize = 1 << 20;

fn select_format(selector: u8) -> Format {
    let create_rows_format = |typed, bigint| json!({ "format": "rows", "options": { "typed": typed, "isJsonSafe": false, "bigint": bigint, "dates": if typed { "date" } else { "text" }, "parsers": ["time", "map"] } });
    let formats = [
        json!({ "format": "classic" }),
        create_rows_format(false, "auto"),
        create_rows_format(true, "bigint"),
        json!({ "format": "csv", "options": { "delimiter": ",", "header": true, "null": "", "quoteText": false, "newline": "\n", "spreadsheet": true } }),
        json!({ "format": "hive", "escape": "\\" }),
        json!({ "format": "jsonl" }),
        json!({ "format": "arrow" }),
        json!({ "format": "parquet" }),
    ];
    serde_json::from_value(formats[usize::from(selector) % formats.len()].clone()).unwrap()
}

fn assert_no_internal_error(result: Result<()>) {
    if let Err(error) = result {
        assert_ne!(error.code, Code::InternalError, "{}", error.message);
    }
}

fn decode_json(page: &[u8], fields: &[Field], format: &Format) -> Result<()> {
    let page = &repair_unicode(page).unwrap_or_else(|| page.to_vec());
    let encoder = format.create_encoder(fields, &Default::default())?;
    let mut writer = encoder.create_writer()?;
    let mut row_count = 0;
    decode_page(page, fields, format.get_nested_mode(), &mut |batch| {
        row_count += batch.row_count;
        writer.write(encoder.encode(batch)?)
    })?;
    // serde_json is the oracle: an accepted page must be valid JSON with the same row count.
    assert_eq!(serde_json::from_slice::<Vec<serde::de::IgnoredAny>>(page).unwrap().len(), row_count);
    writer.finish()
}

/// `input` is a byte that selects the format, then a complete response with JSON rows or inline segments.
pub fn fuzz_page(input: &[u8]) {
    let Some((selector, body)) = input.split_first() else { return };
    let format = select_format(*selector);
    let body = Bytes::copy_from_slice(body);
    assert_no_internal_error((|| {
        let response =
            StatementResponse::parse_skipping_rows(&body).map_or_else(|| StatementResponse::parse(&body), Ok)?;
        let fields = parse_columns(response.columns.as_deref().map_or("[]", |columns| columns.get()))?;
        match response.rows {
            Some(RowData::Json(page)) => decode_json(&page, &fields, &format),
            Some(RowData::Segments(list)) => list.segments.into_iter().try_for_each(|segment| match segment {
                Segment::Inline { data, metadata } if metadata.uncompressed_size <= Some(MAX_PAGE_BYTES) => {
                    let stored = decode_base64(data.as_bytes())?.into();
                    decode_json(&decompress_segment(stored, list.encoding, &metadata)?, &fields, &format)
                }
                _ => Ok(()),
            }),
            _ => Ok(()),
        }
    })());
}

/// `input` is a byte that selects the format, a byte that selects the column type, then a binary page.
pub fn fuzz_binary(input: &[u8]) {
    const TYPES: [&str; 19] = [
        "bigint",
        "integer",
        "boolean",
        "double",
        "decimal(5,2)",
        "decimal(38,9)",
        "varchar",
        "char(4)",
        "varbinary",
        "date",
        "real",
        "json",
        "uuid",
        "time",
        "timestamp",
        "array(bigint)",
        "map(bigint,varchar)",
        "row(a bigint,b char(4))",
        "array(row(a map(varchar,array(real)),b timestamp))",
    ];
    let [selector, ty, page @ ..] = input else { return };
    let fields = [Field { name: "c".into(), ty: SqlType::parse(TYPES[usize::from(*ty) % TYPES.len()]).unwrap() }];
    assert_no_internal_error((|| {
        let format = select_format(*selector);
        if RequiredProbes::from_fields(&fields, format.get_nested_mode()).is_none() {
            return Ok(());
        }
        let encoder = format.create_encoder(&fields, &Default::default())?;
        let time_zone = if selector & 8 == 0 { DisplayZone::Utc } else { DisplayZone::OffsetSeconds(-12_600) };
        let value_format = ValueFormat { time_zone, ..ValueFormat::default() };
        let list = Value::from(vec![BASE64_STANDARD.encode(page)]).to_string();
        let mut pages = BinaryPages::parse(list.as_bytes(), &fields, &value_format, MAX_PAGE_BYTES)?;
        // An RLE block may expand to billions of rows.
        for _ in 0..2 {
            if let Some(batch) = pages.next_batch()? {
                encoder.encode(batch)?;
            }
        }
        Ok(())
    })());
}

/// `input` is a byte that selects the format, then the text of a type.
pub fn fuzz_types(input: &[u8]) {
    let Some((selector, bytes)) = input.split_first() else { return };
    let Ok(text) = std::str::from_utf8(bytes) else { return };
    let Ok(ty) = SqlType::parse(text) else { return };
    assert_eq!(SqlType::parse(&ty.text).unwrap(), ty);
    assert_no_internal_error(decode_json(b"[[null]]", &[Field { name: "c".into(), ty }], &select_format(*selector)));
}
