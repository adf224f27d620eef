//! The metadata that JavaScript needs to build rows from a result's tapes.

use serde::Serialize;

/// The tables that the payloads of a tape's tags index into.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Layout {
    pub row: RecordLayout,
    /// One entry for each `row` type.
    pub records: Vec<RecordLayout>,
    /// The base type and full type of each use of a parser.
    pub parsers: Vec<(String, String)>,
}

/// The keys of an object, and the expected types of its values.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RecordLayout {
    pub keys: Vec<String>,
    /// The most likely tag of each value, which JavaScript checks first.
    pub expected_tags: Vec<u8>,
}
