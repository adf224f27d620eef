//! Escapes CSV cells that a spreadsheet would convert or evaluate, even when they are quoted.

use crate::encode::number::{MAX_EXACT_DOUBLE_DIGITS, get_significant_digits};

/// The characters that start a formula, including their full-width forms.
const FORMULA_PREFIXES: [char; 10] = ['=', '+', '-', '@', '\t', '\r', '＝', '＋', '－', '＠'];
/// The maximum length of a string literal in an Excel formula.
const MAX_LITERAL_LENGTH: usize = 255;
/// The letters that can be part of a number or a time.
const UNITS: [&str; 7] = ["e", "t", "z", "a", "p", "am", "pm"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Returns an escaped cell that displays as `text`, or `None` if `text` needs no escaping.
pub fn escape_cell(text: &str) -> Option<String> {
    let is_converted = is_auto_converted(text);
    if is_converted && text.len() <= MAX_LITERAL_LENGTH {
        Some(format_string_formula(text))
    } else if is_converted || text.trim_start_matches([' ', '\n']).starts_with(FORMULA_PREFIXES) {
        Some(format!("'{text}"))
    } else {
        None
    }
}

/// Returns the text that `cell` displays as, if it has a form that `escape_cell` produces.
pub fn unescape_cell(cell: &str) -> Option<&str> {
    match cell.strip_prefix('\'') {
        Some(text) => (escape_cell(text)? == cell).then_some(text),
        None => cell.strip_prefix("=\"")?.strip_suffix('"').filter(|text| !text.contains('"')),
    }
}

/// Returns a formula that evaluates to `text`, which must not contain a double quote.
pub fn format_string_formula(text: &str) -> String {
    format!("=\"{text}\"")
}

/// Returns true if `number` exceeds the 15 digits that a spreadsheet keeps. Further digits are displayed as zeros.
pub fn has_excess_digits(number: &str) -> bool {
    let integer_part = number.trim_start_matches('-').split('.').next().unwrap_or_default();
    integer_part.len() > MAX_EXACT_DOUBLE_DIGITS
        || (number.len() > MAX_EXACT_DOUBLE_DIGITS && get_significant_digits(number).len() > MAX_EXACT_DOUBLE_DIGITS)
}

/// Returns true if `text` resembles a number, date, time or boolean, such as `007`, `1e5`, `1-2`, `SEPT2` or `$5`.
fn is_auto_converted(text: &str) -> bool {
    // This loop has no early exit, so that it is vectorized. It rules out most text.
    let may_have_digit = text.bytes().fold(false, |found, byte| found | byte.is_ascii_digit() | !byte.is_ascii());
    if !may_have_digit || !text.chars().any(char::is_numeric) {
        return ["true", "false"].iter().any(|word| text.trim_ascii().eq_ignore_ascii_case(word));
    }
    let is_convertible_token = |word: &str| {
        word.is_empty() || find_month(word).is_some() || UNITS.iter().any(|unit| unit.eq_ignore_ascii_case(word))
    };
    text.split(|c: char| c.is_numeric() || " +-.,:/%()$€£¥\u{a0}".contains(c)).all(is_convertible_token)
}

/// Returns the number of the month whose English name starts with `word`, which needs at least three letters.
pub fn find_month(word: &str) -> Option<usize> {
    let has_prefix = |month: &&str| month.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    MONTHS.iter().position(has_prefix).filter(|_| word.len() >= 3).map(|index| index + 1)
}
