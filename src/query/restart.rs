//! Streams a result, and runs a read again after a failure that has a `RestartReason`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::sync::mpsc;

use super::attempt::Attempt;
use super::auxiliary_query::AuxiliaryQueryRunner;
use super::context::QueryContext;
use super::cursor::QueryCursor;
use super::delivery::Delivery;
use super::poll::poll_pages;
use super::read_ahead::{ReadAheadQueue, start_downloads};
use super::spec::StatementSpec;
use super::submit::submit_statement;
use super::zone_rule_loader::ZoneRuleLoader;
use crate::encode::Format;
use crate::error::{RestartReason, Result};
use crate::protocol::response::StatementResponse;
use crate::transport::ConnectionPhase;

/// The capacity of the channel between polling and delivery. Steps with rows are also bounded in bytes.
pub const STEP_CHANNEL_CAPACITY: usize = 64;

/// `first_reply` is the reply to the POST of `cursor`. A restart replaces `cursor`, and can change `spec`.
pub async fn stream_with_restarts(
    cursor: &mut QueryCursor<'_>,
    mut first_reply: StatementResponse,
    spec: &mut StatementSpec,
    context: &QueryContext,
) -> Result<()> {
    let control = cursor.control;
    // The first credit starts the query.
    drop(control.credit.acquire().await);
    if control.sends_raw_pages.load(Ordering::Relaxed) {
        spec.format = Format::Verbatim;
    }
    let mut delivery = Delivery::new(control, &*context.listener, spec.is_write);
    let mut restart_count = 0;
    loop {
        let attempt = Arc::new(Attempt::new(spec, restart_count));
        let (queue, queue_receiver) = ReadAheadQueue::new();
        let (step_sender, step_receiver) = mpsc::channel(STEP_CHANNEL_CAPACITY);
        let stages = async {
            tokio::try_join!(
                poll_pages(cursor, first_reply, spec, context, &attempt, queue),
                start_downloads(queue_receiver, step_sender, control),
                delivery.deliver_steps(step_receiver, &attempt),
            )
        };
        let result = attempt.row_limit_token.run_until_cancelled(stages).await;
        let (Some(Err(error)), false) = (result, attempt.row_limit_token.is_cancelled()) else { return Ok(()) };
        let reason = match error.restart_reason {
            Some(reason) if attempt.can_restart() => reason,
            _ => return Err(error),
        };

        context.listener.write_log(&|| format!("restarting the query: {}", error.message));
        prepare_restart(reason, cursor, spec, context, &attempt).await?;
        if spec.can_discard_rows {
            delivery.emit_restart();
        }
        let (new_cursor, reply) = submit_statement(context, spec, control, ConnectionPhase::Established).await?;
        let mut previous_cursor = std::mem::replace(cursor, new_cursor);
        first_reply = reply;
        context.listener.emit_event(cursor.create_accepted_event(&first_reply));
        // The first cancel fails if the server is unreachable for some seconds.
        if reason != RestartReason::QueryExpired {
            end_query(&mut previous_cursor, spec, context).await?;
        }
        restart_count += 1;
    }
}

/// Removes the cause of the failure.
async fn prepare_restart(
    reason: RestartReason,
    cursor: &mut QueryCursor<'_>,
    spec: &mut StatementSpec,
    context: &QueryContext,
    attempt: &Attempt,
) -> Result<()> {
    match reason {
        RestartReason::QueryExpired => Ok(()),
        RestartReason::StorageUnreachable => {
            spec.disable_spooling();
            end_query(cursor, spec, context).await
        }
        RestartReason::PageLost => {
            spec.pipelining = Some(false);
            end_query(cursor, spec, context).await
        }
        RestartReason::ZoneLookupBlocked => {
            end_query(cursor, spec, context).await?;
            let gaps = std::mem::take(&mut *attempt.blocked_gaps.lock().unwrap());
            let rules = context.capabilities.zone_rules().clone();
            ZoneRuleLoader { runner: AuxiliaryQueryRunner::new(context), spec: spec.clone(), rules }
                .load_for_restart(&gaps)
                .await
        }
    }
}

async fn end_query(cursor: &mut QueryCursor<'_>, spec: &StatementSpec, context: &QueryContext) -> Result<()> {
    // A cancel would abort the transaction.
    if spec.is_in_transaction() {
        return cursor.skip_to_end().await;
    }
    if let Err(error) = cursor.cancel().await {
        context.listener.write_log(&|| format!("failed to cancel the query before its restart: {}", error.message));
    }
    Ok(())
}
