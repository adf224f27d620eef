// `load` reads what `export` and other programs wrote, and stores the same values.
const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { describeOnEachEngine, describeOnEngine } = require('../support/engines');
const { runPython } = require('../support/external-programs');
const { createTemporaryDirectory } = require('../support/helpers');
const { readOrderedRows, createTable } = require('../support/insert-round-trip');
const { createLakehouse } = require('../support/load');
const { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery } = require('../support/sql-types');
const { STORED_TYPES, generateStorableQuery } = require('../support/stored-types');

const EXTENSIONS = ['csv', 'jsonl', 'parquet', 'arrow'];

const readRows = (client, source) => readOrderedRows(client, source, { dates: 'text' });

/** Returns the paths of `query` in each format. */
async function exportAllFormats(t, client, query) {
  const directory = createTemporaryDirectory(t);
  const files = EXTENSIONS.map((extension) => path.join(directory, `rows.${extension}`));
  for (const to of files) await client.export({ query, to });
  return files;
}

const repeatRows = (rows, count) => rows.flatMap((row) => Array(count).fill(row));

describeOnEngine('trino-476', 'load of an export', (engine) => {
  const { client, selectSize } = engine;
  const { createTableName, getFileStaging } = createLakehouse(engine);
  const catalogs = selectSize({ reduced: ['iceberg'], full: Object.keys(STORED_TYPES) });

  for (const catalog of catalogs) {
    test(`creates the same ${catalog} table in each format, for every type`, async (t) => {
      const sourceTable = await createTableName(catalog);
      // The padding makes the files too large for one statement.
      const query = `SELECT *, lpad('', 3000, 'x') || '' padding FROM (${await generateStorableQuery(client, catalog, 1)})`;
      await client.query(`CREATE TABLE ${sourceTable} AS ${query}`);
      const expectedRows = await readRows(client, `TABLE ${sourceTable}`);
      const from = await exportAllFormats(t, client, `TABLE ${sourceTable}`);
      const fileStaging = await getFileStaging();
      for (const staging of selectSize({ reduced: [fileStaging], full: [fileStaging, undefined] })) {
        const table = await createTableName(catalog);
        await client.query(`CREATE TABLE ${table} (LIKE ${sourceTable})`);
        await client.load({ table, from, staging });
        assert.deepEqual(await readRows(client, `TABLE ${table}`), repeatRows(expectedRows, from.length));
      }
      const newTable = await createTableName(catalog);
      await client.load({ table: newTable, from: await client.execute(`TABLE ${sourceTable}`), create: true });
      assert.deepEqual(await readRows(client, `TABLE ${newTable}`), expectedRows);
    });
  }

  test('takes columns from partition directories, and creates a Hive table with them last', async (t) => {
    const query = "SELECT * FROM (VALUES ('a/b=%', 1, ''), (NULL, 2, NULL), ('a b', 3, 'x')) t (region, n, note)";
    const from = createTemporaryDirectory(t);
    await client.export({ query, to: `${from}/{}.csv.gz`, partitionBy: 'region' });
    const table = await createTableName('hive');
    await client.load({
      table,
      from,
      create: { columns: { n: 'integer' }, properties: { partitioned_by: ['region'] } },
    });
    assert.deepEqual(await readRows(client, `TABLE ${table}`), await readRows(client, query));
  });

  test('widens the types of a new table to those of its connector, and rounds nothing', async () => {
    const query = `SELECT TINYINT '1' n, JSON '{"a":1}' doc, TIME '01:02:03.456' clock, NULL nothing, ROW(CHAR 'x') pair,
      TIMESTAMP '2027-01-31 01:02:03.456000000' moment, TIMESTAMP '2027-01-31 01:02:03.456 UTC' instant`;
    const expectedTypes = {
      iceberg: 'integer,varchar,time(6),varchar,row(field0 varchar),timestamp(6),timestamp(6) with time zone',
      delta: 'tinyint,varchar,varchar,varchar,row(field0 varchar),timestamp(6),timestamp(3) with time zone',
      hive: 'tinyint,varchar,varchar,varchar,row(field0 varchar),timestamp(3),varchar',
    };
    for (const catalog of catalogs) {
      const table = await createTableName(catalog);
      const loadQuery = async (text) => client.load({ table, from: await client.execute(text), create: true });
      await assert.rejects(loadQuery("SELECT TIMESTAMP '2027-01-31 01:02:03.123456789' moment"), /would be rounded/);
      await loadQuery(query);
      const { columns, rows } = await client.query(`TABLE ${table}`);
      assert.deepEqual([columns.map(({ type }) => type).join(), rows[0].doc], [expectedTypes[catalog], '{"a":1}']);
    }
  });

  test('stores as text what Hive has no type for, and rounds no declared timestamp', async () => {
    const table = await createTableName('hive');
    const create = { columns: { moment: 'timestamp(6)' } };
    await assert.rejects(
      client.load({ table, from: [{ moment: '2027-01-31 01:02:03.123456' }], create }),
      /would be rounded/,
    );
    await client.load({ table, from: [{ instant: new Date(0), doc: {} }], create: true });
    assert.deepEqual((await client.query(`TABLE ${table}`)).rows, [{ instant: '1970-01-01T00:00:00.000Z', doc: '{}' }]);
  });

  test('reads the Parquet and Arrow files of DuckDB and pyarrow, with each codec', async (t) => {
    const directory = createTemporaryDirectory(t);
    const from = await runPython(path.join(__dirname, '../support/write_columnar_files.py'), directory);
    const table = await createTableName('iceberg');
    await client.load({ table, from, create: true });
    const expectedQuery = `SELECT * FROM (VALUES
      (1, DECIMAL '18446744073709551615', DECIMAL '-0.05', REAL '0.1', 'é', X'00ff', DATE '0001-01-01', TIME '23:59:59.999999',
        TIMESTAMP '9999-12-31 23:59:59.999999', TIMESTAMP '1969-12-31 23:59:59.500000 UTC', ARRAY[1, NULL],
        MAP(ARRAY['k'], ARRAY[CAST(ROW(true) AS row(flag boolean))]), UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'),
      (2, NULL, NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, ARRAY[], NULL, NULL)
    ) t (n, big, price, ratio, label, bytes, day, clock, moment, instant, items, lookup, id)`;
    const expectedRows = await readRows(client, expectedQuery);
    assert.deepEqual(await readRows(client, `TABLE ${table}`), repeatRows(expectedRows, from.length));

    // Delta Lake has no uuid type.
    const deltaTable = await createTableName('delta');
    await client.load({ table: deltaTable, from: from[0], create: true });
    assert.equal((await readRows(client, `TABLE ${deltaTable}`))[0].id, expectedRows[0].id);
    await client.load({ table, from: `${directory}/spark.parquet`, timezone: 'Europe/Paris' });
    assert.equal((await readRows(client, `TABLE ${table}`)).at(-1).instant, '2027-01-31 12:00:00.000000 UTC');
  });
});

describeOnEachEngine('load of an export', ({ client }) => {
  test('creates the same table in each format, for the types that only the memory connector holds', async (t) => {
    // Arrow and Parquet store the instant of a zoned timestamp, and not its zone.
    const values = {
      ...SCALAR_VALUES,
      ...NESTED_VALUES,
      ts_zoned: ["TIMESTAMP '2027-01-31 01:02:03.456 UTC'", 'NULL'],
    };
    const query = buildValuesQuery({ n: [1, 2, 3], ...values });
    const table = await createTable(t, client, `AS ${query} WITH NO DATA`);
    const from = await exportAllFormats(t, client, query);
    await client.load({ table, from });
    await client.load({ table, from: await client.execute(query) });
    assert.deepEqual(
      await readRows(client, `TABLE ${table}`),
      repeatRows(await readRows(client, query), from.length + 1),
    );
  });
});
