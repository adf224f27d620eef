//! Converts failed requests to errors that name the cause and contain no secrets.

use std::error::Error as StdError;
use std::io::{self, ErrorKind};
use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{StatusCode, Url};

use super::message::Response;
use super::tls;
use crate::error::{Code, Error, Result, Retryable};
use crate::protocol::headers::{decode_form_value, decode_header_value};
use crate::protocol::links;

const MAX_ERROR_BODY_BYTES: usize = 64 * 1024;
const MAX_EXCERPT_LENGTH: usize = 300;

/// Returns the chain of causes, including the inner error of an `io::Error`, which `source` skips.
fn iterate_causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    std::iter::successors(error.source(), |cause| match cause.downcast_ref::<io::Error>() {
        Some(io) => io.get_ref().map(|inner| inner as &(dyn StdError + 'static)),
        None => (*cause).source(),
    })
}

pub fn find_tls_error(error: &reqwest::Error) -> Option<&rustls::Error> {
    iterate_causes(error).find_map(|cause| cause.downcast_ref())
}

pub fn convert_network_error(error: &reqwest::Error, url: &Url) -> Error {
    let origin = links::format_origin(url);
    if let Some(cause) = find_tls_error(error) {
        return tls::convert_tls_error(cause, &origin, !error.is_connect());
    }
    if iterate_causes(error).any(|cause| cause.downcast_ref::<hyper::Error>().is_some_and(hyper::Error::is_parse)) {
        return Error::new(Code::NotHttp, format!("{origin} did not respond with HTTP"))
            .with_option("ssl")
            .with_hint("if it expects TLS, set the ssl option");
    }
    let root_cause = iterate_causes(error).last().map_or_else(|| "unknown cause".to_owned(), ToString::to_string);
    let kind = iterate_causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>()).last().map(io::Error::kind);
    let (code, retryable) = match kind {
        Some(ErrorKind::ConnectionRefused) => (Code::ConnectionRefused, Retryable::Unreachable),
        Some(ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable) if error.is_connect() => {
            (Code::HostUnreachable, Retryable::Unreachable)
        }
        Some(ErrorKind::TimedOut) => (Code::TimedOut, Retryable::Transient(None)),
        Some(ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe) => {
            (Code::ConnectionReset, Retryable::Transient(None))
        }
        _ if iterate_causes(error).any(|cause| cause.to_string().starts_with("dns error")) => {
            (Code::HostNotFound, Retryable::Unreachable)
        }
        _ if error.is_connect() => (Code::ConnectFailed, Retryable::Unreachable),
        _ => (Code::ConnectionReset, Retryable::Transient(None)),
    };
    let summary = if error.is_connect() { "could not connect to" } else { "lost the connection to" };
    Error::new(code, format!("{summary} {origin}: {root_cause}")).with_retryable(retryable)
}

/// Converts the error of a request that `node:http` sent.
pub fn convert_node_error(node_code: Option<String>, was_connected: bool, reason: &str, url: &Url) -> Error {
    let (code, retryable) = match node_code.as_deref().unwrap_or_default() {
        "ECONNREFUSED" => (Code::ConnectionRefused, Retryable::Unreachable),
        "EHOSTUNREACH" | "ENETUNREACH" if was_connected => (Code::ConnectionReset, Retryable::Transient(None)),
        "EHOSTUNREACH" | "ENETUNREACH" => (Code::HostUnreachable, Retryable::Unreachable),
        "ENOTFOUND" | "EAI_AGAIN" => (Code::HostNotFound, Retryable::Unreachable),
        "ETIMEDOUT" => (Code::TimedOut, Retryable::Transient(None)),
        "ECONNRESET" | "ECONNABORTED" | "EPIPE" => (Code::ConnectionReset, Retryable::Transient(None)),
        _ => (Code::RequestFailed, Retryable::No),
    };
    let mut error = Error::new(code, format!("the request to {} failed: {reason}", links::format_origin(url)));
    error.node_code = node_code;
    error.with_retryable(retryable)
}

pub fn create_timeout_error(url: &Url, timeout: Duration) -> Error {
    let message = format!("{} sent nothing for {} ms (requestTimeout)", links::format_origin(url), timeout.as_millis());
    Error::new(Code::TimedOut, message).with_option("requestTimeout").with_retryable(Retryable::Transient(None))
}

/// Returns true if the server is known not to have processed the request. After any other error, the request may have
/// succeeded and only its response was lost.
pub fn is_request_unprocessed(error: &Error) -> bool {
    use Code::*;
    matches!(
        error.code,
        Http(300..500)
            | UntrustedRedirect
            | TooManyRedirects
            | ConnectFailed
            | ConnectionRefused
            | HostNotFound
            | HostUnreachable
            | HandshakeFailed
            | Certificate(_)
            | CallbackFailed
            | OauthFailed
            | InvalidOption
    )
}

/// Removes the secrets that a server may echo in an error page: parts of the URL, and the sensitive request headers.
pub struct Redactor(Vec<String>);

impl Redactor {
    pub fn new(request_headers: &HeaderMap, url: &Url, passwords: &[String]) -> Self {
        let values = request_headers.values().filter(|value| value.is_sensitive());
        let mut secrets: Vec<String> = links::find_secrets(url).map(str::to_owned).collect();
        secrets.extend_from_slice(passwords);
        for value in values.map(decode_header_value) {
            // Extracts the secret from `Bearer secret` or `name=secret; name=secret`.
            secrets.extend(value.split(';').filter_map(|item| Some(item.trim().split_once([' ', '='])?.1.to_owned())));
            secrets.push(value);
        }
        let decoded_secrets: Vec<String> = secrets.iter().map(|secret| decode_form_value(secret)).collect();
        secrets.extend(decoded_secrets);
        secrets.retain(|secret| secret.len() >= 4);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    pub fn redact_text(&self, text: &str) -> String {
        self.0.iter().fold(links::redact_slugs(text), |text, secret| text.replace(secret, "***"))
    }
}

/// Returns `response` if it is successful and, when `expects_json` is true, has a JSON body.
pub fn check_response(
    response: Response,
    expects_json: bool,
    create_redactor: impl FnOnce(&Response) -> Redactor,
) -> Result<Response> {
    let first_byte = response.body.trim_ascii_start().first();
    let (code, detail, retryable) = match (response.status, first_byte) {
        _ if response.is_success() && !expects_json => return Ok(response),
        (200..300, Some(b'{' | b'[')) => return Ok(response),
        (200..300, None) => (Code::EmptyReply, " and an empty body", Retryable::Transient(None)),
        (200..300, _) => (Code::MalformedReply, ", but not with JSON as a coordinator would", Retryable::No),
        (status @ (429 | 502..=504), _) => (Code::Http(status), "", Retryable::Transient(parse_retry_after(&response))),
        (status, _) => (Code::Http(status), "", Retryable::No),
    };
    let truncated_body = &response.body[..response.body.len().min(MAX_ERROR_BODY_BYTES)];
    let body = create_redactor(&response).redact_text(&String::from_utf8_lossy(truncated_body));
    let status = StatusCode::from_u16(response.status).map_or_else(|_| response.status.to_string(), |s| s.to_string());
    let message =
        format!("{} responded with {status}{detail}{}", links::redact_url(&response.url), format_excerpt(&body));
    let mut error = Error::new(code, message).with_retryable(retryable);
    error.status = Some(response.status);
    error.content_type = response.get_content_type();
    error.data = serde_json::value::to_raw_value(&body).ok();
    Err(error)
}

/// Formats the start of `body` as one line of text without markup, to append to an error message.
fn format_excerpt(body: &str) -> String {
    let is_markup = body.trim_start().starts_with('<');
    let text: Vec<&str> = if is_markup {
        body.split('<').filter_map(|element| Some(element.split_once('>')?.1)).collect()
    } else {
        vec![body]
    };
    let words = text.iter().flat_map(|text| text.split(|c: char| c.is_whitespace() || c.is_control()));
    let line: String =
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").chars().take(MAX_EXCERPT_LENGTH).collect();
    match (line.is_empty(), is_markup) {
        (true, _) => line,
        (false, true) => format!(" (an HTML page: {line})"),
        (false, false) => format!(": {line}"),
    }
}

fn parse_retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok(),
    }
}
