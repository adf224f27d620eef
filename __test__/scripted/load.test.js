// The options and sources of `load`, and the faults that only a mock server can produce.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { PassThrough, Readable } = require('node:stream');
const { test } = require('node:test');
const { pathToFileURL } = require('node:url');
const { createColumns, sendResponse, startMockCoordinator } = require('../support/coordinator');
const { createTemporaryDirectory, runInChildProcess, waitUntil } = require('../support/helpers');
const { writeTemporaryFile } = require('../support/load');
const { parseInsertedRows, startMockTable } = require('../support/mock-table');

const TYPES = { id: 'bigint', note: 'varchar' };

test('invalid options are rejected before any request', async (t) => {
  const { client, server } = await startMockTable(t, TYPES);
  const invalidOptions = [
    { from: 5 },
    { format: 'xlsx' },
    { mode: 'merge' },
    { key: 'id' },
    { key: undefined, mode: 'upsert' },
    { key: [], mode: 'replace' },
    { key: '', mode: 'replace' },
    { key: null, mode: 'replace' },
    { csv: { dateFormat: 'HH:mm' } },
    { csv: { quote: "'" } },
    { create: { columns: { id: 'bigint) x, (SELECT 1' } } },
    { create: { columns: { id: 'array(decimal)' } } },
    { staging: { storage: {} } },
    { rows: [] },
  ];
  for (const options of invalidOptions) {
    const expected = { code: 'INVALID_OPTION', message: new RegExp(Object.keys(options)[0]) };
    await assert.rejects(client.load({ table: 't', from: 'a.csv', ...options }), expected);
  }
  assert.equal(server.requests.length, 0);
});

test('each kind of source loads the same rows', async (t) => {
  const { client, listInserts } = await startMockTable(t, TYPES);
  const text = 'id,note\n1,\n2,""\n';
  const file = writeTemporaryFile(t, 'a b.csv', text);
  const rows = [
    [1, null],
    [2, ''],
  ];
  const columns = createColumns(TYPES);
  const sourceClient = (await startMockCoordinator(t, [{ data: rows }], { columns })).createClient();
  const sources = [
    { from: pathToFileURL(file) },
    { from: [writeTemporaryFile(t, 'a.csv', 'id\n1'), writeTemporaryFile(t, 'b.ndjson', '{"note":"","id":2}')] },
    { from: Buffer.from(text), format: 'csv' },
    { from: fs.createReadStream(file, { highWaterMark: 3 }), format: 'csv' },
    { from: new Response(text).body, format: 'csv' },
    { from: rows, columns: ['id', 'note'] },
    { from: Readable.from([{ id: 1 }, { id: 2n, note: '' }]) },
    { from: await sourceClient.execute('SELECT') },
    { from: await sourceClient.execute('SELECT', { format: 'parquet' }) },
    { from: await sourceClient.execute('SELECT', { objectMode: true }) },
    { from: await sourceClient.execute('SELECT', { objectMode: true, parsers: { bigint: Number } }) },
  ];
  for (const source of sources) {
    assert.equal((await client.load({ table: 't', ...source })).rowCount, 2);
    assert.deepEqual(parseInsertedRows(listInserts().at(-1).body), rows);
  }
  assert.equal(listInserts().length, sources.length);
});

test('a source statement that is cancelled or destroyed fails the load', async (t) => {
  const { client, listInserts } = await startMockTable(t, TYPES);
  const columns = [{ name: 'note', type: 'varchar' }];
  const getDirectOptions = (statement) => ({ from: statement });
  const getPipedOptions = (statement) => ({
    from: statement.on('error', () => {}).pipe(new PassThrough()),
    format: 'csv',
  });
  for (const [method, getOptions] of [
    ['cancel', getDirectOptions],
    ['destroy', getDirectOptions],
    ['cancel', getPipedOptions],
  ]) {
    const source = await startMockCoordinator(t, (page) => (page === 1 ? { data: [['a']] } : {}), { columns });
    const statement = await source.createClient().execute('SELECT');
    const rejection = assert.rejects(client.load({ table: 't', ...getOptions(statement) }), { code: 'CANCELLED' });
    await waitUntil('the first rows', () => source.getRequests('GET').length > 2);
    await statement[method]();
    await rejection;
  }
  assert.deepEqual(listInserts(), []);
});

test('an upsert needs the same keys in each object, and a key that the source has', async (t) => {
  const { client } = await startMockTable(t, TYPES);
  const runUpsert = (from, options) => client.load({ table: 't', from, mode: 'upsert', key: 'id', ...options });
  const differingRows = [{ id: 1 }, { id: 2, note: 'a' }];
  for (const rows of [differingRows, differingRows.toReversed(), [differingRows[1], { id: 3, note: undefined }]])
    await assert.rejects(runUpsert(rows), { option: 'columns', message: /^row 2 / });
  for (const options of [{}, { columns: ['id', 'note'] }, { mode: 'replace' }])
    await assert.rejects(runUpsert([{ note: 'a' }], options), { option: 'key', message: /not in the source/ });
});

test('each file needs the key, and in an upsert the same columns as the others', async (t) => {
  const { client } = await startMockTable(t, TYPES);
  const loadPair = (text, options) => {
    const from = [writeTemporaryFile(t, 'a.csv', 'id,note\n1,a'), writeTemporaryFile(t, 'b.csv', text)];
    return client.load({ table: 't', from, key: 'id', ...options });
  };
  await assert.rejects(loadPair('note\nb', { mode: 'replace' }), { option: 'key', message: /b\.csv: the header/ });
  await assert.rejects(loadPair('id\n2', { mode: 'upsert', columns: ['id', 'note'] }), /b\.csv: the header .*"note"/);
});

test('a row whose only value is undefined is a row of NULLs', async (t) => {
  const { client, listInserts } = await startMockTable(t, TYPES);
  await client.load({ table: 't', from: [{ id: undefined }] });
  assert.match(listInserts()[0].body, /\("id", "note"\)/);
});

test('a write with an unknown outcome sets mayHaveCommitted', async (t) => {
  const { client, listInserts } = await startMockTable(t, TYPES, ({ page }, response) => {
    if (page === 2 && listInserts().length) return sendResponse(response, 500);
    return false;
  });
  await assert.rejects(client.load({ table: 't', from: [{ id: 1 }] }), { code: 'HTTP_500', mayHaveCommitted: true });
  assert.equal(listInserts().length, 1);
});

test('a timeout ends a stalled stream, and removes its temporary file', async (t) => {
  const { url } = await startMockTable(t, TYPES);
  const main = async ({ Client }, url) => {
    const from = new (require('node:stream').PassThrough)();
    from.write('id\n1\n');
    const { code } = await new Client(url)
      .load({ table: 't', from, format: 'csv', timeout: 1000 })
      .catch((error) => error);
    return [code, from.destroyed];
  };
  const directory = createTemporaryDirectory(t);
  const { value } = await runInChildProcess(main, url, { env: { TMPDIR: directory, TEMP: directory } });
  assert.deepEqual([value, fs.readdirSync(directory)], [['TIMEOUT', true], []]);
});
