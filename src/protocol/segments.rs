//! The `data` field of Trino's spooling protocol: a list of segments, each inline or at a URI.

use indexmap::IndexMap;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The supported segment encodings, in order of preference.
pub const ENCODINGS: &str = "json+zstd,json+lz4,json";

#[derive(Debug, Deserialize)]
pub struct SegmentList {
    pub encoding: SegmentEncoding,
    pub segments: Vec<Segment>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub enum SegmentEncoding {
    #[serde(rename = "json")]
    Plain,
    #[serde(rename = "json+zstd")]
    Zstd,
    #[serde(rename = "json+lz4")]
    Lz4,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Segment {
    Inline {
        data: String,
        metadata: SegmentMetadata,
    },
    Spooled {
        uri: String,
        ack_uri: Option<String>,
        headers: Option<IndexMap<String, Vec<String>>>,
        metadata: SegmentMetadata,
    },
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SegmentMetadata {
    #[serde(rename = "rowsCount", deserialize_with = "deserialize_count")]
    pub row_count: Option<usize>,
    #[serde(deserialize_with = "deserialize_count")]
    pub segment_size: Option<usize>,
    #[serde(deserialize_with = "deserialize_count")]
    pub uncompressed_size: Option<usize>,
}

impl Segment {
    /// Returns the approximate memory usage in bytes before the segment is downloaded.
    pub fn get_descriptor_size(&self) -> usize {
        match self {
            Self::Inline { data, .. } => data.len(),
            Self::Spooled { uri, ack_uri, .. } => uri.len() + ack_uri.as_ref().map_or(0, String::len),
        }
    }

    pub fn metadata(&self) -> SegmentMetadata {
        let (Self::Inline { metadata, .. } | Self::Spooled { metadata, .. }) = self;
        *metadata
    }
}

/// Deserializes a count from a number or a string, both of which Trino's own client accepts.
fn deserialize_count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => text.parse().map(Some).map_err(D::Error::custom),
        other => Option::deserialize(other).map_err(D::Error::custom),
    }
}
