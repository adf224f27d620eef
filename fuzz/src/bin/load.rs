//! A text file for `load`. The first byte selects its format and options.
#![no_main]

use presto_stream_client::fuzzing::{Loader, infer_columns};
use serde_json::json;

const TYPES: [&str; 10] = [
    "bigint",
    "decimal(10, 3)",
    "real",
    "varchar(5)",
    "date",
    "timestamp(6) with time zone",
    "time(3)",
    "interval day to second",
    "json",
    "map(uuid, array(row(a varbinary, b boolean)))",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [selector, content @ ..] = input else { return };
    let delimiters = [",", ";", "\t"];
    let format = match selector % 4 {
        0 => json!({ "format": "jsonl" }),
        1 => json!({ "format": "csv", "options": { "delimiters": delimiters } }),
        2 => json!({ "format": "csv", "options": { "delimiters": delimiters, "header": false, "emptyRows": "null" } }),
        _ => {
            let date_format = json!({ "order": "dmy", "hasShortYear": selector & 4 > 0, "isCompact": true });
            let options = json!({ "delimiters": [";"], "decimalSeparator": ",", "dateFormat": date_format, "formulas": "unescape" });
            json!({ "format": "csv", "options": options })
        }
    };
    let path = std::env::temp_dir().join(format!("presto-stream-fuzz-{}", std::process::id()));
    std::fs::write(&path, content).unwrap();
    let files = json!([{ "path": path, "format": format, "partitionValues": [] }]);
    let _ = infer_columns(
        serde_json::from_value(json!({ "files": files, "declaredNames": [] })).unwrap(),
        &Default::default(),
    );

    let columns: Vec<_> = ('a'..).zip(TYPES).map(|(name, ty)| json!({ "name": name, "type": ty })).collect();
    let spec = json!({
        "source": { "type": "files", "files": files },
        "columns": columns,
        "hasExplicitColumns": false,
        "key": [],
        "isUpsert": selector & 8 > 0,
        "isNewTable": false,
        "stagesFiles": false,
    });
    let mut loader = Loader::new(serde_json::from_value(spec).unwrap()).unwrap();
    while let Ok((_, result)) = loader.run_step(None, &Default::default()) {
        if result.is_done {
            break;
        }
    }
    std::fs::remove_file(path).unwrap();
});
