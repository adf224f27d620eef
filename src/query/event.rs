//! The events that a statement sends to JavaScript.

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::encode::Layout;
use crate::error::Error;
use crate::output::Chunk;
use crate::protocol::response::QueryProgress;
use crate::protocol::session::SessionChange;
use crate::transport::Callbacks;

/// Each statement has exactly one of `End`, `Failed` and `Stopped`, and after it only `Session`, `Settled` and `Closed`.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "StatementEvent"))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    /// The coordinator at `base_url` has accepted the statement.
    Accepted {
        id: String,
        base_url: String,
        info_uri: Option<String>,
    },
    /// Sent immediately, before any rows that are waiting for credit.
    Session {
        changes: Vec<SessionChange>,
    },
    Progress {
        progress: QueryProgress,
    },
    Columns {
        #[cfg_attr(test, ts(type = "Column[]"))]
        columns: Box<RawValue>,
        layout: Option<Layout>,
        #[cfg_attr(test, ts(type = "unknown"))]
        bigquery_schema: Option<Value>,
    },
    /// Each chunk consumes one credit.
    Chunk(Chunk),
    /// The statement runs again, so the earlier columns and chunks must be discarded. Requires `can_discard_rows`.
    Restarted,
    /// The result has more than `max_rows` rows. No more chunks follow.
    Truncated,
    End,
    Failed {
        #[cfg_attr(test, ts(as = "crate::error::ErrorDetails"))]
        error: Error,
        may_have_committed: bool,
    },
    Stopped {
        may_have_committed: bool,
    },
    /// The query is no longer running on the server.
    Settled {
        /// The error of a failed cancel request.
        #[cfg_attr(test, ts(as = "Option<crate::error::ErrorDetails>"))]
        cancel_error: Option<Error>,
    },
    /// Always the last event. Segment acknowledgements complete before it.
    Closed,
}

pub trait EventListener: Callbacks {
    fn emit_event(&self, event: Event);
}
