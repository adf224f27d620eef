// Additional engine versions: a later PrestoDB and Trino, and those bundled with Pulsar SQL 2 and 3.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Client, sql } = require('../..');
const { readArrowTable } = require('../support/arrow');
const { assertIncludes } = require('../support/assertions');
const { startBinaryGateway } = require('../support/binary-gateway');
const { LONG_RUNNING_QUERY, createUniqueName, describeOnEngine } = require('../support/engines');
const { readText } = require('../support/helpers');
const { createTable, testRoundTrip } = require('../support/insert-round-trip');
const { testReadmeOfV1 } = require('../support/v1-readme');

function defineTests({ options, client, waitUntilStopped }) {
  testReadmeOfV1(options);

  test('a multi-page result is complete, with parameters and typed values', async () => {
    const query = 'SELECT orderkey, shipdate, ARRAY[linenumber] line FROM lineitem WHERE comment <> ? ORDER BY 1, 3';
    const { rows } = await client.query(query, ["it's"]);
    assert.deepEqual([rows.length, rows[0]], [60_175, { orderkey: 1, shipdate: '1996-03-13', line: [1] }]);
  });

  test('cancel() cancels the query on the server', async () => {
    const statement = await client.execute({ query: LONG_RUNNING_QUERY });
    await statement.ready();
    await statement.cancel();
    await waitUntilStopped(statement.query_id);
    assert.equal((await client.status(statement.query_id)).errorCode.name, 'USER_CANCELED');
  });
}

describeOnEngine('presto-0.287', 'basic operations', defineTests);
describeOnEngine('prestosql-332', 'basic operations', defineTests);
describeOnEngine('trino-368', 'basic operations', defineTests);
describeOnEngine('trino-483', 'basic operations', defineTests);

// prestosql-332 has no writable catalog.
describeOnEngine('presto-0.287', 'writing', (engine) => testRoundTrip(engine, 1));
describeOnEngine('trino-368', 'writing', (engine) => testRoundTrip(engine, 1));

describeOnEngine('presto-0.287', 'Iceberg', ({ client, dir, options, port }) => {
  test('a real column widened to double is the same in JSON and in binary pages', async (t) => {
    const name = createUniqueName();
    fs.mkdirSync(path.join(dir, 'iceberg/test'), { recursive: true });
    await client.query(`CREATE TABLE iceberg.test.${name} AS SELECT REAL '0.1' v FROM lineitem`);
    // This version has no SET DATA TYPE.
    const getMetadataPath = (version) => path.join(dir, `iceberg/test/${name}/metadata/v${version}.metadata.json`);
    fs.writeFileSync(getMetadataPath(2), fs.readFileSync(getMetadataPath(1), 'utf8').replaceAll('"float"', '"double"'));
    const query = `SELECT v, rpad('', 1000, 'x') padding FROM iceberg.test.${name}`;
    const gateway = await startBinaryGateway(t, port);
    const { rows, columns } = await new Client({ ...options, ...gateway.options }).query(query);
    assert.equal(columns[0].type, 'double');
    assert.notEqual(gateway.takeCounts().binaryRowCount, 0);
    assert.deepEqual(rows, (await new Client({ ...options, binaryResults: false }).query(query)).rows);
  });
});

describeOnEngine('trino-483', 'new features', ({ client, url }) => {
  test('number is returned as exact text, at any depth and in every output format', async () => {
    const longNumber = '1234567890123456789012345678901234567890.5';
    const query = sql`SELECT ${sql.typed(longNumber, 'number')} a, ARRAY[NUMBER '1e100', NUMBER 'NaN', NUMBER '-Infinity'] b`;
    const row = { a: longNumber, b: ['1E+100', 'NaN', '-Infinity'] };
    const { rows, columns } = await client.query(query);
    assert.deepEqual([rows, columns.map((column) => column.type)], [[row], ['number', 'array(number)']]);
    assert.deepEqual(JSON.parse(await readText(client, { query, format: 'jsonl' })), row);
    assertIncludes(await readText(client, { query, format: 'csv' }), longNumber);
    const table = await readArrowTable(client, query);
    assert.equal(JSON.stringify(table.get(0)), JSON.stringify(row));
  });

  test('variant is returned as json', async () => {
    const query = `SELECT CAST(JSON '{"a":[1.5,9007199254740993,"x"]}' AS variant) v`;
    assert.deepEqual((await client.query({ query, bigint: 'bigint' })).rows, [
      { v: { a: [1.5, 9007199254740993n, 'x'] } },
    ]);
  });

  test('insert converts values to variant', async (t) => {
    const table = await createTable(t, client, '(n integer, v variant)');
    const rows = [42, { a: 1 }, 'x'].map((v, n) => ({ n, v }));
    await client.insert({ table, rows });
    assert.deepEqual((await client.query(`TABLE ${table} ORDER BY n`)).rows, rows);
  });

  test('nodes() works although /v1/node was removed', async () => {
    assert.equal((await fetch(`${url}/v1/node`, { headers: { 'X-Trino-User': 'alice' } })).status, 404);
    assert.deepEqual(
      (await client.nodes()).map((node) => [node.uri, node.nodeVersion]),
      [[url, '483']],
    );
  });
});
