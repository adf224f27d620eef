//! Converts dates, times and intervals to text that an engine casts without loss.

use std::fmt::Write;

use super::errors::{create_range_error, create_rounding_error, create_wrong_type_error};
use super::numbers::{split_digits, truncate_fraction};
use crate::error::{Error, Result};
use crate::load::value::{Value, shorten_text};
use crate::protocol::temporal::{SECONDS_PER_DAY, count_epoch_days, format_two_digits, write_date_fields};

/// Precedes the display time zone of an instant.
pub const ZONE_SEPARATOR: char = '|';
/// Precedes the minute of the month of a local time in a named zone, which the server must check.
pub const CHECK_SEPARATOR: char = '#';

/// The engines store an instant in 52 bits, and in PrestoDB a larger value overflows.
const MAX_INSTANT_SECONDS: i64 = (1 << 51) / 1000 - 1;

#[derive(Clone, Copy)]
pub struct TimeFormat {
    pub digits: u8,
    pub is_zoned: bool,
}

#[derive(Clone, Copy)]
pub struct Date {
    year: i32,
    month: u32,
    day: u32,
    epoch_days: i64,
}

#[derive(Clone, Copy, Default)]
pub struct Clock<'a> {
    hour: u32,
    minute: u32,
    second: u32,
    pub fraction: &'a str,
}

pub struct TimeParts<'a> {
    pub date: Option<Date>,
    pub clock: Option<Clock<'a>>,
    /// The text after the date and the clock.
    pub zone: &'a str,
}

impl<'a> TimeParts<'a> {
    #[inline]
    pub fn parse(text: &'a str) -> Self {
        let (date, rest) = match parse_date(text) {
            Some((date, rest)) => (Some(date), rest.strip_prefix(['T', ' ']).unwrap_or(rest)),
            None => (None, text),
        };
        let (clock, rest) = match parse_clock(rest) {
            Some((clock, rest)) => (Some(clock), rest.strip_prefix(' ').unwrap_or(rest)),
            None => (None, rest),
        };
        Self { date, clock, zone: rest }
    }
}

impl Date {
    fn write(self, out: &mut String) {
        write_date_fields(out, self.year.into(), self.month, self.day);
    }
}

impl Clock<'_> {
    fn count_seconds(self) -> i64 {
        i64::from((self.hour * 60 + self.minute) * 60 + self.second)
    }

    fn limit_fraction(&self, digits: u8) -> Result<&str> {
        truncate_fraction(self.fraction, digits.into())
            .ok_or_else(|| create_rounding_error().with_hint(&format!("round it to {digits} fractional digits first")))
    }

    fn write(self, out: &mut String, digits: u8) -> Result<()> {
        for part in [self.hour, self.minute] {
            out.push_str(format_two_digits(part));
            out.push(':');
        }
        out.push_str(format_two_digits(self.second));
        let fraction = self.limit_fraction(digits)?;
        if !fraction.is_empty() {
            out.push('.');
            out.push_str(fraction);
        }
        Ok(())
    }
}

/// Parses one or two digits, at least `min_length`, and returns their value and the remaining text.
#[inline]
fn parse_field(text: &str, min_length: usize) -> Option<(u32, &str)> {
    let (digits, rest) = split_digits(text);
    match digits.as_bytes() {
        [ones] if min_length == 1 => Some((u32::from(ones - b'0'), rest)),
        [tens, ones] => Some((u32::from(tens - b'0') * 10 + u32::from(ones - b'0'), rest)),
        _ => None,
    }
}

#[inline]
fn parse_date(text: &str) -> Option<(Date, &str)> {
    let (year_digits, rest) = split_digits(text.strip_prefix(['-', '+']).unwrap_or(text));
    if year_digits.len() < 4 {
        return None;
    }
    let year = text[..text.len() - rest.len()].parse().ok()?;
    let (month, rest) = parse_field(rest.strip_prefix('-')?, 1)?;
    let (day, rest) = parse_field(rest.strip_prefix('-')?, 1)?;
    let epoch_days = count_epoch_days(year, month as i8, day as i8)?;
    Some((Date { year, month, day, epoch_days }, rest))
}

#[inline]
fn parse_clock(text: &str) -> Option<(Clock<'_>, &str)> {
    let (hour, rest) = parse_field(text, 1)?;
    let (minute, mut rest) = parse_field(rest.strip_prefix(':')?, 2)?;
    let mut clock = Clock { hour, minute, ..Clock::default() };
    if let Some(seconds_text) = rest.strip_prefix(':') {
        (clock.second, rest) = parse_field(seconds_text, 2)?;
        if let Some(fraction_text) = rest.strip_prefix('.') {
            (clock.fraction, rest) = split_digits(fraction_text);
        }
    }
    (hour < 24 && minute < 60 && clock.second < 60).then_some((clock, rest))
}

/// Returns the text of `value`, and its display zone if it has one.
#[inline]
fn get_time_text<'v>(value: &'v Value) -> Result<(&'v str, Option<&'v str>)> {
    match value {
        Value::Text(text) => Ok((text.trim(), None)),
        Value::Time(time) => Ok((&time.text, time.display_zone.as_deref())),
        _ => Err(create_wrong_type_error(value)),
    }
}

#[inline]
fn parse_date_and_clock<'t>(text: &'t str, example: &str) -> Result<(Date, Clock<'t>, &'t str)> {
    match TimeParts::parse(text) {
        TimeParts { date: Some(date), clock, zone } if !zone.starts_with(|c: char| c.is_ascii_digit()) => {
            Ok((date, clock.unwrap_or_default(), zone))
        }
        _ => Err(Error::unrepresentable(format!("is not a valid {example}"))),
    }
}

pub fn write_date(out: &mut String, value: &Value) -> Result<()> {
    let (text, display_zone) = get_time_text(value)?;
    let (date, clock, zone) = parse_date_and_clock(text, "date such as 2027-01-31")?;
    if clock.count_seconds() > 0 || clock.limit_fraction(0).is_err() {
        return Err(Error::unrepresentable("would lose its time of day, which is read in UTC"));
    }
    assert_no_time_zone(display_zone.unwrap_or(zone))?;
    i32::try_from(date.epoch_days).map_err(|_| create_range_error())?;
    date.write(out);
    Ok(())
}

pub fn write_time(out: &mut String, value: &Value, format: TimeFormat) -> Result<()> {
    let TimeParts { date: None, clock: Some(clock), zone } = TimeParts::parse(get_time_text(value)?.0) else {
        return Err(Error::unrepresentable("is not a valid time such as 12:30:00"));
    };
    clock.write(out, format.digits)?;
    if format.is_zoned { write_zone(out, zone, "+00:00") } else { assert_no_time_zone(zone) }
}

/// For a zoned type, a value without a time zone uses the session's.
pub fn write_timestamp(out: &mut String, value: &Value, format: TimeFormat) -> Result<()> {
    let (text, display_zone) = get_time_text(value)?;
    let (date, clock, zone) = parse_date_and_clock(text, "timestamp such as 2027-01-31 12:30:00")?;
    date.write(out);
    out.push(' ');
    clock.write(out, format.digits)?;
    if !format.is_zoned {
        return assert_no_time_zone(display_zone.unwrap_or(zone));
    }
    // Any other zone moves the instant by less than a day.
    let margin_seconds = if is_utc(zone) { 0 } else { SECONDS_PER_DAY };
    if (date.epoch_days * SECONDS_PER_DAY + clock.count_seconds()).abs() + margin_seconds > MAX_INSTANT_SECONDS {
        return Err(Error::unrepresentable("is out of range: the engines support 71,000 years before and after 1970"));
    }
    write_zone(out, zone, "UTC")?;
    if let Some(display_zone) = display_zone {
        let _ = write!(out, "{ZONE_SEPARATOR}{display_zone}");
    } else if !has_fixed_offset(zone) {
        let _ = write!(out, "{CHECK_SEPARATOR}{}", (date.day * 24 + clock.hour) * 60 + clock.minute);
    }
    Ok(())
}

/// Writes `zone` as the engines parse it, with `utc_name` for `Z`.
fn write_zone(out: &mut String, zone: &str, utc_name: &str) -> Result<()> {
    let is_name = zone.starts_with(|c: char| c.is_ascii_alphabetic())
        && zone.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_/+-".contains(&byte));
    match zone {
        "" => {}
        "Z" => out.extend([" ", utc_name]),
        _ if let Some((hours, minutes)) = split_offset(zone) => out.extend([" ", hours, ":", minutes]),
        _ if is_name => out.extend([" ", zone]),
        _ => return Err(Error::unrepresentable(format!("has the invalid time zone {:?}", shorten_text(zone)))),
    }
    Ok(())
}

/// Splits `+05`, `+0530` or `+05:30` into its signed hours and its minutes.
fn split_offset(zone: &str) -> Option<(&str, &str)> {
    let (hours, rest) = zone.split_at_checked(3)?;
    let minutes = if rest.is_empty() { "00" } else { rest.strip_prefix(':').unwrap_or(rest) };
    let is_two_digits = |text: &str| parse_field(text, 2).is_some_and(|(_, rest)| rest.is_empty());
    (is_two_digits(hours.strip_prefix(['+', '-'])?) && is_two_digits(minutes)).then_some((hours, minutes))
}

fn is_utc(zone: &str) -> bool {
    matches!(zone, "Z" | "UTC") || matches!(split_offset(zone), Some(("+00" | "-00", "00")))
}

pub fn has_fixed_offset(zone: &str) -> bool {
    is_utc(zone) || split_offset(zone).is_some()
}

#[inline]
fn assert_no_time_zone(zone: &str) -> Result<()> {
    if zone.is_empty() || is_utc(zone) {
        return Ok(());
    }
    let zone = shorten_text(zone);
    Err(Error::unrepresentable(format!("would lose the time zone {zone:?}, because the column type has none")))
}

/// Splits an interval such as `-1-6` into its sign, its leading number and the text after `separator`.
fn split_interval(text: &str, separator: char) -> Option<(i128, i128, &str)> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let (digits, rest) = split_digits(text.strip_prefix('-').unwrap_or(text));
    Some((sign, digits.parse::<u64>().ok()?.into(), rest.strip_prefix(separator)?))
}

/// Returns the total months of an interval such as `1-6`.
pub fn parse_interval_months(value: &Value) -> Result<i32> {
    // A zero Duration has no unit.
    if matches!(value, Value::Time(_)) && parse_interval_ms(value).is_ok_and(|millis| millis == 0) {
        return Ok(0);
    }
    if let Some((sign, years, rest)) = split_interval(get_time_text(value)?.0, '-')
        && let Some((months, "")) = parse_field(rest, 1)
    {
        return (sign * (12 * years + i128::from(months))).try_into().map_err(|_| create_range_error());
    }
    Err(Error::unrepresentable("is not an interval such as 1-6"))
}

/// Returns the total milliseconds of an interval such as `2 03:04:05.678`.
pub fn parse_interval_ms(value: &Value) -> Result<i64> {
    if let Some((sign, days, rest)) = split_interval(get_time_text(value)?.0, ' ')
        && let Some((clock, "")) = parse_clock(rest)
    {
        let millis: i128 = format!("{:0<3}", clock.limit_fraction(3)?).parse().map_err(Error::internal)?;
        let seconds = days * i128::from(SECONDS_PER_DAY) + i128::from(clock.count_seconds());
        return (sign * (seconds * 1000 + millis)).try_into().map_err(|_| create_range_error());
    }
    Err(Error::unrepresentable("is not an interval such as 2 12:30:00"))
}
