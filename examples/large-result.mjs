// node large-result.mjs TABLE
// Every row of execute() and export() passes through this one process. For billions of rows, let the engine's workers
// write the files in parallel, as a table in a catalog such as Hive, and only watch from here.
import { Client, sql } from 'presto-stream-client';

const table = sql.identifier(...process.argv[2].split('.'));
const client = new Client(process.env.PRESTO_URL);

// To choose the location of the files, add external_location = 's3://bucket/lineitem' to the properties.
const { updateCount } = await client.query(
  sql`CREATE TABLE ${table} WITH (format = 'PARQUET') AS SELECT * FROM tpch.tiny.lineitem`,
  {
    onProgress: ({ state, stats }) => console.log(`${state}: ${stats.processedRows} rows read`),
  },
);

const { rows } = await client.query(sql`SELECT DISTINCT "$path" AS file FROM ${table}`);
console.log(`The engine wrote ${updateCount} rows to:\n${rows.map((row) => row.file).join('\n')}`);
