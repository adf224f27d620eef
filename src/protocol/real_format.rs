//! Converts a `real` to its JSON value: the digits that Java prints for it, parsed as a double.

use std::ops::Range;

/// The algorithm of the server's `Float.toString`, which changed in Java 19.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RealFormat {
    #[default]
    BeforeJava19,
    Shortest,
}

const LONG_LIMIT: f32 = (1_u64 << 63) as f32;
/// In this range a sum overflows before Java 19, and the last digit is then not rounded up.
const OVERFLOW_RANGE: Range<u128> = 0xFD_A663 << 59..1 << 86;
/// Before Java 19 this value prints as 1.0E-43, although 9.9E-44 is nearer.
const MISROUNDED_SUBNORMAL: f32 = f32::from_bits(71);

impl RealFormat {
    #[inline]
    pub fn to_json_double(self, real: f32) -> f64 {
        let magnitude = real.abs();
        let is_legacy = self == Self::BeforeJava19;
        let is_power_of_two = real.to_bits() << 9 == 0 || magnitude.to_bits().is_power_of_two();
        let value = match magnitude {
            _ if !real.is_finite() || real == 0.0 => return real.into(),
            LONG_LIMIT.. if is_legacy => round_large_integer(magnitude as u128),
            1.0.. if is_legacy && magnitude as u64 as f32 == magnitude => round_integer(magnitude as u64),
            MISROUNDED_SUBNORMAL if is_legacy => 1e-43,
            _ if is_legacy && is_power_of_two => round_within_ulp(magnitude, 0.25),
            _ if real.is_subnormal() => round_within_ulp(magnitude, 0.5),
            _ => round_to_shortest(magnitude),
        };
        value.copysign(real.into())
    }
}

#[inline]
fn round_to_shortest(real: f32) -> f64 {
    // Fast path for values with few digits, such as prices. Up to six digits that round-trip to `real` are its shortest
    // form.
    let scale = if real < 100.0 { 1e4 } else { 1e2 };
    let digits = (f64::from(real) * scale + 0.5) as u64;
    match digits as f64 / scale {
        value if digits < 1_000_000 && value as f32 == real => value,
        _ => parse_double(zmij::Buffer::new().format_finite(real)),
    }
}

/// Keeps all digits of `value`, except those worth less than a quarter of its ULP (unit in the last place).
fn round_integer(value: u64) -> f64 {
    let unit = 10_u64.pow((1_u64 << value.ilog2().saturating_sub(25)).ilog10());
    ((value + unit / 2) / unit * unit) as f64
}

/// Rounds `value` to the fewest digits within half an ULP, or a quarter for a power of two.
fn round_large_integer(value: u128) -> f64 {
    let margin = 1 << (value.ilog2() - 24 - u32::from(value.is_power_of_two()));
    let try_round = |exponent: u32| {
        let unit = 10_u128.pow(exponent);
        let digits = value / unit;
        let remainder = value % unit;
        let overflows = OVERFLOW_RANGE.contains(&value) && remainder + margin >= (1 << 88) / 10_u128.pow(26 - exponent);
        let can_round_down = remainder < margin;
        let can_round_up = unit - remainder < margin && !overflows;
        if !can_round_down && !can_round_up {
            return None;
        }
        let rounds_up = can_round_up && (!can_round_down || 2 * remainder + digits % 2 > unit);
        Some(parse_double(&format!("{}e{exponent}", digits + u128::from(rounds_up))))
    };
    (0..value.ilog10()).rev().find_map(try_round).unwrap_or(value as f64)
}

/// Rounds `real` to the fewest digits, at least two, that are within `ulp_fraction` of its ULP.
fn round_within_ulp(real: f32, ulp_fraction: f64) -> f64 {
    let exact = f64::from(real);
    let margin = (f64::from(real.next_up()) - exact) * ulp_fraction;
    let mut candidates = (1..9).map(|decimals| parse_double(&format!("{exact:.decimals$e}")));
    candidates.find(|value| (value - exact).abs() < margin).unwrap_or(exact)
}

fn parse_double(digits: &str) -> f64 {
    digits.parse().expect("a formatted number is a valid f64")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_digits_printed_by_java_17_and_java_25() {
        for (bits, expected_java_17, expected_java_25) in [
            (0x3F8C_CCCD, 1.1, 1.1),
            (0xC6B7_A9B8, -23508.86, -23508.86),
            (0x4CEB_79A3, 1.23456792E8, 1.2345679E8),
            (0x5E80_0001, 4.6116866E18, 4.6116866E18),
            (0x68FD_A8AE, 9.5829624E24, 9.5829625E24),
            (0x6A00_07C0, 3.8694775E25, 3.8694776E25),
            (0x7F7F_FFFF, 3.4028235E38, 3.4028235E38),
            (0x2D00_0000, 7.2759576E-12, 7.275958E-12),
            (0x47, 1.0E-43, 9.9E-44),
            (0x1, 1.4E-45, 1.4E-45),
        ] {
            let values = [RealFormat::BeforeJava19, RealFormat::Shortest]
                .map(|format| format.to_json_double(f32::from_bits(bits)));
            assert_eq!(values, [expected_java_17, expected_java_25], "{bits:x}");
        }
    }
}
