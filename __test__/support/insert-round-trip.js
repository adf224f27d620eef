// Tests that `insert` accepts the rows that `query` returns, and stores the same values.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { createUniqueName } = require('./engines');
const { createRange, createRng } = require('./helpers');
const { DEFAULT_TYPE_NAMES, generateColumns } = require('./random-columns');
const { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery } = require('./sql-types');

const TRINO_ONLY_VALUES = {
  ts_picos: ["TIMESTAMP '2020-01-31 01:02:03.123456789012'", "TIMESTAMP '-0044-03-15 12:00:00.000000000001'"],
  time_seconds: ["TIME '01:02:03'", "TIME '23:59:59'"],
  quoted_fields: ['CAST(ROW(1, ROW(2)) AS row("A b" integer, "q""t" row(c integer)))', 'NULL'],
};
const EDGE_CASE_VALUES = {
  bigint_limits: ["BIGINT '-9223372036854775808'", "BIGINT '9223372036854775807'"],
  double_limits: ["DOUBLE '-0.0'", "DOUBLE '4.9e-324'"],
  json_escapes: [`JSON '"{\\"a\\":1}"'`, `JSON '[12345678901234567890123,1e21,-0.5,{"__proto__":"123"}]'`],
  extended_years: ["DATE '12020-01-31'", "DATE '-0001-01-31'"],
  time_zoned: ["TIME '01:02:03.456 +05:30'", "TIME '23:00:00.000 +00:00'"],
  array_keys: ['MAP(ARRAY[ARRAY[1, 2]], ARRAY[ROW(1.5e0)])', 'MAP()'],
  float_keys: ["MAP(ARRAY[1e10, 0.1e0], ARRAY[REAL '0.1', REAL 'NaN'])", 'MAP()'],
  sketch: ["CAST(from_base64('AgwBAIADRAA=') AS HyperLogLog)", 'empty_approx_set()'],
};

/** Creates a table that is dropped when the test ends. `definition` is the SQL after the table name. */
async function createTable(t, client, definition, schema = 'memory.default') {
  const table = `${schema}.${createUniqueName()}`;
  await client.query(`CREATE TABLE ${table} ${definition}`);
  t.after(() => client.query(`DROP TABLE ${table}`));
  return table;
}

async function readOrderedRows(client, source, options) {
  return (await client.query(`SELECT * FROM (${source}) ORDER BY n`, { bigint: 'bigint', ...options })).rows;
}

function testRoundTrip({ client, isTrino }, seedCount) {
  async function assertRoundTrip(t, query, options, message) {
    const table = await createTable(t, client, `AS ${query} WITH NO DATA`);
    const rows = await readOrderedRows(client, query, options);
    assert.deepEqual(await client.insert({ table, rows }), { rowCount: rows.length });
    assert.deepEqual(await readOrderedRows(client, `TABLE ${table}`, options), rows, message);
  }

  test('insert round-trips the edge values of every type', async (t) => {
    const query = buildValuesQuery({
      n: [1, 2, 3],
      ...SCALAR_VALUES,
      ...NESTED_VALUES,
      ...EDGE_CASE_VALUES,
      ...(isTrino && TRINO_ONLY_VALUES),
    });
    await assertRoundTrip(t, query);
    await assertRoundTrip(
      t,
      buildValuesQuery({ n: [1, 2, 3], dt: SCALAR_VALUES.dt, ts: SCALAR_VALUES.ts, zoned: SCALAR_VALUES.ts_zoned }),
      {
        dates: 'date',
      },
    );
  });

  test('insert round-trips generated values of every type, three levels deep', async (t) => {
    for (const seed of createRange(seedCount)) {
      const { source, flat, nested, keyed } = generateColumns(createRng(seed), [...DEFAULT_TYPE_NAMES, 'zoned']);
      for (const columns of [[...flat, ...keyed], nested]) {
        await assertRoundTrip(
          t,
          `SELECT n, ${columns} FROM UNNEST(sequence(1, 300)) numbers (n) ${source}`,
          {},
          `seed ${seed}`,
        );
      }
    }
  });
}

module.exports = { readOrderedRows, createTable, testRoundTrip };
