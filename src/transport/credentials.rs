//! A client's password, token, custom headers and cookies. None of these is shared between clients.

use std::sync::Mutex;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use reqwest::Url;
use reqwest::cookie::CookieStore;
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;

use super::callbacks::{CallbackRequest, Callbacks, fetch_callback_value};
use super::identity::{CookieJars, RequestIdentity, ResolvedHeaders};
use crate::error::{Code, Error, Result};
use crate::protocol::headers::{encode_header_value, encode_latin1};

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CredentialSettings {
    login: Option<Login>,
    token: Option<String>,
    has_token_function: bool,
    oauth: bool,
    kerberos: bool,
    headers: IndexMap<String, String>,
    has_headers_function: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
struct Login {
    user: String,
    password: String,
}

pub struct Credentials {
    settings: CredentialSettings,
    authorization: Mutex<Option<HeaderValue>>,
    /// Held while a token is being obtained, so that concurrent requests share one refresh or login.
    refresh_lock: tokio::sync::Mutex<()>,
    /// The time and error message of the last failed OAuth2 login.
    failed_login: Mutex<Option<(Instant, String)>>,
    /// Used if there is no `headers` function.
    static_identity: RequestIdentity,
    cookie_jars: CookieJars,
    pub login_user: Mutex<Option<String>>,
}

impl Credentials {
    pub fn new(settings: CredentialSettings) -> Result<Self> {
        let authorization = match (&settings.token, &settings.login) {
            (Some(token), _) => Some(create_bearer_header(token)?),
            (None, Some(login)) => Some(create_basic_header(login)?),
            (None, None) => None,
        };
        Ok(Self {
            authorization: Mutex::new(authorization),
            refresh_lock: tokio::sync::Mutex::default(),
            failed_login: Mutex::default(),
            static_identity: RequestIdentity {
                headers: build_sensitive_headers(&settings.headers)?,
                ..RequestIdentity::default()
            },
            cookie_jars: CookieJars::default(),
            login_user: Mutex::default(),
            settings,
        })
    }

    pub fn get_password(&self) -> Option<&str> {
        self.settings.login.as_ref().map(|login| login.password.as_str())
    }

    pub fn get_authorization(&self) -> Option<HeaderValue> {
        self.authorization.lock().unwrap().clone()
    }

    pub fn has_token_function(&self) -> bool {
        self.settings.has_token_function
    }

    pub fn uses_oauth(&self) -> bool {
        self.settings.oauth
    }

    pub fn uses_kerberos(&self) -> bool {
        self.settings.kerberos
    }

    pub fn has_headers_function(&self) -> bool {
        self.settings.has_headers_function
    }

    /// Returns the identity for a request to `url`, with its authorization and cookies among the headers. Unless
    /// `is_interactive` is true, the user's functions are not called, and their last results are used.
    pub async fn resolve_identity(
        &self,
        callbacks: &dyn Callbacks,
        url: &Url,
        is_interactive: bool,
    ) -> Result<RequestIdentity> {
        // Only the first token is awaited here. A later token is needed only by requests that were rejected.
        if is_interactive && self.settings.has_token_function && self.get_authorization().is_none() {
            self.replace_token(None, fetch_callback_value(callbacks, CallbackRequest::Token)).await?;
        }
        if is_interactive && self.settings.has_headers_function {
            let ResolvedHeaders { headers, omitted } =
                fetch_callback_value(callbacks, CallbackRequest::Headers).await?;
            let headers = build_sensitive_headers(&headers)?;
            let cookies = self.cookie_jars.get_jar(&headers);
            *callbacks.last_identity().lock().unwrap() = Some(RequestIdentity { headers, omitted, cookies });
        }
        let last_identity = callbacks.last_identity().lock().unwrap().clone();
        let mut identity = last_identity.unwrap_or_else(|| self.static_identity.clone());

        if !identity.omitted.authorization
            && let Some(authorization) = self.get_authorization()
        {
            identity.headers.entry(AUTHORIZATION).or_insert(authorization);
        }
        if let Some(stored_cookies) = identity.cookies.cookies(url) {
            let cookie_values =
                identity.headers.get(COOKIE).into_iter().chain([&stored_cookies]).map(HeaderValue::as_bytes);
            let joined = HeaderValue::from_bytes(&cookie_values.collect::<Vec<_>>().join(&b"; "[..]))
                .map_err(Error::internal)?;
            identity.headers.insert(COOKIE, mark_sensitive(joined));
        }
        Ok(identity)
    }

    /// Awaits `login`, unless a login has failed since `sent_at`, so that concurrent statements prompt the user only
    /// once.
    pub async fn log_in_once(&self, sent_at: Instant, login: impl Future<Output = Result<String>>) -> Result<String> {
        let failed_login = self.failed_login.lock().unwrap().clone();
        if let Some((failed_at, message)) = failed_login
            && failed_at > sent_at
        {
            return Err(Error::new(Code::OauthFailed, message));
        }
        let result = login.await;
        if let Err(error) = &result
            && error.code == Code::OauthFailed
        {
            *self.failed_login.lock().unwrap() = Some((Instant::now(), error.message.clone()));
        }
        result
    }

    /// Stores the result of `new_token`, unless another request has already replaced the `rejected` header.
    pub async fn replace_token(
        &self,
        rejected: Option<&HeaderValue>,
        new_token: impl Future<Output = Result<String>>,
    ) -> Result<()> {
        let _refresh_guard = self.refresh_lock.lock().await;
        if self.get_authorization().as_ref() == rejected {
            let token = create_bearer_header(&new_token.await?)?;
            *self.authorization.lock().unwrap() = Some(token);
            *self.login_user.lock().unwrap() = None;
        }
        Ok(())
    }
}

pub fn build_sensitive_headers<'a>(pairs: impl IntoIterator<Item = (&'a String, &'a String)>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let header_name = HeaderName::try_from(name).map_err(|_| {
            Error::invalid_option(format!("headers contains the invalid header name {name:?}")).with_option("headers")
        })?;
        headers.try_append(header_name, mark_sensitive(encode_header_value(name, value)?)).map_err(Error::internal)?;
    }
    Ok(headers)
}

fn mark_sensitive(mut value: HeaderValue) -> HeaderValue {
    value.set_sensitive(true);
    value
}

pub async fn create_negotiate_header(callbacks: &dyn Callbacks, url: &Url) -> Result<HeaderValue> {
    let token: String = fetch_callback_value(
        callbacks,
        CallbackRequest::KerberosToken { host: url.host_str().unwrap_or_default().to_owned() },
    )
    .await?;
    encode_header_value("authorization", &format!("Negotiate {token}")).map(mark_sensitive)
}

/// A token that was read from a file usually ends in a line break.
fn create_bearer_header(token: &str) -> Result<HeaderValue> {
    encode_header_value("authorization", &format!("Bearer {}", token.trim())).map(mark_sensitive)
}

fn create_basic_header(Login { user, password }: &Login) -> Result<HeaderValue> {
    if user.contains(':') {
        let message = "user must not contain a colon when it is used with a password";
        return Err(Error::invalid_option(message).with_option("user"));
    }
    // The engines decode ISO-8859-1. Credentials outside that charset can only be for a gateway, and are sent as UTF-8.
    let login = format!("{user}:{password}");
    let encoded = BASE64_STANDARD.encode(encode_latin1(&login).unwrap_or_else(|| login.into_bytes()));
    encode_header_value("authorization", &format!("Basic {encoded}")).map(mark_sensitive)
}
