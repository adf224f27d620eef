//! Reads numbers with a decimal comma or with grouped digits.

use crate::load::validate::numbers::split_digits;

/// The characters other than a point or a comma that separate groups of digits.
const GROUP_SEPARATORS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// The plain forms of a number under each decimal separator that it is valid with.
pub struct NumberCandidates {
    pub with_point: Option<String>,
    pub with_comma: Option<String>,
}

/// The decimal separators detected in the unambiguous numbers of a file.
#[derive(Clone, Copy, Default)]
pub struct DetectedSeparators {
    pub has_decimal_point: bool,
    pub has_decimal_comma: bool,
    pub has_grouping_comma: bool,
}

impl NumberCandidates {
    pub fn parse(text: &str) -> Self {
        Self { with_point: normalize_number(text, '.', ','), with_comma: normalize_number(text, ',', '.') }
    }
}

impl DetectedSeparators {
    pub fn add_cell(&mut self, text: &str) {
        let NumberCandidates { with_point, with_comma } = NumberCandidates::parse(text);
        self.has_decimal_comma |= with_point.is_none() && with_comma.is_some();
        if with_point.is_some() && with_comma.is_none() {
            self.has_decimal_point = true;
            self.has_grouping_comma |= text.contains(',');
        }
    }

    /// Returns the decimal separator of `text`, which is a number such as `1,234` or `1.234`.
    pub fn resolve_separator(self, text: &str) -> Option<char> {
        match (self.has_decimal_point, self.has_decimal_comma) {
            (false, true) => Some(','),
            (true, false) if self.has_grouping_comma || !text.contains(',') => Some('.'),
            _ => None,
        }
    }
}

/// Returns true if `text` has only digits, a sign and at most one point, which cannot be a group separator.
#[inline]
pub fn is_plain_number(text: &str, allows_point: bool) -> bool {
    let (integer, rest) = split_digits(text.strip_prefix('-').unwrap_or(text));
    match rest.strip_prefix('.').map(split_digits) {
        Some((fraction, "")) => allows_point && !(fraction.len() == 3 && is_first_group(integer)),
        Some(_) => false,
        None => rest.is_empty(),
    }
}

fn is_first_group(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}

fn normalize_number(text: &str, decimal_separator: char, grouping_separator: char) -> Option<String> {
    let text = text.trim();
    let mut number = String::from(if text.starts_with(['-', '−']) { "-" } else { "" });
    let (first_group, mut rest) = split_digits(text.strip_prefix(['-', '−', '+']).unwrap_or(text));
    number.push_str(first_group);
    if let Some(separator) = rest.chars().next().filter(|c| *c == grouping_separator || GROUP_SEPARATORS.contains(c)) {
        while let Some((group, after_group)) = rest.strip_prefix(separator).map(split_digits) {
            if group.len() != 3 || !is_first_group(first_group) {
                return None;
            }
            number.push_str(group);
            rest = after_group;
        }
    }
    if let Some((fraction, after_fraction)) = rest.strip_prefix(decimal_separator).map(split_digits) {
        number.extend([".", fraction]);
        rest = after_fraction;
    }
    let has_digits = number.bytes().any(|byte| byte.is_ascii_digit());
    (has_digits && (rest.is_empty() || rest.starts_with(['e', 'E']))).then(|| number + rest)
}
