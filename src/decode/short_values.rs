//! The fast path for the most common JSON values: nulls, strings without escapes, and numbers with few digits.
//!
//! Each function reads a fixed number of bytes, so that it has no branch per byte. It returns `None` for any other
//! input, valid or not, and the JSON parser then reads that value.

use wide::u8x16;

use super::batch::{Column, Values};

const WORD_DIGITS: usize = 8;
/// An integer with at most this many digits is exact as a double, so one division rounds it correctly.
const MAX_FLOAT_DIGITS: usize = 15;
const POWERS_OF_TEN: [u64; WORD_DIGITS + 1] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

struct Digits {
    value: u64,
    count: usize,
}

/// The bytes from the start of a value. Its constant length removes the bounds checks.
type Window = [u8; 32];

/// Appends the value at `offset` of `page` to `column`, and returns the offset after it.
#[inline(always)]
pub fn try_read_value(page: &str, offset: usize, column: &mut Column) -> Option<usize> {
    let window: &Window = page.as_bytes().get(offset..)?.first_chunk()?;
    if window.starts_with(b"null") {
        column.push_null();
        return Some(offset + 4);
    }
    match &mut column.values {
        Values::Text(strings) if window[0] == b'"' => {
            let end = find_closing_quote(page.as_bytes(), offset + 1)?;
            strings.push_slice(page, offset + 1..end);
            Some(end + 1)
        }
        Values::Int(values) => {
            let (value, length) = parse_integer(window)?;
            values.push(value);
            Some(offset + length)
        }
        Values::Float(values) => {
            let (value, length) = parse_float(window)?;
            values.push(value);
            Some(offset + length)
        }
        _ => None,
    }
}

/// Returns the offset of the first quote from `start` on, unless a backslash or a control character precedes it.
#[inline(always)]
fn find_closing_quote(bytes: &[u8], start: usize) -> Option<usize> {
    let mut block_offset = start;
    loop {
        let block = u8x16::from(*bytes.get(block_offset..)?.first_chunk()?);
        let is_control = block.min(u8x16::splat(0x1F)).simd_eq(block);
        let is_special = block.simd_eq(u8x16::splat(b'"')) | block.simd_eq(u8x16::splat(b'\\')) | is_control;
        let special_bits = is_special.to_bitmask();
        if special_bits != 0 {
            let end = block_offset + special_bits.trailing_zeros() as usize;
            return (bytes[end] == b'"').then_some(end);
        }
        block_offset += size_of::<u8x16>();
    }
}

/// Returns the integer and its length in bytes.
#[inline(always)]
fn parse_integer(window: &Window) -> Option<(i64, usize)> {
    let (is_negative, mut digits, mut end) = parse_integer_part(window)?;
    if digits.count == WORD_DIGITS {
        let low_digits = parse_digits(window, end)?;
        digits.value = digits.value * POWERS_OF_TEN[low_digits.count] + low_digits.value;
        end += low_digits.count;
    }
    let magnitude = digits.value as i64;
    is_value_end(window, end).then_some((if is_negative { -magnitude } else { magnitude }, end))
}

/// Returns the number and its length in bytes.
#[inline(always)]
fn parse_float(window: &Window) -> Option<(f64, usize)> {
    let (is_negative, integer, point_offset) = parse_integer_part(window)?;
    if window[point_offset] != b'.' {
        return None;
    }
    let fraction = parse_digits(window, point_offset + 1)?;
    let end = point_offset + 1 + fraction.count;
    if fraction.count == 0 || integer.count + fraction.count > MAX_FLOAT_DIGITS || !is_value_end(window, end) {
        return None;
    }
    let scale = POWERS_OF_TEN[fraction.count];
    let magnitude = (integer.value * scale + fraction.value) as i64 as f64 / scale as i64 as f64;
    Some((if is_negative { -magnitude } else { magnitude }, end))
}

/// Returns whether the number has a minus sign, its first digits, and the offset after those.
#[inline(always)]
fn parse_integer_part(window: &Window) -> Option<(bool, Digits, usize)> {
    // A branch is predicted, whereas an offset computed from the sign would delay the next load.
    let (is_negative, start, digits) =
        if window[0] == b'-' { (true, 1, parse_digits(window, 1)?) } else { (false, 0, parse_digits(window, 0)?) };
    let has_leading_zero = (digits.count > 1) & (window[start] == b'0');
    let end = start + digits.count;
    (digits.count > 0 && !has_leading_zero).then_some((is_negative, digits, end))
}

/// Parses at most `WORD_DIGITS` digits at `offset`.
#[inline(always)]
fn parse_digits(window: &Window, offset: usize) -> Option<Digits> {
    const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);
    let word = u64::from_le_bytes(*window.get(offset..)?.first_chunk()?) ^ (EACH_BYTE * u64::from(b'0'));
    // Adding 118 sets the high bit of a byte from 10 on. A carry can only affect the bytes after such a byte.
    let non_digit_bits = (word | word.wrapping_add(EACH_BYTE * 118)) & (EACH_BYTE * 0x80);
    let count = non_digit_bits.trailing_zeros() / 8;
    let single_digits = word.unbounded_shl(64 - 8 * count);
    let groups_of_two = (single_digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let groups_of_four = (groups_of_two.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    Some(Digits { value: groups_of_four.wrapping_mul(10_000 << 32 | 1) >> 32, count: count as usize })
}

#[inline(always)]
fn is_value_end(window: &Window, offset: usize) -> bool {
    matches!(window[offset], b',' | b']')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::NestedValueMode;
    use crate::decode::json::read_first_value;
    use crate::decode::tests::parse_fields;

    fn generate_text(rng: &mut fastrand::Rng, alphabet: &str, max_length: usize) -> String {
        let characters: Vec<char> = alphabet.chars().collect();
        (0..rng.usize(..=max_length)).map(|_| characters[rng.usize(..characters.len())]).collect()
    }

    /// Returns a value that is often valid, or else differs from a valid one by a few characters.
    fn generate_value(rng: &mut fastrand::Rng) -> String {
        const DIGITS: &str = "0123456789";
        let sign = if rng.bool() { "-" } else { "" };
        let mut value = match rng.u8(..5) {
            0 => format!("{sign}{}", generate_text(rng, DIGITS, 20)),
            1 | 2 => format!("{sign}{}.{}", generate_text(rng, DIGITS, 10), generate_text(rng, DIGITS, 10)),
            3 => format!("\"{}\"", generate_text(rng, "abc ,]é漢😀\x7f", 70)),
            _ => "null".to_owned(),
        };
        if rng.u8(..4) == 0 {
            let index = value.floor_char_boundary(rng.usize(..=value.len()));
            value.insert_str(index, &generate_text(rng, "0/:.eE+-\"\\\n\x1f ÿ", 2));
        }
        value
    }

    #[test]
    fn reads_only_values_that_the_parser_reads_identically() {
        let mut rng = fastrand::Rng::with_seed(24);
        let fields = parse_fields("n bigint, x double, s varchar");
        let mut read_counts = [0; 3];
        for _ in 0..100_000 {
            let page = format!("[{},{}", generate_value(&mut rng), generate_text(&mut rng, "1é\"", 80));
            for (field, read_count) in fields.iter().zip(&mut read_counts) {
                let mut column = Column::new(&field.ty);
                let mut expected = column.clone();
                if let Some(end) = try_read_value(&page, 1, &mut column) {
                    let length = read_first_value(&page.as_bytes()[1..], &mut expected, NestedValueMode::Parsed);
                    assert_eq!(length.ok(), Some(end - 1), "{page}");
                    *read_count += usize::from(!column.has_nulls());
                }
                // Unlike equality, the debug format distinguishes negative zero.
                assert_eq!(format!("{column:?}"), format!("{expected:?}"), "{page}");
            }
        }
        assert!(read_counts.iter().all(|count| *count > 5000), "{read_counts:?}");
    }
}
