// Each mode of `load` leaves the rows that a model in memory predicts.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { countRows, createUniqueName, describeOnEachEngine, describeOnEngine } = require('../support/engines');
const { createRange, createRng, createTemporaryDirectory } = require('../support/helpers');
const { PADDING, createLakehouse, writeTemporaryFile } = require('../support/load');
const { IS_FULL_TIER } = require('../support/tier');

const EMPTY_ROW = { id: null, note: null, score: null, day: null };
const KEYED_STEPS = [
  { mode: 'upsert', key: ['id', 'day'] },
  { mode: 'replace', key: ['day'] },
  { mode: 'replace' },
  { mode: 'append' },
];
/** Hive overwrites partitions correctly only on the local disk. */
const STEPS_BY_CATALOG = { iceberg: KEYED_STEPS, delta: KEYED_STEPS, hive_local: [KEYED_STEPS[1], KEYED_STEPS[3]] };

const formatKey = (row, key) => JSON.stringify(key.map((name) => row[name]));
const sortRows = (rows) => rows.map((row) => JSON.stringify(row)).sort();

function applyToModel(tableRows, sourceRows, { mode, key = [] }) {
  const sourceByKey = new Map(sourceRows.map((row) => [formatKey(row, key), row]));
  const newRows = sourceRows.map((row) => ({ ...EMPTY_ROW, ...row }));
  if (mode === 'append') return [...tableRows, ...newRows];
  if (mode === 'replace')
    return [...tableRows.filter((row) => key.length && !sourceByKey.has(formatKey(row, key))), ...newRows];
  const tableKeys = new Set(tableRows.map((row) => formatKey(row, key)));
  const updatedRows = tableRows.map((row) => ({ ...row, ...sourceByKey.get(formatKey(row, key)) }));
  return [...updatedRows, ...newRows.filter((row) => !tableKeys.has(formatKey(row, key)))];
}

/** Returns rows with distinct keys, which may be NULL. All may lack the column `score`. */
function generateRows(rng, isPadded) {
  const hasScore = rng.nextInt(2) > 0;
  const days = ['2027-01-01', '2000-01-01', rng.pick([null, '2027-01-03'])];
  const keys = [null, 0, 1, 2].flatMap((id) => days.map((day) => ({ id, day })));
  const rows = keys.filter((_, index) => index % 5 === 1 || rng.nextInt(3) === 0);
  const createNote = (index) => `${rng.nextInt(1000)}${isPadded && index < 3 ? PADDING : ''}`;
  return rows.map((key, index) => ({
    ...key,
    note: createNote(index),
    ...(hasScore && { score: rng.nextInt(100) / 4 }),
  }));
}

describeOnEngine('trino-476', 'the modes of load', (engine) => {
  const { client, selectSize } = engine;
  const { createTable, getFileStaging, listLeftovers } = createLakehouse(engine);
  const countSnapshots = (table) => countRows(client, table.replace(/(\w+)$/, '"$1$$snapshots"'));
  const createDailyTable = (catalog) => {
    const property = catalog.startsWith('iceberg') ? 'partitioning' : 'partitioned_by';
    return createTable(catalog, `(id bigint, note varchar, score double, day date) WITH (${property} = ARRAY['day'])`);
  };

  for (const [catalog, steps] of Object.entries(STEPS_BY_CATALOG)) {
    test(`match the model on ${catalog}`, { skip: catalog === 'delta' && !IS_FULL_TIER }, async () => {
      const table = await createDailyTable(catalog);
      const stagings = [{ isPadded: false }, { isPadded: true }, { isPadded: true, staging: await getFileStaging() }];
      let expectedRows = [];
      const runStep = async (from, step, staging, description) => {
        const snapshotCount = catalog === 'iceberg' && (await countSnapshots(table));
        const { rowCount } = await client.load({ table, from, staging, ...step });
        expectedRows = applyToModel(expectedRows, from, step);
        assert.equal(rowCount, from.length);
        const shortenNote = (row) => ({ ...row, note: row.note?.replace(PADDING, '…') });
        const { rows } = await client.query(`TABLE ${table}`);
        assert.deepEqual(sortRows(rows.map(shortenNote)), sortRows(expectedRows.map(shortenNote)), description);
        if (catalog === 'iceberg' && rowCount) assert.equal(await countSnapshots(table), snapshotCount + 1);
      };
      await runStep(generateRows(createRng(0), false), { mode: 'append' });
      // Three seeds pair every step with every way of staging.
      for (const seed of createRange(selectSize({ reduced: 1, full: 6 }))) {
        const rng = createRng(seed);
        for (const [index, step] of steps.entries()) {
          const { isPadded, staging } = stagings[(seed + index) % stagings.length];
          await runStep(generateRows(rng, isPadded), step, staging, `seed ${seed}, step ${index}`);
        }
      }
      for (const step of selectSize({ reduced: steps.slice(-2), full: steps }))
        await runStep([], { ...step, allowEmptySource: true });
      assert.deepEqual(await listLeftovers(), []);
    });
  }

  test('a load that would be ambiguous or destructive leaves the table unchanged', async () => {
    const table = await createTable('iceberg', 'AS SELECT 1 id, nan() score');
    const cases = [
      [
        { from: [{ id: 5 }, { id: 5 }], mode: 'upsert', key: 'id' },
        { code: 'DUPLICATE_KEY', message: /key \(5\)/ },
      ],
      [
        {
          from: [
            { id: 1, score: 1 },
            { id: 1, score: 2 },
          ],
          mode: 'upsert',
          key: 'id',
        },
        { code: 'DUPLICATE_KEY' },
      ],
      [
        { from: [], mode: 'replace' },
        { code: 'EMPTY_SOURCE', option: 'allowEmptySource' },
      ],
      [{ from: [{ id: 2 }], staging: { location: 's3://lake/x' } }, { option: 'staging.schema' }],
    ];
    for (const [options, expected] of cases) await assert.rejects(client.load({ table, ...options }), expected);
    await assert.rejects(
      client.transaction((transaction) => transaction.load({ table, from: [{ id: 2 }] })),
      { code: 'LOAD_IN_TRANSACTION' },
    );
    assert.equal(await countSnapshots(table), 1);
    await client.load({ table, from: [{ id: 1, score: undefined }], mode: 'upsert', key: 'id' });
    await client.load({ table, from: [{ id: 2, score: NaN }], mode: 'upsert', key: 'score' });
    assert.deepEqual((await client.query(`TABLE ${table}`)).rows, [{ id: 2, score: NaN }]);
  });

  test('on Hive, load overrides the inherited behavior, and rejects what one statement cannot do', async (t) => {
    const table = await createDailyTable('hive_local');
    const from = createRange(3).map((id) => ({ id, note: PADDING, day: '2027-01-01' }));
    await client.load({ table, from: from.slice(0, 1) });
    await client.load({ table: table.replace('hive_local', 'hive_overwrite'), from });
    await assert.rejects(client.load({ table, from, mode: 'upsert', key: 'id' }), { option: 'mode' });
    for (const key of ['id', undefined])
      await assert.rejects(client.load({ table, from, mode: 'replace', key }), { option: 'key', message: /\(day\)/ });
    assert.equal(await countRows(client, table), 4);

    const location = createTemporaryDirectory(t);
    await client.load({ table, from, mode: 'replace', key: 'day', staging: { location } });
    assert.deepEqual([await countRows(client, table), fs.readdirSync(location)], [3, []]);

    const unpartitionedTable = await createTable('hive', 'AS SELECT 9 id');
    await assert.rejects(client.load({ table: unpartitionedTable, from: [{ id: 1 }], mode: 'replace' }), {
      option: 'mode',
    });
    assert.deepEqual((await client.query(`TABLE ${unpartitionedTable}`)).rows, [{ id: 9 }]);
  });

  // The file metastore cannot overwrite a managed table, because it keeps its metadata in the table's directory.
  test('on Hive, replace without a key overwrites a table without partitions', { skip: !IS_FULL_TIER }, async (t) => {
    const location = `file://${createTemporaryDirectory(t)}`;
    const localTable = await createTable('hive_local', `(id bigint) WITH (external_location = '${location}')`);
    // Only this catalog may write to an external table.
    const table = localTable.replace('hive_local', 'hive_overwrite');
    await client.load({ table, from: [{ id: 1 }, { id: 2 }] });
    await client.load({ table, from: [{ id: 3 }], mode: 'replace' });
    assert.deepEqual((await client.query(`TABLE ${table}`)).rows, [{ id: 3 }]);
  });

  test("many partitions load in one call, or the error names the catalog's limit", async () => {
    const dayCount = selectSize({ reduced: 110, full: 365 });
    const from = createRange(dayCount).map((id) => ({ id, day: new Date(id * 86_400_000) }));
    const session = { task_max_writer_count: 1 };
    const table = await createDailyTable('iceberg_local');
    await client.load({ table, from, session });
    assert.deepEqual((await client.query(`SELECT count(DISTINCT day) n FROM ${table}`)).rows, [{ n: dayCount }]);
    const limits = {
      iceberg: 'iceberg.max-partitions-per-writer',
      delta: 'delta.max-partitions-per-writer',
      hive: 'hive.max-partitions-per-writers',
    };
    for (const [catalog, property] of Object.entries(limits).slice(0, selectSize({ reduced: 1, full: 3 }))) {
      const limitedTable = await createDailyTable(catalog);
      await assert.rejects(client.load({ table: limitedTable, from, session }), {
        message: new RegExp(`raise ${property} `),
      });
      assert.deepEqual((await client.query(`TABLE ${limitedTable}`)).rows, []);
    }
  });
});

describeOnEachEngine('load', ({ client, isTrino }) => {
  test('creates a table with types that change no value, and appends to it', async (t) => {
    const table = `memory.default.${createUniqueName()}`;
    t.after(() => client.query(`DROP TABLE IF EXISTS ${table}`));
    const header = 'Order ID,zip,price,ratio,paid,day,moment,note';
    const lines = [
      '1,00123,1.5,1e-7,true,2027-01-31,2027-01-31T12:00:00.5,',
      '2,456,-20.25,2,FALSE,,2027-02-01 00:00:00,x',
    ];
    const loadLines = (...rows) =>
      client.load({ table, from: writeTemporaryFile(t, 'a.csv', [header, ...rows].join('\n')), create: true });
    await loadLines(...lines);
    await loadLines(...createRange(3).map(() => lines[0] + PADDING));
    const { rows, columns } = await client.query(`SELECT * FROM ${table} ORDER BY 1 DESC`, { rowMode: 'array' });
    assert.deepEqual(
      columns.map(({ name, type }) => `${name} ${type.replace(', ', ',')}`),
      [
        'order_id bigint',
        'zip varchar',
        'price decimal(18,2)',
        'ratio double',
        'paid boolean',
        'day date',
        `moment timestamp${isTrino ? '(3)' : ''}`,
        'note varchar',
      ],
    );
    assert.deepEqual(rows[0], [2, '456', '-20.25', 2, false, null, '2027-02-01 00:00:00.000', 'x']);
    assert.deepEqual(
      rows.slice(1).map((row) => row.slice(0, -1)),
      Array(4).fill([1, '00123', '1.50', 1e-7, true, '2027-01-31', '2027-01-31 12:00:00.500']),
    );
    assert.deepEqual((await client.query("SHOW TABLES FROM memory.default LIKE 'presto%'")).rows, []);
  });

  test('creates no table from a file whose header or numbers are ambiguous', async (t) => {
    const table = `memory.default.${createUniqueName()}`;
    t.after(() => client.query(`DROP TABLE IF EXISTS ${table}`));
    const cases = [
      [',value\nfoo,alice\nbar,bob', /empty header/],
      ['Orders, March\n\nid,name\n1,a', /line 1 could be a title/],
      ['1,a\n2,b', /may be data or the header/],
      ['quantity\tprice\n1.234\t1,5', /csv\.decimalSeparator/],
    ];
    for (const [text, message] of cases)
      await assert.rejects(client.load({ table, from: writeTemporaryFile(t, 'a.csv', text), create: true }), message);
    const from = writeTemporaryFile(t, 'a.csv', 'Orders,\n,\nOrderID,Paid\n1,true');
    await client.load({ table, from, create: { columns: { order_id: 'integer' } } });
    assert.deepEqual((await client.query(`TABLE ${table}`)).rows, [{ order_id: 1, paid: true }]);
  });

  test('creates a table from objects, and leaves none after a failure', async (t) => {
    const table = `memory.default.${createUniqueName()}`;
    t.after(() => client.query(`DROP TABLE IF EXISTS ${table}`));
    const from = [
      { id: 1, tags: ['a'], owner: { 'first name': 'x' } },
      { id: 300, score: 0.5 },
    ];
    await assert.rejects(client.load({ table, from, create: { columns: { id: 'tinyint' } } }), /row 2, column "id"/);
    await assert.rejects(client.query(`TABLE ${table}`), /does not exist/);
    await client.load({ table, from, create: true });
    const emptyRow = { tags: null, owner: null, score: null };
    assert.deepEqual(
      (await client.query(`TABLE ${table} ORDER BY 1`)).rows,
      from.map((row) => ({ ...emptyRow, ...row })),
    );
    await assert.rejects(client.load({ table, from: [{ id: 1 }], mode: 'upsert', key: 'id' }), { option: 'mode' });
  });
});
