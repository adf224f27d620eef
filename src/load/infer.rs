//! Determines the columns of a new table: from the schema of a columnar file, or from all values of a text file.

use std::collections::BTreeSet;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::batch_builder::create_array_row_error;
use super::inferred_type::{InferredFields, InferredType, classify_text};
use super::names::{NameIndex, create_non_record_error, normalize_name, to_column_name};
use super::sources::{FileSequence, RowConsumer, SourceContext, SourceHeader};
use super::spec::{FileFormat, FileSpec, InferenceSpec};
use super::value::Value;
use crate::error::{Error, Result};

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct InferredColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub type_text: String,
    /// Whether the type comes from a schema. Otherwise its precision is what the values need.
    pub is_declared: bool,
}

struct Inference {
    /// The names that the user has given.
    known_names: NameIndex,
    columns: InferredFields,
    partition_columns: InferredFields,
    /// The column of each value in an array row.
    cell_columns: Option<Vec<usize>>,
    explicit_names: Option<Vec<String>>,
    has_schema: bool,
}

pub fn infer_columns(spec: InferenceSpec, stop: &CancellationToken) -> Result<Vec<InferredColumn>> {
    let mut known_names = spec.declared_names;
    known_names.extend(spec.names.iter().flatten().cloned());
    let known_names =
        known_names.iter().map(|name| normalize_name(name)).collect::<BTreeSet<_>>().into_iter().collect();
    let is_javascript = spec.files.iter().any(FileSpec::has_serialized_rows);
    let mut inference = Inference {
        known_names: NameIndex::new(known_names, "column", !is_javascript),
        columns: InferredFields::default(),
        partition_columns: InferredFields::default(),
        cell_columns: None,
        explicit_names: spec.names.clone(),
        has_schema: false,
    };
    for file in spec.files {
        let context = SourceContext { names: spec.names.clone().unwrap_or_default(), fields: None };
        let mut files = FileSequence::new(vec![file], context);
        loop {
            if !files.read_rows(&mut inference, stop)? || inference.has_schema {
                break;
            }
        }
    }
    let Inference { mut columns, partition_columns, .. } = inference;
    columns.append_missing(partition_columns);
    let describe_column = |(name, ty): (String, InferredType)| InferredColumn {
        name,
        type_text: ty.format_sql_type(),
        is_declared: matches!(ty, InferredType::Declared(_)),
    };
    Ok(columns.into_entries().map(describe_column).collect())
}

impl RowConsumer for Inference {
    fn start_source(&mut self, header: SourceHeader) -> Result<()> {
        for partition in header.partition_values {
            let value = partition.value.map_or(Value::Null, |text| classify_text(text.into()));
            self.partition_columns.add_value(
                self.known_names.find_name(&partition.name).unwrap_or(&partition.name),
                &value,
                0,
            )?;
        }
        self.has_schema = header.types.is_some();
        self.cell_columns = None;
        let is_csv = matches!(header.format, Some(FileFormat::Csv { .. }));
        let Some(names) = header.names.or_else(|| self.explicit_names.clone()) else { return Ok(()) };
        let mut cell_columns = Vec::new();
        for name in &names {
            let name = match self.known_names.find_name(name) {
                Some(known_name) => known_name.to_owned(),
                None if is_csv => to_column_name(name),
                None => name.clone(),
            };
            let index = self.columns.find_or_add(&name)?;
            if cell_columns.contains(&index) {
                return Err(Error::unrepresentable(format!(" has two names for the column {name:?}")));
            }
            cell_columns.push(index);
        }
        for (index, type_text) in cell_columns.iter().zip(header.types.into_iter().flatten()) {
            self.columns.get_type_mut(*index).set_declared_type(type_text);
        }
        self.cell_columns = Some(cell_columns);
        Ok(())
    }

    fn consume_row(&mut self, row: &Value) -> Result<()> {
        match (row.get_content(), &self.cell_columns) {
            (Value::List(values), Some(cell_columns)) => {
                for (index, value) in cell_columns.iter().zip(values) {
                    self.columns.get_type_mut(*index).add_value(value, 0);
                }
            }
            (Value::List(_), None) => return Err(create_array_row_error()),
            (Value::Object(entries), _) => {
                for (key, value) in entries {
                    self.columns.add_value(self.known_names.find_name(key).unwrap_or(key), value, 0)?;
                }
            }
            (other, _) => return Err(create_non_record_error(other).with_prefix(" ")),
        }
        Ok(())
    }
}
