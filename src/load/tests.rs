//! Seeded tests of the conversions that a cast would otherwise round, and of the parsers on mutated input.

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::spec::ValueModes;
use super::validate::numbers::{convert_to_double, convert_to_real, write_decimal};
use super::value::Value;
use super::{Loader, infer_columns};
use crate::error::{Code, Result};

const FILE_MODES: ValueModes = ValueModes { json: None, binary: None, is_javascript: false, converts_to_text: true };

#[test]
fn accepts_the_shortest_text_of_any_float() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let double = f64::from_bits(rng.u64(..));
        let real = f32::from_bits(rng.u32(..));
        if double.is_nan() || real.is_nan() {
            continue;
        }
        for text in [format!("{double:e}"), ryu_js::Buffer::new().format(double).to_owned()] {
            assert_eq!(convert_to_double(&Value::from_text(&text)).unwrap(), double, "{text}");
        }
        assert_eq!(convert_to_real(&Value::from_text(format!("{real:e}")), FILE_MODES).unwrap(), real, "{real:e}");
    }
}

#[test]
fn accepts_a_decimal_only_if_its_type_holds_it_exactly() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let digits = rng.i64(..) >> rng.u32(40..64);
        let exponent = rng.u32(0..6);
        let scale = rng.u8(0..=5);
        let numerator = i128::from(digits) * 10_i128.pow(scale.into());
        let unscaled = numerator / 10_i128.pow(exponent);
        let fits = numerator % 10_i128.pow(exponent) == 0 && unscaled.abs() < 1_000_000;
        let mut text = String::new();
        let result = write_decimal(&mut text, &Value::from_text(format!("{digits}e-{exponent}")), 6, scale, FILE_MODES);
        assert_eq!(result.is_ok(), fits, "{digits}e-{exponent} as decimal(6, {scale})");
        if fits {
            assert_eq!(format!("{text}e{scale}").parse::<f64>().unwrap(), unscaled as f64);
        }
    }
}

/// Infers the columns of `file`, and then reads it as `columns`.
fn read_file(file: &serde_json::Value, columns: &serde_json::Value) -> [Result<()>; 2] {
    let stop = CancellationToken::new();
    let inference =
        infer_columns(serde_json::from_value(json!({ "files": [file], "declaredNames": [] })).unwrap(), &stop);
    let spec = json!({
        "source": { "type": "files", "files": [file] },
        "columns": columns,
        "hasExplicitColumns": false,
        "key": [],
        "isUpsert": false,
        "isNewTable": false,
        "stagesFiles": false,
    });
    let mut loader = Loader::new(serde_json::from_value(spec).unwrap()).unwrap();
    let reading = loop {
        match loader.run_step(None, &stop) {
            Ok((_, result)) if !result.is_done => {}
            result => break result.map(drop),
        }
    };
    [inference.map(drop), reading]
}

#[test]
fn reports_mutated_text_files_without_a_panic() {
    let columns = json!([
        { "name": "n", "type": "decimal(9, 3)" },
        { "name": "moment", "type": "timestamp(6) with time zone" },
        { "name": "tags", "type": "map(varchar, array(interval day to second))" },
    ]);
    let samples = [
        (
            json!({ "format": "csv", "options": { "delimiters": [",", ";"] } }),
            "n;moment;tags\n1.234,5;25 Mar 2027 2:30 PM;\"{\"\"é\"\":[\"\"1 02:03:04.5\"\"]}\"\r\n1,234;2027-01-31T01:02+0530;\n",
        ),
        (
            json!({ "format": "jsonl" }),
            "{\"n\":-1.5e2,\"moment\":\"2027-01-31\",\"tags\":{\"é\":[null]}}\n{\"n\":\"1\"}",
        ),
    ];
    let path = std::env::temp_dir().join(format!("presto-stream-mutations-{}", std::process::id()));
    let mut rng = fastrand::Rng::with_seed(3);
    for (format, sample) in samples {
        let file = json!({ "path": path, "format": format, "partitionValues": [] });
        std::fs::write(&path, sample).unwrap();
        assert!(read_file(&file, &columns).iter().all(Result::is_ok));
        for _ in 0..1000 {
            let mut characters: Vec<char> = sample.chars().collect();
            for _ in 0..rng.usize(1..4) {
                let index = rng.usize(..characters.len());
                let replacement = characters[rng.usize(..characters.len())];
                characters.splice(index..index + rng.usize(0..2), rng.bool().then_some(replacement));
            }
            std::fs::write(&path, String::from_iter(&characters)).unwrap();
            for error in read_file(&file, &columns).into_iter().filter_map(Result::err) {
                assert!(matches!(error.code, Code::MalformedSource | Code::UnrepresentableValue), "{}", error.message);
            }
        }
    }
    std::fs::remove_file(path).unwrap();
}
