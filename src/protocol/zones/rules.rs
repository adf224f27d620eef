//! A server's rules for named time zones, inferred from how it formats sample instants.
//!
//! A zoned timestamp arrives as a wall-clock time and a zone name. The server's rules often differ from the bundled
//! tzdb, and on PrestoDB even from its SQL functions, so only samples formatted the same way can determine the instant.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::error::{Error, Result};
use crate::protocol::temporal::{NANOS_PER_SECOND, parse_timestamp};

// All four constants are in seconds.
/// No zone has changed its offset and changed it back in less than a week.
const SAMPLE_STEP: i64 = 5 * 86_400;
/// The range that is sampled at once: about four years.
const SAMPLE_PERIOD: i64 = 300 * SAMPLE_STEP;
/// Modern transitions occur only at multiples of this.
const QUARTER_HOUR: i64 = 900;
const MAX_OFFSET: i64 = 18 * 3600;

#[derive(Default)]
pub struct ZoneRules {
    zones: Mutex<HashMap<String, Arc<Zone>>>,
    /// Held during a query for samples, so that concurrent statements share its result.
    pub lookup_lock: tokio::sync::Mutex<()>,
    /// Whether that query is queued on the server.
    pub is_lookup_queued: Arc<AtomicBool>,
}

/// The time spans whose offset is known, keyed by their first second.
#[derive(Clone, Default)]
pub(super) struct Zone(BTreeMap<i64, Span>);

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) last: i64,
    pub(super) offset: i64,
}

/// A range of epoch seconds over which a zone's offset must be sampled.
#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Gap {
    pub zone: String,
    pub(super) first: i64,
    pub(super) last: i64,
}

/// The instants from `first` to `last`, `step` apart.
pub struct SampleRange {
    pub first: i64,
    pub last: i64,
    pub step: i64,
}

pub(super) enum OffsetLookup {
    Offset(i64),
    /// A transition skips or repeats the wall-clock time.
    Ambiguous,
    Unknown {
        first: i64,
        last: i64,
    },
}

impl ZoneRules {
    pub(super) fn get_zone(&self, name: &str) -> Arc<Zone> {
        self.zones.lock().unwrap().get(name).cloned().unwrap_or_default()
    }

    /// Records `samples`, which map epoch seconds to the server's text for them in `zone`.
    pub fn add_samples(&self, zone: &str, samples: &BTreeMap<i64, String>) -> Result<()> {
        let mut zones = self.zones.lock().unwrap();
        let zone = Arc::make_mut(zones.entry(zone.to_owned()).or_default());
        for (second, text) in samples {
            let offset = to_whole_seconds(parse_timestamp(text)?.0) - second;
            if offset.abs() > MAX_OFFSET {
                return Err(Error::malformed(format!(
                    "the time zone sample {text:?} does not match the requested epoch second {second}"
                )));
            }
            zone.insert(*second, offset);
        }
        Ok(())
    }
}

impl Zone {
    fn insert(&mut self, second: i64, offset: i64) {
        let first = match self.0.range(..=second).next_back() {
            Some((_, span)) if span.last >= second => return,
            Some((first, span)) if span.offset == offset && second - span.last <= SAMPLE_STEP => *first,
            _ => second,
        };
        let mut last = second;
        if let Some((&next_first, &next)) = self.0.range(second..=second + SAMPLE_STEP).next()
            && next.offset == offset
        {
            self.0.remove(&next_first);
            last = next.last;
        }
        self.0.insert(first, Span { last, offset });
    }

    /// Returns the offset at the wall-clock time `local`. The offset must be known at every instant that could map to
    /// `local`.
    pub(super) fn find_offset(&self, local: i64) -> OffsetLookup {
        let mut offsets = Vec::new();
        let mut second = local - MAX_OFFSET;
        while second <= local + MAX_OFFSET {
            match self.find_span(second) {
                Ok(span) if second == local - MAX_OFFSET && span.last >= local + MAX_OFFSET => {
                    return OffsetLookup::Offset(span.offset);
                }
                Ok(span) => {
                    if (second..=span.last).contains(&(local - span.offset)) {
                        offsets.push(span.offset);
                    }
                    second = span.last + 1;
                }
                Err((first, last)) => return OffsetLookup::Unknown { first, last },
            }
        }
        if let [offset] = offsets[..] { OffsetLookup::Offset(offset) } else { OffsetLookup::Ambiguous }
    }

    /// Returns the span that contains `second`, or else the first and last second of the range to sample.
    pub(super) fn find_span(&self, second: i64) -> Result<Span, (i64, i64)> {
        let previous = self.0.range(..=second).next_back().map(|(_, span)| *span);
        if let Some(span) = previous.filter(|span| span.last >= second) {
            return Ok(span);
        }
        Err(match previous.zip(self.0.range(second..).next()) {
            Some((previous, (next, _))) if next - previous.last <= SAMPLE_STEP => (previous.last, *next),
            _ => {
                let first = second.div_euclid(SAMPLE_PERIOD) * SAMPLE_PERIOD;
                (first, first + SAMPLE_PERIOD)
            }
        })
    }
}

impl Gap {
    /// Returns the instants to sample. Any gaps that remain afterwards are much smaller.
    pub fn plan_samples(&self) -> Vec<SampleRange> {
        let Self { first, last, .. } = *self;
        if last - first <= 2 * QUARTER_HOUR {
            return vec![SampleRange { first, last, step: 1 }];
        }
        if last - first <= SAMPLE_STEP {
            let quarter = (first.div_euclid(QUARTER_HOUR) + 1) * QUARTER_HOUR;
            return [quarter - 1, quarter].map(|first| SampleRange { first, last, step: QUARTER_HOUR }).into();
        }
        let sample_transition = |transition| SampleRange { first: transition - 1, last: transition, step: 1 };
        self.predict_transitions()
            .into_iter()
            .map(sample_transition)
            .chain([SampleRange { first, last, step: SAMPLE_STEP }])
            .collect()
    }

    /// Returns the transitions in the bundled tzdb. If the server's rules match, one query is enough.
    fn predict_transitions(&self) -> Vec<i64> {
        let Ok(zone) = TimeZone::get(&self.zone) else { return Vec::new() };
        let Ok(start) = Timestamp::from_second(self.first) else { return Vec::new() };
        zone.following(start)
            .map(|transition| transition.timestamp().as_second())
            .take_while(|second| *second <= self.last)
            .collect()
    }
}

impl SampleRange {
    pub fn count_samples(&self) -> usize {
        ((self.last - self.first) / self.step + 1) as usize
    }
}

pub(super) fn to_whole_seconds(nanos: i128) -> i64 {
    nanos.div_euclid(NANOS_PER_SECOND) as i64
}
