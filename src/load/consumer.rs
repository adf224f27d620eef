//! Selects the columns to stage at the first header or row, and then passes the rows to a `BatchBuilder`.

use super::batch_builder::{BatchBuilder, create_name_index};
use super::sources::{self, RowConsumer, SourceHeader};
use super::spec::{BinaryMode, FileFormat, JsonMode, LoadSpec, SourceSpec, ValueModes};
use super::value::Value;
use crate::decode::batch::Batch;
use crate::error::Result;
use crate::protocol::types::Field;

pub struct ValidatingConsumer {
    spec: LoadSpec,
    fields: Vec<Field>,
    builder: Option<BatchBuilder>,
    /// The header of a source that started before `builder` was created.
    pending_header: Option<SourceHeader>,
    /// The number of rows in the batches that have been taken.
    pub row_count: u64,
}

impl ValidatingConsumer {
    pub fn new(spec: LoadSpec, fields: Vec<Field>) -> Self {
        Self { spec, fields, builder: None, pending_header: None, row_count: 0 }
    }

    pub fn get_builder(&mut self) -> Result<&mut BatchBuilder> {
        if self.builder.is_none() {
            self.create_builder(None)?;
        }
        Ok(self.builder.as_mut().expect("the builder was created above"))
    }

    pub fn take_batch(&mut self) -> Option<Batch> {
        let batch = self.builder.as_mut()?.take_batch();
        self.row_count += batch.row_count as u64;
        (batch.row_count > 0).then_some(batch)
    }

    /// With `source_names`, only those columns are staged.
    fn create_builder(&mut self, source_names: Option<Vec<&str>>) -> Result<()> {
        let LoadSpec { source, json, binary, has_explicit_columns, is_new_table, .. } = &self.spec;
        let is_javascript = sources::is_javascript(source);
        let modes = ValueModes {
            json: *json,
            binary: *binary,
            is_javascript,
            converts_to_text: !is_javascript || *is_new_table,
        };
        let name_index = create_name_index(&self.fields, modes);
        let mut fields = self.fields.clone();
        // An unknown name is reported with all columns.
        if let Some(names) = source_names.filter(|_| !has_explicit_columns)
            && let Some(mut indexes) = names.iter().map(|name| name_index.find_index(name)).collect::<Option<Vec<_>>>()
            && !indexes.is_empty()
        {
            let partition_values = self.pending_header.iter().flat_map(|header| &header.partition_values);
            indexes.extend(partition_values.filter_map(|partition| name_index.find_index(&partition.name)));
            indexes.sort_unstable();
            indexes.dedup();
            fields = indexes.into_iter().map(|index| self.fields[index].clone()).collect();
        }
        self.builder = Some(BatchBuilder::new(fields, modes, &self.spec)?);
        match self.pending_header.take() {
            Some(header) => self.start_source(header),
            None => Ok(()),
        }
    }

    /// A `varbinary` column of a result is base64, whichever column of the table it fills.
    fn mark_base64_columns(&mut self, first_row: &Value) {
        let (SourceSpec::Rows { base64_columns }, Some(builder)) = (&self.spec.source, &mut self.builder) else {
            return;
        };
        for (source_index, name) in base64_columns {
            let index =
                if matches!(first_row, Value::List(_)) { Some(*source_index) } else { builder.find_column_index(name) };
            if let Some(column) = index.and_then(|index| builder.columns.get_mut(index)) {
                column.modes.binary.get_or_insert(BinaryMode::Base64);
            }
        }
    }
}

impl RowConsumer for ValidatingConsumer {
    fn start_source(&mut self, header: SourceHeader) -> Result<()> {
        let Some(builder) = &mut self.builder else {
            let has_one_header = !matches!(&self.spec.source, SourceSpec::Files { files } if files.len() > 1);
            let names = header.names.clone();
            self.pending_header = Some(header);
            return match names {
                Some(names) if has_one_header || self.spec.requires_same_columns() => {
                    self.create_builder(Some(names.iter().map(String::as_str).collect()))
                }
                Some(_) => self.create_builder(None),
                None => Ok(()),
            };
        };
        // These defaults are what `export` writes.
        let (json, binary) = match header.format {
            Some(FileFormat::Rows) => (None, None),
            Some(FileFormat::Jsonl) => (Some(JsonMode::Value), Some(BinaryMode::Base64)),
            Some(FileFormat::Csv { .. }) => (Some(JsonMode::Text), Some(BinaryMode::Base64)),
            Some(FileFormat::Arrow | FileFormat::Parquet) | None => (Some(JsonMode::Text), None),
        };
        for column in &mut builder.columns {
            column.modes.json = self.spec.json.or(json);
            column.modes.binary = self.spec.binary.or(binary);
        }
        builder.start_source(header.names.as_deref(), &header.partition_values)
    }

    #[inline]
    fn consume_row(&mut self, row: &Value) -> Result<()> {
        if self.builder.is_none() {
            let keys = self.spec.requires_same_columns().then(|| row.list_keys());
            self.create_builder(keys)?;
            self.mark_base64_columns(row);
        }
        self.get_builder()?.append_row(row)
    }
}
