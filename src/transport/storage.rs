//! Requests for Trino's segments. They carry the segment's headers. The client's headers are sent only to the
//! coordinator.

use bytes::Bytes;
use reqwest::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue, USER_AGENT};
use reqwest::{Method, Url};

use super::call::Call;
use super::callbacks::Callbacks;
use super::coordinator::Coordinator;
use super::errors::{self, Redactor};
use super::message::{CLIENT_NAME, PeerKind, Request, Response};
use super::redirects::follow_redirects;
use crate::error::{Code, Error, Result, Retryable};
use crate::protocol::links;

pub enum SegmentLink {
    Coordinator(Url),
    Storage(Url),
}

impl Coordinator {
    /// Resolves a segment's `link`. Like a `nextUri`, a link to the coordinator may have an address that the client
    /// cannot reach.
    pub fn resolve_segment_link(&self, base_url: &Url, link: &str) -> Result<SegmentLink> {
        let url = links::resolve_url(base_url, link)?;
        Ok(if is_on_coordinator(&url) {
            SegmentLink::Coordinator(self.resolve_link(base_url, link)?)
        } else {
            SegmentLink::Storage(url)
        })
    }

    /// Makes one download attempt.
    pub async fn download_segment(
        &self,
        callbacks: &dyn Callbacks,
        link: &SegmentLink,
        headers: &HeaderMap,
    ) -> Result<Bytes> {
        match self.fetch_link(callbacks, link, headers, true).await {
            // Object stores document a 500 as retryable.
            Err(error) if error.status == Some(500) => Err(error.with_retryable(Retryable::Transient(None))),
            result => result,
        }
    }

    /// Makes one attempt. The client may have been closed, so the user's `token` and `headers` functions are not
    /// called.
    pub async fn acknowledge_segment(
        &self,
        callbacks: &dyn Callbacks,
        link: &SegmentLink,
        headers: &HeaderMap,
    ) -> Result<()> {
        self.fetch_link(callbacks, link, headers, false).await.map(drop)
    }

    async fn fetch_link(
        &self,
        callbacks: &dyn Callbacks,
        link: &SegmentLink,
        headers: &HeaderMap,
        is_interactive: bool,
    ) -> Result<Bytes> {
        let url = match link {
            SegmentLink::Storage(url) => return self.fetch_from_storage(callbacks, url.clone(), headers).await,
            SegmentLink::Coordinator(url) => url.clone(),
        };
        let send_call = |url| async move {
            let call = Call { segment_headers: Some(headers.clone()), is_interactive, ..Call::new(Method::GET, url) };
            let response = self.send_call(callbacks, &call).await?;
            Ok((call, response))
        };
        let resolve_on_coordinator =
            |from: &Url, location: &str| Ok(self.trust.resolve_redirect(from, location).ok().filter(is_on_coordinator));
        let (call, response) = follow_redirects(url, send_call, resolve_on_coordinator).await?;
        let Some(location) = response.get_redirect_location() else { return Ok(response.body) };
        // Without headers there is no key to leak, so a downgrade is no less secure than a direct HTTP link to storage.
        let resolve_location = if headers.is_empty() { links::resolve_url } else { resolve_without_downgrade };
        self.fetch_from_storage(callbacks, resolve_location(&call.url, &location)?, headers).await
    }

    async fn fetch_from_storage(&self, callbacks: &dyn Callbacks, url: Url, headers: &HeaderMap) -> Result<Bytes> {
        let send_request = |url| async move {
            let mut request = Request {
                method: Method::GET,
                url,
                headers: headers.clone(),
                body: None,
                prefix_sender: None,
                cookie_jar: None,
            };
            request.headers.entry(USER_AGENT).or_insert(CLIENT_NAME);
            request.headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
            let response = self.network.send_request(callbacks, PeerKind::Storage, &request, self.limits).await?;
            Ok((request, response))
        };
        let (_, response) =
            follow_redirects(url, send_request, |from, location| resolve_without_downgrade(from, location).map(Some))
                .await?;
        let create_redactor = |response: &Response| Redactor::new(headers, &response.url, self.network.proxy_secrets());
        Ok(errors::check_response(response, false, create_redactor)?.body)
    }
}

fn is_on_coordinator(url: &Url) -> bool {
    url.path().contains("/v1/spooled/")
}

fn resolve_without_downgrade(from: &Url, location: &str) -> Result<Url> {
    let to = links::resolve_url(from, location)?;
    if links::is_downgrade(from, &to) {
        let message = format!(
            "a segment URL redirects from https to http ({} to {})",
            links::format_origin(from),
            links::format_origin(&to)
        );
        return Err(Error::new(Code::UntrustedRedirect, message));
    }
    Ok(to)
}
