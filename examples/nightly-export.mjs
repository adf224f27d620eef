// node nightly-export.mjs FOLDER [DAY]
// Exports the orders of one day, by default yesterday. Running it again replaces that day, and keeps the others.
// A day that has no rows any more keeps its old files.
// The folder can also be gs://bucket/orders or s3://bucket/orders.
import { Client, sql } from 'presto-stream-client';

const [folder, day = new Date(Date.now() - 24 * 3600 * 1000)] = process.argv.slice(2);
const client = new Client(process.env.PRESTO_URL);

const { rowCount, files } = await client.export({
  query: sql`SELECT * FROM tpch.tiny.orders WHERE orderdate = ${sql.date(day)}`,
  to: `${folder}/part-{:05d}.parquet`,
  partitionBy: 'orderdate',
  overwrite: 'partitions',
  timeout: 3600 * 1000,
});
console.log(`Wrote ${rowCount} rows to ${files.length} files.`);
