//! The server-specific JSON formatting of values that binary pages store as raw bits, and the probes that determine it.

use crate::decode::NestedValueMode;
use crate::protocol::real_format::RealFormat;
use crate::protocol::temporal::{SECONDS_PER_DAY, write_date, write_time};
use crate::protocol::types::{Field, Kind, SqlType};
use crate::protocol::zones::ZoneHistory;

const MILLIS_PER_DAY: i64 = 1000 * SECONDS_PER_DAY;

#[derive(Clone, Default)]
pub struct ValueFormat {
    pub time_zone: DisplayZone,
    pub real_format: RealFormat,
    pub uuid_layout: UuidLayout,
}

/// The zone in which `time` and `timestamp` values are formatted.
#[derive(Clone, Default)]
pub enum DisplayZone {
    #[default]
    Utc,
    OffsetSeconds(i32),
    Zone(ZoneHistory),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum UuidLayout {
    /// The bytes are in the order of the text.
    #[default]
    Bytes,
    /// Two little-endian longs, the high one first.
    Longs,
}

/// The fields of `ValueFormat` that a result depends on, and that must be probed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RequiredProbes {
    pub time_zone: bool,
    pub real_format: bool,
    pub uuid_layout: bool,
}

impl RequiredProbes {
    /// Returns `None` if no probe can guarantee that the binary values of `fields` match their JSON.
    pub fn from_fields(fields: &[Field], nested_mode: NestedValueMode) -> Option<Self> {
        let mut probes = Self::default();
        fields.iter().try_for_each(|field| probes.add_type(&field.ty, nested_mode))?;
        Some(probes)
    }

    fn add_type(&mut self, ty: &SqlType, nested_mode: NestedValueMode) -> Option<()> {
        use Kind::*;
        match &ty.kind {
            Boolean | Integer { .. } | Double | Decimal { .. } | Varchar | Char { .. } | Varbinary | Json | Date => {}
            Real => self.real_format = true,
            Uuid => self.uuid_layout = true,
            Time { digits: 3 } | Timestamp { digits: 3, zoned: false } => self.time_zone = true,
            // Any page could have a new zone, and the query for its rules could be queued behind this statement.
            Timestamp { zoned: true, .. } => return None,
            // The type of a bare NULL.
            Other if ty.base == "unknown" => {}
            // In raw mode, nested values are strings formatted by Java.
            _ if nested_mode == NestedValueMode::Raw => return None,
            Array(item) => self.add_type(item, nested_mode)?,
            Row(fields) => fields.iter().try_for_each(|field| self.add_type(&field.ty, nested_mode))?,
            // Floating-point keys are strings in Java's number format.
            Map(key, _) if matches!(key.kind, Real | Double) => return None,
            Map(key, value) => {
                self.add_type(key, NestedValueMode::Raw)?;
                self.add_type(value, nested_mode)?;
            }
            _ => return None,
        }
        Some(())
    }
}

impl ValueFormat {
    pub fn write_time(&self, out: &mut String, millis: i64) {
        write_time(out, self.split_day_and_time(millis).1);
    }

    pub fn write_timestamp(&self, out: &mut String, millis: i64) {
        let (day, time) = self.split_day_and_time(millis);
        write_date(out, day);
        out.push(' ');
        write_time(out, time);
    }

    pub fn write_uuid(&self, out: &mut String, bytes: [u8; 16]) {
        let value = match self.uuid_layout {
            UuidLayout::Bytes => u128::from_be_bytes(bytes),
            UuidLayout::Longs => u128::from_le_bytes(bytes).rotate_left(64),
        };
        out.push_str(uuid::Uuid::from_u128(value).hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()));
    }

    /// Returns days since 1970 and milliseconds since midnight, in the zone of `time_zone`.
    fn split_day_and_time(&self, millis: i64) -> (i64, u32) {
        let offset = match &self.time_zone {
            DisplayZone::Utc => 0,
            DisplayZone::OffsetSeconds(seconds) => i64::from(*seconds),
            DisplayZone::Zone(history) => history.get_offset(millis.div_euclid(1000)),
        };
        // The offset is added to the time alone, so that the largest instant cannot overflow.
        let time = millis.rem_euclid(MILLIS_PER_DAY) + 1000 * offset;
        (millis.div_euclid(MILLIS_PER_DAY) + time.div_euclid(MILLIS_PER_DAY), time.rem_euclid(MILLIS_PER_DAY) as u32)
    }
}
