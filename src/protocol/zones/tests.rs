//! Tests of zone rule inference, against a mock server that uses the bundled tzdb.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::rules::{Gap, ZoneRules, to_whole_seconds};
use super::timestamp_reader::TimestampReader;
use crate::error::Result;

/// Formats `second` as a server would whose zone `name` has `rules`.
fn format_timestamp(rules: &TimeZone, name: &str, second: i64) -> String {
    let local = rules.to_datetime(Timestamp::from_second(second).unwrap());
    format!("{} {name}", local.strftime("%Y-%m-%d %H:%M:%S"))
}

fn sample_gap(server: &TimeZone, inferred: &ZoneRules, gap: &Gap) {
    let seconds =
        gap.plan_samples().into_iter().flat_map(|range| (range.first..=range.last).step_by(range.step as usize));
    inferred
        .add_samples(&gap.zone, &seconds.map(|second| (second, format_timestamp(server, &gap.zone, second))).collect())
        .unwrap();
}

/// Returns the instant of `text`, and the number of sample queries that were needed.
fn parse_with_sampling(server: &TimeZone, inferred: &ZoneRules, text: &str) -> (Result<i64>, usize) {
    let mut query_count = 0;
    while let Some(gap) = TimestampReader::new(inferred).find_gap(text) {
        sample_gap(server, inferred, &gap);
        query_count += 1;
    }
    (TimestampReader::new(inferred).read_instant(text).map(to_whole_seconds), query_count)
}

#[test]
fn round_trips_unambiguous_instants_under_server_rules() {
    let mut rng = fastrand::Rng::with_seed(4);
    let names: Vec<String> = jiff::tz::db().available().map(|name| name.to_string()).collect();
    for _ in 0..60 {
        // The mock server uses a random zone's rules for Europe/Paris, so the predicted transitions are wrong.
        let server = TimeZone::get(&names[rng.usize(..names.len())]).unwrap();
        let inferred = ZoneRules::default();
        let start = Timestamp::from_second(rng.i64(-3_000_000_000..3_000_000_000)).unwrap();
        let transitions = server.following(start).take(3).map(|transition| transition.timestamp().as_second());
        for second in transitions
            .flat_map(|second| [-7201, -1, 0, 3599, 7200].map(|delta| second + delta))
            .chain([start.as_second()])
        {
            let local = server.to_datetime(Timestamp::from_second(second).unwrap());
            let expected = (!server.to_ambiguous_timestamp(local).is_ambiguous()).then_some(second);
            assert_eq!(
                parse_with_sampling(&server, &inferred, &format_timestamp(&server, "Europe/Paris", second)).0.ok(),
                expected,
                "{server:?}"
            );
        }
    }
}

#[test]
fn samples_once_for_matching_rules_and_never_for_fixed_offsets() {
    let server = TimeZone::get("America/Los_Angeles").unwrap();
    let inferred = ZoneRules::default();
    let parse_text = |text| parse_with_sampling(&server, &inferred, text);
    assert!(matches!(parse_text("1970-01-01 01:00:00.5 -03:00"), (Ok(14_400), 0)));
    assert!(matches!(parse_text("2020-03-08 03:00:00 America/Los_Angeles"), (Ok(1_583_661_600), 1)));
    let (ambiguous, query_count) = parse_text("2020-11-01 01:30:00 America/Los_Angeles");
    assert!(ambiguous.unwrap_err().message.contains("is ambiguous") && query_count == 0);
}

#[test]
fn complete_history_returns_server_offset_at_any_instant() {
    let mut rng = fastrand::Rng::with_seed(5);
    for name in ["Europe/Paris", "Australia/Lord_Howe", "Africa/Casablanca", "Asia/Manila"] {
        let server = TimeZone::get(name).unwrap();
        let inferred = ZoneRules::default();
        let history = loop {
            match inferred.get_history("Europe/Paris") {
                Ok(history) => break history,
                Err(gaps) => gaps.iter().for_each(|gap| sample_gap(&server, &inferred, gap)),
            }
        };
        for _ in 0..3000 {
            let start = Timestamp::from_second(rng.i64(-9_000_000_000..240_000_000_000) >> rng.u32(0..7)).unwrap();
            let transition =
                server.following(start).next().map_or(start, |transition| transition.timestamp()).as_second();
            for second in [start.as_second(), transition - 1, transition] {
                let expected = server.to_offset(Timestamp::from_second(second).unwrap()).seconds();
                assert_eq!(history.get_offset(second), i64::from(expected), "{name} at {second}");
            }
        }
    }
}
