"""Writes the same two rows with DuckDB and pyarrow, in each codec, and prints the paths as JSON."""
import datetime
import json
import sys

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

QUERY = """SELECT * FROM (VALUES
  (1::TINYINT, 18446744073709551615::UBIGINT, -0.05::DECIMAL(9, 2), 0.1::FLOAT, 'é', '\\x00\\xFF'::BLOB, DATE '0001-01-01',
    TIME '23:59:59.999999', TIMESTAMP '9999-12-31 23:59:59.999999', TIMESTAMPTZ '1969-12-31 23:59:59.5+00', [1, NULL],
    MAP {'k': {'flag': true}}, '12151fd2-7586-11e9-8f9e-2a86e4085a59'::UUID),
  (2, NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, [], NULL, NULL)
) t (n, big, price, ratio, label, bytes, day, clock, moment, instant, items, lookup, id)"""

paths = []


def add_path(name):
    paths.append(f"{sys.argv[1]}/{name}")
    return paths[-1]


for codec in ["snappy", "zstd", "gzip", "lz4", "uncompressed"]:
    duckdb.sql(f"COPY ({QUERY}) TO '{add_path(f'duckdb-{codec}.parquet')}' (COMPRESSION {codec})")
duckdb.sql(f"COPY ({QUERY}) TO '{add_path('duckdb-v2.parquet')}' (PARQUET_VERSION V2)")

table = pq.read_table(paths[0])
label_index = table.schema.get_field_index("label")
table = table.set_column(label_index, "label", table["label"].dictionary_encode())
for codec in ["snappy", "zstd", "gzip", "lz4", "none"]:
    pq.write_table(table, add_path(f"pyarrow-{codec}.parquet"), compression=codec, write_page_checksum=True)
pq.write_table(table, add_path("pyarrow-v2.parquet"), data_page_version="2.0", row_group_size=1)
pq.write_table(table, add_path("pyarrow-int96.parquet"), use_deprecated_int96_timestamps=True)
for codec in ["lz4", "zstd", None]:
    for extension, create_writer in [("feather", pa.ipc.new_file), ("arrows", pa.ipc.new_stream)]:
        options = pa.ipc.IpcWriteOptions(compression=codec)
        with create_writer(add_path(f"pyarrow-{codec}.{extension}"), table.schema, options=options) as writer:
            writer.write_table(table)

# As in Spark's files, nothing marks the INT96 value as an instant. This file has other rows, and is not listed.
spark_table = pa.table({"n": [3], "instant": [datetime.datetime(2027, 1, 31, 12)]})
pq.write_table(spark_table, f"{sys.argv[1]}/spark.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
print(json.dumps(paths))
