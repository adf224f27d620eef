//! Connection pools, and single requests over them. This module handles no user credentials.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::{Duration, Instant};

use reqwest::Url;
use reqwest::dns::{Name, Resolve, Resolving};
use reqwest::header::{HOST, HeaderValue};
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::body::{await_with_idle_timeout, decompress_response, read_response};
use super::callbacks::{CallbackRequest, Callbacks, fetch_callback_value};
use super::message::{PeerKind, Request, Response, ResponseLimits};
use super::{errors, node_http, proxy, tls};
use crate::error::{Error, Result};
use crate::protocol::links;

const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_IDLE_CONNECTION_COUNT: usize = 1024;
/// Each session property and prepared statement is a separate header.
const MAX_RESPONSE_HEADER_COUNT: usize = 1000;

#[derive(Clone, Deserialize, Eq, Hash, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NetworkSettings {
    /// The coordinator's origin.
    pub origin: String,
    /// A URL, or `env`.
    proxy: Option<String>,
    /// The URLs of all proxies that may be used, for redacting their credentials.
    proxy_urls: Vec<String>,
    tls: tls::TlsOptions,
}

/// One client's handle to the connection pools, which clients with the same settings share.
pub struct Network {
    settings: NetworkSettings,
    pools: Arc<PoolMap>,
    proxy_secrets: Vec<String>,
    /// Identifies Node's root certificates at this client's first use of TLS. A program can replace them.
    roots_digest: OnceCell<String>,
}

type PoolMap = Mutex<HashMap<PoolKey, LazyPool>>;

#[derive(Eq, Hash, PartialEq)]
struct PoolKey {
    origin: String,
    peer_kind: PeerKind,
    roots_digest: Option<String>,
}

type LazyPool = Arc<OnceCell<ConnectionPool>>;

/// The pool of connections to one origin.
struct ConnectionPool {
    http_client: reqwest::Client,
    verifier: Option<Arc<tls::CertificateVerifier>>,
    /// The `servername` that replaces the host in request URLs, because reqwest takes the SNI name from the URL.
    alias: Option<String>,
}

struct AliasResolver(String);

impl Network {
    /// Clients with the same settings share connections, so creating a client per request opens no additional sockets.
    pub fn new(settings: NetworkSettings) -> Self {
        static REGISTRY: LazyLock<Mutex<HashMap<NetworkSettings, Weak<PoolMap>>>> = LazyLock::new(Mutex::default);
        let mut registry = REGISTRY.lock().unwrap();
        let pools = registry.get(&settings).and_then(Weak::upgrade).unwrap_or_else(|| {
            let pools = Arc::default();
            registry.retain(|_, pools| pools.strong_count() > 0);
            registry.insert(settings.clone(), Arc::downgrade(&pools));
            pools
        });
        let proxy_secrets = proxy::extract_secrets(&settings.proxy_urls);
        Self { settings, pools, proxy_secrets, roots_digest: OnceCell::new() }
    }

    pub fn proxy_secrets(&self) -> &[String] {
        &self.proxy_secrets
    }

    /// Sends one request, and returns its complete, decompressed response for any status code.
    pub async fn send_request(
        &self,
        callbacks: &dyn Callbacks,
        peer_kind: PeerKind,
        request: &Request,
        limits: ResponseLimits,
    ) -> Result<Response> {
        let started_at = Instant::now();
        let received = if callbacks.http_profile().uses_node_http {
            let result = node_http::send_request(callbacks, peer_kind, request, limits, &self.proxy_secrets).await;
            result.inspect(|response| request.store_cookies(&response.headers))
        } else {
            self.send_native_request(callbacks, peer_kind, request, limits).await
        };
        let result = match received {
            Ok(response) => decompress_response(response, limits.max_body_bytes).await,
            Err(error) => Err(error),
        };
        callbacks.write_log(&|| {
            let summary = match &result {
                Ok(response) => format!("{}, {} bytes", response.status, response.body.len()),
                Err(error) => error.code.to_string(),
            };
            let url = links::redact_url(&request.url);
            let elapsed_ms = started_at.elapsed().as_millis();
            format!("{} {url}: {summary}, {elapsed_ms} ms", request.method)
        });
        result
    }

    async fn send_native_request(
        &self,
        callbacks: &dyn Callbacks,
        peer_kind: PeerKind,
        request: &Request,
        limits: ResponseLimits,
    ) -> Result<Response> {
        let url = &request.url;
        let mut key = PoolKey { origin: links::format_origin(url), peer_kind, roots_digest: None };
        if self.can_use_tls(url) {
            let digest = self
                .roots_digest
                .get_or_try_init(|| fetch_callback_value(callbacks, CallbackRequest::RootCertificatesDigest))
                .await?;
            key.roots_digest = Some(digest.clone());
        }
        let cell = self.pools.lock().unwrap().entry(key).or_default().clone();
        let pool = cell.get_or_try_init(|| self.create_pool(callbacks, url, peer_kind)).await?;
        let response = loop {
            let error =
                match await_with_idle_timeout(limits, url, pool.http_client.execute(pool.build_request(request)?))
                    .await?
                {
                    Ok(response) => break response,
                    Err(error) => error,
                };
            match (&pool.verifier, errors::find_tls_error(&error).and_then(tls::get_unapproved_certificate)) {
                (Some(verifier), Some(certificate)) => verifier.check_server_identity(callbacks, certificate).await?,
                _ => return Err(errors::convert_network_error(&error, url)),
            }
        };
        request.store_cookies(response.headers());
        read_response(response, request, limits).await
    }

    fn can_use_tls(&self, url: &Url) -> bool {
        url.scheme() == "https" || self.settings.proxy.is_some()
    }

    async fn create_pool(&self, callbacks: &dyn Callbacks, url: &Url, peer_kind: PeerKind) -> Result<ConnectionPool> {
        let NetworkSettings { origin, proxy, tls, .. } = &self.settings;
        let is_configured_origin = *origin == links::format_origin(url);
        let host_name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let mut builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .http1_title_case_headers()
            .http1_max_headers(MAX_RESPONSE_HEADER_COUNT)
            .pool_idle_timeout(POOL_IDLE_TIMEOUT)
            .pool_max_idle_per_host(MAX_IDLE_CONNECTION_COUNT);
        builder = match proxy.as_deref() {
            None => builder.no_proxy(),
            Some("env") => builder,
            Some(url) => builder.proxy(
                reqwest::Proxy::all(url)
                    .map_err(|_| Error::invalid_option("proxy is not a valid URL").with_option("proxy"))?,
            ),
        };

        let mut verifier = None;
        let mut alias = None;
        let config = if self.can_use_tls(url) {
            // A proxy connects to the host in the URL, so the alias cannot be used with a proxy.
            if is_configured_origin && url.scheme() == "https" && proxy.is_none() {
                alias = tls.get_sni_name();
            }
            let peer = tls::TlsPeer {
                name: alias.clone().unwrap_or_else(|| host_name.to_owned()),
                is_configured_origin,
                peer_kind,
            };
            let (config, created_verifier) = tls::create_config(callbacks, tls, peer).await?;
            verifier = Some(created_verifier);
            config
        } else {
            tls::create_placeholder_config()?
        };
        if alias.is_some() {
            builder = builder.dns_resolver(AliasResolver(host_name.to_owned()));
        }
        let http_client = builder.tls_backend_preconfigured(config).build().map_err(Error::internal)?;
        Ok(ConnectionPool { http_client, verifier, alias })
    }
}

impl ConnectionPool {
    fn build_request(&self, request: &Request) -> Result<reqwest::Request> {
        let mut native_request = reqwest::Request::new(request.method.clone(), request.url.clone());
        *native_request.headers_mut() = request.headers.clone();
        *native_request.body_mut() = request.body.clone().map(Into::into);
        if let Some(alias) = &self.alias {
            let authority = HeaderValue::try_from(request.url.authority()).map_err(Error::internal)?;
            native_request.headers_mut().entry(HOST).or_insert(authority);
            native_request.url_mut().set_host(Some(alias)).map_err(|_| {
                Error::invalid_option(format!("ssl.servername must be a host name, got {alias:?}"))
                    .with_option("ssl.servername")
            })?;
        }
        Ok(native_request)
    }
}

impl Resolve for AliasResolver {
    fn resolve(&self, _alias: Name) -> Resolving {
        let host = self.0.clone();
        Box::pin(async move { Ok(Box::new(tokio::net::lookup_host((host, 0)).await?) as reqwest::dns::Addrs) })
    }
}
