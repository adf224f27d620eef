//! Maps any instant to its UTC offset under the server's rules.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use jiff::civil::date;

use super::rules::{Gap, Zone, ZoneRules};
use crate::protocol::temporal::{CYCLE_DAYS, SECONDS_PER_DAY};

/// From 1840 to the end of 2128, in epoch seconds. No transition is earlier, and all later ones follow yearly rules.
const HISTORY: Range<i64> = -4_102_444_800..5_017_593_600;
/// These years include every combination of first weekday and leap year.
const REFERENCE_YEARS: Range<i16> = 2101..2129;
const FIRST_REFERENCE_DAY: i64 = 47_847;

/// For each year of the 400-year cycle: its first day, and the first day of a reference year with the same calendar.
static REFERENCE_DAYS: LazyLock<Vec<(i64, i64)>> = LazyLock::new(|| {
    let get_calendar = |year| (date(year, 1, 1).weekday(), date(year, 1, 1).in_leap_year());
    let get_first_day = |year| date(year, 1, 1).duration_since(date(REFERENCE_YEARS.start, 1, 1)).as_hours() / 24;
    let find_reference_year = |year| {
        REFERENCE_YEARS.into_iter().find(|candidate| get_calendar(*candidate) == get_calendar(year)).unwrap_or(year)
    };
    (REFERENCE_YEARS.start..)
        .take(400)
        .map(|year| (get_first_day(year), get_first_day(find_reference_year(year))))
        .collect()
});

/// A zone whose offset is known at every instant.
#[derive(Clone)]
pub struct ZoneHistory(Arc<Zone>);

impl ZoneHistory {
    /// Returns the offset in seconds at `second`.
    pub fn get_offset(&self, second: i64) -> i64 {
        self.0.find_span(map_into_history(second)).expect("a ZoneHistory has no gaps").offset
    }
}

impl ZoneRules {
    /// Returns the complete history of the zone `name`, or the gaps that must be sampled first.
    pub fn get_history(&self, name: &str) -> Result<ZoneHistory, Vec<Gap>> {
        let gaps = self.find_gaps_within(&Gap { zone: name.to_owned(), first: HISTORY.start, last: HISTORY.end - 1 });
        if gaps.is_empty() { Ok(ZoneHistory(self.get_zone(name))) } else { Err(gaps) }
    }

    /// Returns the gaps that must be sampled before the offset is known at every second of `range`.
    pub fn find_gaps_within(&self, range: &Gap) -> Vec<Gap> {
        let zone = self.get_zone(&range.zone);
        let mut gaps = Vec::new();
        let mut second = range.first;
        while second <= range.last {
            match zone.find_span(second) {
                Ok(span) => second = span.last + 1,
                Err((first, last)) => {
                    gaps.push(Gap { zone: range.zone.clone(), first, last });
                    second = last + 1;
                }
            }
        }
        gaps
    }
}

/// Returns an instant within `HISTORY` that has the same offset as `second` in every zone.
fn map_into_history(second: i64) -> i64 {
    if second < HISTORY.end {
        return second.max(HISTORY.start);
    }
    let day = (second / SECONDS_PER_DAY - FIRST_REFERENCE_DAY) % CYCLE_DAYS;
    let (first_day, reference_day) =
        REFERENCE_DAYS[REFERENCE_DAYS.partition_point(|(first_day, _)| *first_day <= day) - 1];
    (FIRST_REFERENCE_DAY + reference_day + day - first_day) * SECONDS_PER_DAY + second % SECONDS_PER_DAY
}
