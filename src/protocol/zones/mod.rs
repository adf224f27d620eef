//! Named time zones, resolved by the server's rules instead of the bundled tzdb.

mod history;
mod rules;
#[cfg(test)]
mod tests;
mod timestamp_reader;

pub use self::history::ZoneHistory;
pub use self::rules::{Gap, ZoneRules};
pub use self::timestamp_reader::{TimestampReader, UTC_HINT};
