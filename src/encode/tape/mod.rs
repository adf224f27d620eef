//! Encodes batches as tapes, from which `lib/rows/tape.ts` builds JavaScript values. All conversion decisions are made
//! here.

mod buffer;
mod dates;
mod interner;
mod plan;
mod value;

use std::sync::Arc;

#[cfg(test)]
pub use self::buffer::{Constant, Converter, HeaderField, Tag as TapeTag, TextBlockField};
use self::buffer::{NULL, Tag, TapeBuffer, count_utf16_units, get_boolean_tag};
use self::dates::DatePlan;
use self::interner::StringInterner;
use self::plan::ValuePlan;
pub use self::plan::{TapeOptions, create_layout};
use self::value::{ValueWriter, is_negative_zero};
use super::bigint::BigintMode;
use super::encoder::{Encoder, Writer};
use super::layout::Layout;
use super::part::Part;
use crate::decode::batch::{Batch, Column, Values};
use crate::decode::string_column::{Offsets, StringColumn};
use crate::error::Result;
use crate::protocol::types::Field;
use crate::protocol::zones::ZoneRules;

pub struct TapeEncoder {
    plans: Vec<ValuePlan>,
    layout: Layout,
    value_writer: ValueWriter,
    interner: StringInterner,
}

/// The tags and contents of one column of a batch, at any depth. The tags are computed in one pass, without per-value
/// branching.
struct TaggedColumn<'a> {
    tags: Vec<u32>,
    contents: CellContents<'a>,
}

/// The data that a value has in addition to its tag, which must be written in row order.
enum CellContents<'a> {
    Empty,
    Text(&'a StringColumn),
    /// An array's items, or a map's keys and values.
    Entries(&'a Offsets, Vec<TaggedColumn<'a>>),
    Fields(Vec<TaggedColumn<'a>>),
    /// The tag also depends on the value, so `ValueWriter` writes both.
    PerValue(&'a ValuePlan, &'a Column),
}

impl TapeEncoder {
    pub fn new(fields: &[Field], options: &TapeOptions, zones: &Arc<ZoneRules>) -> Self {
        let mut layout = create_layout(fields);
        let mut interner = StringInterner::default();
        let plans =
            fields.iter().map(|field| ValuePlan::new(&field.ty, options, zones, &mut layout, &mut interner)).collect();
        let value_writer = ValueWriter { bigint: options.bigint, is_json_safe: options.is_json_safe };
        Self { plans, layout, value_writer, interner }
    }

    fn tag_column<'a>(&self, tape: &mut TapeBuffer, plan: &'a ValuePlan, column: &'a Column) -> TaggedColumn<'a> {
        let is_number = matches!(
            (plan, self.value_writer.bigint),
            (ValuePlan::Plain { .. }, _) | (ValuePlan::Bigint, BigintMode::Auto | BigintMode::Number)
        );
        let from_tags = |tags| TaggedColumn { tags, contents: CellContents::Empty };
        let from_parts = |tags, contents| TaggedColumn { tags, contents };
        let defer_column = || from_parts(vec![0; column.len()], CellContents::PerValue(plan, column));
        let tag_lengths =
            |tag: Tag, offsets: &Offsets| offsets.iter_lengths().map(|length| tag.with_payload(length)).collect();
        let mut tagged = match (plan, &column.values) {
            (ValuePlan::Plain { table_index }, Values::Text(strings)) => self.tag_strings(*table_index, strings),
            (ValuePlan::Plain { .. }, Values::Bool(values)) => {
                from_tags(values.iter().copied().map(get_boolean_tag).collect())
            }
            (_, Values::Int(values)) if is_number && all_match(values, TapeBuffer::is_inline_int) => {
                from_tags(values.iter().map(|value| Tag::Int.with_payload(*value as usize)).collect())
            }
            (ValuePlan::Plain { .. } | ValuePlan::WireFloat, Values::Float(values))
                if all_match(values, f64::is_finite) =>
            {
                tag_floats(tape, values)
            }
            (ValuePlan::JsonSafeFloat, Values::Float(values))
                if all_match(values, |value| value.is_finite() && !is_negative_zero(value)) =>
            {
                tag_floats(tape, values)
            }
            (ValuePlan::Date(dates), Values::Text(strings)) => {
                match parse_millis_column(dates, strings, column.nulls()) {
                    Some(millis) => {
                        let tags = vec![Tag::Convert.with_payload(dates.converter as usize); millis.len()];
                        from_parts(tags, CellContents::Fields(vec![tag_floats(tape, &millis)]))
                    }
                    None => defer_column(),
                }
            }
            (ValuePlan::ColumnarFormat { items: plan, .. }, Values::Array { offsets, items }) => from_parts(
                tag_lengths(Tag::Array, offsets),
                CellContents::Entries(offsets, vec![self.tag_column(tape, plan, items)]),
            ),
            (ValuePlan::ColumnarFormat { items: plan, table_index }, Values::Map { offsets, keys, values }) => {
                let entries = vec![self.tag_strings(*table_index, keys), self.tag_column(tape, plan, values)];
                from_parts(tag_lengths(Tag::Object, offsets), CellContents::Entries(offsets, entries))
            }
            (ValuePlan::Row { record_index, fields: plans }, Values::Row(fields)) => {
                let tag = record_index.map_or(Tag::Array.with_payload(fields.len()), |record_index| {
                    Tag::Record.with_payload(record_index)
                });
                let fields = plans.iter().zip(fields).map(|(plan, field)| self.tag_column(tape, plan, field));
                from_parts(vec![tag; column.len()], CellContents::Fields(fields.collect()))
            }
            _ => defer_column(),
        };
        for (tag, is_null) in tagged.tags.iter_mut().zip(column.nulls()) {
            *tag = if *is_null { NULL } else { *tag };
        }
        tagged
    }

    fn tag_strings<'a>(&self, table_index: usize, strings: &'a StringColumn) -> TaggedColumn<'a> {
        if let Some(tags) = self.interner.intern_column(table_index, strings) {
            return TaggedColumn { tags, contents: CellContents::Empty };
        }
        let tags = if strings.buffer().is_ascii() {
            strings.iter_lengths().map(|length| Tag::Text.with_payload(length)).collect()
        } else {
            (0..strings.len())
                .map(|index| Tag::Text.with_payload(count_utf16_units(strings.get_bytes(index))))
                .collect()
        };
        TaggedColumn { tags, contents: CellContents::Text(strings) }
    }

    /// Writes the contents of the value at `index`, whose tag is already on the tape at `tag_index`.
    #[inline(always)]
    fn write_contents(
        &self,
        tape: &mut TapeBuffer,
        tagged: &TaggedColumn,
        index: usize,
        tag_index: usize,
    ) -> Result<()> {
        match &tagged.contents {
            CellContents::Empty => {}
            _ if tagged.tags[index] == NULL => {}
            CellContents::Text(strings) => tape.append_text(strings, index),
            CellContents::Entries(offsets, children) => {
                self.write_children(tape, children, offsets.get_range(index))?
            }
            CellContents::Fields(fields) => self.write_children(tape, fields, index..index + 1)?,
            CellContents::PerValue(plan, column) => {
                tape.write_at(tag_index, |tape| self.value_writer.write(tape, plan, column, index))?
            }
        }
        Ok(())
    }

    fn write_children(
        &self,
        tape: &mut TapeBuffer,
        children: &[TaggedColumn],
        indexes: std::ops::Range<usize>,
    ) -> Result<()> {
        for index in indexes {
            for tagged in children {
                let tag_index = tape.push_tags(&[tagged.tags[index]]);
                self.write_contents(tape, tagged, index, tag_index)?;
            }
        }
        Ok(())
    }
}

fn tag_floats<'a>(tape: &mut TapeBuffer, values: &[f64]) -> TaggedColumn<'a> {
    let first_index = tape.push_numbers(values);
    let tags = (first_index..first_index + values.len()).map(|index| Tag::Float.with_payload(index)).collect();
    TaggedColumn { tags, contents: CellContents::Empty }
}

/// Returns `None` if any value is not a valid `Date`. The per-value path then reports the row of the error.
fn parse_millis_column(plan: &DatePlan, strings: &StringColumn, nulls: &[bool]) -> Option<Vec<f64>> {
    if !plan.uses_millis() {
        return None;
    }
    let mut parse_millis = plan.create_millis_parser();
    (0..strings.len())
        .map(|index| if nulls.get(index) == Some(&true) { Some(0.0) } else { parse_millis(strings.get(index)).ok() })
        .collect()
}

/// Returns true if all `values` satisfy `predicate`. The loop has no early exit, so that it is vectorized.
fn all_match<T: Copy>(values: &[T], predicate: impl Fn(T) -> bool) -> bool {
    values.iter().fold(true, |all_matched, value| all_matched & predicate(*value))
}

impl Encoder for TapeEncoder {
    fn encode(&self, batch: &Batch) -> Result<Part> {
        let mut tape = TapeBuffer::preallocate(batch);
        let mut pending_columns = Vec::new();
        for ((plan, column), key) in self.plans.iter().zip(&batch.columns).zip(&self.layout.row.keys) {
            let tagged = self.tag_column(&mut tape, plan, column);
            let first_index = tape.push_tags(&tagged.tags);
            if !matches!(tagged.contents, CellContents::Empty) {
                pending_columns.push((tagged, first_index, key));
            }
        }
        for row in 0..batch.row_count {
            for (tagged, first_index, key) in &pending_columns {
                self.write_contents(&mut tape, tagged, row, first_index + row)
                    .map_err(|error| error.with_position(row, key))?;
            }
            tape.end_row();
        }
        Ok(Part::Blob { row_count: batch.row_count, bytes: tape.finish() })
    }

    fn create_writer(&self) -> Result<Box<dyn Writer>> {
        Ok(self.interner.create_writer())
    }

    fn get_layout(&self) -> Option<Layout> {
        Some(self.layout.clone())
    }
}
