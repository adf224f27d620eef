//! Parses the envelope of a statement response. The rows remain bytes, for `decode`.

use std::ops::Range;

use bytes::Bytes;
use jiter::{Jiter, Peek};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::segments::SegmentList;
use super::unicode::repair_unicode;
use crate::error::{Code, Error, Result, Retryable};

#[derive(Debug)]
pub struct StatementResponse {
    pub info_uri: Option<String>,
    pub next_uri: Option<String>,
    pub columns: Option<Box<RawValue>>,
    pub rows: Option<RowData>,
    pub progress: QueryProgress,
    pub failure: Option<Error>,
}

/// The rows of a response, in their wire format.
#[derive(Debug)]
pub enum RowData {
    /// A JSON array of rows.
    Json(Bytes),
    /// A JSON array of PrestoDB's pages in base64.
    Binary(Bytes),
    Segments(SegmentList),
}

/// The fields of a response that are reported to users as progress.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct QueryProgress {
    pub id: String,
    pub state: Option<String>,
    #[cfg_attr(test, ts(type = "Stats | null"))]
    pub stats: Option<Box<RawValue>>,
    #[cfg_attr(test, ts(type = "Warning[] | null"))]
    pub warnings: Option<Box<RawValue>>,
    pub update_type: Option<String>,
    pub update_count: Option<i64>,
}

impl QueryProgress {
    pub fn is_queued(&self) -> bool {
        matches!(self.state.as_deref(), Some("QUEUED" | "WAITING_FOR_PREREQUISITES"))
    }
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    id: Option<String>,
    info_uri: Option<String>,
    #[serde(skip_serializing)]
    next_uri: Option<String>,
    columns: Option<Box<RawValue>>,
    #[serde(borrow, skip_serializing)]
    data: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing)]
    binary_data: Option<&'a RawValue>,
    stats: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
    warnings: Option<Box<RawValue>>,
    update_type: Option<String>,
    update_count: Option<i64>,
}

impl StatementResponse {
    /// Parses a response that has the engines' field order without scanning its rows, so that the next page can be
    /// requested immediately. Returns `None` for any other layout.
    pub fn parse_skipping_rows(body: &Bytes) -> Option<Self> {
        let (span, is_binary) = find_rows_span(body)?;
        let envelope_json = [&body[..span.start], b"null", &body[span.end..]].concat();
        let envelope: Envelope = serde_json::from_slice(&envelope_json).ok()?;
        let rows = if is_binary { RowData::Binary(body.slice(span)) } else { RowData::Json(body.slice(span)) };
        Self::new(envelope, Some(rows)).ok()
    }

    pub fn parse(body: &Bytes) -> Result<Self> {
        Self::parse_without_repair(body).or_else(|error| match repair_unicode(body) {
            Some(repaired_body) => Self::parse_without_repair(&repaired_body.into()),
            None => Err(error),
        })
    }

    fn parse_without_repair(body: &Bytes) -> Result<Self> {
        let envelope: Envelope = serde_json::from_slice(body).map_err(|cause| {
            let retryable = if cause.is_eof() { Retryable::FewTimes } else { Retryable::No };
            Error::malformed(cause).with_retryable(retryable)
        })?;
        let slice_body = |raw: &RawValue| body.slice_ref(raw.get().as_bytes());
        let rows = match (envelope.data, envelope.binary_data) {
            (_, Some(pages)) if pages.get() != "[]" => Some(RowData::Binary(slice_body(pages))),
            // The encoding header does not identify segments, because it is also sent with rows that are not spooled.
            // The parser's error is discarded, because it could quote a segment's encryption key.
            (Some(data), _) if data.get().starts_with('{') => Some(RowData::Segments(
                serde_json::from_str(data.get())
                    .map_err(|_| Error::malformed("data is not a valid list of segments"))?,
            )),
            (data, _) => data.map(slice_body).map(RowData::Json),
        };
        Self::new(envelope, rows)
    }

    fn new(envelope: Envelope, rows: Option<RowData>) -> Result<Self> {
        #[derive(Deserialize)]
        struct StatsJson {
            state: Option<String>,
        }
        let state = match &envelope.stats {
            Some(stats) => {
                serde_json::from_str::<StatsJson>(stats.get())
                    .map_err(|cause| Error::malformed(format!("stats: {cause}")))?
                    .state
            }
            None => None,
        };
        // Arbitrary JSON also lacks `nextUri`, so a gateway's message must not be mistaken for the last page.
        let is_last_page = envelope.stats.is_some() && (envelope.id.is_some() || state.is_some());
        if envelope.error.is_none() && envelope.next_uri.is_none() && !is_last_page {
            return Err(Error::malformed("the JSON body has no query id or no stats"));
        }
        let has_failed_state = envelope.next_uri.is_none() && matches!(state.as_deref(), Some("FAILED" | "CANCELED"));
        let failure = (envelope.error.is_some() || has_failed_state).then(|| envelope.create_error());
        let Envelope { id, info_uri, next_uri, columns, stats, warnings, update_type, update_count, .. } = envelope;
        let progress = QueryProgress { id: id.unwrap_or_default(), state, stats, warnings, update_type, update_count };
        Ok(Self { info_uri, next_uri, columns, rows, progress, failure })
    }
}

impl Envelope<'_> {
    /// Returns the error of a failed query, without `nextUri` and its slug. JavaScript extracts the name and message,
    /// because its parser accepts any string that Java writes.
    fn create_error(&self) -> Error {
        let mut error = Error::new(Code::QueryFailed, "the query failed without an error message from the server");
        error.status = Some(200);
        error.data = to_raw_value(self).ok();
        error
    }
}

impl RowData {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Json(list) | Self::Binary(list) => list.iter().all(|byte| b"[] \t\r\n".contains(byte)),
            Self::Segments(list) => list.segments.is_empty(),
        }
    }
}

/// Returns the `nextUri` in `body_prefix`, the first bytes of a response.
pub fn find_next_uri(body_prefix: &[u8]) -> Option<String> {
    let mut json = Jiter::new(body_prefix);
    let mut key = json.next_object().ok()??;
    while key != "nextUri" {
        json.next_skip().ok()?;
        key = json.next_key().ok()??;
    }
    json.next_str().ok().map(str::to_owned)
}

/// Returns the byte range of the rows, between `columns` and `stats`, and whether they are binary.
/// Quotes inside strings are escaped, so the end marker cannot occur in a value.
fn find_rows_span(body: &[u8]) -> Option<(Range<usize>, bool)> {
    let mut json = Jiter::new(body);
    let mut key = json.next_object().ok()??;
    let (marker, is_binary) = loop {
        match key {
            "data" => break (br#"]],"stats":{"#, false),
            "binaryData" => break (br#""],"stats":{"#, true),
            "stats" => return None,
            _ => json.next_skip().ok()?,
        }
        key = json.next_key().ok()??;
    };
    if json.peek().ok()? != Peek::Array {
        return None;
    }
    let start = json.current_index();
    let end = memchr::memmem::rfind(&body[start..], marker)?;
    Some((start..start + end + 2, is_binary))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_response(body: &str) -> Result<StatementResponse> {
        StatementResponse::parse(&Bytes::from(body.to_owned()))
    }

    #[test]
    fn fast_parse_matches_full_parse_when_a_value_resembles_the_envelope() {
        let rows = r#"[["]],\"stats\":{"],["\\"]]"#;
        for (key, rows) in [("data", rows), ("binaryData", r#"["AAAA"]"#)] {
            let body = format!(
                r#"{{"id":"q","nextUri":"n","columns":[],"{key}":{rows},"stats":{{"state":"RUNNING"}},"updateCount":3}}"#
            );
            let fast = StatementResponse::parse_skipping_rows(&Bytes::from(body.clone())).unwrap();
            assert_eq!(format!("{fast:?}"), format!("{:?}", parse_response(&body).unwrap()));
            assert!(matches!(fast.rows, Some(RowData::Json(bytes) | RowData::Binary(bytes)) if bytes == rows));
        }
        assert!(
            StatementResponse::parse_skipping_rows(&Bytes::from(r#"{"stats":{},"id":"q","data":[[1]]}"#)).is_none()
        );
    }

    #[test]
    fn finds_only_a_complete_top_level_next_uri() {
        let body = br#"{"id":"\"nextUri\":\"a\"","x":{"nextUri":"b"},"nextUri":"http:\/\/c","data":[["#;
        let link_end = body.len() - br#","data":[["#.len();
        for length in 0..=body.len() {
            let expected = (length >= link_end).then_some("http://c");
            assert_eq!(find_next_uri(&body[..length]).as_deref(), expected, "length {length}");
        }
    }

    #[test]
    fn retries_only_truncated_responses() {
        let get_retryable = |body| parse_response(body).unwrap_err().retryable;
        assert_eq!(get_retryable(r#"{"id":"q","sta"#), Retryable::FewTimes);
        assert_eq!(get_retryable(r#"{"message":"from a gateway"}"#), Retryable::No);
    }

    #[test]
    fn reports_failure_without_next_uri_and_detects_failed_state() {
        let parse_failure = |body| parse_response(body).unwrap().failure;
        let reported = parse_failure(r#"{"id":"q","nextUri":"secret","error":{"message":"m"}}"#).unwrap();
        let data = reported.data.as_ref().unwrap().get();
        assert!(reported.code == Code::QueryFailed && data.contains(r#""message":"m""#) && !data.contains("secret"));
        assert!(parse_failure(r#"{"id":"q","stats":{"state":"FAILED"}}"#).is_some());
        assert!(parse_failure(r#"{"id":"q","stats":{"state":"FINISHED"}}"#).is_none());
    }
}
