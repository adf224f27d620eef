// Pages through a result, as an API with a "next" link does. Each page is a query of its own that starts after the last key,
// so nothing stays open between requests. To read everything in one go, stream it with execute() instead.
import { Client, sql } from 'presto-stream-client';

const PAGE_SIZE = 10;
const client = new Client(process.env.PRESTO_URL);

async function nationsAfter(key) {
  const where = key === undefined ? sql`` : sql`WHERE nationkey > ${key}`;
  // The key must be unique. One row more than a page shows whether another page follows.
  const { rows } = await client.query(
    sql`SELECT nationkey, name FROM tpch.tiny.nation ${where} ORDER BY nationkey LIMIT ${PAGE_SIZE + 1}`,
  );
  const page = rows.slice(0, PAGE_SIZE);
  return { page, next: rows.length > PAGE_SIZE ? page.at(-1).nationkey : undefined };
}

let after;
do {
  const { page, next } = await nationsAfter(after);
  console.log(page.map((row) => row.name).join(', '));
  after = next;
} while (after !== undefined);
