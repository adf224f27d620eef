//! The crate's error type. All of its fields are sent to JavaScript, where it becomes a `PrestoError`.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Boxed, so that a `Result` stays small in the decoders' inner loops.
#[derive(Debug, Serialize)]
pub struct Error(Box<ErrorDetails>);

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "NativeError"))]
#[serde(rename_all = "camelCase")]
pub struct ErrorDetails {
    pub code: Code,
    pub message: String,
    /// The option that is invalid, or that `hint` is about.
    pub option: Option<String>,
    /// How to avoid the error. `message` contains it too.
    pub hint: Option<String>,
    pub status: Option<u16>,
    pub content_type: Option<String>,
    /// The body of an HTTP failure as text, or the engine's reply that reported a failed query.
    #[cfg_attr(test, ts(type = "unknown"))]
    pub data: Option<Box<serde_json::value::RawValue>>,
    /// Node's own code, for a request that `node:http` made.
    pub node_code: Option<String>,
    /// The zero-based index of the row that caused the error.
    #[serde(skip)]
    pub row_index: Option<u64>,
    #[serde(skip)]
    pub retryable: Retryable,
    /// Set if the statement could succeed when it is run again.
    #[serde(skip)]
    pub restart_reason: Option<RestartReason>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RestartReason {
    /// The server dropped the statement before its first page was requested.
    QueryExpired,
    /// The first spooled segment could not be downloaded.
    StorageUnreachable,
    /// The query for time zone rules is queued behind the statement.
    ZoneLookupBlocked,
    /// The transfer of a page failed after the next page had been requested.
    PageLost,
}

/// An error's `code`. Network errors use the same codes as Node.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "NativeErrorCode"))]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    CallbackFailed,
    CommitTimeout,
    EmptyReply,
    InternalError,
    InvalidOption,
    MalformedReply,
    MalformedSource,
    NestingTooDeep,
    OauthFailed,
    PageTooLarge,
    /// The engine itself reported the failure.
    QueryFailed,
    /// `node:http` failed with an error that has no other variant.
    RequestFailed,
    TooManyRedirects,
    UnrepresentableValue,
    UnsafeInteger,
    UntrustedRedirect,
    ZoneRulesUnavailable,
    #[serde(rename = "ECONNECT")]
    ConnectFailed,
    #[serde(rename = "ECONNREFUSED")]
    ConnectionRefused,
    #[serde(rename = "ECONNRESET")]
    ConnectionReset,
    #[serde(rename = "ENOTFOUND")]
    HostNotFound,
    #[serde(rename = "EHOSTUNREACH")]
    HostUnreachable,
    #[serde(rename = "EPROTO")]
    HandshakeFailed,
    #[serde(rename = "EPROTO")]
    NotHttp,
    #[serde(rename = "ETIMEDOUT")]
    TimedOut,
    Http(u16),
    /// A rejected certificate, with Node's error code for the reason.
    Certificate(&'static str),
}

/// Whether the same request should be retried.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retryable {
    No,
    /// No connection could be made: a wrong address for the first request, or a restarting gateway for a later one.
    Unreachable,
    /// An error that is rarely transient, such as a complete response with corrupt content.
    FewTimes,
    /// A transient error, with the delay from the `Retry-After` header.
    Transient(Option<Duration>),
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorDetails {
            code,
            message: message.into(),
            option: None,
            hint: None,
            status: None,
            content_type: None,
            data: None,
            node_code: None,
            row_index: None,
            retryable: Retryable::No,
            restart_reason: None,
        }))
    }

    pub fn malformed(cause: impl fmt::Display) -> Self {
        Self::new(Code::MalformedReply, format!("malformed reply from the server: {cause}"))
    }

    /// Creates the error for a file that `load` cannot parse.
    pub fn malformed_source(message: impl Into<String>) -> Self {
        Self::new(Code::MalformedSource, message)
    }

    pub fn unreadable(cause: std::io::Error) -> Self {
        Self::malformed_source(format!("failed to read the file: {cause}"))
    }

    pub fn page_too_large() -> Self {
        Self::new(Code::PageTooLarge, "a reply is larger than the maxPageBytes option allows")
            .with_option("maxPageBytes")
    }

    /// Like `page_too_large`, with the limit in the message.
    pub fn page_too_large_with_limit(max_page_bytes: usize) -> Self {
        let mut error = Self::page_too_large();
        error.message += &format!(" ({max_page_bytes} bytes)");
        error
    }

    pub fn invalid_option(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidOption, message)
    }

    /// Creates the error for a value that the output format cannot represent exactly.
    pub fn unrepresentable(message: impl Into<String>) -> Self {
        Self::new(Code::UnrepresentableValue, message)
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Code::InternalError, format!("internal error in presto-stream-client: {cause}"))
    }

    pub fn with_retryable(mut self, retryable: Retryable) -> Self {
        self.retryable = retryable;
        self
    }

    pub fn with_restart_reason(mut self, reason: RestartReason) -> Self {
        self.restart_reason = Some(reason);
        self
    }

    /// Sets the index of the row in its batch, and adds the name of the column to the message.
    pub fn with_position(self, row_index: usize, column: &str) -> Self {
        self.with_row_index(row_index).with_column(column)
    }

    pub fn with_row_index(mut self, row_index: usize) -> Self {
        self.row_index = Some(row_index as u64);
        self
    }

    pub fn with_column(mut self, name: &str) -> Self {
        self.message = format!("column {name:?}: {}", self.message);
        self
    }

    pub fn with_prefix(mut self, prefix: &str) -> Self {
        self.message.insert_str(0, prefix);
        self
    }

    pub fn with_hint(mut self, hint: &str) -> Self {
        self.message = format!("{}; {hint}", self.message);
        self.hint = Some(hint.to_owned());
        self
    }

    pub fn with_option(mut self, option: &str) -> Self {
        self.option = Some(option.to_owned());
        self
    }

    pub fn map_row_index(mut self, map_index: impl FnOnce(usize) -> u64) -> Self {
        self.row_index = self.row_index.map(|row_index| map_index(row_index as usize));
        self
    }

    /// Adds `preceding_row_count`, the number of rows before the batch, to the row index.
    pub fn offset_row_index(self, preceding_row_count: u64) -> Self {
        self.map_row_index(|row_index| row_index as u64 + preceding_row_count)
    }

    /// Adds the row number to the message. The row index must be relative to the start of the result.
    pub fn add_row_to_message(mut self) -> Self {
        if let Some(row_index) = self.row_index.take() {
            self.message = format!("row {}, {}", row_index + 1, self.message);
        }
        self
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Http(status) => write!(f, "HTTP_{status}"),
            Self::Certificate(name) => f.write_str(name),
            _ => self.serialize(f),
        }
    }
}

impl Deref for Error {
    type Target = ErrorDetails;

    fn deref(&self) -> &ErrorDetails {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut ErrorDetails {
        &mut self.0
    }
}

impl From<jiter::JiterError> for Error {
    #[cold]
    fn from(error: jiter::JiterError) -> Self {
        Self::malformed(&error.error_type)
    }
}
