//! A request that is not part of a statement's polling, such as that of `client.status`.

use reqwest::{Method, Url};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::output::Chunk;
use crate::protocol::links;
use crate::query::{Event, EventListener, OperationControl};
use crate::transport::{Call, ConnectionPhase, Coordinator};

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RequestSpec {
    #[cfg_attr(test, ts(type = "'GET' | 'DELETE'"))]
    method: String,
    path: String,
    /// The base URL of the coordinator that accepted the statement, if the request is about a statement.
    base_url: Option<String>,
}

/// Emits the response body as a chunk, or the error.
pub async fn run_request(
    coordinator: &Coordinator,
    request: RequestSpec,
    control: &OperationControl,
    listener: &dyn EventListener,
) {
    let result = control.stop.run_until_cancelled(fetch_body(coordinator, request, listener)).await;
    listener.emit_event(match result {
        Some(Ok(body)) => Event::Chunk(Chunk { buffers: vec![body], ..Chunk::default() }),
        Some(Err(error)) => Event::Failed { error, may_have_committed: false },
        None => Event::Stopped { may_have_committed: false },
    });
}

async fn fetch_body(coordinator: &Coordinator, request: RequestSpec, listener: &dyn EventListener) -> Result<Vec<u8>> {
    let base_url = request.base_url.as_deref().map(Url::parse).transpose().map_err(Error::internal)?;
    let url = links::join_url(base_url.as_ref().unwrap_or(coordinator.base_url()), &request.path);
    let call = Call::new(Method::try_from(request.method.as_str()).map_err(Error::internal)?, url);
    Ok(coordinator.send_with_retries(listener, &call, ConnectionPhase::Initial).await?.body.into())
}
