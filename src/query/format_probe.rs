//! Detects how a PrestoDB server formats a statement's values, by auxiliary queries for known values.
//!
//! The server's version is not sufficient, because the formats also depend on its settings, its JVM and its workers.

use std::sync::Arc;

use super::auxiliary_query::AuxiliaryQueryRunner;
use super::spec::StatementSpec;
use super::zone_rule_loader::ZoneRuleLoader;
use crate::decode::batch::Values;
use crate::decode::binary::{BinaryPages, DisplayZone, ProbeResults, RequiredProbes, UuidLayout, ValueFormat};
use crate::error::{Error, Result};
use crate::protocol::real_format::RealFormat;
use crate::protocol::response::RowData;
use crate::protocol::temporal::{ZoneOffset, parse_zone};
use crate::protocol::types::{Field, SqlType};
use crate::protocol::zones::ZoneRules;

const PROBE_REAL: f32 = 123_456_792.0;
const PROBE_UUID: &str = "00112233-4455-6677-8899-aabbccddeeff";

pub struct ValueFormatProbe {
    pub runner: AuxiliaryQueryRunner,
    pub spec: StatementSpec,
}

impl ValueFormatProbe {
    /// Returns `None` if a probe fails, in which case the result stays on JSON.
    pub async fn detect_format(self, required_probes: RequiredProbes) -> Option<ValueFormat> {
        match self.run_probes(required_probes).await {
            Ok(format) => Some(format),
            Err(error) => {
                self.runner.context.listener.write_log(&|| format!("staying on JSON: {}", error.message));
                None
            }
        }
    }

    async fn run_probes(&self, required_probes: RequiredProbes) -> Result<ValueFormat> {
        let cache = self.runner.context.capabilities.probe_cache();
        let key = (self.runner.server_id.as_deref().unwrap_or_default(), self.spec.get_timezone());
        let mut probe_results = cache.get(key);
        let mut time_zone = DisplayZone::Utc;
        // Outside UTC the display zone depends on `legacy_timestamp`, which each statement can set differently.
        if probe_results.real_format.is_none() || (required_probes.time_zone && probe_results.session_zone != "UTC") {
            let (zone, is_legacy, real) = self.query_settings().await?;
            let digits = [RealFormat::BeforeJava19, RealFormat::Shortest];
            probe_results.real_format = digits.into_iter().find(|digits| digits.to_json_double(PROBE_REAL) == real);
            probe_results.session_zone.clone_from(&zone);
            if required_probes.time_zone && is_legacy {
                time_zone = self.load_display_zone(&zone, &probe_results.zone_rules).await?;
            }
        }
        if required_probes.uuid_layout && probe_results.uuid_layout.is_none() {
            probe_results.uuid_layout = Some(self.query_uuid_layout().await?);
        }
        cache.set(key, probe_results.clone());
        let ProbeResults { real_format, uuid_layout, .. } = probe_results;
        let real_format = real_format
            .ok_or_else(|| Error::malformed(format!("REAL '{PROBE_REAL}' was returned in an unknown format")))?;
        Ok(ValueFormat { time_zone, real_format, uuid_layout: uuid_layout.unwrap_or_default() })
    }

    /// Reads the complete history, because a page that was requested as binary cannot be requested again as JSON.
    async fn load_display_zone(&self, zone: &str, rules: &Arc<ZoneRules>) -> Result<DisplayZone> {
        if let ZoneOffset::Seconds(seconds) = parse_zone(zone)? {
            return Ok(DisplayZone::OffsetSeconds(seconds));
        }
        let loader = ZoneRuleLoader { runner: self.runner.clone(), spec: self.spec.clone(), rules: rules.clone() };
        loader.load_until_resolved(|| rules.get_history(zone)).await.map(DisplayZone::Zone)
    }

    /// Returns the session's time zone, whether `legacy_timestamp` is set, and the JSON value of `PROBE_REAL`. Under
    /// `legacy_timestamp` a timestamp is an instant, so it does not depend on the zone that it was cast from.
    async fn query_settings(&self) -> Result<(String, bool, f64)> {
        let sql = format!(
            "SELECT current_timezone(), \
             CAST(from_unixtime(0, '+01:00') AS timestamp) = CAST(from_unixtime(0, '+02:00') AS timestamp), \
             REAL '{PROBE_REAL}'"
        );
        let RowData::Json(rows) = self.query_single_row(sql, false).await? else {
            return Err(Error::malformed("expected a JSON page from the query for the session settings"));
        };
        let [row] = serde_json::from_slice(&rows).map_err(Error::malformed)?;
        Ok(row)
    }

    async fn query_uuid_layout(&self) -> Result<UuidLayout> {
        let page = self.query_single_row(format!("SELECT CAST('{PROBE_UUID}' AS uuid)"), true).await?;
        let fields = [Field { name: String::new(), ty: SqlType::parse("uuid")? }];
        let is_matching_layout = |uuid_layout: &UuidLayout| {
            let RowData::Binary(encoded_pages) = &page else { return false };
            let value_format = ValueFormat { uuid_layout: *uuid_layout, ..ValueFormat::default() };
            let max_page_bytes = self.runner.context.coordinator.max_page_bytes();
            let Ok(mut pages) = BinaryPages::parse(encoded_pages, &fields, &value_format, max_page_bytes) else {
                return false;
            };
            let value = pages.next_batch().ok().flatten().map(|batch| &batch.columns[0].values);
            matches!(value, Some(Values::Text(texts)) if texts.buffer() == PROBE_UUID)
        };
        let layout = [UuidLayout::Bytes, UuidLayout::Longs].into_iter().find(is_matching_layout);
        layout.ok_or_else(|| Error::malformed(format!("UUID '{PROBE_UUID}' was returned in an unknown binary layout")))
    }

    /// Runs a query that returns one row, and returns the page with that row.
    async fn query_single_row(&self, sql: String, is_binary: bool) -> Result<RowData> {
        let pages = self.runner.fetch_pages(self.spec.create_auxiliary_spec_with_settings(sql), is_binary).await?;
        pages
            .into_iter()
            .find(|rows| !rows.is_empty())
            .ok_or_else(|| Error::malformed("an auxiliary query returned 0 rows, expected 1"))
    }
}
