// Exports of engine results to a directory, S3 (MinIO) and Cloud Storage (an emulator), and BigQuery's load rules.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { gunzipSync } = require('node:zlib');
const { assertAtLeast, assertLessThan, assertTextEqual } = require('../support/assertions');
const { checkRow, checkSchema } = require('../support/bigquery-rules');
const { LONG_RUNNING_QUERY, describeOnEachEngine, describeOnEngine } = require('../support/engines');
const { createRange, createTemporaryDirectory, readText } = require('../support/helpers');
const { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery } = require('../support/sql-types');
const { STORE_FACTORIES, runPython } = require('../support/external-programs');
const { parseJsonLines, readStoreTexts } = require('../support/export-helpers');

describeOnEachEngine('a BigQuery schema', ({ client, isTrino }) => {
  const columns = {
    ...SCALAR_VALUES,
    lists: ['ARRAY[ARRAY[1], ARRAY[]]', 'ARRAY[]'],
    dict: NESTED_VALUES.dict,
    by_number: NESTED_VALUES.by_number,
    tuple: NESTED_VALUES.tuple,
    limits: ["BIGINT '-9223372036854775808'", '1'],
    '"2 Odd name"': ['1', '2'],
    '"2_odd_name"': ['1', '2'],
    _table_x: ['1', '2'],
    ...(isTrino && { nano: ["TIMESTAMP '2020-01-01 00:00:00.123456789'"] }),
  };
  async function exportWithSchema(t, name, query = buildValuesQuery(columns)) {
    const directory = createTemporaryDirectory(t);
    const to = path.join(directory, name);
    const schemaFile = path.join(directory, 'schema.json');
    await client.export({ query, to, schemaFile });
    const schema = JSON.parse(fs.readFileSync(schemaFile));
    checkSchema(schema);
    return {
      to,
      schema,
      types: Object.fromEntries(schema.map(({ name, type, mode }) => [name, mode === 'REPEATED' ? `${type}[]` : type])),
    };
  }

  test('matches the JSON Lines output', async (t) => {
    const { to, schema, types } = await exportWithSchema(t, 'data.json');
    const rows = parseJsonLines(fs.readFileSync(to));
    rows.forEach((row) => checkRow(schema, row));
    const { dec_short, dec_long, ts, ts_zoned, doc, lists, dict, tuple, nano } = types;
    assert.deepEqual(
      [dec_short, dec_long, ts, ts_zoned, doc, lists, dict, tuple],
      ['NUMERIC', 'BIGNUMERIC', 'DATETIME', 'TIMESTAMP', 'JSON', 'RECORD[]', 'RECORD[]', 'RECORD'],
    );
    assert.equal(nano, isTrino ? 'STRING' : undefined);
    assert.deepEqual(
      rows.map((row) => row.ts_zoned),
      ['2020-07-01 19:00:00.000000 UTC', '1959-12-31 18:30:00.001000 UTC', null],
    );
    assert.deepEqual(
      [rows[0].limits, rows[0].lists, rows[0].tuple],
      ['-9223372036854775808', [{ value: [1] }, { value: [] }], { field0: 1, field1: 'x' }],
    );
    assert.deepEqual(
      rows[0].by_number.toSorted((a, b) => a.key - b.key),
      [
        { key: 2, value: null },
        { key: 10, value: ['2020-01-01'] },
      ],
    );
    assert.throws(
      () => checkRow(schema, { ...rows[0], ts_zoned: '2020-07-01 12:00:00.000 America/Los_Angeles' }),
      /not a TIMESTAMP/,
    );
  });

  test('matches the CSV and Parquet output', async (t) => {
    const csvExport = await exportWithSchema(t, 'data.csv');
    assert.deepEqual([csvExport.types.dict, csvExport.types.tuple], ['STRING', 'STRING']);
    assert.equal(
      fs.readFileSync(csvExport.to, 'utf8').split('\n')[0],
      csvExport.schema.map(({ name }) => `"${name}"`).join(),
    );

    const { to, schema } = await exportWithSchema(t, 'data.parquet');
    const describeParquetScript = `
import json, sys, pyarrow as pa, pyarrow.parquet as pq
def describe_field(field):
    item_type = field.type.value_type if pa.types.is_list(field.type) else field.type
    return [field.name, pa.types.is_list(field.type), [describe_field(child) for child in item_type] if pa.types.is_struct(item_type) else None]
print(json.dumps([describe_field(field) for field in pq.read_table(sys.argv[1]).schema]))`;
    const describeField = ({ name, mode, fields }) => [name, mode === 'REPEATED', fields?.map(describeField) ?? null];
    assert.deepEqual(await runPython('-c', describeParquetScript, to), schema.map(describeField));
  });

  test('rejects values that BigQuery cannot load', async (t) => {
    await assert.rejects(
      exportWithSchema(t, 'a.json', 'SELECT ARRAY[1, NULL] c'),
      /row 1, column "c": .*array that contains NULL/,
    );
    await assert.rejects(
      exportWithSchema(t, 'a.csv', "SELECT date_add('year', 9000, DATE '2020-01-01') c"),
      /years 1 to 9999/,
    );
  });
});

for (const [storeKind, openStore] of Object.entries(STORE_FACTORIES)) {
  describeOnEngine('presto', `an export to ${storeKind}`, ({ client, waitUntilStopped }) => {
    test('in 10 MB parts, with gzip and a schema, contains every row once', async (t) => {
      const { root, storage, readFiles } = await openStore(t);
      const query = 'SELECT * FROM lineitem, (VALUES 1, 2) t (copy) ORDER BY orderkey, linenumber, copy';
      const progressEvents = [];
      const options = {
        to: `${root}/out/part-{:03d}.json.gz`,
        schemaFile: `${root}/out/schema.json`,
        maxFileSize: 10e6,
      };
      const result = await client.export({
        query,
        storage,
        ...options,
        onProgress: (progress) => progressEvents.push(progress),
      });
      const storedFiles = await readFiles();
      const names = createRange(5).map((n) => `out/part-00${n - 1}.json.gz`);
      assert.deepEqual([...storedFiles.keys()], [...names, 'out/schema.json']);
      const parts = names.map((name) => gunzipSync(storedFiles.get(name)));
      for (const { length } of parts.slice(0, -1)) {
        assertAtLeast(length, 10e6, 'part size');
        assertLessThan(length, 10e6 + 1000, 'part size');
      }
      assertTextEqual(parts.join(''), await readText(client, { query, format: 'jsonl' }));
      const expectedFiles = names.map((name, index) => ({
        name: `${root}/${name}`,
        rowCount: parseJsonLines(parts[index]).length,
        bytes: storedFiles.get(name).length,
      }));
      assert.deepEqual([result.files, result.rowCount], [expectedFiles, 120_350]);
      const schema = JSON.parse(storedFiles.get('out/schema.json'));
      checkSchema(schema);
      parseJsonLines(parts[4]).forEach((row) => checkRow(schema, row));
      assert.deepEqual(
        [progressEvents.at(-1).rows, progressEvents.at(-1).files, progressEvents.at(-1).stats.state],
        [120_350, 5, 'FINISHED'],
      );
    });

    test('that fails keeps the existing files, adds no file, and cancels the query', async (t) => {
      const store = await openStore(t);
      const options = {
        to: `${store.root}/p{}.csv`,
        schemaFile: `${store.root}/schema.json`,
        storage: store.storage,
        maxFileSize: 7e6,
        overwrite: true,
      };
      await client.export({ ...options, query: 'SELECT 1 older' });
      const filesBefore = await readStoreTexts(store);
      const failingQuery = 'SELECT *, 1 / (orderkey - 150017) FROM tpch.sf1.lineitem';
      await assert.rejects(client.export({ ...options, query: failingQuery }), { code: 'DIVISION_BY_ZERO' });
      assert.deepEqual(await readStoreTexts(store), filesBefore);

      const controller = new AbortController();
      const query = `${LONG_RUNNING_QUERY} /* ${storeKind} ${Date.now()} */`;
      const onProgress = ({ files }) => {
        if (files > 1) controller.abort();
      };
      await assert.rejects(client.export({ ...options, query, signal: controller.signal, onProgress }), {
        name: 'AbortError',
      });
      assert.deepEqual(await readStoreTexts(store), filesBefore);
      await waitUntilStopped(
        (await client.query('SELECT query_id FROM system.runtime.queries WHERE query = ?', [query])).rows[0].query_id,
      );
    });
  });
}
