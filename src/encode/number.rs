//! Formats numbers as JavaScript does.

use crate::decode::byte_sink::ByteSink;

pub const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Any decimal with at most this many significant digits round-trips through a double.
pub const MAX_EXACT_DOUBLE_DIGITS: usize = 15;

/// The length of the longest formatted number, such as `-0.0000012345678901234567`.
pub const MAX_NUMBER_BYTES: usize = 25;

const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The four digits of each number below 10,000, one per byte, with the first digit in the lowest byte. Unlike itoa, a
/// lookup has no branch on the length, which is mispredicted across a column.
static FOUR_DIGITS: [u32; 10_000] = {
    let mut table = [0; 10_000];
    let mut value = 0;
    while value < table.len() {
        let digits = [(value / 1000) as u8, (value / 100 % 10) as u8, (value / 10 % 10) as u8, (value % 10) as u8];
        table[value] = u32::from_le_bytes(digits);
        value += 1;
    }
    table
};

#[inline(always)]
pub fn write_int(out: &mut impl ByteSink, value: i64) {
    if !(0..100_000_000).contains(&value) {
        return out.push_bytes(itoa::Buffer::new().format(value).as_bytes());
    }
    let (high, low) = (value as u32 / 10_000, value as u32 % 10_000);
    let digits = u64::from(FOUR_DIGITS[high as usize]) | u64::from(FOUR_DIGITS[low as usize]) << 32;
    // The added bit keeps the last digit of zero.
    let leading_zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    out.push_block(&((digits | ASCII_ZEROS) >> (8 * leading_zeros)).to_le_bytes(), 8 - leading_zeros);
}

/// Returns the maximum formatted length of `values`.
pub fn compute_max_int_length(values: &[i64]) -> usize {
    let (min, max) = values.iter().fold((0, 0), |(min, max), value| (i64::min(min, *value), i64::max(max, *value)));
    let mut buffer = itoa::Buffer::new();
    let min_length = buffer.format(min).len();
    min_length.max(buffer.format(max).len())
}

/// Writes the output of JavaScript's `String(value)`, which drops the sign of zero.
#[inline(always)]
pub fn write_float(out: &mut impl ByteSink, value: f64) {
    // Fast path for values with few digits, such as prices. Up to 15 digits that round-trip to `value` are its shortest
    // form.
    let magnitude = value.abs();
    let scaled = (magnitude * 1e4 + 0.5) as i64;
    if magnitude >= 1e11 || scaled as f64 / 1e4 != magnitude {
        return write_long_float(out, value);
    }
    out.push_block(b"-", usize::from(value < 0.0));
    write_int(out, (scaled as u64 / 10_000) as i64);
    let fraction = u64::from(FOUR_DIGITS[(scaled as u64 % 10_000) as usize]) << 8;
    let text = (fraction | ASCII_ZEROS) ^ u64::from(b'0' ^ b'.');
    out.push_block(&text.to_le_bytes(), 8 - fraction.leading_zeros() as usize / 8);
}

#[inline(always)]
fn write_long_float(out: &mut impl ByteSink, value: f64) {
    // zmij is faster than ryu_js, and in this range differs from JavaScript only by a trailing `.0`.
    if (1e-4..1e15).contains(&value.abs()) {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format_finite(value);
        out.push_bytes(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    } else {
        out.push_bytes(ryu_js::Buffer::new().format(value).as_bytes());
    }
}

/// Like `write_float`, but preserves negative zero.
#[inline]
pub fn write_exact_float(out: &mut Vec<u8>, value: f64) {
    if value.to_bits() == (-0.0_f64).to_bits() {
        out.extend_from_slice(b"-0.0");
    } else {
        write_float(out, value);
    }
}

pub fn is_integer_literal(number: &[u8]) -> bool {
    !number.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

/// Parses a JSON number as a double. Returns `None` if that would lose digits.
pub fn parse_exact_double(number: &[u8]) -> Option<f64> {
    let text = std::str::from_utf8(number).ok()?;
    let value: f64 = text.parse().ok()?;
    if is_integer_literal(number) {
        return (value.abs() <= MAX_SAFE_INTEGER as f64).then_some(value);
    }
    if text.len() <= MAX_EXACT_DOUBLE_DIGITS && value.is_normal() {
        return Some(value);
    }
    // Only Java's doubles have an unsigned exponent, and Java does not always round their last digit to the nearest.
    let has_java_exponent = text.split_once('E').is_some_and(|(_, exponent)| !exponent.starts_with(['+', '-']));
    let is_java_double = has_java_exponent && get_significant_digits(text).len() <= 18 && value.is_finite();
    (is_java_double || preserves_digits(value, text)).then_some(value)
}

/// Returns true if `value`, the nearest double to the number `text`, preserves all of its significant digits.
pub fn preserves_digits(value: f64, text: &str) -> bool {
    let digits = get_significant_digits(text);
    let is_printed_as = |printed: String| get_significant_digits(&printed) == digits;
    // A double has at most 767 digits.
    let precision = digits.len().clamp(1, 767) - 1;
    value.is_finite() && (is_printed_as(format!("{value:e}")) || is_printed_as(format!("{value:.precision$e}")))
}

/// Returns the digits of the mantissa, without leading and trailing zeros.
pub fn get_significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['+', '-', '.'], "").trim_matches('0').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_integers_like_itoa() {
        let mut rng = fastrand::Rng::with_seed(3);
        for value in
            (0..200_000).map(|_| rng.i64(..) >> rng.u32(0..64)).chain(0..20_000).chain([99_999_999, 100_000_000])
        {
            let mut out = Vec::new();
            write_int(&mut out, value);
            assert_eq!(out, itoa::Buffer::new().format(value).as_bytes());
        }
    }

    #[test]
    fn computes_the_length_of_the_longest_integer() {
        let mut rng = fastrand::Rng::with_seed(4);
        let generate_values = |_| (0..3).map(|_| rng.i64(..) >> rng.u32(0..64)).collect();
        for values in (0..10_000).map(generate_values).chain([vec![0], vec![i64::MIN, i64::MAX], vec![-9, 9]]) {
            let expected = values.iter().map(|value: &i64| value.to_string().len()).max();
            assert_eq!(Some(compute_max_int_length(&values)), expected, "{values:?}");
        }
    }

    #[test]
    fn parses_only_numbers_whose_digits_a_double_preserves() {
        for exact in [
            "0.1",
            "0.10000000000000000000",
            "0.10000000000000001",
            "1.9999999999999998E23",
            "4.9E-324",
            "-0.0",
            "0E-10",
            "1.0E20",
            "3.8142857142857145E25",
        ] {
            assert_eq!(parse_exact_double(exact.as_bytes()), exact.parse().ok(), "{exact}");
        }
        for lossy in [
            "1234567890.123456789012",
            "0.100000000000000001",
            "9007199254740992",
            "9007199254740993.0",
            "1e400",
            "1e-400",
        ] {
            assert_eq!(parse_exact_double(lossy.as_bytes()), None, "{lossy}");
        }
    }

    #[test]
    fn formats_floats_like_ryu_js() {
        let mut rng = fastrand::Rng::with_seed(1);
        let edge_cases =
            [0.0, -0.0, 1e-4, 1e11, 99_999_999_999.999_9, f64::NAN, f64::INFINITY, 5e-324, -1.234_567_890_123_456_7e-6];
        let generated = (0..200_000).map(|_| {
            let digits = rng.i64(..) >> rng.u32(0..64);
            if rng.u8(..10) == 0 { f64::from_bits(rng.u64(..)) } else { digits as f64 / 10_f64.powi(rng.i32(0..7)) }
        });
        for value in generated.chain(edge_cases) {
            let mut out = Vec::new();
            write_float(&mut out, value);
            assert!(out.len() <= MAX_NUMBER_BYTES, "{value}");
            assert_eq!(String::from_utf8(out).unwrap(), ryu_js::Buffer::new().format(value));
        }
    }
}
