//! Reads dates and times as spreadsheets write them, such as `31.01.2027` or `Jan 31, 2027 2:30 PM`.

use crate::encode::find_month;
use crate::load::spec::{DateFormat, DateOrder};
use crate::load::validate::numbers::split_digits;

/// A two-digit year below this is in the 21st century, as in POSIX.
const CENTURY_PIVOT: u32 = 69;

/// The three fields of a date in their written order, and the text after them.
pub struct DateFields<'a> {
    fields: [&'a str; 3],
    time: &'a str,
}

pub enum OrderInference {
    Known(DateOrder),
    /// The day and the month are equal.
    Irrelevant,
    Ambiguous,
}

/// Returns true if `text` starts with an ISO date, and has no 12-hour time.
#[inline]
pub fn is_iso_date(text: &str) -> bool {
    let (year, rest) = split_digits(text.strip_prefix(['-', '+']).unwrap_or(text));
    let has_numeric_month = matches!(rest.as_bytes(), [b'-', b'0'..=b'9', ..]);
    year.len() >= 4 && has_numeric_month && split_meridiem(text).is_none()
}

impl<'a> DateFields<'a> {
    pub fn parse(text: &'a str, format: Option<DateFormat>) -> Option<Self> {
        let mut rest = text.trim();
        if let Some(DateFormat { order, has_short_year, is_compact: true }) = format
            && let (digits, time) = split_digits(rest)
            && let year_length = (if has_short_year { 2 } else { 4 })
            && digits.len() == year_length + 4
        {
            let [first, second] = if order == DateOrder::Ymd { [year_length, year_length + 2] } else { [2, 4] };
            return Some(Self { fields: [&digits[..first], &digits[first..second], &digits[second..]], time });
        }
        let mut fields = [""; 3];
        for (index, field) in fields.iter_mut().enumerate() {
            if index > 0 {
                rest = rest.trim_start_matches(['-', '/', '.', ',', ' ']);
            }
            (*field, rest) = match split_digits(rest) {
                ("", _) => rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len())),
                digits_and_rest => digits_and_rest,
            };
        }
        fields.iter().all(|field| !field.is_empty()).then_some(Self { fields, time: rest })
    }

    pub fn infer_order(&self) -> OrderInference {
        let [first, second, third] = self.fields;
        match (first.parse::<u32>(), second.parse::<u32>()) {
            (Ok(_), _) if first.len() == 4 => OrderInference::Known(DateOrder::Ymd),
            _ if third.len() != 4 => OrderInference::Ambiguous,
            (Err(_), _) | (Ok(..=12), Ok(13..)) => OrderInference::Known(DateOrder::Mdy),
            (_, Err(_)) | (Ok(13..), _) => OrderInference::Known(DateOrder::Dmy),
            (Ok(first), Ok(second)) if first == second => OrderInference::Irrelevant,
            _ => OrderInference::Ambiguous,
        }
    }

    /// Returns the date and time in ISO form, which the validator checks further.
    pub fn normalize(&self, format: DateFormat) -> Option<String> {
        let [first, second, third] = self.fields;
        let [year, month, day] = match format.order {
            DateOrder::Ymd => [first, second, third],
            DateOrder::Dmy => [third, second, first],
            DateOrder::Mdy => [third, first, second],
        };
        let year = match (year.len(), year.parse::<u32>().ok()?) {
            (4, year) => year,
            (2, year) if format.has_short_year => year + if year < CENTURY_PIVOT { 2000 } else { 1900 },
            _ => return None,
        };
        let month = month.parse().ok().or_else(|| find_month(month))?;
        let day: u32 = day.parse().ok()?;
        let time = normalize_time(self.time.trim_start_matches([',', ' ', 'T']))?;
        Some(format!("{year:04}-{month:02}-{day:02} {time}").trim_end().to_owned())
    }
}

/// Converts a 12-hour time to 24 hours, and returns any other text unchanged.
pub fn normalize_time(text: &str) -> Option<String> {
    let Some((clock, is_afternoon)) = split_meridiem(text) else { return Some(text.to_owned()) };
    let (hour, rest) = split_digits(clock);
    let hour = hour.parse::<u32>().ok().filter(|hour| (1..=12).contains(hour))?;
    Some(format!("{}{rest}", hour % 12 + if is_afternoon { 12 } else { 0 }))
}

/// Splits `2:30 PM` into its clock, and true for PM.
#[inline]
fn split_meridiem(text: &str) -> Option<(&str, bool)> {
    let rest = text.trim_end().strip_suffix(['m', 'M'])?;
    let clock = rest.strip_suffix(['a', 'A', 'p', 'P'])?.trim_end();
    clock.ends_with(|c: char| c.is_ascii_digit()).then_some((clock, rest.ends_with(['p', 'P'])))
}
