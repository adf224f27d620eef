//! Parses and formats dates and times in the engines' text format.

use jiff::Timestamp;
use jiff::civil::{Date, date};

use crate::error::{Error, Result};

pub const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub const SECONDS_PER_DAY: i64 = 86_400;
pub const NANOS_PER_DAY: i128 = SECONDS_PER_DAY as i128 * NANOS_PER_SECOND;

const EPOCH: Date = date(1970, 1, 1);
/// The Gregorian calendar repeats every 400 years, which extends jiff beyond its limit of year 9999.
const CYCLE_YEARS: i64 = 400;
pub const CYCLE_DAYS: i64 = 146_097;
/// The maximum length of an invalid value in an error message.
const MAX_EXCERPT_CHARS: usize = 64;

/// Parses `2020-01-31`, `+12020-01-31` or `-0001-01-31` as days since 1970.
pub fn parse_date(text: &str) -> Result<i64> {
    let try_parse = || {
        let (year, [b'-', m1, m2, b'-', d1, d2]) = text.as_bytes().split_last_chunk()? else { return None };
        let year = text.get(..year.len())?.parse().ok()?;
        count_epoch_days(year, parse_two_digits(*m1, *m2)? as i8, parse_two_digits(*d1, *d2)? as i8)
    };
    try_parse().ok_or_else(|| create_parse_error("date", text))
}

/// Returns the days since 1970, or `None` if the date does not exist.
#[inline]
pub fn count_epoch_days(year: i32, month: i8, day: i8) -> Option<i64> {
    let year = i64::from(year);
    let cycle_date = Date::new(year.rem_euclid(CYCLE_YEARS) as i16, month, day).ok()?;
    Some(cycle_date.duration_since(EPOCH).as_hours() / 24 + year.div_euclid(CYCLE_YEARS) * CYCLE_DAYS)
}

/// Formats `days` since 1970 as Java's `LocalDate` does.
pub fn write_date(out: &mut String, days: i64) {
    let midnight = Timestamp::constant(SECONDS_PER_DAY * days.rem_euclid(CYCLE_DAYS), 0);
    let cycle_date = jiff::tz::Offset::UTC.to_datetime(midnight).date();
    let year = i64::from(cycle_date.year()) + days.div_euclid(CYCLE_DAYS) * CYCLE_YEARS;
    if year > 9999 {
        out.push('+');
    }
    write_date_fields(out, year, cycle_date.month() as u32, cycle_date.day() as u32);
}

/// Formats a date as `2001-02-03`. A year has at least four digits, and a sign only if it is negative.
pub fn write_date_fields(out: &mut String, year: i64, month: u32, day: u32) {
    if let Ok(year @ ..=9999) = u32::try_from(year) {
        out.push_str(format_two_digits(year / 100));
        out.push_str(format_two_digits(year));
    } else {
        out.push_str(&format!("{year:05}"));
    }
    for field in [month, day] {
        out.push('-');
        out.push_str(format_two_digits(field));
    }
}

/// Formats `millis` since midnight as `01:02:03.456`.
pub fn write_time(out: &mut String, millis: u32) {
    for (part, separator) in [(millis / 3_600_000, ':'), (millis / 60_000 % 60, ':'), (millis / 1000 % 60, '.')] {
        out.push_str(format_two_digits(part));
        out.push(separator);
    }
    out.push_str(format_two_digits(millis / 10));
    out.push(char::from(b'0' + (millis % 10) as u8));
}

/// Returns the last two decimal digits of `value`.
#[inline(always)]
pub fn format_two_digits(value: u32) -> &'static str {
    const PAIRS: &str = "0001020304050607080910111213141516171819202122232425262728293031323334353637383940414243444546474849\
        5051525354555657585960616263646566676869707172737475767778798081828384858687888990919293949596979899";
    let start = 2 * (value % 100) as usize;
    &PAIRS[start..start + 2]
}

/// Parses `01:02:03` as nanoseconds since midnight. Accepts up to 12 fractional digits, and truncates them to 9.
pub fn parse_time(text: &str) -> Result<i128> {
    let try_parse = || {
        let ([h1, h2, b':', m1, m2, b':', s1, s2], rest) = text.as_bytes().split_first_chunk()? else { return None };
        let seconds =
            (parse_two_digits(*h1, *h2)? * 60 + parse_two_digits(*m1, *m2)?) * 60 + parse_two_digits(*s1, *s2)?;
        let nanos = match rest.len() {
            0 => 0,
            length @ 2..=10 => text[8..].strip_prefix('.')?.parse::<u32>().ok()? * 10_u32.pow(10 - length as u32),
            11..=13 => text[8..].strip_prefix('.')?.get(..9)?.parse().ok()?,
            _ => return None,
        };
        (seconds < 86_400).then(|| i128::from(seconds) * NANOS_PER_SECOND + i128::from(nanos))
    };
    try_parse().ok_or_else(|| create_parse_error("time", text))
}

/// The UTC offset of a timestamp, as seconds or as a zone name.
#[derive(Clone, Copy)]
pub enum ZoneOffset<'a> {
    Seconds(i32),
    Named(&'a str),
}

/// Returns the local time as nanoseconds since 1970, and the offset, which is zero if `text` has no zone.
pub fn parse_timestamp(text: &str) -> Result<(i128, ZoneOffset<'_>)> {
    let (day, rest) = text.split_once(' ').ok_or_else(|| create_parse_error("timestamp", text))?;
    let (time, zone) = rest.split_once(' ').unwrap_or((rest, "UTC"));
    Ok((i128::from(parse_date(day)?) * NANOS_PER_DAY + parse_time(time)?, parse_zone(zone)?))
}

pub fn parse_zone(zone: &str) -> Result<ZoneOffset<'_>> {
    Ok(match zone.as_bytes() {
        b"UTC" => ZoneOffset::Seconds(0),
        [sign @ (b'+' | b'-'), h1, h2, b':', m1, m2] => {
            let (hours, minutes) = parse_two_digits(*h1, *h2)
                .zip(parse_two_digits(*m1, *m2))
                .ok_or_else(|| create_parse_error("zone offset", zone))?;
            ZoneOffset::Seconds((hours * 3600 + minutes * 60) * if *sign == b'-' { -1 } else { 1 })
        }
        _ => ZoneOffset::Named(zone),
    })
}

fn parse_two_digits(tens: u8, ones: u8) -> Option<i32> {
    (tens.is_ascii_digit() && ones.is_ascii_digit()).then(|| i32::from(tens - b'0') * 10 + i32::from(ones - b'0'))
}

#[cold]
fn create_parse_error(expected: &str, text: &str) -> Error {
    let excerpt: String = text.chars().take(MAX_EXCERPT_CHARS).collect();
    Error::malformed(format!("expected a {expected}, got {excerpt:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_dates_like_java_and_round_trips_them() {
        let format_date = |days| {
            let mut text = String::new();
            write_date(&mut text, days);
            text
        };
        let cases =
            [(0, "1970-01-01"), (-719_528, "0000-01-01"), (-719_529, "-0001-12-31"), (2_932_897, "+10000-01-01")];
        assert_eq!(cases.map(|(days, _)| format_date(days)), cases.map(|(_, text)| text));
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let days = i64::from(rng.i32(..) >> rng.u32(0..32));
            assert_eq!(parse_date(&format_date(days)).unwrap(), days);
        }
    }
}
