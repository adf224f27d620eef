//! Finds the zone rules that the zoned timestamps of a batch need, at any depth.

use std::collections::BTreeSet;

use super::batch::{Batch, Column, Values};
use super::string_column::StringColumn;
use crate::protocol::types::{Field, Kind, SqlType};
use crate::protocol::zones::{Gap, TimestampReader, ZoneRules};

/// Returns the gaps to sample before the timestamps in `batch` with at most `max_digits` fractional digits can be
/// converted to instants.
pub fn find_zone_gaps(fields: &[Field], batch: &Batch, max_digits: u8, rules: &ZoneRules) -> BTreeSet<Gap> {
    let mut reader = TimestampReader::new(rules);
    let mut gaps = BTreeSet::new();
    visit_fields(fields, &batch.columns, &mut |text, digits| {
        if digits <= max_digits {
            gaps.extend(reader.find_gap(text))
        }
    });
    gaps
}

fn visit_fields(fields: &[Field], columns: &[Column], visit: &mut impl FnMut(&str, u8)) {
    fields.iter().zip(columns).for_each(|(field, column)| visit_column(&field.ty, column, visit));
}

fn visit_column(ty: &SqlType, column: &Column, visit: &mut impl FnMut(&str, u8)) {
    match (&ty.kind, &column.values) {
        (_, Values::Text(strings)) => visit_strings(ty, strings, visit),
        (Kind::Array(item), Values::Array { items, .. }) => visit_column(item, items, visit),
        (Kind::Map(key, value), Values::Map { keys, values, .. }) => {
            visit_strings(key, keys, visit);
            visit_column(value, values, visit);
        }
        (Kind::Row(fields), Values::Row(columns)) => visit_fields(fields, columns, visit),
        _ => {}
    }
}

fn visit_strings(ty: &SqlType, strings: &StringColumn, visit: &mut impl FnMut(&str, u8)) {
    if let Kind::Timestamp { zoned: true, digits } = ty.kind {
        (0..strings.len()).for_each(|index| visit(strings.get(index), digits));
    }
}
