"""Reads exported files with DuckDB and pyarrow, and prints their rows as JSON in one normalized format.

Usage: read_exports.py DIRECTORY, where DIRECTORY has data.parquet, data.arrow, data.jsonl, data.csv, uniform.jsonl
and types.json, which has the DuckDB type of each column.
"""

import base64
import json
import math
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

NANOS_PER_UNIT = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def normalize_value(scalar):
    """Formats integers and decimals as digits, dates as days, and times as nanoseconds, to avoid rounding."""
    data_type = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_map(data_type):
        return {str(normalize_value(entry[0])): normalize_value(entry[1]) for entry in scalar.values}
    if pa.types.is_list(data_type):
        return [normalize_value(item) for item in scalar.values]
    if pa.types.is_struct(data_type):
        return {field.name: normalize_value(scalar[field.name]) for field in data_type}
    if pa.types.is_date(data_type):
        return f"day {scalar.value}"
    if pa.types.is_timestamp(data_type) or pa.types.is_time(data_type):
        zone_suffix = " UTC" if getattr(data_type, "tz", None) else ""
        return f"{scalar.value * NANOS_PER_UNIT[data_type.unit]} ns{zone_suffix}"
    value = scalar.as_py()
    if pa.types.is_decimal(data_type):
        return format(value, "f")
    if pa.types.is_integer(data_type):
        return str(value)
    if pa.types.is_floating(data_type) and not math.isfinite(value):
        return json.dumps(value)
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def normalize_rows(table):
    return [{name: normalize_value(table[name][row_index]) for name in table.column_names} for row_index in range(table.num_rows)]


def main(directory):
    types = json.loads((directory / "types.json").read_text())
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET TimeZone = 'UTC'")
    stream = pa.ipc.open_stream(directory / "data.arrow").read_all()
    db.register("stream", stream)

    def run_query(sql, *values):
        return normalize_rows(db.execute(sql, list(values)).to_arrow_table())

    def build_cast_query(source, build_cast):
        return "SELECT " + ", ".join(f'{build_cast(name, data_type)} AS "{name}"' for name, data_type in types.items()) + f" FROM {source}"

    def build_text_cast(name, data_type):
        if data_type == "BLOB":
            return f'from_base64("{name}")'
        if data_type == "TIMESTAMPTZ":
            return f"""CAST(replace("{name}", ' +', '+') AS TIMESTAMPTZ)"""
        is_nested = data_type.endswith("]") or data_type.startswith(("MAP", "STRUCT"))
        return f'CAST({"json" if is_nested else ""}("{name}") AS {data_type})'

    varchar_types = {name: "VARCHAR" for name in types}
    csv_options = pa.csv.ConvertOptions(
        column_types={name: pa.string() for name in types},
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )
    csv = pa.csv.read_csv(directory / "data.csv", parse_options=pa.csv.ParseOptions(newlines_in_values=True), convert_options=csv_options)
    db.register("csv_by_pyarrow", csv)
    results = {
        "pyarrow parquet": normalize_rows(pa.parquet.read_table(directory / "data.parquet")),
        "pyarrow arrow": normalize_rows(stream),
        "pyarrow csv": run_query(build_cast_query("csv_by_pyarrow", build_text_cast)),
        "duckdb parquet": run_query("FROM read_parquet(?)", str(directory / "data.parquet")),
        "duckdb arrow": run_query("FROM stream"),
        "duckdb csv": run_query(
            build_cast_query("read_csv(?, header = true, columns = ?, allow_quoted_nulls = false, auto_detect = false)", build_text_cast),
            str(directory / "data.csv"),
            varchar_types,
        ),
        "duckdb jsonl": run_query(build_cast_query("read_json(?, format = 'newline_delimited', columns = ?)", build_text_cast), str(directory / "data.jsonl"), varchar_types),
    }
    if (directory / "uniform.jsonl").stat().st_size:
        results["pyarrow jsonl"] = normalize_rows(pa.json.read_json(directory / "uniform.jsonl"))
    print(json.dumps({"names": stream.column_names, "results": results}))


main(Path(sys.argv[1]))
