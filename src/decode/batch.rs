//! The intermediate representation between all page formats and all outputs: rows stored as typed columns.
//!
//! Values that the engines send as text (decimals, dates, base64) remain text, because most outputs copy them
//! unchanged.

use std::ops::Range;

use super::string_column::{Offsets, StringColumn};
use crate::protocol::types::{Field, Kind, SqlType};

/// `nulls` grows by this many flags at once, so that appending a NULL usually only sets a flag.
const NULL_FLAGS_GROWTH: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    pub row_count: usize,
    pub columns: Vec<Column>,
}

/// The values of one column. A NULL also occupies an index in `values`.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// May end anywhere after the last NULL, so a column without NULLs has no overhead.
    nulls: Vec<bool>,
    pub values: Values,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    Bool(Vec<bool>),
    Int(Vec<i64>),
    Float(Vec<f64>),
    Text(StringColumn),
    /// Validated raw JSON, for unknown types.
    Json(StringColumn),
    Array {
        offsets: Offsets,
        items: Box<Column>,
    },
    Map {
        offsets: Offsets,
        keys: StringColumn,
        values: Box<Column>,
    },
    Row(Vec<Column>),
}

impl Batch {
    pub fn new(fields: &[Field]) -> Self {
        Self { row_count: 0, columns: fields.iter().map(|field| Column::new(&field.ty)).collect() }
    }

    /// Returns the approximate memory usage of the values, in bytes.
    pub fn estimate_size(&self) -> usize {
        self.columns.iter().map(Column::estimate_size).sum()
    }

    /// Keeps the first `row_count` rows.
    pub fn truncate(&mut self, row_count: usize) {
        for column in &mut self.columns {
            let source = column.clone();
            column.clear();
            column.extend_from(&source, 0..row_count);
        }
        self.row_count = row_count;
    }

    /// Removes all rows and keeps the allocated capacity.
    pub fn clear(&mut self) {
        self.row_count = 0;
        self.columns.iter_mut().for_each(Column::clear);
    }
}

impl From<Values> for Column {
    fn from(values: Values) -> Self {
        Self { nulls: Vec::new(), values }
    }
}

impl Column {
    pub fn new(ty: &SqlType) -> Self {
        let create_child = |ty: &SqlType| Box::new(Self::new(ty));
        let values = match &ty.kind {
            Kind::Boolean => Values::Bool(Vec::new()),
            Kind::Integer { .. } => Values::Int(Vec::new()),
            Kind::Real | Kind::Double => Values::Float(Vec::new()),
            Kind::Array(item) => Values::Array { offsets: Offsets::default(), items: create_child(item) },
            Kind::Map(_, value) => {
                Values::Map { offsets: Offsets::default(), keys: StringColumn::default(), values: create_child(value) }
            }
            Kind::Row(fields) => Values::Row(Batch::new(fields).columns),
            Kind::Other => Values::Json(StringColumn::default()),
            _ => Values::Text(StringColumn::default()),
        };
        values.into()
    }

    /// `nulls` is empty, or has a flag for each value.
    pub fn with_nulls(values: Values, nulls: Vec<bool>) -> Self {
        Self { nulls, values }
    }

    pub fn len(&self) -> usize {
        match &self.values {
            Values::Bool(values) => values.len(),
            Values::Int(values) => values.len(),
            Values::Float(values) => values.len(),
            Values::Text(strings) | Values::Json(strings) => strings.len(),
            Values::Array { offsets, .. } | Values::Map { offsets, .. } => offsets.len(),
            Values::Row(fields) => fields.first().map_or(0, Self::len),
        }
    }

    #[inline]
    pub fn is_null(&self, index: usize) -> bool {
        self.nulls.get(index) == Some(&true)
    }

    /// Returns the null flags, which extend at least to the last NULL.
    pub fn nulls(&self) -> &[bool] {
        &self.nulls[..self.nulls.len().min(self.len())]
    }

    pub fn has_nulls(&self) -> bool {
        !self.nulls.is_empty()
    }

    /// Appends the value at `index` of `source`, a column of the same type.
    #[inline]
    pub fn push_from(&mut self, source: &Self, index: usize) {
        match (&mut self.values, &source.values) {
            _ if source.is_null(index) => self.push_null(),
            (Values::Bool(target), Values::Bool(source_values)) => target.push(source_values[index]),
            (Values::Int(target), Values::Int(source_values)) => target.push(source_values[index]),
            (Values::Float(target), Values::Float(source_values)) => target.push(source_values[index]),
            (Values::Text(target), Values::Text(source_values))
            | (Values::Json(target), Values::Json(source_values)) => target.push(source_values.get(index)),
            (Values::Array { offsets, items }, Values::Array { offsets: source_offsets, items: source_values }) => {
                source_offsets.get_range(index).for_each(|item| items.push_from(source_values, item));
                offsets.push(items.len());
            }
            (
                Values::Map { offsets, keys, values },
                Values::Map { offsets: source_offsets, keys: source_keys, values: source_values },
            ) => {
                for entry in source_offsets.get_range(index) {
                    keys.push(source_keys.get(entry));
                    values.push_from(source_values, entry);
                }
                offsets.push(keys.len());
            }
            (Values::Row(target), Values::Row(source_values)) => target
                .iter_mut()
                .zip(source_values)
                .for_each(|(target, source_values)| target.push_from(source_values, index)),
            _ => unreachable!("columns of the same type have the same Values variant"),
        }
    }

    /// Appends the values in `range` of `source`, in bulk where possible.
    pub fn extend_from(&mut self, source: &Self, range: Range<usize>) {
        let start = self.len();
        match (&mut self.values, &source.values) {
            (Values::Int(target), Values::Int(source_values)) => {
                target.extend_from_slice(&source_values[range.clone()])
            }
            (Values::Float(target), Values::Float(source_values)) => {
                target.extend_from_slice(&source_values[range.clone()])
            }
            (Values::Text(target), Values::Text(source_values)) => target.extend_from(source_values, range.clone()),
            _ => return range.for_each(|index| self.push_from(source, index)),
        }
        if source.has_nulls() {
            self.nulls.resize(start, false);
            self.nulls.extend(range.map(|index| source.is_null(index)));
        }
    }

    #[inline(always)]
    pub fn push_null(&mut self) {
        let index = match &mut self.values {
            Values::Bool(values) => push_default(values),
            Values::Int(values) => push_default(values),
            Values::Float(values) => push_default(values),
            Values::Text(strings) | Values::Json(strings) => strings.push_empty(),
            Values::Array { offsets, .. } | Values::Map { offsets, .. } => offsets.push_empty(),
            Values::Row(fields) => push_null_row(fields),
        };
        if self.nulls.len() <= index {
            self.nulls.resize(index + NULL_FLAGS_GROWTH, false);
        }
        self.nulls[index] = true;
    }

    /// Converts the column to text if it contains only NULLs. Returns true if it was converted.
    pub fn try_convert_to_text(&mut self) -> bool {
        let len = self.len();
        let has_only_nulls = (0..len).all(|index| self.is_null(index));
        if has_only_nulls {
            let mut strings = StringColumn::default();
            (0..len).for_each(|_| strings.push(""));
            self.values = Values::Text(strings);
        }
        has_only_nulls
    }

    fn clear(&mut self) {
        self.nulls.clear();
        match &mut self.values {
            Values::Bool(values) => values.clear(),
            Values::Int(values) => values.clear(),
            Values::Float(values) => values.clear(),
            Values::Text(strings) | Values::Json(strings) => strings.clear(),
            Values::Array { offsets, items } => {
                offsets.clear();
                items.clear();
            }
            Values::Map { offsets, keys, values } => {
                offsets.clear();
                keys.clear();
                values.clear();
            }
            Values::Row(fields) => fields.iter_mut().for_each(Self::clear),
        }
    }

    /// Returns the approximate memory usage of the values, in bytes.
    pub fn estimate_size(&self) -> usize {
        let content_bytes = match &self.values {
            Values::Bool(_) | Values::Int(_) | Values::Float(_) => 0,
            Values::Text(strings) | Values::Json(strings) => strings.buffer().len(),
            Values::Array { items, .. } => items.estimate_size(),
            Values::Map { keys, values, .. } => keys.buffer().len() + values.estimate_size(),
            Values::Row(fields) => fields.iter().map(Self::estimate_size).sum(),
        };
        content_bytes + 8 * self.len()
    }
}

/// Appends a default value and returns its index.
#[inline(always)]
fn push_default<T: Default>(values: &mut Vec<T>) -> usize {
    values.push(T::default());
    values.len() - 1
}

#[inline(never)]
fn push_null_row(fields: &mut [Column]) -> usize {
    let index = fields.first().map_or(0, Column::len);
    fields.iter_mut().for_each(Column::push_null);
    index
}
