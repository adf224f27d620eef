//! Runs the small read-only queries that the client itself needs during a user's statement.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::context::QueryContext;
use super::control::OperationControl;
use super::cursor::QueryCursor;
use super::spec::StatementSpec;
use super::submit::submit_statement;
use crate::error::{Error, Result};
use crate::protocol::links;
use crate::protocol::response::{RowData, StatementResponse};
use crate::transport::ConnectionPhase;

#[derive(Clone)]
pub struct AuxiliaryQueryRunner {
    pub context: QueryContext,
    /// If present, a query fails unless the coordinator with this id accepts it.
    pub server_id: Option<String>,
    /// Set to true while the current query is queued on the server.
    pub is_queued: Arc<AtomicBool>,
}

impl AuxiliaryQueryRunner {
    pub fn new(context: &QueryContext) -> Self {
        Self { context: context.clone(), server_id: None, is_queued: Arc::default() }
    }

    pub async fn fetch_rows<Row: DeserializeOwned>(&self, spec: StatementSpec) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for page in self.fetch_pages(spec, false).await? {
            if let RowData::Json(page) = page {
                rows.extend(serde_json::from_slice::<Vec<Row>>(&page).map_err(Error::malformed)?);
            }
        }
        Ok(rows)
    }

    pub async fn fetch_pages(&self, spec: StatementSpec, is_binary: bool) -> Result<Vec<RowData>> {
        let Self { context, server_id, is_queued } = self.clone();
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let task = self.context.auxiliary_queries.spawn(async move {
            let control = OperationControl::default();
            let Some(accepted) =
                stop.run_until_cancelled(submit_statement(&context, &spec, &control, ConnectionPhase::Initial)).await
            else {
                return Ok(Vec::new());
            };
            let (mut cursor, first_reply) = accepted?;
            let actual_id = get_server_id(&first_reply.progress.id);
            let pages = match server_id {
                Some(expected_id) if expected_id != actual_id => Some(Err(Error::malformed(format!(
                    "a gateway routed an auxiliary query to coordinator {actual_id:?}, expected {expected_id:?}"
                )))),
                _ => stop.run_until_cancelled(collect_pages(&mut cursor, first_reply, is_binary, &is_queued)).await,
            };
            let _ = cursor.cancel().await;
            pages.unwrap_or(Ok(Vec::new()))
        });
        task.await.map_err(Error::internal)?
    }
}

/// Returns the coordinator id, which is the last part of `query_id` and changes when the coordinator restarts.
pub fn get_server_id(query_id: &str) -> &str {
    query_id.rsplit('_').next().unwrap_or(query_id)
}

async fn collect_pages(
    cursor: &mut QueryCursor<'_>,
    mut reply: StatementResponse,
    is_binary: bool,
    is_queued: &AtomicBool,
) -> Result<Vec<RowData>> {
    let mut pages = Vec::new();
    loop {
        is_queued.store(reply.progress.is_queued(), Ordering::Relaxed);
        if let Some(error) = reply.failure {
            return Err(error);
        }
        pages.extend(reply.rows);
        let Some(mut call) = cursor.create_next_call() else { return Ok(pages) };
        links::set_page_parameters(&mut call.url, None, is_binary);
        reply = cursor.fetch_page(call).await?.1;
    }
}
