//! Validates the rows of a source, and collects them in batches.

use super::conversion::format_staged_type;
use super::names::NameIndex;
use super::spec::{BinaryMode, LoadSpec, PartitionValue, ValueModes};
use super::validate::Validator;
use super::value::Value;
use crate::decode::batch::Batch;
use crate::error::{Error, Result};
use crate::protocol::types::{Field, SqlType};

pub struct BatchBuilder {
    pub columns: Vec<TargetColumn>,
    /// The columns of a batch, named `c0`, `c1` and so on.
    pub staged_fields: Vec<Field>,
    name_index: NameIndex,
    requires_same_columns: bool,
    requires_same_headers: bool,
    /// Whether an array row has the order of `columns`, if its source has no header.
    accepts_arrays: bool,
    /// For each column, the index of its value in an array row. It comes from the header of the current source.
    cell_indexes: Option<Vec<Option<usize>>>,
    batch: Batch,
}

pub struct TargetColumn {
    pub field: Field,
    pub modes: ValueModes,
    /// Whether any row has had a value for this column, even NULL.
    pub is_present: bool,
    pub has_nulls: bool,
    is_key: bool,
    validator: Validator,
    /// The value from the directory of the current file.
    partition_value: Option<Value<'static>>,
}

impl BatchBuilder {
    pub fn new(fields: Vec<Field>, modes: ValueModes, spec: &LoadSpec) -> Result<Self> {
        let mut staged_fields = Vec::new();
        for (index, field) in fields.iter().enumerate() {
            staged_fields
                .push(Field { name: format!("c{index}"), ty: SqlType::parse(&format_staged_type(&field.ty))? });
        }
        let name_index = create_name_index(&fields, modes);
        let create_column = |field: Field| TargetColumn {
            validator: Validator::new(&field.ty, !modes.is_javascript),
            is_key: spec.key.contains(&field.name),
            field,
            modes,
            is_present: false,
            has_nulls: false,
            partition_value: None,
        };
        Ok(Self {
            columns: fields.into_iter().map(create_column).collect(),
            batch: Batch::new(&staged_fields),
            staged_fields,
            name_index,
            requires_same_columns: spec.requires_same_columns(),
            requires_same_headers: spec.is_upsert,
            accepts_arrays: spec.has_explicit_columns,
            cell_indexes: None,
        })
    }

    pub fn find_column_index(&self, name: &str) -> Option<usize> {
        self.name_index.find_index(name)
    }

    /// Prepares for the rows of a source. `header` has the name of each value in an array row.
    pub fn start_source(&mut self, header: Option<&[String]>, partition_values: &[PartitionValue]) -> Result<()> {
        for column in &mut self.columns {
            column.partition_value = None;
        }
        for PartitionValue { name, value } in partition_values {
            if let Some(index) = self.name_index.find_index(name) {
                let column = &mut self.columns[index];
                column.partition_value = Some(value.clone().map_or(Value::Null, Value::from_text));
                column.modes.binary.get_or_insert(BinaryMode::Base64);
            }
        }
        self.cell_indexes = None;
        let Some(header) = header else { return Ok(()) };
        let column_indexes = self.name_index.match_keys(header.iter().map(String::as_str), "name");
        let mut cell_indexes = vec![None; self.columns.len()];
        for (cell_index, column_index) in
            column_indexes.map_err(|error| error.with_prefix(" "))?.into_iter().enumerate()
        {
            cell_indexes[column_index] = Some(cell_index);
        }
        let is_first_header = self.columns.iter().all(|column| !column.is_present);
        for (column, cell_index) in self.columns.iter_mut().zip(&cell_indexes) {
            let is_present = cell_index.is_some() || column.partition_value.is_some();
            let name = &column.field.name;
            if column.is_key && !is_present {
                return Err(Error::unrepresentable(format!(" lacks the key column {name:?}")).with_option("key"));
            }
            if self.requires_same_headers && !is_first_header && is_present != column.is_present {
                let error = Error::unrepresentable(format!(" differs from the earlier files in the column {name:?}"));
                return Err(error.with_hint("an upsert needs the same columns in every file"));
            }
            column.is_present |= is_present;
        }
        self.cell_indexes = Some(cell_indexes);
        Ok(())
    }

    /// The message of an error continues the position of the row, which the source adds before it.
    pub fn append_row(&mut self, row: &Value) -> Result<()> {
        let values = match (row, &self.cell_indexes) {
            (Value::List(cells), Some(cell_indexes)) => {
                cell_indexes.iter().map(|index| index.map(|index| &cells[index])).collect()
            }
            (Value::List(_), None) if !self.accepts_arrays => return Err(create_array_row_error()),
            _ => self.name_index.order_values(row).map_err(|error| self.describe_row_error(error))?,
        };
        for ((column, value), staged_column) in self.columns.iter_mut().zip(values).zip(&mut self.batch.columns) {
            let value = value.or(column.partition_value.as_ref());
            if self.requires_same_columns && matches!(value, None | Some(Value::Undefined)) {
                return Err(create_missing_column_error(column));
            }
            column.is_present |= !matches!(value, None | Some(Value::Undefined));
            let value = value.unwrap_or(&Value::Null);
            column.validator.append_cell(value, column.modes, staged_column).map_err(|error| {
                let Field { name, ty } = &column.field;
                error.with_prefix(&format!(", column {name:?} of type {}: {value} ", ty.text))
            })?;
        }
        self.batch.row_count += 1;
        Ok(())
    }

    pub fn take_batch(&mut self) -> Batch {
        for (column, staged_column) in self.columns.iter_mut().zip(&self.batch.columns) {
            column.has_nulls |= staged_column.has_nulls();
        }
        std::mem::replace(&mut self.batch, Batch::new(&self.staged_fields))
    }

    fn describe_row_error(&self, error: Error) -> Error {
        let error = error.with_prefix(" ");
        if self.requires_same_columns { add_same_columns_hint(error) } else { error }
    }
}

pub fn create_name_index(fields: &[Field], modes: ValueModes) -> NameIndex {
    NameIndex::new(fields.iter().map(|field| field.name.clone()).collect(), "column", !modes.is_javascript)
}

pub fn create_array_row_error() -> Error {
    Error::unrepresentable(" is an array").with_option("columns").with_hint("set the columns option")
}

fn create_missing_column_error(column: &TargetColumn) -> Error {
    add_same_columns_hint(Error::unrepresentable(format!(" has no value for the column {:?}", column.field.name)))
}

fn add_same_columns_hint(error: Error) -> Error {
    error.with_option("columns").with_hint(
        "an upsert needs the same columns in every row, or the columns option, with which a missing value is NULL",
    )
}
