//! Creates the decoder, encoder and sink of a result from its columns.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::attempt::Attempt;
use super::auxiliary_query::AuxiliaryQueryRunner;
use super::context::QueryContext;
use super::delivery::DeliveryStep;
use super::event::Event;
use super::page_decoder::PageDecoder;
use super::row_limit::RowLimit;
use super::spec::StatementSpec;
use super::zone_rule_loader::ZoneRuleLoader;
use crate::error::Result;
use crate::export;
use crate::output::OutputPipeline;
use crate::protocol::types::{Field, parse_columns};

pub struct ResultColumns {
    /// The `columns` of the reply, which JavaScript receives unchanged.
    json: Box<RawValue>,
    pub fields: Vec<Field>,
}

impl ResultColumns {
    pub fn parse(json: Box<RawValue>) -> Result<Self> {
        let fields = parse_columns(json.get())?;
        Ok(Self { json, fields })
    }
}

/// Returns the `Step::Begin` that passes the columns and the sink to delivery, and the decoder for the pages.
pub fn create_output(
    columns: ResultColumns,
    spec: &StatementSpec,
    context: &QueryContext,
    attempt: &Arc<Attempt>,
) -> Result<(DeliveryStep, PageDecoder)> {
    let ResultColumns { json, fields } = columns;
    let zone_rules = context.capabilities.zone_rules();
    let (OutputPipeline { encoder, sink, is_cpu_bound }, bigquery_schema) = match &spec.export {
        Some(options) => export::create_pipeline(&fields, &spec.format, options, zone_rules)?,
        None => (OutputPipeline::create_stream(&fields, &spec.format, zone_rules)?, None),
    };
    let columns_event = Box::new(Event::Columns { columns: json, layout: encoder.get_layout(), bigquery_schema });
    let begin_step = DeliveryStep::Begin { fields: fields.clone(), columns_event, sink, is_cpu_bound };
    let zone_rule_loader = spec.get_max_instant_precision().is_some().then(|| ZoneRuleLoader {
        runner: AuxiliaryQueryRunner::new(context),
        spec: spec.clone(),
        rules: zone_rules.clone(),
    });
    let decoder = PageDecoder {
        fields,
        format: spec.format.clone(),
        encoder,
        zone_rule_loader,
        row_limit: spec.max_rows.map(RowLimit::new),
        attempt: attempt.clone(),
    };
    Ok((begin_step, decoder))
}
