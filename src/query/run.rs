//! Runs a statement, and emits exactly one outcome for it.

use std::pin::pin;
use std::time::Duration;

use tokio::time::timeout;

use super::auxiliary_query::AuxiliaryQueryRunner;
use super::context::QueryContext;
use super::control::OperationControl;
use super::event::Event;
use super::restart::{STEP_CHANNEL_CAPACITY, stream_with_restarts};
use super::spec::StatementSpec;
use super::submit::submit_statement;
use crate::error::{Code, Error, Result};
use crate::transport::ConnectionPhase;

/// Emits the statement's events up to `Settled`, and returns when its segments have been acknowledged.
pub async fn run_statement(context: QueryContext, mut spec: StatementSpec, control: &OperationControl) {
    let cancel_result = run_on_server(&context, &mut spec, control).await;
    context.auxiliary_queries.close();
    context.auxiliary_queries.wait().await;
    context.listener.emit_event(Event::Settled { cancel_error: cancel_result.err() });
    context.acknowledgements.close();
    context.acknowledgements.wait().await;
}

/// Runs the statement, and cancels it if it has not finished. Returns only the error of a failed cancel.
async fn run_on_server(context: &QueryContext, spec: &mut StatementSpec, control: &OperationControl) -> Result<()> {
    let QueryContext { coordinator, listener, .. } = context;
    let emit_outcome = |outcome| listener.emit_event(create_outcome_event(outcome, control));
    let submission = async {
        if spec.needs_login_user(coordinator) {
            spec.login_user = fetch_login_user(context, spec).await?;
        }
        submit_statement(context, spec, control, ConnectionPhase::Initial).await
    };
    let (mut cursor, reply) = match control.stop.run_until_cancelled(submission).await {
        Some(Ok(accepted)) => accepted,
        Some(Err(error)) => {
            emit_outcome(Some(Err(error)));
            return Ok(());
        }
        None => {
            emit_outcome(None);
            return Ok(());
        }
    };
    listener.emit_event(cursor.create_accepted_event(&reply));

    let commit_timeout = Duration::from_millis(spec.timeouts.commit_ms);
    let outcome =
        run_until_stopped(stream_with_restarts(&mut cursor, reply, spec, context), control, commit_timeout).await;
    let has_commit_timed_out = matches!(&outcome, Some(Err(error)) if error.code == Code::CommitTimeout);
    emit_outcome(outcome);
    if control.is_committing() && !has_commit_timed_out {
        // A client-side error must not abort the write. The error has been reported with `may_have_committed`.
        let _ = timeout(commit_timeout, cursor.skip_to_end()).await;
    }
    cursor.cancel().await
}

/// Returns the user that the server has authenticated, from the cache or by a query.
async fn fetch_login_user(context: &QueryContext, spec: &StatementSpec) -> Result<Option<String>> {
    let cached_user = context.coordinator.get_login_user_cache();
    if let Some(user) = cached_user.lock().unwrap().clone() {
        return Ok(Some(user));
    }
    let rows = AuxiliaryQueryRunner::new(context)
        .fetch_rows::<[String; 1]>(spec.create_auxiliary_spec("SELECT current_user".into()))
        .await?;
    let user = rows.into_iter().flatten().next();
    // A `headers` function can return different credentials for each statement.
    if !context.coordinator.has_headers_function() {
        cached_user.lock().unwrap().clone_from(&user);
    }
    Ok(user)
}

/// Returns `None` if the statement was stopped. A statement that is committing is awaited for `commit_timeout` instead.
async fn run_until_stopped(
    stream_future: impl Future<Output = Result<()>>,
    control: &OperationControl,
    commit_timeout: Duration,
) -> Option<Result<()>> {
    let mut stream_future = pin!(stream_future);
    tokio::select! {
        // A statement that is stopped and receives its first credit at the same time must not start.
        biased;
        () = control.stop.cancelled() => {}
        outcome = &mut stream_future => return Some(outcome),
    }
    if !control.is_committing() {
        return None;
    }
    // The single row of an update must not wait for credit.
    control.credit.add_permits(STEP_CHANNEL_CAPACITY);
    match timeout(commit_timeout, stream_future).await {
        Ok(result) => Some(result),
        Err(_) => {
            let seconds = commit_timeout.as_secs_f64();
            Some(Err(Error::new(
                Code::CommitTimeout,
                format!("the server did not confirm the commit within {seconds} s"),
            )))
        }
    }
}

fn create_outcome_event(outcome: Option<Result<()>>, control: &OperationControl) -> Event {
    let is_possibly_started = control.is_possibly_started();
    match outcome {
        Some(Ok(())) => Event::End,
        Some(Err(error)) => Event::Failed {
            may_have_committed: is_possibly_started && error.code != Code::QueryFailed,
            error: error.add_row_to_message(),
        },
        None => Event::Stopped { may_have_committed: is_possibly_started },
    }
}
