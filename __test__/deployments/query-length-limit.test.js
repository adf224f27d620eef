// `insert` and `load` on servers whose `query.max-length` is lower than the default.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { describeOnEngine } = require('../support/engines');
const { createRange, readNumbers } = require('../support/helpers');
const { createTable } = require('../support/insert-round-trip');

const rows = createRange(3000).map((n) => ({ n, note: `it's 😀 number ${n}` }));

function defineTests({ client, isTrino }) {
  test('every row is inserted once, and the error for an oversized row states its number', async (t) => {
    const table = await createTable(t, client, '(n integer, note varchar)');
    await assert.rejects(client.insert({ table, rows: [...rows, { note: 'x'.repeat(20_000) }] }), {
      message: /\(20000\); row 3001 alone/,
      rowCount: 3000,
    });
    assert.deepEqual(await readNumbers(client, { query: `SELECT n FROM ${table} ORDER BY 1` }), createRange(3000));
  });

  test('load stages the rows that the server rejects as one statement', async (t) => {
    const table = await createTable(t, client, '(n integer, note varchar)');
    await client.load({ table, from: rows });
    assert.deepEqual((await client.query(`TABLE ${table} ORDER BY 1`)).rows, rows);
  });

  if (!isTrino) return;
  test('detecting the limit does not abort the transaction', async (t) => {
    await client.query('CREATE SCHEMA IF NOT EXISTS hive_local.shop');
    const table = await createTable(
      t,
      client,
      "(note varchar, n integer) WITH (partitioned_by = ARRAY['n'])",
      'hive_local.shop',
    );
    // In a transaction, Hive accepts only one INSERT per partition.
    await client.transaction((tx) =>
      tx.insert({ table, rows: createRange(6).map((n) => ({ n, note: 'x'.repeat(9000) })) }),
    );
    assert.deepEqual(await readNumbers(client, { query: `SELECT n FROM ${table} ORDER BY 1` }), createRange(6));
  });
}

describeOnEngine('trino-short-statements', 'a low query.max-length', defineTests);
describeOnEngine('presto-short-statements', 'a low query.max-length', defineTests);
