//! The type in which a column is staged, and the SQL that converts a staged value to the column's type.
//!
//! A type that Hive cannot hold exactly is staged as text, and a map as an array of entries.

use super::validate::is_sketch_type;
use super::validate::times::{CHECK_SEPARATOR, ZONE_SEPARATOR};
use crate::protocol::types::{Kind, SqlType};

/// `lib/insert/zone-failure.ts` recognizes the server's error by this text.
const ZONE_FAILURE_MESSAGE: &str = "is not exactly one instant, because of a time zone transition";

/// Returns the type of the staged values in a batch and in a Parquet file.
pub fn format_staged_type(ty: &SqlType) -> String {
    format_nested_type(ty, &|scalar| match scalar.kind {
        Kind::Boolean | Kind::Real | Kind::Double | Kind::Decimal { .. } | Kind::Date => scalar.text.clone(),
        Kind::Integer { bits: 64 } => "bigint".into(),
        Kind::Integer { .. } => "integer".into(),
        _ => "varchar".into(),
    })
}

fn format_nested_type(ty: &SqlType, format_scalar: &dyn Fn(&SqlType) -> String) -> String {
    let format_row = |types: Vec<&SqlType>| {
        let format_field = |(index, ty)| format!("f{index} {}", format_nested_type(ty, format_scalar));
        format!("row({})", types.into_iter().enumerate().map(format_field).collect::<Vec<_>>().join(", "))
    };
    match &ty.kind {
        Kind::Array(item) => format!("array({})", format_nested_type(item, format_scalar)),
        Kind::Map(key, value) => format!("array({})", format_row(vec![key, value])),
        Kind::Row(fields) => format_row(fields.iter().map(|field| &field.ty).collect()),
        _ => format_scalar(ty),
    }
}

/// Returns SQL that converts `cell`, a varchar of a row literal, to `ty`.
pub fn render_literal_conversion(ty: &SqlType, cell: &str) -> String {
    if !matches!(ty.kind, Kind::Array(_) | Kind::Map(..) | Kind::Row(_)) {
        return render_conversion(ty, cell, 0);
    }
    // The cell is JSON of an array with one item. As a lambda parameter, that item is parsed once for all its fields.
    let text_type = format_nested_type(ty, &|_| "varchar".into());
    format!("transform(CAST(json_parse({cell}) AS array({text_type})), v0 -> {})[1]", render_conversion(ty, "v0", 1))
}

/// Returns SQL that converts the `staged` expression to `ty`. `depth` makes the names of lambda parameters unique.
pub fn render_conversion(ty: &SqlType, staged: &str, depth: usize) -> String {
    let parameter = format!("v{depth}");
    let render_cast = |source: &str| format!("CAST({source} AS {})", ty.text);
    match &ty.kind {
        Kind::Array(item) => {
            format!("transform({staged}, {parameter} -> {})", render_conversion(item, &parameter, depth + 1))
        }
        Kind::Map(key, value) => {
            let entry = render_row(vec![key, value], &parameter, depth + 1);
            format!("map_from_entries(transform({staged}, {parameter} -> {entry}))")
        }
        Kind::Row(fields) => render_row(fields.iter().map(|field| &field.ty).collect(), staged, depth),
        Kind::Varbinary => format!("from_base64({staged})"),
        Kind::Json => format!("json_parse({staged})"),
        Kind::Timestamp { zoned: true, .. } => render_zoned_timestamp(ty, staged),
        _ if is_sketch_type(ty) => render_cast(&format!("from_base64({staged})")),
        _ => match ty.base.as_str() {
            "interval year to month" => format!("CAST({staged} AS bigint) * INTERVAL '1' MONTH"),
            "interval day to second" => format!("CAST({staged} AS bigint) * INTERVAL '0.001' SECOND"),
            "variant" => render_cast(&format!("json_parse({staged})")),
            _ => render_cast(staged),
        },
    }
}

fn render_row(field_types: Vec<&SqlType>, row: &str, depth: usize) -> String {
    let render_field = |(index, ty)| render_conversion(ty, &format!("{row}.f{index}"), depth);
    let fields: Vec<String> = field_types.into_iter().enumerate().map(render_field).collect();
    format!("IF({row} IS NOT NULL, ROW({}))", fields.join(", "))
}

/// Only the server's zone rules determine whether a local time is exactly one instant, so the SQL checks that.
fn render_zoned_timestamp(ty: &SqlType, cell: &str) -> String {
    let text = format!("split_part({cell}, '{CHECK_SEPARATOR}', 1)");
    let local_minute = format!("CAST(split_part({cell}, '{CHECK_SEPARATOR}', 2) AS bigint)");
    let timestamp = format!("CAST(split_part({text}, '{ZONE_SEPARATOR}', 1) AS {})", ty.text);
    let display_zone = format!("split_part({cell}, '{ZONE_SEPARATOR}', 2)");

    let add_minutes = |minutes: &str| format!("date_add('minute', {minutes}, z)");
    let get_offset = |instant: String| format!("(timezone_hour({instant}) * 60 + timezone_minute({instant}))");
    let shift = format!("{} - {}", get_offset(add_minutes("-1440")), get_offset(add_minutes("1440")));
    let has_same_text = |minutes| format!("CAST({} AS varchar) = CAST(z AS varchar)", add_minutes(minutes));
    let is_skipped = format!("day(z) * 1440 + hour(z) * 60 + minute(z) <> {local_minute}");
    let is_invalid = format!("s <> 0 AND ({is_skipped} OR {} OR {})", has_same_text("s"), has_same_text("-s"));
    let failure = format!("fail({text} || ' {ZONE_FAILURE_MESSAGE}')");
    let validated = format!("transform(ARRAY[{shift}], s -> IF({is_invalid}, {failure}, z))[1]");
    let displayed = format!("coalesce(at_timezone(z, {display_zone}), z)");
    format!("transform(ARRAY[{timestamp}], z -> IF({local_minute} IS NULL, {displayed}, {validated}))[1]")
}
