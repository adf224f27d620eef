// `insert` and `export` with the Iceberg, Delta Lake and Hive connectors.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { before, test } = require('node:test');
const { countRows, describeOnEngine } = require('../support/engines');
const { createRange, createTemporaryDirectory } = require('../support/helpers');
const { readExternalTable } = require('../support/hive');
const { readOrderedRows, createTable } = require('../support/insert-round-trip');
const { STORED_TYPES, generateStorableQuery } = require('../support/stored-types');

describeOnEngine('trino-476', 'a lakehouse', ({ client, dir, selectSize }) => {
  before(async () => {
    for (const catalog of [...Object.keys(STORED_TYPES), 'hive_local', 'iceberg_local'])
      await client.query(`CREATE SCHEMA IF NOT EXISTS ${catalog}.test`);
  });

  for (const catalog of Object.keys(STORED_TYPES)) {
    test(`${catalog} stores the rows that query returned, for generated values of every type`, async (t) => {
      for (const seed of createRange(selectSize({ reduced: 1, full: 3 }))) {
        const query = await generateStorableQuery(client, catalog, seed);
        const table = await createTable(t, client, `AS ${query} WITH NO DATA`, `${catalog}.test`);
        const rows = await readOrderedRows(client, query);
        assert.deepEqual(await client.insert({ table, rows }), { rowCount: 100 });
        assert.deepEqual(await readOrderedRows(client, `TABLE ${table}`), rows, `seed ${seed}`);
      }
    });
  }

  for (const catalog of selectSize({ reduced: ['iceberg'], full: Object.keys(STORED_TYPES) })) {
    test(`${catalog} accepts rows for more partitions than one writer may open`, async (t) => {
      const property = catalog === 'iceberg' ? 'partitioning' : 'partitioned_by';
      const table = await createTable(
        t,
        client,
        `(n integer, day integer) WITH (${property} = ARRAY['day'])`,
        `${catalog}.test`,
      );
      const rows = createRange(selectSize({ reduced: 110, full: 365 })).map((n) => ({ n, day: n }));
      assert.deepEqual(await client.insert({ table, rows, session: { task_max_writer_count: 1 } }), {
        rowCount: rows.length,
      });
      assert.deepEqual((await client.query(`SELECT * FROM ${table} ORDER BY n`)).rows, rows);
    });
  }

  test('several batches are rejected before any is written if Hive would overwrite or fail', async (t) => {
    const table = await createTable(
      t,
      client,
      "(note varchar, day integer) WITH (partitioned_by = ARRAY['day'])",
      'hive_local.test',
    );
    const rows = createRange(30).map(() => ({ note: 'x'.repeat(50_000), day: 1 }));
    const property = 'hive_local.insert_existing_partitions_behavior';
    const expected = { code: 'MULTIPLE_INSERTS_UNSAFE', message: /use load/, rowCount: 0 };
    for (const behavior of ['OVERWRITE', 'ERROR'])
      await assert.rejects(client.insert({ table, rows, session: { [property]: behavior } }), expected);
    const session = client.session();
    await session.query('USE hive_local.test');
    await session.query(`SET SESSION ${property} = 'overwrite'`);
    await assert.rejects(session.insert({ table: table.split('.')[2], rows }), expected);
    // This catalog has the same warehouse, and OVERWRITE among its properties.
    await assert.rejects(client.insert({ table: table.replace('hive_local', 'hive_overwrite'), rows }), expected);
    assert.equal(await countRows(client, table), 0);

    await client.insert({ table, rows });
    assert.equal(await countRows(client, table), 30);
    await session.insert({ table, rows: rows.slice(0, 2) });
    assert.equal(await countRows(client, table), 2);
  });

  test('an Iceberg commit that fails after it has taken effect sets mayHaveCommitted', async (t) => {
    const table = await createTable(t, client, '(n integer)', 'iceberg_local.test');
    // The file metastore replaces this directory after it has stored the new version of the table.
    const permissionsPath = path.join(dir, 'iceberg', ...table.split('.').slice(1), '.trinoPermissions');
    fs.rmSync(permissionsPath, { recursive: true, force: true });
    fs.writeFileSync(permissionsPath, '');
    const expected = { code: 'ICEBERG_COMMIT_ERROR', mayHaveCommitted: true };
    await assert.rejects(client.insert({ table, rows: [{ n: 1 }] }), expected);
    fs.rmSync(permissionsPath);
    assert.equal(await countRows(client, table), 1);
  });

  test('Hive finds the partitions of an export whose partitionBy has uppercase letters', async (t) => {
    const directory = createTemporaryDirectory(t);
    await client.export({ query: 'SELECT 1 n, \'eu\' "Region"', to: `${directory}/{}.parquet`, partitionBy: 'Region' });
    const properties = "format = 'PARQUET', partitioned_by = ARRAY['region']";
    const rows = await readExternalTable(client, { directory, columns: 'n integer, region varchar', properties });
    assert.deepEqual(rows, [{ n: 1, region: 'eu' }]);
  });
});
