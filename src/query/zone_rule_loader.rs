//! Loads the rules of the time zones in a result from the server, with auxiliary queries.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::attempt::Attempt;
use super::auxiliary_query::AuxiliaryQueryRunner;
use super::spec::StatementSpec;
use crate::error::{Code, Error, RestartReason, Result};
use crate::protocol::zones::{Gap, UTC_HINT, ZoneRules};

/// Limits the result of one query to a few megabytes.
const MAX_GAPS_PER_QUERY: usize = 100;
/// A gap is narrowed at most twice, and a timestamp can lie between two gaps.
const MAX_ROUND_COUNT: usize = 10;
/// The complete history of a zone is a result of about one megabyte.
const MAX_HISTORY_COUNT: usize = 8;
const QUEUE_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// A zone, an instant, and the server's text for it.
type ZoneSample = (String, i64, String);

pub struct ZoneRuleLoader {
    pub runner: AuxiliaryQueryRunner,
    pub spec: StatementSpec,
    pub rules: Arc<ZoneRules>,
}

impl ZoneRuleLoader {
    /// Calls `check_gaps` and loads the gaps that it returns, until it succeeds.
    pub async fn load_until_resolved<T>(&self, check_gaps: impl Fn() -> Result<T, Vec<Gap>>) -> Result<T> {
        if let Ok(value) = check_gaps() {
            return Ok(value);
        }
        let _lookup_guard = self.rules.lookup_lock.lock().await;
        for _ in 0..MAX_ROUND_COUNT {
            match check_gaps() {
                Ok(value) => return Ok(value),
                Err(gaps) => self.load_gaps(&gaps).await?,
            }
        }
        Err(create_error(format!("the server's time zone rules are still incomplete after {MAX_ROUND_COUNT} queries")))
    }

    /// Loads rules until `find_gaps` returns no gaps. Fails if the lookup appears to be queued behind `attempt`.
    pub async fn load_unless_blocked(&self, find_gaps: impl Fn() -> BTreeSet<Gap>, attempt: &Attempt) -> Result<()> {
        let check_gaps = || {
            let gaps = find_gaps();
            if gaps.is_empty() { Ok(()) } else { Err(gaps.into_iter().collect()) }
        };
        let result = tokio::select! {
            biased;
            result = self.load_until_resolved(check_gaps) => result,
            error = self.wait_until_blocked(attempt) => Err(error),
        };
        if result.is_err() {
            *attempt.blocked_gaps.lock().unwrap() = find_gaps().into_iter().collect();
        }
        result
    }

    /// Loads `gaps`. For a few zones, loads the complete history, so that later rows need no further restart.
    pub async fn load_for_restart(&self, gaps: &[Gap]) -> Result<()> {
        let zones: BTreeSet<&str> = gaps.iter().map(|gap| gap.zone.as_str()).collect();
        if zones.len() <= MAX_HISTORY_COUNT {
            for zone in zones {
                self.load_until_resolved(|| self.rules.get_history(zone)).await?;
            }
        }
        self.load_until_resolved(|| {
            let remaining: Vec<Gap> = gaps.iter().flat_map(|gap| self.rules.find_gaps_within(gap)).collect();
            if remaining.is_empty() { Ok(()) } else { Err(remaining) }
        })
        .await
    }

    async fn wait_until_blocked(&self, attempt: &Attempt) -> Error {
        let timeouts = self.spec.timeouts;
        let timeout_ms = if attempt.can_restart() { timeouts.zone_restart_ms } else { timeouts.zone_failure_ms };
        // The queue may only be busy, so waiting is cheaper than discarding a query that has run for longer.
        let timeout = Duration::from_millis(timeout_ms).max(attempt.get_running_time().unwrap_or_default());
        let mut queued_since = Instant::now();
        while queued_since.elapsed() < timeout {
            tokio::time::sleep(QUEUE_CHECK_INTERVAL).await;
            if !self.rules.is_lookup_queued.load(Ordering::Relaxed) || attempt.get_running_time().is_none() {
                queued_since = Instant::now();
            }
        }
        let message = format!(
            "the query for the server's time zone rules was queued for {} ms behind this statement, \
             as in a resource group that runs one query at a time",
            timeout.as_millis()
        );
        create_error(message).with_restart_reason(RestartReason::ZoneLookupBlocked)
    }

    async fn load_gaps(&self, gaps: &[Gap]) -> Result<()> {
        for gaps in gaps.chunks(MAX_GAPS_PER_QUERY) {
            self.query_samples(gaps).await.map_err(|error| wrap_lookup_error(&error, &gaps[0].zone))?;
        }
        Ok(())
    }

    async fn query_samples(&self, gaps: &[Gap]) -> Result<()> {
        let mut runs = Vec::new();
        let mut expected_count = 0;
        for gap in gaps {
            for run in gap.plan_samples() {
                expected_count += run.count_samples();
                runs.push([gap.zone.clone(), run.first.to_string(), run.last.to_string(), run.step.to_string()]);
            }
        }
        // One literal is planned far faster than one row of VALUES per run.
        let runs_json = Value::from_iter(runs).to_string().replace('\'', "''");
        let sql = format!(
            "SELECT run[1], t, from_unixtime(t, run[1]) \
             FROM UNNEST(CAST(json_parse('{runs_json}') AS array(array(varchar)))) time_zone_samples (run) \
             CROSS JOIN UNNEST(sequence(CAST(run[2] AS bigint), CAST(run[3] AS bigint), CAST(run[4] AS bigint))) instants (t)"
        );
        let runner = AuxiliaryQueryRunner { is_queued: self.rules.is_lookup_queued.clone(), ..self.runner.clone() };
        let samples: Vec<ZoneSample> = runner.fetch_rows(self.spec.create_auxiliary_spec(sql)).await?;
        if samples.len() != expected_count {
            return Err(Error::malformed(format!(
                "expected {expected_count} time zone samples, got {}",
                samples.len()
            )));
        }
        let mut samples_by_zone: BTreeMap<String, BTreeMap<i64, String>> = BTreeMap::new();
        for (zone, second, text) in samples {
            samples_by_zone.entry(zone).or_default().insert(second, text);
        }
        samples_by_zone.iter().try_for_each(|(zone, samples)| self.rules.add_samples(zone, samples))
    }
}

fn create_error(message: String) -> Error {
    Error::new(Code::ZoneRulesUnavailable, message).with_hint(UTC_HINT)
}

fn wrap_lookup_error(error: &Error, zone: &str) -> Error {
    let reply: Value = error.data.as_ref().and_then(|data| serde_json::from_str(data.get()).ok()).unwrap_or_default();
    let cause = reply["error"]["message"].as_str().unwrap_or(&error.message);
    let lookup_error = create_error(format!("the server's rules for the zone {zone:?} could not be read ({cause})"));
    if reply["error"]["errorName"] == "QUERY_QUEUE_FULL" {
        return lookup_error.with_restart_reason(RestartReason::ZoneLookupBlocked);
    }
    lookup_error
}
