//! Matches the names in a source to the columns of a table, or to the fields of a row.

use foldhash::HashMap;

use super::value::{Value, shorten_text};
use crate::error::{Error, Result};

/// The maximum number of names in an error message.
const MAX_LISTED_NAMES: usize = 50;

pub struct NameIndex {
    names: Vec<String>,
    /// "column" or "field".
    noun: &'static str,
    exact_indexes: HashMap<String, usize>,
    /// These two have `None` for a key that several names share.
    normalized_indexes: HashMap<String, Option<usize>>,
    unseparated_indexes: HashMap<String, Option<usize>>,
}

impl NameIndex {
    /// With `ignores_separators`, the name `Order ID` matches `order_id`.
    pub fn new(names: Vec<String>, noun: &'static str, ignores_separators: bool) -> Self {
        let index_names = |normalize: fn(&str) -> String| {
            let mut indexes = HashMap::default();
            for (index, name) in names.iter().enumerate() {
                indexes.entry(normalize(name)).and_modify(|entry| *entry = None).or_insert(Some(index));
            }
            indexes
        };
        Self {
            noun,
            exact_indexes: names.iter().cloned().zip(0..).collect(),
            normalized_indexes: index_names(normalize_name),
            unseparated_indexes: if ignores_separators { index_names(remove_separators) } else { HashMap::default() },
            names,
        }
    }

    pub fn find_index(&self, key: &str) -> Option<usize> {
        if let Some(index) = self.exact_indexes.get(key) {
            return Some(*index);
        }
        if let Some(index) = self.normalized_indexes.get(&normalize_name(key)) {
            return *index;
        }
        *self.unseparated_indexes.get(&remove_separators(key))?
    }

    pub fn find_name(&self, key: &str) -> Option<&str> {
        if self.names.is_empty() {
            return None;
        }
        Some(&self.names[self.find_index(key)?])
    }

    /// Returns the index for each of `keys`. `key_noun` is what the source calls a key.
    pub fn match_keys<'k>(&self, keys: impl IntoIterator<Item = &'k str>, key_noun: &str) -> Result<Vec<usize>> {
        let mut is_matched = vec![false; self.names.len()];
        let mut indexes = Vec::new();
        for key in keys {
            let index = self.find_index(key).ok_or_else(|| self.create_unknown_key_error(key, key_noun))?;
            if is_matched[index] {
                return Err(self.create_duplicate_key_error(index, key_noun));
            }
            is_matched[index] = true;
            indexes.push(index);
        }
        Ok(indexes)
    }

    /// Returns the values of `record` in the order of the names. A list is assumed to be in that order.
    pub fn order_values<'v, 'a>(&self, record: &'v Value<'a>) -> Result<Vec<Option<&'v Value<'a>>>> {
        let entries = match record.get_content() {
            Value::Object(entries) => entries,
            Value::List(items) if items.len() == self.names.len() => return Ok(items.iter().map(Some).collect()),
            Value::List(items) => {
                let message = format!("has {} values for {} {}s", items.len(), self.names.len(), self.noun);
                return Err(Error::unrepresentable(message));
            }
            other => return Err(create_non_record_error(other)),
        };
        let mut values = vec![None; self.names.len()];
        for (entry_index, (key, value)) in entries.iter().enumerate() {
            // Keys are usually in the order of the names.
            let index = match self.names.get(entry_index) {
                Some(name) if name == key => entry_index,
                _ if let Some(index) = self.find_index(key) => index,
                _ if matches!(value, Value::Undefined) => continue,
                _ => return Err(self.create_unknown_key_error(key, "key")),
            };
            match (values[index], value) {
                (None | Some(&Value::Undefined), _) => values[index] = Some(value),
                (_, Value::Undefined) => {}
                _ => return Err(self.create_duplicate_key_error(index, "key")),
            }
        }
        if let Value::Instance(instance) = record {
            for (key, value) in &instance.hidden_entries {
                if let Some(index) = self.find_index(key)
                    && matches!(values[index], None | Some(&Value::Undefined))
                {
                    values[index] = Some(value);
                }
            }
        }
        if values.iter().all(Option::is_none) {
            let message = format!("has no property for any {} among {}", self.noun, self.format_names());
            return Err(Error::unrepresentable(message));
        }
        Ok(values)
    }

    pub fn format_names(&self) -> String {
        let mut listed_names: Vec<&str> = self.names.iter().take(MAX_LISTED_NAMES).map(String::as_str).collect();
        if self.names.len() > MAX_LISTED_NAMES {
            listed_names.push("…");
        }
        listed_names.join(", ")
    }

    fn create_unknown_key_error(&self, key: &str, key_noun: &str) -> Error {
        Error::unrepresentable(format!(
            "has the {key_noun} {:?}, which matches no {} among {}",
            shorten_text(key),
            self.noun,
            self.format_names()
        ))
    }

    fn create_duplicate_key_error(&self, index: usize, key_noun: &str) -> Error {
        Error::unrepresentable(format!("has two {key_noun}s for the {} {:?}", self.noun, self.names[index]))
    }
}

/// The engines ignore case. A key from a CSV header may have surrounding spaces or a byte-order mark.
pub fn normalize_name(name: &str) -> String {
    name.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').to_lowercase()
}

/// Returns the name of a new column for a header, such as `order_id` for `Order ID`.
pub fn to_column_name(header: &str) -> String {
    let name = normalize_name(header);
    let words: Vec<&str> = name.split(|c| c != '_' && is_separator(c)).filter(|word| !word.is_empty()).collect();
    words.join("_")
}

fn remove_separators(name: &str) -> String {
    normalize_name(name).replace(is_separator, "")
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || matches!(c, '_' | '-' | '.')
}

/// Returns the error for a row that is neither an object nor a list.
pub fn create_non_record_error(value: &Value) -> Error {
    match value {
        Value::Bytes(_) => Error::unrepresentable("is binary data")
            .with_hint("a file must be parsed first, or passed to load with its format"),
        Value::Invalid(invalid) => Error::unrepresentable(&invalid.problem),
        _ => Error::unrepresentable("is neither an object nor an array"),
    }
}
