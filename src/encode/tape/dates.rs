//! Encodes dates and times for conversion to `Date` or `Temporal` objects.

use std::sync::Arc;

use serde::Deserialize;

use super::buffer::{Converter, TapeBuffer};
use crate::error::{Error, Result};
use crate::protocol::temporal::{NANOS_PER_DAY, parse_date, parse_time, parse_timestamp};
use crate::protocol::types::Kind;
use crate::protocol::zones::{TimestampReader, ZoneRules};

const NANOS_PER_MILLI: i128 = 1_000_000;
/// The range of JavaScript dates on either side of 1970.
const MAX_NANOS: i128 = 100_000_000 * NANOS_PER_DAY;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum DateMode {
    Text,
    Date,
    Temporal,
}

pub struct DatePlan {
    kind: Kind,
    pub converter: Converter,
    zones: Arc<ZoneRules>,
}

impl DatePlan {
    /// Returns `None` if values of `kind` remain text in `mode`.
    pub fn new(kind: &Kind, mode: DateMode, zones: &Arc<ZoneRules>) -> Option<Self> {
        let converter = match (mode, kind) {
            (DateMode::Date, Kind::Date) => Converter::DateFromDate,
            (DateMode::Date, Kind::Timestamp { zoned: false, .. }) => Converter::DateFromTimestamp,
            (DateMode::Date, Kind::Timestamp { zoned: true, .. }) => Converter::Date,
            (DateMode::Temporal, Kind::Date) => Converter::PlainDate,
            (DateMode::Temporal, Kind::Time { .. }) => Converter::PlainTime,
            (DateMode::Temporal, Kind::Timestamp { zoned: false, .. }) => Converter::PlainDateTime,
            (DateMode::Temporal, Kind::Timestamp { zoned: true, .. }) => Converter::ZonedDateTime,
            _ => return None,
        };
        Some(Self { kind: kind.clone(), converter, zones: zones.clone() })
    }

    /// Returns true if the values become `Date` objects.
    pub fn uses_millis(&self) -> bool {
        matches!(self.converter, Converter::Date | Converter::DateFromDate | Converter::DateFromTimestamp)
    }

    /// Returns a function that parses the values of a column as epoch milliseconds.
    pub fn create_millis_parser(&self) -> impl FnMut(&str) -> Result<f64> {
        let mut timestamps = TimestampReader::new(&self.zones);
        move |text| Ok(self.parse_nanos(&mut timestamps, text)?.div_euclid(NANOS_PER_MILLI) as i64 as f64)
    }

    /// Writes epoch milliseconds for a `Date`, or the nanoseconds and zone as text for a `Temporal` object.
    pub fn write(&self, tape: &mut TapeBuffer, text: &str) -> Result<()> {
        tape.push_converter(self.converter);
        if self.uses_millis() {
            tape.push_float(self.create_millis_parser()(text)?);
            return Ok(());
        }
        let fraction = text.split(['.', ' ']).nth(if self.converter == Converter::PlainTime { 1 } else { 2 });
        if text.contains('.') && fraction.unwrap_or_default().trim_end_matches('0').len() > 9 {
            let problem = format!("{text:?} has more digits than Temporal's nanoseconds");
            return Err(Error::unrepresentable(problem)
                .with_option("dates")
                .with_hint("cast it to nine digits, or set dates to 'text'"));
        }
        let zone = text.splitn(3, ' ').nth(2).unwrap_or("UTC");
        tape.push_text(&format!("{} {zone}", self.parse_nanos(&mut TimestampReader::new(&self.zones), text)?));
        Ok(())
    }

    fn parse_nanos(&self, timestamps: &mut TimestampReader, text: &str) -> Result<i128> {
        let nanos = match self.kind {
            Kind::Date => i128::from(parse_date(text)?) * NANOS_PER_DAY,
            Kind::Time { .. } => parse_time(text)?,
            Kind::Timestamp { zoned: true, .. } => timestamps.read_instant(text)?,
            _ => parse_timestamp(text)?.0,
        };
        if nanos.abs() > MAX_NANOS {
            let problem = format!("{text:?} is outside the years that a JavaScript date can represent");
            return Err(Error::unrepresentable(problem).with_option("dates").with_hint("set dates to 'text'"));
        }
        Ok(nanos)
    }
}
