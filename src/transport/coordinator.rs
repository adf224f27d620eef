//! Sends requests to a coordinator as one user. Handles the header dialect, redirects and 401 challenges.

use std::pin::Pin;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use reqwest::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, USER_AGENT};
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::Value;

use super::call::Call;
use super::callbacks::{CallbackRequest, Callbacks, fetch_callback_value};
use super::credentials::{CredentialSettings, Credentials, create_negotiate_header};
use super::errors::{self, Redactor};
use super::identity::{OmittedIdentity, RequestIdentity};
use super::message::{CLIENT_NAME, PeerKind, Request, Response, ResponseLimits};
use super::network::{Network, NetworkSettings};
use super::oauth;
use super::redirects::follow_redirects;
use super::retry::{ConnectionPhase, RetryLoop};
use crate::error::{Error, Result};
use crate::protocol::challenge::OAuthChallenge;
use crate::protocol::headers::{Dialect, ProtocolHeaders};
use crate::protocol::links::{self, TrustPolicy, TrustedHost};

/// A client's validated options, with defaults applied.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ClientSettings {
    network: NetworkSettings,
    credentials: CredentialSettings,
    base_path: String,
    trusted_hosts: Vec<TrustedHost>,
    engine: Dialect,
    user: String,
    /// True if the `user` option is unset and a token identifies the user.
    user_from_token: bool,
    /// The user that is sent to PrestoDB if the credentials include no user name.
    default_user: String,
    source: String,
    request_timeout_ms: u64,
    retry_timeout_ms: Option<u64>,
    max_page_bytes: usize,
}

pub struct Coordinator {
    pub(super) network: Network,
    pub(super) limits: ResponseLimits,
    credentials: Credentials,
    pub(super) trust: TrustPolicy,
    dialect: Mutex<Dialect>,
    user: String,
    user_from_token: bool,
    user_header: ProtocolHeaders,
    default_user_header: ProtocolHeaders,
    source_header: ProtocolHeaders,
    retry_timeout: Option<Duration>,
}

impl Coordinator {
    pub fn new(settings: ClientSettings) -> Result<Self> {
        let origin = &settings.network.origin;
        let mut base_url = Url::parse(origin).map_err(|cause| {
            Error::invalid_option(format!("host is not valid in a URL: {cause}")).with_option("host")
        })?;
        base_url.set_path(&settings.base_path);
        let build_header = |name, value: &str| {
            let mut headers = ProtocolHeaders::default();
            headers.add(name, value).map(|()| headers)
        };
        Ok(Self {
            network: Network::new(settings.network),
            limits: ResponseLimits {
                idle_timeout: Duration::from_millis(settings.request_timeout_ms),
                max_body_bytes: settings.max_page_bytes,
            },
            credentials: Credentials::new(settings.credentials)?,
            trust: TrustPolicy { base_url, trusted_hosts: settings.trusted_hosts },
            dialect: Mutex::new(settings.engine),
            user_header: build_header("user", &settings.user)?,
            // The default user is rarely needed, so a name that is invalid in a header is not an error here.
            default_user_header: build_header("user", &settings.default_user).unwrap_or_default(),
            source_header: build_header("source", &settings.source)?,
            user: settings.user,
            user_from_token: settings.user_from_token,
            retry_timeout: settings.retry_timeout_ms.map(Duration::from_millis),
        })
    }

    pub fn base_url(&self) -> &Url {
        &self.trust.base_url
    }

    pub fn get_configured_user(&self) -> Option<&String> {
        // A `headers` function can set a different user.
        (!self.user_from_token && !self.has_headers_function()).then_some(&self.user)
    }

    pub fn has_headers_function(&self) -> bool {
        self.credentials.has_headers_function()
    }

    /// Returns the cache for the user that the server authenticates from the current credentials.
    pub fn get_login_user_cache(&self) -> &Mutex<Option<String>> {
        &self.credentials.login_user
    }

    pub fn max_page_bytes(&self) -> usize {
        self.limits.max_body_bytes
    }

    pub fn resolve_link(&self, base_url: &Url, link: &str) -> Result<Url> {
        self.trust.resolve_link(base_url, link)
    }

    pub fn allows_retries(&self) -> bool {
        self.retry_timeout != Some(Duration::ZERO)
    }

    pub fn create_retry_loop(&self, callbacks: &dyn Callbacks, phase: ConnectionPhase) -> RetryLoop {
        RetryLoop::new(self.retry_timeout.unwrap_or(callbacks.http_profile().default_retry_timeout), phase)
    }

    pub async fn send_with_retries(
        &self,
        callbacks: &dyn Callbacks,
        call: &Call,
        phase: ConnectionPhase,
    ) -> Result<Response> {
        self.create_retry_loop(callbacks, phase).run_attempts(callbacks, || self.send_call(callbacks, call)).await
    }

    /// Makes one attempt at `call`. The future is boxed because a login calls this function recursively.
    pub fn send_call<'a>(
        &'a self,
        callbacks: &'a dyn Callbacks,
        call: &'a Call,
    ) -> Pin<Box<dyn Future<Output = Result<Response>> + Send + 'a>> {
        Box::pin(async move {
            let mut url = call.url.clone();
            let mut has_refreshed = !call.should_authenticate;
            // Repeats at most once to detect the dialect, and once to replace the token.
            loop {
                let dialect = *self.dialect.lock().unwrap();
                let sent_at = Instant::now();
                let send_request = |url| self.send_request(callbacks, call, url, dialect, has_refreshed);
                let (request, response) = match call.segment_headers {
                    Some(_) => send_request(url).await?,
                    None => {
                        follow_redirects(url, send_request, |from, to| self.trust.resolve_redirect(from, to).map(Some))
                            .await?
                    }
                };
                if response.get_redirect_location().is_some() {
                    return Ok(response);
                }
                url = request.url.clone();
                if dialect == Dialect::Both
                    && let Some(detected) = self.detect_dialect(callbacks, call, &response).await
                {
                    *self.dialect.lock().unwrap() = detected;
                    continue;
                }
                if response.status == 401 && !has_refreshed {
                    has_refreshed = self.refresh_credentials(callbacks, call, sent_at, &request, &response).await?;
                    if has_refreshed {
                        continue;
                    }
                }
                let expects_json = matches!(call.method, Method::GET | Method::POST) && call.segment_headers.is_none();
                let create_redactor = |response: &Response| {
                    let mut passwords = self.network.proxy_secrets().to_vec();
                    passwords.extend(self.credentials.get_password().map(str::to_owned));
                    Redactor::new(&request.headers, &response.url, &passwords)
                };
                return errors::check_response(response, expects_json, create_redactor)
                    .map_err(|error| self.add_status_hint(error, &url));
            }
        })
    }

    async fn send_request(
        &self,
        callbacks: &dyn Callbacks,
        call: &Call,
        url: Url,
        dialect: Dialect,
        was_challenged: bool,
    ) -> Result<(Request, Response)> {
        let RequestIdentity { mut headers, omitted, cookies } =
            self.credentials.resolve_identity(callbacks, &url, call.is_interactive).await?;
        self.add_default_headers(&mut headers, &omitted, call, dialect)?;
        headers.extend(call.segment_headers.clone().unwrap_or_default());
        let uses_kerberos = self.credentials.uses_kerberos() && !omitted.certificate_and_kerberos;
        if uses_kerberos && call.should_authenticate && !headers.contains_key(AUTHORIZATION) {
            // Trino's result URLs need no token, so a query can continue after its Kerberos ticket has expired.
            let is_token_required = was_challenged || call.body.is_some();
            if is_token_required || call.is_interactive && call.segment_headers.is_none() {
                match create_negotiate_header(callbacks, &url).await {
                    Ok(token) => {
                        headers.insert(AUTHORIZATION, token);
                    }
                    Err(error) if is_token_required => return Err(error),
                    Err(_) => {}
                }
            }
        }
        let request = Request {
            method: call.method.clone(),
            url,
            headers,
            body: call.body.clone(),
            prefix_sender: call.prefix_sender.clone(),
            cookie_jar: Some(cookies),
        };
        let limits = ResponseLimits { idle_timeout: self.limits.idle_timeout.min(call.idle_timeout), ..self.limits };
        let peer_kind = if omitted.certificate_and_kerberos {
            PeerKind::CoordinatorWithoutCertificate
        } else {
            PeerKind::Coordinator
        };
        let response = self.network.send_request(callbacks, peer_kind, &request, limits).await?;
        Ok((request, response))
    }

    /// Adds the default headers. The user's headers, which are already in `headers`, take precedence.
    fn add_default_headers(
        &self,
        headers: &mut HeaderMap,
        omitted: &OmittedIdentity,
        call: &Call,
        dialect: Dialect,
    ) -> Result<()> {
        if !call.should_authenticate && headers.get(AUTHORIZATION) == self.credentials.get_authorization().as_ref() {
            headers.remove(AUTHORIZATION);
        }
        call.headers.exclude_headers(&omitted.build_grant_headers()?).merge_into(dialect, headers);
        if !omitted.user && !self.user_from_token {
            self.user_header.merge_into(dialect, headers);
        } else if dialect != Dialect::Trino && !headers.contains_key("x-trino-user") {
            // Trino would treat the default user as a user to impersonate. PrestoDB requires a user.
            self.default_user_header.merge_into(Dialect::Presto, headers);
        }
        self.source_header.merge_into(dialect, headers);
        headers.entry(USER_AGENT).or_insert(CLIENT_NAME);
        let encodings = if call.accepts_compression { "zstd, gzip" } else { "identity" };
        headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static(encodings));
        if call.body.is_some() {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("text/plain; charset=utf-8"));
        }
        Ok(())
    }

    /// Returns the server's dialect if `response` rejects a request with the headers of both dialects.
    async fn detect_dialect(&self, callbacks: &dyn Callbacks, call: &Call, response: &Response) -> Option<Dialect> {
        match response.status {
            // The headers of both dialects can exceed PrestoDB's 8 kB limit when those of one do not.
            431 if call.should_authenticate => self.fetch_dialect_from_version(callbacks).await,
            status => Dialect::is_dual_header_rejection(status, &response.body).then_some(Dialect::Trino),
        }
    }

    async fn fetch_dialect_from_version(&self, callbacks: &dyn Callbacks) -> Option<Dialect> {
        let call = Call::new(Method::GET, links::join_url(self.base_url(), "/v1/info")).without_login();
        let info: Value = serde_json::from_slice(&self.send_call(callbacks, &call).await.ok()?.body).ok()?;
        Dialect::from_version(info["nodeVersion"]["version"].as_str()?)
    }

    /// Handles a 401 by obtaining new credentials. Returns true if the request should be sent again.
    async fn refresh_credentials(
        &self,
        callbacks: &dyn Callbacks,
        call: &Call,
        sent_at: Instant,
        request: &Request,
        response: &Response,
    ) -> Result<bool> {
        let rejected_authorization = request.headers.get(AUTHORIZATION);
        let can_handle_challenge = |challenge: &OAuthChallenge| {
            self.credentials.uses_oauth() && (call.is_interactive || challenge.redirect_url.is_none())
        };
        if let Some(challenge) = OAuthChallenge::from_headers(&response.headers).filter(can_handle_challenge) {
            let token = oauth::log_in(callbacks, &request.url, challenge, |method, link| async move {
                let call = Call::new(method, self.resolve_link(self.base_url(), &link)?).without_login();
                match call.method {
                    Method::GET => self.send_with_retries(callbacks, &call, ConnectionPhase::Established).await,
                    _ => self.send_call(callbacks, &call).await,
                }
            });
            self.credentials
                .replace_token(rejected_authorization, self.credentials.log_in_once(sent_at, token))
                .await?;
        } else if self.credentials.has_token_function() {
            self.credentials
                .replace_token(rejected_authorization, fetch_callback_value(callbacks, CallbackRequest::Token))
                .await?;
        } else {
            return Ok(self.credentials.uses_kerberos() && rejected_authorization.is_none());
        }
        Ok(true)
    }

    fn add_status_hint(&self, error: Error, url: &Url) -> Error {
        match error.status {
            Some(401) if self.credentials.get_password().is_some() && url.scheme() == "http" => error
                .with_option("password")
                .with_hint("check the user and password; Trino accepts passwords only over HTTPS"),
            Some(401) if self.credentials.uses_kerberos() => {
                let mut error = error.with_option("kerberos.service");
                error.message += " (the Kerberos ticket was rejected)";
                error.with_hint("check that kerberos.service and kerberos.host are the server's")
            }
            Some(401) => error.with_hint("check the user and its password or token"),
            _ => error,
        }
    }
}
