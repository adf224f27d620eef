// `insert` preserves every value, and reports the number of inserted rows.
const assert = require('node:assert/strict');
const { Readable } = require('node:stream');
const { test } = require('node:test');
const { parse } = require('csv-parse');
const { Client, sql } = require('../..');
const { assertLessThan } = require('../support/assertions');
const { countRows, describeOnEachEngine, describeOnEachTrino, describeOnEngine } = require('../support/engines');
const { startFaultProxy } = require('../support/fault-proxy');
const { captureRejection, createRange, runInChildProcess } = require('../support/helpers');
const { createTable, testRoundTrip } = require('../support/insert-round-trip');
const { NESTED_VALUES, SCALAR_VALUES, buildValuesQuery } = require('../support/sql-types');

/** Creates rows of 10 kB. About 100 of them fill a batch. */
const createWideRows = (rowCount) => createRange(rowCount).map((n) => ({ n, note: 'x'.repeat(10_000) }));
const WIDE_TABLE_DEFINITION = '(n integer, note varchar, extra map(integer, integer))';
/** Passes client-side validation, but the engine rejects it because both keys are the integer 1. */
const DUPLICATE_KEY_MAP = { 1: 1, '01': 2 };

describeOnEachEngine('insert', (engine) => {
  const { client, options, port } = engine;
  const readTableRows = async (table) => (await client.query(`SELECT * FROM ${table} ORDER BY 1`)).rows;

  testRoundTrip(engine, engine.selectSize({ reduced: 1, full: 2 }));

  test('parsed CSV output and a stream of wire values are inserted into typed columns', async (t) => {
    const query = buildValuesQuery({ n: [1, 2, 3], ...SCALAR_VALUES, ...NESTED_VALUES }).replace(
      'ORDER BY',
      'WHERE n < 3 ORDER BY',
    );
    const expected = (await client.query(query)).rows;
    const sourceFactories = [
      async () => (await client.execute(query, { format: 'csv' })).pipe(parse({ columns: true })),
      () => client.execute(query, { objectMode: true }),
    ];
    for (const createSource of sourceFactories) {
      const table = await createTable(t, client, `AS ${query} WITH NO DATA`);
      await client.insert({ table, rows: await createSource(), json: 'text', binary: 'base64' });
      assert.deepEqual(await readTableRows(table), expected);
    }
  });

  test('a CSV file saved by a spreadsheet application', async (t) => {
    const table = await createTable(
      t,
      client,
      '(id bigint, price decimal(5, 2), ok boolean, at timestamp, note varchar, doc json)',
    );
    const text =
      '\ufeffID, Price,OK,at,note,doc\r\n1, 1.5 ,TRUE,2027-01-31T12:00:00Z,it\'s,"{""a"":1}"\r\n2,,,,,\r\n3,1E+2,0,2027-01-31,x,7\r\n';
    await client.insert({
      table: table.toUpperCase(),
      json: 'text',
      rows: Readable.from([text]).pipe(parse({ columns: true })),
    });
    assert.deepEqual((await readTableRows(table)).map(Object.values), [
      [1, '1.50', true, '2027-01-31 12:00:00.000', "it's", { a: 1 }],
      [2, null, null, null, '', null],
      [3, '100.00', false, '2027-01-31 00:00:00.000', 'x', 7],
    ]);
  });

  test('array rows, a subset of the columns, missing keys, special characters in names, and no rows', async (t) => {
    const table = await createTable(t, client, '(a integer, "b \'c" varchar, r real)');
    const tableIdentifier = sql.identifier(...table.split('.'));
    await client.insert({ table: tableIdentifier, columns: ["b 'c", 'a'], rows: new Set([['x', 1]]) });
    await client
      .session({ catalog: 'memory', schema: 'default' })
      .insert({ table: table.split('.')[2], rows: [{ a: 2, r: Math.PI }] });
    assert.deepEqual(await client.insert({ table, rows: [] }), { rowCount: 0 });
    assert.deepEqual((await readTableRows(table)).map(Object.values), [
      [1, 'x', null],
      [2, null, 3.1415927],
    ]);
    await assert.rejects(client.insert({ table, columns: ['z'], rows: [] }), {
      code: 'INVALID_OPTION',
      message: /"z"/,
      rowCount: 0,
    });
    await assert.rejects(client.insert({ table: `${table}_not`, rows: [] }), {
      message: /does not exist/,
      rowCount: 0,
    });
  });

  test('a value that would be truncated or rounded is rejected, and no INSERT is sent', async (t) => {
    const cases = [
      ['varchar(2)', 'a😀', ['abc', 'ab ', '\ud800', {}]],
      ['varchar', 2 ** 53 - 1, [2 ** 64]],
      ['ipaddress', 'fe80::1', ['fe80::1%eth0']],
      ['char(2)', 'ab  ', ['abc']],
      ['decimal(4, 2)', '99.990', ['1.005', 0.001, 100, '1,5', NaN]],
      ['integer', '-2147483648', [1.5, '1.5', 2 ** 31, true]],
      ['bigint', 2n ** 63n - 1n, [2 ** 53, 2n ** 63n, '1.23457E+11']],
      ['decimal(20, 0)', '1.25e2', ['1.23457E+11']],
      ['double', '0.10000000000000001', ['9007199254740993', 2n ** 53n + 1n, '1e999', '1e-999', '0x10']],
      ['real', '3.4028235E38', ['16777217', '3.14159265358979', 1e39, '1e-50']],
      ['boolean', 'f', ['maybe', 2]],
      ['date', new Date(0), [new Date(1), '2027-02-29', '2027-01-31 10:00', '31/01/2027', '01-02-03', new Date(NaN)]],
      ['time', '01:02:03.456000', ['01:02:03.4567', '24:00:00', '01:02:03+01:00']],
      ['timestamp', '2027-01-31T01:02:03.456Z', ['2027-01-31 01:02:03.4567', '2027-01-31 01:02:03+01:00', 0]],
      ['timestamp with time zone', '2027-01-31 01:02:03+01', [new Date(8.64e15), '2027-01-31 01:02:03 UTC|UTC']],
      ['interval day to second', '1 00:00:00', ['1 00:00:00.0001']],
      ['varbinary', Buffer.of(0), ['not base64']],
      ['uuid', '12151FD2-7586-11e9-8f9e-2a86e4085a59', ['1-1-1-1-1']],
      ['json', { a: 1n }, [{ a: NaN }, new Map(), new Date(NaN), /a/, new Uint8Array(1), '{"a":1}']],
      ['array(decimal(2, 1))', '[1.50]', [['1.55'], '[1.50000000000000000001]', 'x']],
      ['map(varchar(1), integer)', new Map([['a', 1]]), [{ ab: 1 }, new Map([[null, 1]]), [1]]],
      ['map(array(varchar), integer)', new Map([[['a, b'], 1]]), [{ '["a"]': 1 }]],
      ['row(a integer)', [1], [{ b: 1 }, [1, 2], { a: 0.5 }]],
    ];
    const table = await createTable(t, client, `(${cases.map(([type], index) => `c${index} ${type}`)})`);
    const validRow = Object.fromEntries(cases.map(([, value], index) => [`c${index}`, value]));
    const proxy = await startFaultProxy(t, port, 0, 0);
    const proxiedClient = new Client({ ...options, port: proxy.port });
    for (const [index, [type, , invalidValues]] of cases.entries()) {
      const expected = {
        code: 'UNREPRESENTABLE_VALUE',
        message: new RegExp(`^row 2, column "c${index}"`),
        rowCount: 0,
      };
      const assertRejected = (value) =>
        assert.rejects(
          proxiedClient.insert({ table, rows: [validRow, { ...validRow, [`c${index}`]: value }] }),
          expected,
          `${type}: ${String(value)}`,
        );
      const testedValues = engine.selectSize({ reduced: invalidValues.slice(0, 1), full: invalidValues });
      await Promise.all(testedValues.map(assertRejected));
    }
    for (const row of [{ nothing: 1 }, { c0: 'a', C0: 'b' }, [1], new Map(), null, 'a,b']) {
      await assert.rejects(proxiedClient.insert({ table, rows: [validRow, row] }), {
        code: 'UNREPRESENTABLE_VALUE',
        message: /^row 2 /,
      });
    }
    for (const { body } of proxy.getRequests('POST')) assert.doesNotMatch(body, /^INSERT/);
    assert.deepEqual(await proxiedClient.insert({ table, rows: [validRow] }), { rowCount: 1 });
  });

  test('an ambiguous string for a json column requires the json option', async (t) => {
    const table = await createTable(t, client, '(name varchar, doc json)');
    const createRows = (name, doc = '[1]') => [{ name, doc }];
    await assert.rejects(client.insert({ table, rows: createRows('x') }), /json option/);
    await assert.rejects(
      client.insert({ table, rows: createRows('x', '[0.12345678901234567890]'), json: 'text' }),
      /would be rounded/,
    );
    await client.insert({ table, rows: createRows('a'), json: 'text' });
    await client.insert({ table, rows: createRows('b'), json: 'value' });
    await client.insert({ table, rows: createRows('c', 'plain') });
    assert.deepEqual(
      (await readTableRows(table)).map(({ doc }) => doc),
      [[1], '[1]', 'plain'],
    );
  });

  test('json values in rows from query() are preserved under any query options', async (t) => {
    const query = `SELECT * FROM (VALUES (BIGINT '1', JSON '"123"'), (2, JSON '""'), (3, JSON '{"a":1}')) t (id, doc)`;
    for (const queryOptions of [{ bigint: 'string' }, { values: 'wire' }]) {
      const table = await createTable(t, client, '(id bigint, doc json)');
      await client.insert({ table, rows: (await client.query(query, queryOptions)).rows });
      assert.deepEqual(await readTableRows(table), (await client.query(query)).rows);
    }
  });

  test('after a failure in the third batch, rowCount equals the row count of the table', async (t) => {
    const sourceError = new Error('the row source failed');
    const faults = [
      [
        (rows) => rows.with(250, { extra: DUPLICATE_KEY_MAP }),
        (error) => /duplicate/i.test(error.message) && error.queryId,
      ],
      [(rows) => rows.with(250, { n: 0.5 }), (error) => /^row 251,/.test(error.message)],
      [
        (rows) => Readable.from(rows).map((row) => (row.n === 251 ? Promise.reject(sourceError) : row)),
        (error) => error === sourceError,
      ],
    ];
    for (const [injectFault, isExpectedError] of faults) {
      const table = await createTable(t, client, WIDE_TABLE_DEFINITION);
      const reportedRowCounts = [];
      const onProgress = ({ rowCount }) => reportedRowCounts.push(rowCount);
      const error = await captureRejection(
        client.insert({ table, rows: injectFault(createWideRows(500)), onProgress }),
      );
      assert.ok(isExpectedError(error), error.message);
      assert.deepEqual([reportedRowCounts, error.rowCount, await countRows(client, table)], [[99, 198], 198, 198]);
    }
  });

  test("the error for a row that exceeds the server's limit states the row number", async (t) => {
    const table = await createTable(t, client, WIDE_TABLE_DEFINITION);
    await assert.rejects(client.insert({ table, rows: [{ n: 1 }, { note: "'".repeat(500_000) }, { n: 3 }] }), {
      code: 'QUERY_TEXT_TOO_LARGE',
      message: /row 2 alone.*query.max-length/,
      rowCount: 1,
    });
  });
});

describeOnEachTrino('insert in a transaction', ({ client }) => {
  test('is atomic on Hive', async (t) => {
    await client.query('CREATE SCHEMA IF NOT EXISTS hive_local.shop');
    const definition = '(note varchar, extra map(integer, integer), n integer)';
    const table = await createTable(t, client, `${definition} WITH (partitioned_by = ARRAY['n'])`, 'hive_local.shop');
    // Each row fills a batch, and has its own partition.
    const rows = createRange(4).map((n) => ({ n, note: 'x'.repeat(600_000) }));
    const failureCases = [
      [
        /callback failed/,
        async (tx) => {
          await tx.insert({ table, rows });
          assert.fail('callback failed');
        },
      ],
      [/duplicate/i, (tx) => tx.insert({ table, rows: rows.with(2, { ...rows[2], extra: DUPLICATE_KEY_MAP }) })],
      [/would be rounded/, (tx) => tx.insert({ table, rows: rows.with(3, { n: 0.5 }) }).catch(() => {})],
      [
        /one statement at a time/,
        (tx) => new Promise((onProgress) => tx.insert({ table, rows, onProgress }).catch(() => {})),
      ],
      [/same transaction.*more than one INSERT/, (tx) => tx.insert({ table, rows: [rows[0], rows[0]] })],
    ];
    for (const [message, callback] of failureCases) {
      await assert.rejects(client.transaction(callback), message);
      assert.equal(await countRows(client, table), 0);
    }
    assert.deepEqual(await client.transaction((tx) => tx.insert({ table, rows })), { rowCount: 4 });
    assert.equal(await countRows(client, table), 4);
  });
});

describeOnEngine('trino-476', 'a large insert', ({ client, options, selectSize }) => {
  const rowCount = selectSize({ reduced: 100_000, full: 1e6 });
  test(`of ${rowCount} rows from a stream stays under 200 MB`, async (t) => {
    const table = await createTable(
      t,
      client,
      '(id bigint, price double, day date, note varchar)',
      'blackhole.default',
    );
    const insertRows = async ({ Client }, { options, table, totalRowCount }) => {
      function* generateRows() {
        for (let id = 0; id < totalRowCount; id++)
          yield { id, price: id / 8, day: '2027-01-31', note: `note number ${id}` };
      }
      const { rowCount } = await new Client(options).insert({
        table,
        rows: require('node:stream').Readable.from(generateRows()),
      });
      return [rowCount, globalThis.getPeakMegabytes()];
    };
    // V8 sizes its young generation from the machine's memory, so the peak would differ between machines.
    const flags = ['--max-semi-space-size=16'];
    const job = { options, table, totalRowCount: rowCount };
    const { value, stderr } = await runInChildProcess(insertRows, job, { flags });
    t.diagnostic(`${value}`);
    assert.deepEqual([stderr, value[0]], ['', rowCount]);
    assertLessThan(value[1], 200, 'peak RSS in MB');
  });
});
