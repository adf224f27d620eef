// `load` on the Iceberg and Hive connectors of PrestoDB, which has no MERGE.
const assert = require('node:assert/strict');
const { before, test } = require('node:test');
const { createUniqueName, describeOnEngine } = require('../support/engines');
const { createTemporaryDirectory } = require('../support/helpers');
const { createTable, readOrderedRows } = require('../support/insert-round-trip');
const { PADDING } = require('../support/load');
const { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery } = require('../support/sql-types');

const ALL_VALUES = { ...SCALAR_VALUES, ...NESTED_VALUES };
const STORED_SCALAR_NAMES = ['bool', 'big', 'single', 'dbl_odd', 'dec_short', 'dec_long', 'txt', 'bin', 'dt'];
const STORED_NESTED_NAMES = ['list', 'lists', 'dict', 'by_number', 'rec'];
const STORED_VALUES = {
  ...Object.fromEntries([...STORED_SCALAR_NAMES, ...STORED_NESTED_NAMES].map((name) => [name, ALL_VALUES[name]])),
  // ORC cannot store the timestamp of SCALAR_VALUES that is just before 1970.
  ts: ["TIMESTAMP '2020-01-31 01:02:03.456'", "TIMESTAMP '1500-01-01 23:59:59.999'"],
};

describeOnEngine('presto-0.287', 'load', ({ client }) => {
  const schema = createUniqueName();
  before(() => client.query(`CREATE SCHEMA hive.${schema}`));
  const readKeys = async (table) =>
    (await client.query(`SELECT n, day FROM ${table} ORDER BY n`, { rowMode: 'array' })).rows;

  for (const catalog of ['iceberg', 'hive']) {
    test(`creates a table on ${catalog} and appends the same values, with each staging`, async (t) => {
      const table = `${catalog}.${schema}.${createUniqueName()}`;
      const fileStaging = { schema: `hive.${schema}`, location: createTemporaryDirectory(t) };
      const steps = [
        { paddingLength: 1 },
        { paddingLength: PADDING.length },
        { paddingLength: PADDING.length, staging: fileStaging },
      ];
      const expectedRows = [];
      for (const [index, { paddingLength, staging }] of steps.entries()) {
        const values = buildValuesQuery({ n: [1, 2, 3].map((n) => 3 * index + n), ...STORED_VALUES });
        const query = `SELECT *, lpad('', ${paddingLength}, 'x') padding FROM (${values})`;
        await client.load({ table, from: await client.execute(query), create: true, staging });
        expectedRows.push(...(await readOrderedRows(client, query)));
      }
      assert.deepEqual(await readOrderedRows(client, `TABLE ${table}`), expectedRows);
      for (const stagingCatalog of [catalog, 'hive'])
        assert.deepEqual((await client.query(`SHOW TABLES FROM ${stagingCatalog}.${schema} LIKE 'presto%'`)).rows, []);
    });
  }

  test('replaces only the Hive partitions that are in the source', async (t) => {
    const definition =
      "WITH (partitioned_by = ARRAY['day']) AS SELECT * FROM (VALUES (1, 1), (2, 2), (3, 2)) t (n, day)";
    const table = await createTable(t, client, definition, `hive.${schema}`);
    const from = [
      [4, 2],
      [5, 3],
    ];
    await client.load({ table, from, columns: ['n', 'day'], mode: 'replace', key: 'day' });
    assert.deepEqual(await readKeys(table), [[1, 1], ...from]);
  });

  for (const catalog of ['iceberg', 'hive']) {
    for (const options of [{ mode: 'replace' }, { mode: 'upsert', key: 'n' }]) {
      test(`rejects ${options.mode} on a table of ${catalog} without partitions, and leaves it unchanged`, async (t) => {
        const definition = "AS SELECT 1 n, 1 day, CAST('' AS varchar) note";
        const table = await createTable(t, client, definition, `${catalog}.${schema}`);
        for (const note of ['', PADDING]) {
          const from = [1, 2, 3].map((n) => ({ n, day: 2, note }));
          await assert.rejects(client.load({ table, from, ...options }), { option: 'mode' });
        }
        assert.deepEqual(await readKeys(table), [[1, 1]]);
      });
    }
  }
});
