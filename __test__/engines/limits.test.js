// `maxRows`, `readOnly` and `values: 'json'`, on real engines.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { buffer } = require('node:stream/consumers');
const { test } = require('node:test');
const { tableFromIPC } = require('apache-arrow');
const { parquetMetadata } = require('hyparquet');
const { Client, sql } = require('../..');
const {
  LONG_RUNNING_QUERY,
  createUniqueName,
  describeOnEachEngine,
  describeOnEachProtocol,
} = require('../support/engines');
const { createRange, createRng, createTemporaryDirectory } = require('../support/helpers');
const { createTable } = require('../support/insert-round-trip');
const { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery } = require('../support/sql-types');
const { listStatementKinds, varyStatement } = require('../support/statement-kinds');
const { IS_FULL_TIER } = require('../support/tier');

const countParquetRows = (bytes) => Number(parquetMetadata(Uint8Array.from(bytes).buffer).num_rows);

describeOnEachProtocol('maxRows', ({ client, waitUntilStopped, selectSize }) => {
  test('truncates a large result in every output, and leaves no running query', async (t) => {
    const options = { query: LONG_RUNNING_QUERY, maxRows: 1000 };
    const assertTruncated = async (rowCount, truncated, queryId) => {
      assert.deepEqual([rowCount, truncated], [1000, true]);
      await waitUntilStopped(queryId);
    };
    const { rows, truncated, queryId } = await client.query(options);
    await assertTruncated(rows.length, truncated, queryId);
    for (const format of IS_FULL_TIER ? [undefined, 'csv', 'excel', 'hive', 'jsonl'] : []) {
      const statement = await client.execute({ ...options, format });
      const lines = (await statement.toArray()).join('').trimEnd().split('\n');
      const headerCount = ['hive', 'jsonl'].includes(format) ? 0 : 1;
      await assertTruncated(lines.length - headerCount, statement.truncated, statement.query_id);
    }
    for (const format of IS_FULL_TIER ? ['arrow', 'parquet'] : ['arrow']) {
      const statement = await client.execute({ ...options, format });
      const bytes = await buffer(statement);
      const rowCount = format === 'arrow' ? tableFromIPC(bytes).numRows : countParquetRows(bytes);
      await assertTruncated(rowCount, statement.truncated, statement.query_id);
    }
    if (IS_FULL_TIER) {
      const statement = await client.execute({ ...options, objectMode: true });
      await assertTruncated((await statement.toArray()).length, statement.truncated, statement.query_id);
    }
    for (const extension of IS_FULL_TIER ? ['parquet', 'arrow', 'csv.gz'] : ['parquet']) {
      const result = await client.export({ ...options, to: `${createTemporaryDirectory(t)}/rows.${extension}` });
      await assertTruncated(result.rowCount, result.truncated, result.queryId);
      if (extension === 'parquet') assert.equal(countParquetRows(fs.readFileSync(result.files[0].name)), 1000);
    }
  });

  test('keeps the first rows of many pages, and truncates no result that fits', async () => {
    const [schema, rowCount] = selectSize({ reduced: ['tiny', 15_000], full: ['"sf0.1"', 150_000] });
    const query = `SELECT * FROM tpch.${schema}.orders ORDER BY orderkey LIMIT ${rowCount}`;
    const whole = await client.query(query, { maxRows: rowCount });
    const part = await client.query(query, { maxRows: rowCount - 1 });
    assert.deepEqual([whole.rows.length, whole.truncated, part.truncated], [rowCount, false, true]);
    assert.deepEqual(part.rows, whole.rows.slice(0, -1));
  });

  test('never aborts a transaction', async () => {
    const counts = await client.transaction(async (transaction) => {
      const { rows, truncated } = await transaction.query('TABLE lineitem', { maxRows: 3 });
      return [rows.length, truncated, (await transaction.query('TABLE region')).rows.length];
    });
    assert.deepEqual(counts, [3, true, 5]);
  });
});

describeOnEachEngine('maxRows', ({ client, waitUntilStopped }) => {
  test('does not cancel a write, and cancels a prepared read', async (t) => {
    const table = await createTable(t, client, '(n bigint)');
    const { updateCount } = await client.query(`INSERT INTO ${table} SELECT orderkey FROM orders`, { maxRows: 1 });
    await using session = client.session();
    await session.query(`PREPARE large FROM ${LONG_RUNNING_QUERY}`);
    const { rows, queryId } = await session.query('EXECUTE large', { maxRows: 1 });
    assert.deepEqual([updateCount, rows.length], [15_000, 1]);
    await waitUntilStopped(queryId);
  });
});

describeOnEachEngine('readOnly', ({ client, isTrino, options: clientOptions, selectSize }) => {
  test('rejects every kind of write statement', async (t) => {
    const table = await createTable(t, client, 'AS SELECT 1 n');
    const newName = createUniqueName();
    const { reads, writes } = listStatementKinds(table, newName, isTrino);
    await using session = client.session({ readOnly: true });
    await session.query(`PREPARE "mutation" FROM INSERT INTO ${table} VALUES (2)`);
    await session.query(`PREPARE "lookup" FROM SELECT * FROM ${table}`);
    // Trino compresses a statement of this length.
    const condition = `length('${'x'.repeat(2500)}') > 0`;
    await session.query(`PREPARE long_mutation FROM INSERT INTO ${table} SELECT 2 WHERE ${condition}`);
    await session.query(`PREPARE long_lookup FROM SELECT 1 WHERE ${condition}`);
    for (const seed of createRange(selectSize({ reduced: 1, full: 5 }))) {
      const rng = createRng(seed);
      for (const query of reads.map((read) => varyStatement(rng, read)))
        await assert.doesNotReject(session.query(query), query);
      for (const query of writes.map((write) => varyStatement(rng, write)))
        await assert.rejects(session.query(query), { code: 'READ_ONLY' }, query);
    }
    const { rows } = await client.query(`SHOW TABLES FROM memory.default LIKE '${newName}'`);
    assert.deepEqual([rows, (await client.query(`TABLE ${table}`)).rows], [[], [{ n: 1 }]]);
  });

  test('is sent to the engine with the isolation level of a transaction', async () => {
    const options = { readOnly: true, isolationLevel: 'read committed' };
    const source = createUniqueName();
    await using sourceClient = new Client({ ...clientOptions, source });
    const { rows } = await sourceClient.transaction((transaction) => transaction.query('TABLE region'), options);
    const startStatement = 'START TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY';
    const started = await client.query(
      sql`SELECT 1 FROM system.runtime.queries WHERE query = ${startStatement} AND source = ${source}`,
    );
    assert.deepEqual([rows.length, started.rows.length], [5, 1]);
  });
});

describeOnEachEngine('JSON values and named parameters', ({ client }) => {
  test("values: 'json' passes through JSON unchanged, and can be inserted again", async (t) => {
    const limits = { huge: ["BIGINT '9223372036854775807'", '1'], zero: ["DOUBLE '-0.0'", '0e0'] };
    const query = buildValuesQuery({ n: [1, 2, 3], ...SCALAR_VALUES, ...NESTED_VALUES, ...limits });
    const { rows } = await client.query(query, { values: 'json' });
    assert.deepEqual(JSON.parse(JSON.stringify(rows)), rows);
    const { huge, zero, dbl_odd, bin, rec } = rows[0];
    assert.deepEqual([huge, zero, dbl_odd, bin, rec.n], ['9223372036854775807', '-0', 'NaN', 'AP8Q', '1']);
    const table = await createTable(t, client, `AS ${query} WITH NO DATA`);
    await client.insert({ table, rows });
    assert.deepEqual((await client.query(`TABLE ${table} ORDER BY n`, { values: 'json' })).rows, rows);
  });

  test("values: 'json' preserves a negative zero inside a json value", async () => {
    const { rows } = await client.query("SELECT CAST(ARRAY[DOUBLE '-0.0', 0e0] AS json) zeros", { values: 'json' });
    assert.deepEqual(rows, [{ zeros: ['-0', 0] }]);
  });

  test('named parameters and sql.row are bound', async () => {
    const pairs = sql.list([sql.row(1, 'ARGENTINA'), sql.row(2, 'other')]);
    const { rows } = await client.query(
      'SELECT name, :price price FROM nation WHERE (nationkey, name) IN :pairs AND nationkey <= :n LIMIT :n',
      { params: { pairs, n: 2, price: sql.typed(1.5, 'decimal') } },
    );
    assert.deepEqual(rows, [{ name: 'ARGENTINA', price: '1.5' }]);
  });
});
