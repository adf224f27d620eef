// `load` from one engine into another.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Client } = require('../..');
const { readEngineRecord } = require('../../scripts/engines');
const { createUniqueName, describeOnEngine } = require('../support/engines');
const { createLakehouse } = require('../support/load');

const QUERY = `SELECT orderkey, totalprice, orderdate, comment, ARRAY[custkey, NULL] keys, to_utf8(clerk) bytes,
  MAP(ARRAY[orderdate], ARRAY[CAST(ROW(totalprice / 7) AS row(share double))]) shares FROM tpch.tiny.orders`;

const readRows = async (client, source) => (await client.query(`SELECT * FROM (${source}) ORDER BY orderkey`)).rows;
const createClient = (name) => new Client({ host: '127.0.0.1', port: readEngineRecord(name).port, user: 'alice' });

describeOnEngine('trino-476', 'a statement of PrestoDB', (engine) => {
  const { createTableName, getFileStaging } = createLakehouse(engine);
  for (const catalog of ['iceberg', 'delta', 'hive']) {
    test(`creates an equal ${catalog} table`, async () => {
      const sourceClient = createClient('presto');
      const table = await createTableName(catalog);
      await engine.client.load({
        table,
        from: await sourceClient.execute(QUERY),
        create: true,
        staging: await getFileStaging(),
      });
      assert.deepEqual(await readRows(engine.client, `TABLE ${table}`), await readRows(sourceClient, QUERY));
    });
  }
});

describeOnEngine('presto', 'a statement of Trino', ({ client }) => {
  test('creates an equal table', async () => {
    const sourceClient = createClient('trino-476');
    const table = `memory.default.${createUniqueName()}`;
    await client.load({ table, from: await sourceClient.execute(QUERY), create: true });
    assert.deepEqual(await readRows(client, `TABLE ${table}`), await readRows(sourceClient, QUERY));
  });
});
