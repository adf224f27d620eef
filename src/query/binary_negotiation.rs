//! Decides whether to request a result as PrestoDB's binary pages. The result stays on JSON until binary pages are
//! known to decode to the same values.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::auxiliary_query::{AuxiliaryQueryRunner, get_server_id};
use super::context::QueryContext;
use super::format_probe::ValueFormatProbe;
use super::spec::StatementSpec;
use crate::decode::binary::{RequiredProbes, ValueFormat};
use crate::encode::Format;
use crate::protocol::types::Field;

/// A result with less JSON than this does not justify the probe queries.
const PROBE_THRESHOLD_BYTES: usize = 1 << 20;

pub enum BinaryNegotiation {
    Json,
    Undecided { required_probes: RequiredProbes, json_bytes: usize },
    Probing(AbortOnDropHandle<Option<ValueFormat>>),
    Binary(Arc<ValueFormat>),
}

impl BinaryNegotiation {
    pub fn new(fields: &[Field], spec: &StatementSpec) -> Self {
        if !spec.binary_results || matches!(spec.format, Format::Verbatim) {
            return Self::Json;
        }
        match RequiredProbes::from_fields(fields, spec.format.get_nested_mode()) {
            None => Self::Json,
            Some(required_probes) if required_probes == RequiredProbes::default() => Self::Binary(Arc::default()),
            Some(required_probes) => Self::Undecided { required_probes, json_bytes: 0 },
        }
    }

    /// Returns the server's value format once binary pages can be requested.
    pub fn get_value_format(&self) -> Option<&Arc<ValueFormat>> {
        if let Self::Binary(value_format) = self { Some(value_format) } else { None }
    }

    /// Records a JSON page of `page_bytes` from the query `query_id`, which has more pages.
    pub async fn record_page(
        &mut self,
        page_bytes: usize,
        query_id: &str,
        spec: &StatementSpec,
        context: &QueryContext,
    ) {
        let probe_result = match self {
            Self::Undecided { required_probes, json_bytes } => {
                *json_bytes += page_bytes;
                if *json_bytes < PROBE_THRESHOLD_BYTES {
                    return;
                }
                let runner = AuxiliaryQueryRunner {
                    server_id: Some(get_server_id(query_id).to_owned()),
                    ..AuxiliaryQueryRunner::new(context)
                };
                let probe = ValueFormatProbe { runner, spec: spec.clone() };
                let mut task = AbortOnDropHandle::new(tokio::spawn(probe.detect_format(*required_probes)));
                match timeout(Duration::from_millis(spec.timeouts.probe_ms), &mut task).await {
                    Ok(probe_result) => probe_result,
                    Err(_) => {
                        *self = Self::Probing(task);
                        return;
                    }
                }
            }
            Self::Probing(task) if task.is_finished() => task.await,
            _ => return,
        };
        *self = match probe_result {
            Ok(Some(value_format)) => Self::Binary(Arc::new(value_format)),
            Ok(None) | Err(_) => Self::Json,
        };
    }
}
