// `describe` and the listings, on real engines.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Client, sql } = require('../..');
const { assertIncludes } = require('../support/assertions');
const { createUniqueName, describeOnEachEngine, describeOnEngine } = require('../support/engines');
const { createLakehouse } = require('../support/load');
const { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery } = require('../support/sql-types');
const { readTpchQueries } = require('../support/tpch-queries');

const selectFields = (columns) => columns.map(({ name, type, dataType }) => ({ name, type, dataType }));
const selectDataTypes = (columns) => columns.map(({ name, dataType }) => ({ name, dataType }));

describeOnEachEngine('describe', ({ client, options, isTrino, selectSize }) => {
  const assertSameColumns = async (runner, query, select = selectFields) => {
    const { columns } = await runner.describe(query);
    assert.deepEqual(select(columns), select((await runner.query(query)).columns), query.slice(0, 200));
  };

  test('returns the columns of the TPC-H queries, and reads no table', async () => {
    const source = createUniqueName();
    await using largeClient = new Client({ ...options, catalog: 'tpch_standard', schema: 'sf100000', source });
    const queries = await readTpchQueries();
    const selectedQueries = selectSize({ reduced: [queries[0], queries[14]], full: queries });
    for (const query of selectedQueries) {
      const { columns } = await largeClient.describe(query);
      assert.deepEqual(
        selectFields(columns),
        selectFields((await client.query(query, { catalog: 'tpch_standard' })).columns),
        query,
      );
    }
    const { rows } = await client.query('SELECT query_id FROM system.runtime.queries WHERE source = ?', [source]);
    assert.equal(rows.length, selectedQueries.length);
    for (const { query_id } of rows) assert.deepEqual((await client.status(query_id)).inputs, []);
  });

  test('returns the columns of every type, with or without unbound placeholders', async () => {
    const quoted_fields = ['CAST(ROW(1, ROW(2)) AS row("a b" integer, c row(d integer)))', 'NULL'];
    const query = buildValuesQuery({ ...SCALAR_VALUES, ...NESTED_VALUES, ...(isTrino && { quoted_fields }) });
    await assertSameColumns(client, query);
    const { columns, parameters } = await client.describe(`SELECT * FROM (${query}) WHERE dt = :day OR big > :n`);
    assert.deepEqual(selectDataTypes(columns), selectDataTypes((await client.query(query)).columns));
    assert.deepEqual(selectDataTypes(parameters), [
      { name: 'day', dataType: { name: 'date' } },
      { name: 'n', dataType: { name: 'bigint' } },
    ]);
  });

  test('parses types in the same way on every engine', async () => {
    const { columns } =
      await client.describe(`SELECT 1.50, 'ab', CAST('' AS varchar), TIMESTAMP '2027-01-31 01:02:03.456 UTC',
      MAP(ARRAY[1], ARRAY[ARRAY[ROW(true)]]), CAST(NULL AS row(a char(2))), INTERVAL '1' DAY, NULL`);
    const element = { name: 'row', fields: [{ name: null, dataType: { name: 'boolean' } }] };
    assert.deepEqual(
      columns.map(({ dataType }) => dataType),
      [
        { name: 'decimal', precision: 3, scale: 2 },
        { name: 'varchar', length: 2 },
        { name: 'varchar', length: null },
        { name: 'timestamp with time zone', precision: 3 },
        { name: 'map', key: { name: 'integer' }, value: { name: 'array', element } },
        { name: 'row', fields: [{ name: 'a', dataType: { name: 'char', length: 2 } }] },
        { name: 'interval day to second' },
        { name: 'unknown' },
      ],
    );
  });

  test('accepts a long statement, comments, names that need quoting, SHOW and EXPLAIN', async () => {
    await assertSameColumns(client, `SELECT length('${'x'.repeat(100_000)}') n, Name FROM nation -- comment`);
    await assertSameColumns(client, 'SELECT 1 a, 2 a, 3 "B c", 4; -- comment');
    await assertSameColumns(client, 'WITH session AS (SELECT 1 a) SELECT * FROM session ORDER BY 1 LIMIT 1');
    for (const query of ['SHOW TABLES -- comment', 'DESCRIBE nation', 'EXPLAIN SELECT 1'])
      await assertSameColumns(client, query, selectDataTypes);
    const { columns } = await client.describe('SELECT ? a, 2 a', { params: [true], rowMode: 'array' });
    assert.deepEqual(
      columns.map(({ name, type }) => `${name} ${type}`),
      ['a boolean', 'a integer'],
    );
  });

  test('uses the state of a session, and leaves it unchanged', async () => {
    await using session = client.session({ catalog: 'memory' });
    await session.query('USE tpch.tiny');
    await session.transaction(async (transaction) => {
      await assertSameColumns(transaction, 'TABLE region');
      assert.equal((await transaction.describe('SELECT 1 FROM region WHERE name = ?')).parameters[0].name, null);
    });
    await assert.rejects(session.query('DESCRIBE OUTPUT presto_stream_describe'), { code: 'NOT_FOUND' });
    assert.equal((await session.listTables()).length, 8);
  });

  test('reports the location of an error in the text of the user', async () => {
    for (const condition of ['true', '1 = ?', '1 = :number']) {
      for (const text of ['AND missing', 'AND AND']) {
        await assert.rejects(client.describe(`SELECT 1 WHERE ${condition}\n${text}`), {
          location: { lineNumber: 2, columnNumber: 5 },
          message: /line 2:5/,
        });
      }
    }
  });

  test('pairs each placeholder with its own type', async () => {
    const { parameters } = await client.describe(`WITH a AS (SELECT * FROM orders WHERE orderdate = :day)
      SELECT orderdate + INTERVAL :days DAY FROM a WHERE custkey IN :keys AND totalprice = :price LIMIT :row_count`);
    assert.deepEqual(
      parameters.map(({ name, type }) => `${name} ${type}`),
      ['day date', 'days integer', 'keys unknown', 'price double', 'row_count bigint'],
    );
  });

  test('rejects an incomplete or unbalanced query with the syntax error of the original text', async () => {
    await assert.rejects(client.describe('SELECT a FROM'), /line 1:\d+: mismatched input '<EOF>'/);
    await assert.rejects(client.describe('SELECT 1 a) t, (SELECT 2 b'), /line 1:11/);
  });

  test('the listings report a missing object', async () => {
    assertIncludes(await client.listCatalogs(), 'tpch');
    assertIncludes(await client.listSchemas(), 'sf1');
    assert.deepEqual((await client.listColumns('REGION'))[1].dataType, { name: 'varchar', length: 25 });
    await assert.rejects(client.listSchemas('missing'), /missing/);
    await assert.rejects(client.listTables('memory.missing'), /missing.* does not exist/);
    await assert.rejects(client.listColumns('missing'), /missing.* does not exist/);
  });
});

describeOnEngine('trino-476', 'the listings', (engine) => {
  const { client } = engine;
  const { createTableName } = createLakehouse(engine);

  // The file metastore percent-encodes most punctuation in the names that it lists.
  for (const [catalog, viewName] of [
    ['iceberg', 'a-v'],
    ['hive', 'a-v'],
    ['memory', "a% 'v'"],
  ]) {
    test(`are correct on ${catalog}, for a view, and for names with quotes or wildcards`, async () => {
      const [, schema] = (await createTableName(catalog)).split('.');
      const getName = (name) => sql.identifier(catalog, schema, name);
      const notNull = sql.raw(catalog === 'iceberg' ? 'NOT NULL' : '');
      await client.query(
        sql`CREATE TABLE ${getName('a_b')} ("the ""id""" bigint ${notNull} COMMENT 'it''s', r row("x y" date))`,
      );
      await client.query(sql`CREATE TABLE ${getName('a1b')} (other integer)`);
      await client.query(sql`CREATE VIEW ${getName(viewName)} AS SELECT 1 one`);
      assert.deepEqual(await client.listTables(`${catalog}.${schema}`), [
        { catalog, schema, name: viewName, type: 'view' },
        { catalog, schema, name: 'a1b', type: 'table' },
        { catalog, schema, name: 'a_b', type: 'table' },
      ]);
      await client.query(sql`CREATE TABLE ${getName('a%')} (percent integer)`);
      assert.deepEqual(
        (await client.listColumns(getName('a%'))).map(({ name }) => name),
        ['percent'],
      );
      const [id, row, ...rest] = await client.listColumns(`${catalog}.${schema}.A_B`);
      assert.deepEqual(
        [id, row.dataType.fields, row.nullable, row.comment, rest],
        [
          {
            name: 'the "id"',
            type: 'bigint',
            dataType: { name: 'bigint' },
            nullable: catalog !== 'iceberg',
            comment: "it's",
          },
          [{ name: 'x y', dataType: { name: 'date' } }],
          true,
          null,
          [],
        ],
      );
      assert.deepEqual(
        (await client.listColumns(getName(viewName))).map(({ name }) => name),
        ['one'],
      );
    });
  }

  test('of one catalog are not affected by a broken one', async () => {
    await assert.rejects(client.listSchemas('broken'), { errorType: 'EXTERNAL' });
    assertIncludes(await client.listCatalogs(), 'broken');
    assert.equal((await client.with({ catalog: 'broken' }).listTables('tpch.tiny')).length, 8);
  });
});
