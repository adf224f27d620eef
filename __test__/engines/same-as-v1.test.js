// Differential tests: 1.0.15 and this package read the same results.
const { test } = require('node:test');
const JSONbig = require('json-bigint');
const { assertAtLeast } = require('../support/assertions');
const { createUniqueName, describeOnEngine } = require('../support/engines');
const { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery } = require('../support/sql-types');
const { assertSameAsV1 } = require('../support/v1-comparison');

describeOnEngine('presto', 'the same output as 1.0.15', ({ options, client, selectSize }) => {
  const sortKeys = {
    lineitem: 'orderkey, linenumber',
    orders: 'orderkey',
    customer: 'custkey',
    part: 'partkey',
    partsupp: 'partkey, suppkey',
    supplier: 'suppkey',
    nation: 'nationkey',
    region: 'regionkey',
  };
  for (const [table, key] of Object.entries(sortKeys)) {
    test(`TPC-H ${table}`, () =>
      assertSameAsV1(
        options,
        `SELECT * FROM ${table} ORDER BY ${key} LIMIT ${selectSize({ reduced: 10_000, full: 100_000 })}`,
        (actual) => assertAtLeast(actual.items.length, 2, 'item count'),
      ));
  }
  test('every scalar type', () => assertSameAsV1(options, buildValuesQuery(SCALAR_VALUES)));
  test('nested types', () => assertSameAsV1(options, buildValuesQuery(NESTED_VALUES)));
  test('less common types', () =>
    assertSameAsV1(
      options,
      "SELECT NULL a, -0e0 b, TIME '01:02:03 +01:00' c, approx_set(1) d, IPPREFIX '10.0.0.0/8' e",
    ));
  test('an empty result', () => assertSameAsV1(options, 'SELECT * FROM nation WHERE nationkey < 0'));
  test('duplicate column names, and names with special characters', () =>
    assertSameAsV1(options, 'SELECT 1 a, 2 a, 3 "b""c", 4 "5", 5 "x,y"'));
  test('DDL and metadata', async () => {
    const table = `memory.default.${createUniqueName()}`;
    await assertSameAsV1(options, `CREATE TABLE IF NOT EXISTS ${table} (a bigint)`);
    await assertSameAsV1(options, `DESCRIBE ${table}`);
    await client.query(`DROP TABLE ${table}`);
  });
  test('json-bigint as the jsonParser', () =>
    assertSameAsV1(
      { ...options, jsonParser: JSONbig },
      "SELECT 9007199254740993 a, ARRAY[9223372036854775807] b, 1.5e0 c, 'x\"' d, NULL e, true f",
    ));
});
