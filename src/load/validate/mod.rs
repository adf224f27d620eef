//! Validates a value for an SQL type, and appends it to a column of the staged type. The engine's cast would truncate
//! or round silently.
//!
//! An error message is a predicate whose subject is the value, such as "is not a number".

mod errors;
mod json;
pub mod numbers;
mod scalars;
pub mod times;

use std::borrow::Cow;

use self::errors::create_wrong_type_error;
pub use self::scalars::is_sketch_type;
use super::names::NameIndex;
use super::sources::json::parse_json;
use super::spec::{JsonMode, ValueModes};
use super::value::Value;
use crate::decode::batch::{Column, Values};
use crate::error::{Error, Result};
use crate::protocol::types::{Kind, SqlType, get_field_names};

pub struct Validator {
    ty: SqlType,
    is_json: bool,
    contains_json: bool,
    /// The item of an array, the key and value of a map, or the fields of a row.
    children: Vec<Validator>,
    field_names: Option<NameIndex>,
}

impl Validator {
    pub fn new(ty: &SqlType, ignores_separators: bool) -> Self {
        let child_types: Vec<&SqlType> = match &ty.kind {
            Kind::Array(item) => vec![item],
            Kind::Map(key, value) => vec![key, value],
            Kind::Row(fields) => fields.iter().map(|field| &field.ty).collect(),
            _ => Vec::new(),
        };
        let children: Vec<Self> = child_types.into_iter().map(|child| Self::new(child, ignores_separators)).collect();
        let field_names = match &ty.kind {
            // These are the names that `export` writes for unnamed fields.
            Kind::Row(fields) => Some(NameIndex::new(get_field_names(fields), "field", ignores_separators)),
            _ => None,
        };
        let is_json = ty.kind == Kind::Json || ty.base == "variant";
        let contains_json = is_json || children.iter().any(|child| child.contains_json);
        Self { ty: ty.clone(), is_json, contains_json, children, field_names }
    }

    /// Like `append_value`, but empty text is NULL for a type that has no empty value.
    #[inline]
    pub fn append_cell(&self, value: &Value, modes: ValueModes, column: &mut Column) -> Result<()> {
        if matches!(value, Value::Text(text) if text.is_empty()) && !self.accepts_empty_text(modes) {
            column.push_null();
            return Ok(());
        }
        self.append_value(value, modes, column)
    }

    fn accepts_empty_text(&self, modes: ValueModes) -> bool {
        match self.ty.kind {
            Kind::Varchar | Kind::Char { .. } | Kind::Varbinary => true,
            _ => self.is_json && modes.json != Some(JsonMode::Text),
        }
    }

    fn append_value(&self, value: &Value, modes: ValueModes, column: &mut Column) -> Result<()> {
        match value {
            Value::Null | Value::Undefined => column.push_null(),
            _ if self.is_json => scalars::append_text(column, |out| json::write_json(out, value, modes.json))?,
            Value::RawJson(text) if text == "null" => column.push_null(),
            _ if self.children.is_empty() => scalars::append_scalar(&self.ty, value.get_content(), modes, column)?,
            Value::Text(text) => self.append_json_text(text, modes, column)?,
            _ => self.append_nested(value, modes, column)?,
        }
        Ok(())
    }

    fn append_json_text(&self, text: &str, modes: ValueModes, column: &mut Column) -> Result<()> {
        // A nested `json` value could be inlined or be a string. In a file it is inlined, as `export` writes it.
        if self.contains_json && modes.is_javascript {
            return Err(create_wrong_type_error(&Value::Null));
        }
        match parse_json(text)? {
            Value::Null => {
                column.push_null();
                Ok(())
            }
            value => self.append_nested(&value, ValueModes { json: Some(JsonMode::Value), ..modes }, column),
        }
    }

    fn append_nested(&self, value: &Value, modes: ValueModes, column: &mut Column) -> Result<()> {
        match (&mut column.values, &self.field_names) {
            (Values::Row(columns), Some(field_names)) => {
                let field_values = field_names.order_values(value)?;
                for ((field, field_value), column) in self.children.iter().zip(field_values).zip(columns) {
                    field.append_value(field_value.unwrap_or(&Value::Null), modes, column)?;
                }
            }
            (Values::Array { offsets, items }, _) => {
                match (&self.ty.kind, value.get_content()) {
                    (Kind::Map(..), _) => self.append_map_entries(value, modes, items)?,
                    (_, Value::List(list)) => {
                        list.iter().try_for_each(|item| self.children[0].append_value(item, modes, items))?;
                    }
                    _ => return Err(create_wrong_type_error(value)),
                }
                offsets.push(items.len());
            }
            _ => unreachable!("a nested type is staged as an array or a row"),
        }
        Ok(())
    }

    fn append_map_entries(&self, map: &Value, modes: ValueModes, entry_column: &mut Column) -> Result<()> {
        let Values::Row(columns) = &mut entry_column.values else { unreachable!("a map entry is staged as a row") };
        let mut append_entry = |key: &Value, value: &Value| {
            self.children[0].append_key(key, modes, &mut columns[0])?;
            self.children[1].append_value(value, modes, &mut columns[1])
        };
        if map.has_only_hidden_state() {
            return Err(Error::unrepresentable("has no enumerable property, and would become an empty map"));
        }
        match map.get_content() {
            Value::Map(entries) => entries.iter().try_for_each(|(key, value)| append_entry(key, value)),
            Value::Object(entries) => {
                entries.iter().try_for_each(|(key, value)| append_entry(&Value::Text(Cow::Borrowed(key)), value))
            }
            Value::List(items) => items.iter().try_for_each(|item| {
                let (key, value) = parse_map_entry(item)?;
                append_entry(key, value)
            }),
            _ => Err(create_wrong_type_error(map)),
        }
    }

    fn append_key(&self, key: &Value, modes: ValueModes, column: &mut Column) -> Result<()> {
        // Trino formats the keys ARRAY['a', 'b'] and ARRAY['a, b'] identically.
        if let Value::Text(text) = key
            && !self.children.is_empty()
            && (self.contains_text() || parse_json(text).is_err())
        {
            let error = Error::unrepresentable("has a nested key as a string, which is ambiguous");
            return Err(error.with_hint("pass a Map in an object row"));
        }
        self.append_value(key, ValueModes { json: Some(JsonMode::Text), ..modes }, column)?;
        if column.is_null(column.len() - 1) {
            return Err(Error::unrepresentable("has NULL as a key"));
        }
        Ok(())
    }

    fn contains_text(&self) -> bool {
        matches!(self.ty.kind, Kind::Varchar | Kind::Char { .. } | Kind::Json)
            || self.children.iter().any(Self::contains_text)
    }
}

/// BigQuery and Parquet readers return a map as an array of `{ key, value }` objects.
fn parse_map_entry<'v, 'a>(item: &'v Value<'a>) -> Result<(&'v Value<'a>, &'v Value<'a>)> {
    if let Value::Object(entries) = item.get_content()
        && entries.iter().all(|(name, _)| name == "key" || name == "value")
    {
        let find_value = |name: &str| entries.iter().find(|entry| entry.0 == name).map(|entry| &entry.1);
        if let Some(key) = find_value("key") {
            return Ok((key, find_value("value").unwrap_or(&Value::Null)));
        }
    }
    Err(Error::unrepresentable("has an item that is not { key, value }"))
}
