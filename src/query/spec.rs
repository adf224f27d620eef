//! A statement and its options.

use indexmap::IndexMap;
use serde::Deserialize;

use super::capabilities::ServerCapabilities;
use crate::encode::Format;
use crate::error::Result;
use crate::export;
use crate::protocol::headers::ProtocolHeaders;
use crate::protocol::segments::ENCODINGS;
use crate::protocol::session::Session;
use crate::transport::Coordinator;

/// Without PARAMETRIC_DATETIME, Trino rounds times to milliseconds.
const CLIENT_CAPABILITIES: &str = "PATH,PARAMETRIC_DATETIME,SESSION_AUTHORIZATION,NUMBER";

#[derive(Clone, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StatementSpec {
    pub sql: String,
    pub is_write: bool,
    /// Whether the consumer receives rows before the end of the result.
    pub is_stream: bool,
    /// Whether the consumer handles `Event::Restarted`.
    pub can_discard_rows: bool,
    session: Session,
    pub format: Format,
    pub export: Option<export::ExportSettings>,
    pub max_rows: Option<usize>,
    pub poll_interval_ms: u64,
    /// Absent for `'auto'`.
    pub compression: Option<bool>,
    /// Absent for `'auto'`.
    pub pipelining: Option<bool>,
    /// Absent unless the user has set the option.
    spooling: Option<bool>,
    pub binary_results: bool,
    client_tags: Option<String>,
    client_info: Option<String>,
    trace_token: Option<String>,
    extra_credentials: IndexMap<String, String>,
    pub timeouts: Timeouts,
    /// The authenticated user, if it had to be queried from the server.
    #[serde(skip)]
    pub login_user: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Timeouts {
    /// How long a commit is awaited after a stop request.
    pub commit_ms: u64,
    /// How long the first spooled segment may take, including its retries.
    pub first_segment_ms: u64,
    /// How long polling pauses for the queries that enable binary pages. After that, pages are JSON until they finish.
    pub probe_ms: u64,
    /// How long a query for zone rules may stay queued before the statement restarts.
    pub zone_restart_ms: u64,
    /// How long a query for zone rules may stay queued if the statement cannot restart.
    pub zone_failure_ms: u64,
    /// How long `pipelining: 'auto'` applies to a read. After that, running the read again would cost too much.
    pub auto_pipelining_ms: u64,
}

impl StatementSpec {
    /// Returns the spec of an auxiliary query, with the statement's tags. The query runs outside the session, because a
    /// cancel would abort the session's transaction.
    pub fn create_auxiliary_spec(&self, sql: String) -> Self {
        Self {
            sql,
            is_write: false,
            max_rows: None,
            session: Session::default(),
            spooling: Some(false),
            ..self.clone()
        }
    }

    /// Like `create_auxiliary_spec`, but with the session settings that affect the formatting of values.
    pub fn create_auxiliary_spec_with_settings(&self, sql: String) -> Self {
        Self { session: self.session.copy_settings(), ..self.create_auxiliary_spec(sql) }
    }

    pub fn get_timezone(&self) -> Option<&str> {
        self.session.timezone()
    }

    /// Returns the maximum precision at which zoned timestamps are converted to instants, or `None` if none are
    /// converted.
    pub fn get_max_instant_precision(&self) -> Option<u8> {
        match &self.format {
            Format::Rows { options } => options.needs_instants().then_some(12),
            format => (format.is_columnar() || self.export.as_ref().is_some_and(|export| export.bigquery)).then_some(9),
        }
    }

    pub fn disable_spooling(&mut self) {
        self.spooling = Some(false);
    }

    pub fn requires_spooling(&self) -> bool {
        self.spooling == Some(true)
    }

    pub fn is_in_transaction(&self) -> bool {
        self.session.is_in_transaction()
    }

    /// Returns true if the statement may be cancelled and restarted without spooling when a segment download fails.
    pub fn can_fall_back(&self) -> bool {
        self.spooling.is_none() && !self.is_write && !self.session.is_in_transaction()
    }

    /// Returns true if the statement impersonates another user and the original user, which the server requires, is
    /// unknown.
    pub fn needs_login_user(&self, coordinator: &Coordinator) -> bool {
        self.session.is_impersonating() && coordinator.get_configured_user().is_none()
    }

    pub fn build_headers(
        &self,
        coordinator: &Coordinator,
        capabilities: &ServerCapabilities,
    ) -> Result<ProtocolHeaders> {
        let mut headers = ProtocolHeaders::default();
        self.session.add_headers(coordinator.get_configured_user().or(self.login_user.as_ref()), &mut headers)?;
        headers.add("client-capabilities", CLIENT_CAPABILITIES)?;
        if self.spooling.or(capabilities.is_storage_reachable()).unwrap_or(self.can_fall_back()) {
            headers.add("query-data-encoding", ENCODINGS)?;
        }
        headers.add_optional("client-tags", self.client_tags.as_ref())?;
        headers.add_optional("client-info", self.client_info.as_ref())?;
        headers.add_optional("trace-token", self.trace_token.as_ref())?;
        headers.add_pairs("extra-credential", &self.extra_credentials)?;
        Ok(headers)
    }
}
