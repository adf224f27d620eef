//! The position of a query on the server. Fetches the next page, and cancels the query.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::{Method, Url};
use serde_json::Value;

use super::control::OperationControl;
use super::event::{Event, EventListener};
use super::heartbeat::{self, Heartbeat};
use super::pending_page::{PendingPage, fetch_reply};
use super::spec::StatementSpec;
use super::tuning::PollBackoff;
use crate::error::{Code, Error, Result, Retryable};
use crate::protocol::links;
use crate::protocol::response::StatementResponse;
use crate::protocol::session;
use crate::transport::{Call, ConnectionPhase, Coordinator, Response};

const CANCEL_IDLE_TIMEOUT: Duration = Duration::from_secs(3);
const CANCEL_RETRY_TIMEOUT: Duration = Duration::from_secs(4);
/// The limit for the whole cancel, including any wait for a new token.
const CANCEL_TOTAL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct QueryCursor<'a> {
    coordinator: Arc<Coordinator>,
    pub control: &'a OperationControl,
    listener: Arc<dyn EventListener>,
    base_url: Url,
    query_id: String,
    accepted_at: Instant,
    /// The URL of the last requested page.
    last_url: Option<Url>,
    next_url: Option<Url>,
    /// The origin of the last `nextUri`, as the server sent it.
    reported_origin: Option<String>,
    has_failed: bool,
    backoff: PollBackoff,
}

impl<'a> QueryCursor<'a> {
    /// Creates a cursor that is positioned after the reply to the POST.
    pub fn new(
        coordinator: Arc<Coordinator>,
        listener: Arc<dyn EventListener>,
        control: &'a OperationControl,
        spec: &StatementSpec,
        response: &Response,
        reply: &StatementResponse,
    ) -> Result<Self> {
        let base_url = links::get_base_url(&response.url);
        let backoff = PollBackoff::new(Duration::from_millis(spec.poll_interval_ms));
        let mut cursor = Self {
            coordinator,
            control,
            listener,
            base_url,
            query_id: String::new(),
            accepted_at: Instant::now(),
            last_url: None,
            next_url: None,
            reported_origin: None,
            has_failed: false,
            backoff,
        };
        cursor.apply_reply(response, reply)?;
        Ok(cursor)
    }

    pub fn base_url(&self) -> &Url {
        &self.base_url
    }

    fn build_query_url(&self) -> Url {
        links::join_url(&self.base_url, &links::build_query_path(&self.query_id))
    }

    /// Returns the `Accepted` event. `first_reply` is the reply to the POST.
    pub fn create_accepted_event(&self, first_reply: &StatementResponse) -> Event {
        Event::Accepted {
            id: self.query_id.clone(),
            base_url: self.base_url.to_string(),
            info_uri: first_reply.info_uri.clone(),
        }
    }

    /// Returns true if the statement may have expired. Trino drops a statement that is not started within
    /// `query.client.timeout`, and a heartbeat would start it.
    pub fn is_possibly_expired(&self) -> bool {
        !self.control.is_possibly_started() && self.accepted_at.elapsed() > heartbeat::HEARTBEAT_INTERVAL
    }

    /// Returns the request for the next page, or `None` after the last page.
    pub fn create_next_call(&self) -> Option<Call> {
        self.next_url.clone().map(|url| Call::new(Method::GET, url))
    }

    /// Moves the cursor to `link` before the page that contains it is complete, and returns the request for it.
    /// Returns `None` for a link that needs the checks of `complete_page`.
    pub fn advance_to_link(&mut self, link: &str) -> Option<Call> {
        if !links::is_executing(link) || self.backoff.get_next_poll_time().is_some() {
            return None;
        }
        self.next_url = Some(self.coordinator.resolve_link(&self.base_url, link).ok()?);
        self.create_next_call()
    }

    pub async fn fetch_page(&mut self, call: Call) -> Result<(Response, StatementResponse)> {
        self.wait_for_poll_time().await;
        let mut page = self.request_page(call);
        let result = page.wait_for_reply().await;
        self.complete_page(&page, result).await
    }

    pub async fn wait_for_poll_time(&self) {
        if let Some(poll_time) = self.backoff.get_next_poll_time() {
            self.create_heartbeat().keep_alive_during(tokio::time::sleep_until(poll_time.into())).await;
        }
    }

    pub fn request_page(&mut self, call: Call) -> PendingPage {
        self.last_url = Some(call.url.clone());
        self.control.set_possibly_started(true);
        PendingPage::start(self.coordinator.clone(), self.listener.clone(), call)
    }

    /// Applies `first_result`, the result of `page`. If that is a transient error, requests the page again.
    pub async fn complete_page(
        &mut self,
        page: &PendingPage,
        first_result: Result<(Response, StatementResponse)>,
    ) -> Result<(Response, StatementResponse)> {
        let mut first_result = Some(first_result);
        let send_attempt = || {
            let known_result = first_result.take();
            async {
                match known_result {
                    Some(result) => result,
                    None => fetch_reply(&self.coordinator, &*self.listener, &page.call).await,
                }
            }
        };
        let (response, reply) = self
            .coordinator
            .create_retry_loop(&*self.listener, ConnectionPhase::Established)
            .run_attempts(&*self.listener, send_attempt)
            .await?;
        self.backoff.record_reply(page.requested_at, &reply);
        self.reject_untrusted_cluster(&reply).await?;
        self.apply_reply(&response, &reply)?;
        Ok((response, reply))
    }

    pub fn apply_reply(&mut self, response: &Response, reply: &StatementResponse) -> Result<()> {
        if !reply.progress.id.is_empty() {
            self.query_id.clone_from(&reply.progress.id);
        }
        self.has_failed = reply.failure.is_some();
        let changes = session::parse_changes(&response.headers);
        if !changes.is_empty() {
            self.listener.emit_event(Event::Session { changes });
        }
        if reply.progress.update_count.is_some() {
            self.control.set_committing();
        }
        self.reported_origin = reply
            .next_uri
            .as_ref()
            .and_then(|link| links::resolve_url(&self.base_url, link).ok())
            .as_ref()
            .map(links::format_origin);
        self.next_url =
            reply.next_uri.as_ref().map(|link| self.coordinator.resolve_link(&self.base_url, link)).transpose()?;
        Ok(())
    }

    /// Fails if PrestoDB retries a failed query on an untrusted cluster. Like any `nextUri`, the link to that cluster
    /// would otherwise be rewritten to point to this one.
    async fn reject_untrusted_cluster(&mut self, reply: &StatementResponse) -> Result<()> {
        let has_run = self.last_url.as_ref().is_some_and(|last_url| !links::is_queued(last_url.path()));
        let link = match &reply.next_uri {
            Some(link) if has_run && links::is_queued(link) => link,
            _ => return Ok(()),
        };
        let retry_origin = links::format_origin(&links::resolve_url(&self.base_url, link)?);
        if self.reported_origin.as_ref() == Some(&retry_origin)
            || links::format_origin(&self.coordinator.resolve_link(&self.base_url, link)?) == retry_origin
        {
            return Ok(());
        }
        self.next_url = None;
        let info_call = Call::new(Method::GET, self.build_query_url());
        let query_info: Value = match self.coordinator.send_call(&*self.listener, &info_call).await {
            Ok(response) => serde_json::from_slice(&response.body).unwrap_or_default(),
            Err(_) => Value::Null,
        };
        let cause = query_info["failureInfo"]["message"].as_str().unwrap_or("the server reported no cause");
        let message = format!("the query failed ({cause}), and the server would retry it on {retry_origin}");
        Err(Error::new(Code::UntrustedRedirect, message)
            .with_option("trustedHosts")
            .with_hint("add that host to the trustedHosts option to follow it with your credentials"))
    }

    pub fn create_heartbeat(&self) -> Heartbeat {
        let page_url = if self.next_url.is_some() { self.last_url.clone() } else { None };
        Heartbeat { coordinator: self.coordinator.clone(), callbacks: self.listener.clone(), page_url }
    }

    /// Polls to the end of the result, and discards the pages.
    pub async fn skip_to_end(&mut self) -> Result<()> {
        while let Some(call) = self.create_next_call() {
            self.fetch_page(call.without_interaction()).await?;
        }
        Ok(())
    }

    /// Cancels the query on the server, unless it has ended.
    pub async fn cancel(&mut self) -> Result<()> {
        let has_failed = std::mem::take(&mut self.has_failed);
        if has_failed && self.next_url.is_none() && self.listener.http_profile().cancels_failed_queries {
            let _ = self.delete_with_retries(self.build_query_url()).await;
        }
        let Some(next_url) = self.next_url.clone() else { return Ok(()) };

        let result = tokio::time::timeout(CANCEL_TOTAL_TIMEOUT, self.send_cancel(next_url)).await;
        // An interrupted or failed cancel can be repeated.
        if matches!(result, Ok(Ok(()))) {
            self.next_url = None;
        }
        result.map_err(|_| {
            Error::new(
                Code::TimedOut,
                format!("failed to cancel query {} within {} s", self.query_id, CANCEL_TOTAL_TIMEOUT.as_secs()),
            )
        })?
    }

    async fn send_cancel(&self, next_url: Url) -> Result<()> {
        if self.listener.http_profile().cancels_by_query_id {
            return self.delete_with_retries(self.build_query_url()).await;
        }
        if !self.control.is_possibly_started() {
            // The query has not started, so this only frees its entry on the server. PrestoDB responds with 500.
            let _ = self.coordinator.send_call(&*self.listener, &create_delete_call(next_url)).await;
            return Ok(());
        }
        match self.delete_with_retries(next_url).await {
            Err(error) if error.status.is_some() => {
                let is_deleted = self.delete_with_retries(self.build_query_url()).await.is_ok();
                if is_deleted || matches!(error.status, Some(404 | 410)) { Ok(()) } else { Err(error) }
            }
            result => result,
        }
    }

    async fn delete_with_retries(&self, url: Url) -> Result<()> {
        let call = create_delete_call(url);
        // PrestoDB responds with 500 while the GET that starts the query is in flight.
        let mark_retryable =
            |error: Error| if error.status == Some(500) { error.with_retryable(Retryable::FewTimes) } else { error };
        let send_attempt =
            || async { self.coordinator.send_call(&*self.listener, &call).await.map(drop).map_err(mark_retryable) };
        self.coordinator
            .create_retry_loop(&*self.listener, ConnectionPhase::Established)
            .with_max_timeout(CANCEL_RETRY_TIMEOUT)
            .run_attempts(&*self.listener, send_attempt)
            .await
    }
}

fn create_delete_call(url: Url) -> Call {
    Call::new(Method::DELETE, url).without_interaction().with_idle_timeout(CANCEL_IDLE_TIMEOUT)
}
