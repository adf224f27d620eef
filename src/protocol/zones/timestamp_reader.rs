//! Converts the text of a zoned timestamp to an instant, under the server's rules.

use std::sync::Arc;

use super::rules::{Gap, OffsetLookup, Zone, ZoneRules, to_whole_seconds};
use crate::error::{Error, Result};
use crate::protocol::temporal::{NANOS_PER_SECOND, ZoneOffset, parse_timestamp};

pub const UTC_HINT: &str = "select the column AT TIME ZONE 'UTC', or cast it to varchar";

/// Parses timestamps and caches the last zone, because a column usually has only one.
pub struct TimestampReader<'a> {
    rules: &'a ZoneRules,
    last_zone: Option<(String, Arc<Zone>)>,
}

impl<'a> TimestampReader<'a> {
    pub fn new(rules: &'a ZoneRules) -> Self {
        Self { rules, last_zone: None }
    }

    /// Returns nanoseconds since 1970: in UTC if `text` has a zone, otherwise in local time.
    pub fn read_instant(&mut self, text: &str) -> Result<i128> {
        let (local, offset) = parse_timestamp(text)?;
        let problem = match offset {
            ZoneOffset::Seconds(seconds) => return Ok(local - i128::from(seconds) * NANOS_PER_SECOND),
            ZoneOffset::Named(zone) => match self.find_offset(zone, local) {
                OffsetLookup::Offset(seconds) => return Ok(local - i128::from(seconds) * NANOS_PER_SECOND),
                // The engines send the zone but not the offset, so either choice could be wrong by an hour.
                OffsetLookup::Ambiguous => {
                    "is ambiguous, because a time zone transition skips or repeats that local time"
                }
                OffsetLookup::Unknown { .. } => "is in a time zone whose rules have not been read from the server",
            },
        };
        Err(Error::unrepresentable(format!("{text:?} {problem}")).with_hint(UTC_HINT))
    }

    /// Returns the gap that must be sampled before `text` can be converted.
    pub fn find_gap(&mut self, text: &str) -> Option<Gap> {
        // Skips UTC and fixed offsets without parsing.
        if matches!(text.as_bytes(), [.., b' ', b'U', b'T', b'C'] | [.., b':', _, _]) {
            return None;
        }
        let (local, ZoneOffset::Named(zone)) = parse_timestamp(text).ok()? else { return None };
        let OffsetLookup::Unknown { first, last } = self.find_offset(zone, local) else { return None };
        Some(Gap { zone: zone.to_owned(), first, last })
    }

    fn find_offset(&mut self, name: &str, local: i128) -> OffsetLookup {
        let zone = match &mut self.last_zone {
            Some((last, zone)) if last == name => zone,
            last => &last.insert((name.to_owned(), self.rules.get_zone(name))).1,
        };
        zone.find_offset(to_whole_seconds(local))
    }
}
