// `maxRows`, `readOnly` and the `bigint` option of JSON Lines, on mock coordinators.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const {
  createColumnOptions,
  createNumberPages,
  createRawJson,
  startMockCoordinator,
} = require('../support/coordinator');
const { createRange, createRng, createTemporaryDirectory, readNumbers, readText } = require('../support/helpers');
const { startMockTable } = require('../support/mock-table');
const { createPlainSegments, startSpoolingCoordinator } = require('../support/spooling');
const { startTransactionCoordinator } = require('../support/transactions');

test('maxRows keeps exactly the first rows, for any page sizes and in each output', async (t) => {
  for (const seed of createRange(20)) {
    const rng = createRng(seed);
    const pageSizes = [1, ...rng.nextArray(4, () => rng.pick([0, 1, 3, 5000]))];
    const rowCount = pageSizes.reduce((sum, size) => sum + size);
    const maxRows = rng.pick([rowCount, rowCount + 1, 1, 1 + rng.nextInt(rowCount)]);
    const expected = createRange(Math.min(maxRows, rowCount));
    const pages = createNumberPages(...pageSizes);
    const server = await startMockCoordinator(t, pages);
    const client = server.createClient();
    const { rows, truncated } = await client.query('SELECT', { maxRows });
    assert.deepEqual([rows.map(({ n }) => n), truncated], [expected, maxRows < rowCount], `seed ${seed}`);
    assert.equal(await readText(client, { maxRows, format: 'hive' }), `${expected.join('\n')}\n`);
    assert.deepEqual(
      await readNumbers(server.createClient({ jsonParser: { parse: JSON.parse } }), { maxRows }),
      expected,
    );
    const segments = createPlainSegments(...pageSizes.filter(Boolean));
    const spoolingServer = await startSpoolingCoordinator(t, 'json', segments);
    assert.deepEqual(await readNumbers(spoolingServer.createClient({ spooling: true }), { maxRows }), expected);
  }
});

test('a value past maxRows is no error, and the query is cancelled', async (t) => {
  const server = await startMockCoordinator(t, () => ({ data: createRawJson('[[1],[9007199254740993]]') }));
  const { rows } = await server.createClient().query('SELECT', { maxRows: 1 });
  assert.deepEqual([rows, server.getRequests('DELETE').length], [[{ n: 1 }], 1]);
  await assert.rejects(server.createClient().query('SELECT', { maxRows: 0 }), { option: 'maxRows' });
});

test('maxRows does not cancel an update that returns rows, and reports its later failure', async (t) => {
  const server = await startMockCoordinator(t, [
    { data: [[1], [2]], updateType: 'ALTER TABLE' },
    {},
    { error: { message: 'late' } },
  ]);
  await assert.rejects(server.createClient().query('ALTER TABLE t EXECUTE p', { maxRows: 1 }), /late/);
});

test('load rejects a source that maxRows has truncated', async (t) => {
  const source = (await startMockCoordinator(t, createNumberPages(2, 2))).createClient();
  const { client, listInserts } = await startMockTable(t, { n: 'bigint' });
  for (const wrapSource of [(statement) => statement, (statement) => statement.map((row) => row)]) {
    const from = wrapSource(await source.execute('SELECT', { maxRows: 3, objectMode: true }));
    await assert.rejects(client.load({ table: 't', from }), { code: 'TRUNCATED_SOURCE' });
  }
  const { rows } = await source.query('SELECT', { maxRows: 3 });
  await assert.rejects(client.insert({ table: 't', rows, batchSize: 1 }), { code: 'TRUNCATED_SOURCE' });
  assert.deepEqual(listInserts(), []);
});

test('a derived client, session or statement cannot disable readOnly, and no write is sent', async (t) => {
  const { server, client } = await startTransactionCoordinator(t);
  const readOnlyClient = client.with({ readOnly: true });
  const writable = { readOnly: false };
  const dropTable = (runner, options = writable) => runner.query('DROP TABLE t', options);
  const writes = [
    () => dropTable(client, { readOnly: true }),
    () => dropTable(server.createClient({ readOnly: true }).with(writable)),
    () => dropTable(readOnlyClient.session(writable)),
    () => client.session({ readOnly: true }).transaction(dropTable, writable),
    () => client.transaction(dropTable, { readOnly: true }),
    () => readOnlyClient.execute('DROP TABLE t'),
    () => readOnlyClient.describe('DROP TABLE t'),
    () => readOnlyClient.export({ query: 'DROP TABLE t', to: `${createTemporaryDirectory(t)}/a.csv` }),
    () => readOnlyClient.insert({ table: 't', rows: [{ n: 1 }], ...writable }),
    () => client.load({ table: 't', from: [{ n: 1 }], readOnly: true }),
  ];
  for (const write of writes) await assert.rejects(write, { code: 'READ_ONLY' }, String(write));
  const statements = server.getRequests('POST').map(({ body }) => body);
  assert.deepEqual(statements, ['START TRANSACTION', 'ROLLBACK', 'START TRANSACTION READ ONLY', 'ROLLBACK']);
});

test('bigint applies to JSON Lines, and an export uses only its own option', async (t) => {
  const data = createRawJson('[[[1,9007199254740993,"[9007199254740993]"]]]');
  const server = await startMockCoordinator(t, [{ data }], createColumnOptions('row(bigint, bigint, json)'));
  const client = server.createClient({ bigint: 'string' });
  const to = `${createTemporaryDirectory(t)}/rows.jsonl`;
  const exportText = (options) =>
    client.export({ query: 'SELECT', to, ...options }).then(() => fs.readFileSync(to, 'utf8'));
  assert.equal(await readText(client, { format: 'jsonl' }), '{"c":["1","9007199254740993",["9007199254740993"]]}\n');
  assert.equal(await exportText({ bigint: 'auto' }), '{"c":[1,"9007199254740993",["9007199254740993"]]}\n');
  assert.equal(await exportText(), '{"c":[1,9007199254740993,[9007199254740993]]}\n');
  await assert.rejects(exportText({ bigint: 'number' }), { code: 'UNSAFE_INTEGER' });
});
