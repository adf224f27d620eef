//! The settings of an export, apart from its format.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ExportSettings {
    pub gzip: bool,
    pub max_file_size: Option<u64>,
    pub partition_by: Vec<String>,
    pub write_on_empty: bool,
    pub bigquery: bool,
}
