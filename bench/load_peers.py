"""Runs one job of the load suite with DuckDB or pandas, and prints its time in milliseconds."""
import decimal
import json
import sys
import time

job = json.loads(sys.argv[1])

if job["peer"] == "duckdb":
    import duckdb

    source = f"read_csv('{job['from']}', columns = {job['columns']}, header = true, auto_detect = false)"
    duckdb.sql("SELECT 1").fetchall()
    start = time.perf_counter()
    duckdb.sql(f"COPY (FROM {source}) TO '{job['to']}' (FORMAT parquet)")
else:
    import pandas
    import sqlalchemy

    catalog, schema, name = job["table"].split(".")
    engine = sqlalchemy.create_engine(f"trino://bench@127.0.0.1:{job['port']}/{catalog}")
    frame = pandas.read_csv(
        job["from"], converters={"price": decimal.Decimal}, parse_dates=["moment", "day"], float_precision="round_trip"
    )
    frame["day"] = frame["day"].dt.date
    start = time.perf_counter()
    frame.to_sql(name, engine, schema=schema, if_exists="append", index=False, method="multi", chunksize=1000)

print(1000 * (time.perf_counter() - start))
