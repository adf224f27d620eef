//! Converts the numbers, dates and booleans of a CSV file to the plain forms that the validator accepts.

use super::dates::{DateFields, OrderInference, is_iso_date, normalize_time};
use super::numbers::{DetectedSeparators, NumberCandidates, is_plain_number};
use crate::error::{Error, Result};
use crate::load::spec::{CsvReadOptions, DateFormat, DateOrder};
use crate::protocol::types::Kind;

/// The forms that a cell may have, by the type of its column.
#[derive(Clone, Copy, PartialEq)]
pub enum CellClass {
    Integer,
    Fractional,
    Date,
    Time,
    Boolean,
    Other,
    /// The type of the column is being inferred.
    Unknown,
}

pub struct Locale {
    decimal_separator: Option<char>,
    date_format: Option<DateFormat>,
    /// Files with semicolons usually come from a locale that groups digits with points.
    is_point_likely_decimal: bool,
    has_assumed_decimal_point: bool,
    has_seen_decimal_comma: bool,
    /// Collected from the whole file, when a cell first needs it.
    pub detected_formats: Option<DetectedFormats>,
}

/// The formats detected in the unambiguous cells of a file.
pub struct DetectedFormats {
    numbers: DetectedSeparators,
    /// The orders in each column.
    date_orders: Vec<Vec<DateOrder>>,
}

pub enum Normalization {
    Unchanged,
    Replaced(String),
    NeedsFullScan,
}

impl From<&Kind> for CellClass {
    fn from(kind: &Kind) -> Self {
        match kind {
            Kind::Integer { .. } | Kind::Decimal { scale: 0, .. } => Self::Integer,
            Kind::Decimal { .. } | Kind::Real | Kind::Double => Self::Fractional,
            Kind::Date | Kind::Timestamp { .. } => Self::Date,
            Kind::Time { .. } => Self::Time,
            Kind::Boolean => Self::Boolean,
            _ => Self::Other,
        }
    }
}

impl From<Option<String>> for Normalization {
    fn from(text: Option<String>) -> Self {
        text.map_or(Self::Unchanged, Self::Replaced)
    }
}

impl DetectedFormats {
    pub fn new(column_count: usize) -> Self {
        Self { numbers: DetectedSeparators::default(), date_orders: vec![Vec::new(); column_count] }
    }

    pub fn add_cell(&mut self, index: usize, class: CellClass, text: &str) {
        if matches!(class, CellClass::Integer | CellClass::Fractional) && !is_plain_number(text, false) {
            self.numbers.add_cell(text);
        }
        if class == CellClass::Date
            && !is_iso_date(text)
            && let Some(OrderInference::Known(order)) = DateFields::parse(text, None).map(|date| date.infer_order())
            && order != DateOrder::Ymd
            // The name of a month tells nothing about the dates that have numbers.
            && !text.split(':').next().unwrap_or_default().contains(char::is_alphabetic)
            && !self.date_orders[index].contains(&order)
        {
            self.date_orders[index].push(order);
        }
    }
}

impl Locale {
    pub fn new(options: &CsvReadOptions, delimiter: char) -> Self {
        Self {
            decimal_separator: options.decimal_separator,
            date_format: options.date_format,
            is_point_likely_decimal: delimiter != ';',
            has_assumed_decimal_point: false,
            has_seen_decimal_comma: false,
            detected_formats: None,
        }
    }

    /// Text that has no other valid form is unchanged, and the validator reports it.
    #[inline]
    pub fn normalize_cell(&mut self, index: usize, class: CellClass, text: &str) -> Result<Normalization> {
        match class {
            CellClass::Integer | CellClass::Fractional
                if !is_plain_number(text, self.decimal_separator != Some(',')) =>
            {
                self.normalize_number(class, text)
            }
            CellClass::Date if !is_iso_date(text) => self.normalize_date(index, text),
            CellClass::Time => Ok(normalize_time(text.trim()).into()),
            CellClass::Boolean => Ok(normalize_boolean(text).into()),
            CellClass::Unknown => {
                self.check_decimal_separators(text)?;
                Ok(self.normalize_by_options(text).into())
            }
            _ => Ok(Normalization::Unchanged),
        }
    }

    /// A column of `1,5` stays text, but it still shows that `1.234` in another column may have grouped digits.
    fn check_decimal_separators(&mut self, text: &str) -> Result<()> {
        let may_be_number = text.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        if self.decimal_separator.is_some() || !may_be_number || is_plain_number(text, true) {
            return Ok(());
        }
        let NumberCandidates { with_point, with_comma } = NumberCandidates::parse(text);
        self.has_seen_decimal_comma |= with_point.is_none() && with_comma.is_some() && text.contains(',');
        self.has_assumed_decimal_point |=
            with_point.as_deref() == Some(text) && with_comma.is_some_and(|number| number != text);
        if self.has_assumed_decimal_point && self.has_seen_decimal_comma {
            return Err(create_separator_error(
                "is in a file that has both a decimal comma and a number such as 1.234".into(),
            ));
        }
        Ok(())
    }

    /// For a new column, only an option makes `1,5` a number or `31/01/2027` a date. Otherwise they stay text.
    fn normalize_by_options(&self, text: &str) -> Option<String> {
        let candidates =
            self.decimal_separator.map(|separator| select_candidate(NumberCandidates::parse(text), separator));
        candidates.flatten().filter(|_| !text.starts_with([' ', '+'])).or_else(|| {
            let format = self.date_format?;
            DateFields::parse(text, Some(format))?.normalize(format)
        })
    }

    fn normalize_number(&mut self, class: CellClass, text: &str) -> Result<Normalization> {
        let candidates = NumberCandidates::parse(text);
        let separator = match (&candidates.with_point, &candidates.with_comma) {
            (None, None) => return Ok(Normalization::Unchanged),
            _ if let Some(separator) = self.decimal_separator => separator,
            (Some(with_point), Some(with_comma)) if with_point != with_comma => {
                let may_assume_point =
                    class == CellClass::Fractional && self.is_point_likely_decimal && !self.has_seen_decimal_comma;
                if may_assume_point && !text.contains(',') {
                    self.has_assumed_decimal_point = true;
                    '.'
                } else {
                    let Some(detected_formats) = &self.detected_formats else {
                        return Ok(Normalization::NeedsFullScan);
                    };
                    let problem = format!("could be {with_point} or {with_comma}");
                    detected_formats.numbers.resolve_separator(text).ok_or_else(|| create_separator_error(problem))?
                }
            }
            (Some(_), _) => '.',
            (None, Some(_)) if self.has_assumed_decimal_point => {
                return Err(create_separator_error(
                    "has a decimal comma, so an earlier number such as 1.234 is ambiguous".into(),
                ));
            }
            (None, Some(_)) => {
                self.has_seen_decimal_comma = true;
                ','
            }
        };
        match select_candidate(candidates, separator) {
            Some(number) => Ok(Normalization::Replaced(number)),
            None => Err(create_separator_error(format!("is not a number with the decimal separator {separator:?}"))),
        }
    }

    fn normalize_date(&self, index: usize, text: &str) -> Result<Normalization> {
        let Some(date) = DateFields::parse(text, self.date_format) else { return Ok(Normalization::Unchanged) };
        let order = match (self.date_format, date.infer_order()) {
            (_, OrderInference::Known(DateOrder::Ymd)) => DateOrder::Ymd,
            (Some(format), _) => format.order,
            (None, OrderInference::Known(order)) => order,
            (None, OrderInference::Irrelevant) => DateOrder::Dmy,
            (None, OrderInference::Ambiguous) => {
                let Some(detected_formats) = &self.detected_formats else { return Ok(Normalization::NeedsFullScan) };
                let [order] = detected_formats.date_orders[index][..] else {
                    return Err(create_date_error("could be more than one date"));
                };
                order
            }
        };
        let format = DateFormat {
            order,
            has_short_year: self.date_format.is_some_and(|format| format.has_short_year),
            is_compact: false,
        };
        let normalized =
            date.normalize(format).ok_or_else(|| create_date_error("is not a date in the expected format"))?;
        Ok(Normalization::Replaced(normalized))
    }
}

fn select_candidate(candidates: NumberCandidates, separator: char) -> Option<String> {
    if separator == ',' { candidates.with_comma } else { candidates.with_point }
}

fn normalize_boolean(text: &str) -> Option<String> {
    let is_among = |words: [&str; 2]| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word));
    if is_among(["yes", "y"]) { Some("true".into()) } else { is_among(["no", "n"]).then(|| "false".into()) }
}

fn create_separator_error(problem: String) -> Error {
    Error::unrepresentable(problem)
        .with_option("csv.decimalSeparator")
        .with_hint("set csv.decimalSeparator to '.' or ','")
}

fn create_date_error(problem: &str) -> Error {
    Error::unrepresentable(problem)
        .with_option("csv.dateFormat")
        .with_hint("set csv.dateFormat to a pattern such as DD/MM/YYYY or MM/DD/YY")
}
