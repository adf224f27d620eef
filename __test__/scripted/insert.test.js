// `insert` with cancellation, failures and a gateway that limits the request size.
const assert = require('node:assert/strict');
const { PassThrough, Readable } = require('node:stream');
const { test } = require('node:test');
const { sendResponse, startMockCoordinator } = require('../support/coordinator');
const { captureRejection, createRange, runInChildProcess, sleep, waitUntil } = require('../support/helpers');
const { parseInsertedRows, startMockTable } = require('../support/mock-table');

const parseInsertedValues = (statement) => parseInsertedRows(statement).flat();
const createNoteRows = (rowCount, length) => createRange(rowCount).map((n) => ({ note: String(n).padEnd(length) }));

const startNoteTable = (t, interceptRequest) => startMockTable(t, { note: 'varchar' }, interceptRequest);

test('an unparsed byte stream is rejected with an error that names the cause', async (t) => {
  const { client, listInserts } = await startNoteTable(t);
  const rows = new PassThrough().end('note\nopened\n');
  await assert.rejects(client.insert({ table: 't', rows }), {
    message: /^row 1 is binary data; .* parsed/,
    rowCount: 0,
  });
  assert.deepEqual(listInserts(), []);
});

test('invalid options are rejected, with rowCount 0', async (t) => {
  const { client, server } = await startNoteTable(t);
  const invalidOptions = [
    { table: 'a.' },
    { table: 'a b' },
    { table: 'a.b.c.d' },
    { rows: 'text' },
    { rows: {} },
    { columns: [] },
    { json: true },
    { query: 'x' },
  ];
  for (const options of invalidOptions) {
    const expected = { code: 'INVALID_OPTION', message: new RegExp(Object.keys(options)[0]), rowCount: 0 };
    await assert.rejects(client.insert({ table: 't', rows: [], ...options }), expected);
  }
  assert.equal(server.requests.length, 0);
  await client.insert({ table: 'my-catalog. "a.""b" .t;--', rows: [] });
  assert.equal(server.requests[0].body.trim(), 'DESCRIBE  "my-catalog"."a.""b"."t;--"');
});

test('a signal, a timeout or close() stops the insert and destroys a stalled source', async (t) => {
  const stopCases = {
    ABORT_ERR: (runner, options) => runner.insert({ ...options, signal: AbortSignal.timeout(300) }),
    TIMEOUT: (runner, options) => runner.with({ statementTimeout: 300 }).insert(options),
    CLIENT_CLOSED: (runner, options) => Promise.all([runner.insert(options), sleep(300).then(() => runner.close())]),
    SESSION_CLOSED: (runner, options) => stopCases.CLIENT_CLOSED(runner.session(), options),
  };
  for (const [code, runStoppedInsert] of Object.entries(stopCases)) {
    const { client, listInserts } = await startNoteTable(t);
    const rows = new PassThrough({ objectMode: true });
    rows.write({ note: 'a' });
    await assert.rejects(runStoppedInsert(client, { table: 't', rows }), { code, rowCount: 0 });
    assert.deepEqual([rows.destroyed, listInserts()], [true, []]);
  }
});

test('a batch that commits during an abort is counted, and the insert succeeds if it is the last', async (t) => {
  for (const [rowCount, expected] of [
    [1, { rowCount: 1 }],
    [3, { rowCount: 1, code: 'ABORT_ERR', mayHaveCommitted: undefined }],
  ]) {
    const controller = new AbortController();
    const abortDuringCommit = async ({ page }) => {
      if (page !== 2) return;
      await sleep(50);
      controller.abort();
      await sleep(50);
    };
    const { client, listInserts } = await startNoteTable(t, abortDuringCommit);
    const outcome = await client
      .insert({ table: 't', rows: createNoteRows(rowCount, 600_000), signal: controller.signal })
      .catch((error) => error);
    assert.deepEqual(
      Object.keys(expected).map((key) => outcome[key]),
      Object.values(expected),
    );
    assert.equal(listInserts().length, 1);
  }
});

test('a batch with an unknown outcome is not counted, and sets mayHaveCommitted', async (t) => {
  const { client, listInserts } = await startNoteTable(t, ({ page }, response) => {
    if (page === 2 && listInserts().length === 2) return sendResponse(response, 500);
    return false;
  });
  const error = await captureRejection(client.insert({ table: 't', rows: createNoteRows(3, 600_000) }));
  assert.deepEqual(
    [error.code, error.rowCount, error.mayHaveCommitted, listInserts().length],
    ['HTTP_500', 1, true, 2],
  );
});

test('batches shrink until a gateway accepts them, and each row is sent once, in order', async (t) => {
  const { client, listInserts } = await startNoteTable(t, ({ body }, response) => {
    if (body.length > 100_000) return sendResponse(response, 413);
    return false;
  });
  const rows = createNoteRows(2500, 1000);
  assert.deepEqual(await client.insert({ table: 't', rows }), { rowCount: 2500 });
  const acceptedInserts = listInserts().filter(({ body }) => body.length <= 100_000);
  assert.deepEqual(
    acceptedInserts.flatMap(({ body }) => parseInsertedValues(body)),
    rows.map(({ note }) => note),
  );
  assert.equal(listInserts().length - acceptedInserts.length, 4);
});

test('batchSize limits the rows of a statement', async (t) => {
  const { client, listInserts } = await startNoteTable(t);
  await client.insert({ table: 't', rows: createNoteRows(5, 1), batchSize: 2 });
  assert.deepEqual(
    listInserts().map(({ body }) => parseInsertedValues(body).join('')),
    ['12', '34', '5'],
  );
});

test('a full batch is sent without waiting for more rows', async (t) => {
  const { client, listInserts } = await startNoteTable(t);
  const rows = new PassThrough({ objectMode: true });
  const pendingInsert = client.insert({ table: 't', rows, batchSize: 2 });
  for (const row of createNoteRows(2, 1)) rows.write(row);
  await waitUntil('a batch', () => listInserts().length);
  rows.end();
  assert.deepEqual(await pendingInsert, { rowCount: 2 });
});

test('a json column takes the result of toJSON, even for a circular object', async (t) => {
  const { url, listInserts } = await startMockTable(t, { doc: 'json' });
  const main = async ({ Client }, url) => {
    class TreeNode {
      children = [];
      toJSON = () => ({ size: this.children.length });
    }
    const root = new TreeNode();
    root.children.push(...[1, 2].map(() => Object.assign(new TreeNode(), { parent: root })));
    const list = Object.assign([1], { toJSON: () => 'list' });
    await new Client(url).insert({ table: 't', rows: [{ doc: root }, { doc: { bytes: Buffer.of(7), list } }] });
  };
  await runInChildProcess(main, url, { timeout: 20_000 });
  assert.deepEqual(parseInsertedValues(listInserts()[0].body), [
    '{"size":2}',
    '{"bytes":{"type":"Buffer","data":[7]},"list":"list"}',
  ]);
});

test('insert() reads only one batch ahead of the server, and its session stays busy', async (t) => {
  let generatedRowCount = 0;
  let isCommitBlocked = true;
  const { client, listInserts } = await startNoteTable(t, ({ page }) => {
    if (page !== 2) return false;
    return waitUntil('release', () => !isCommitBlocked);
  });
  function* generateRows() {
    while (generatedRowCount < 50) {
      generatedRowCount++;
      yield { note: 'x'.repeat(99_000) };
    }
  }
  const session = client.session();
  const pendingInsert = session.insert({ table: 't', rows: generateRows() });
  await waitUntil('a batch', () => listInserts().length);
  await sleep(100);
  await assert.rejects(session.query('SELECT 1'), { code: 'SESSION_BUSY' });
  assert.equal(generatedRowCount, 21);
  isCommitBlocked = false;
  assert.deepEqual(await pendingInsert, { rowCount: 50 });
});

test('a batch is not resent after a 413 if the server has already accepted it', async (t) => {
  const { client, listInserts } = await startNoteTable(t, ({ page }, response) => {
    if (page === 2 && listInserts().length === 1) return sendResponse(response, 413);
    return false;
  });
  await assert.rejects(client.insert({ table: 't', rows: createNoteRows(4, 1) }), {
    code: 'HTTP_413',
    mayHaveCommitted: true,
  });
  assert.equal(listInserts().length, 1);
});

test('onProgress is not awaited, and getters are read as columns', { timeout: 20_000 }, async (t) => {
  const { client, listInserts } = await startNoteTable(t);
  class Event {
    get note() {
      return 'got';
    }
  }
  await client.insert({ table: 't', rows: [new Event()], onProgress: () => new Promise(() => {}) });
  assert.deepEqual(parseInsertedValues(listInserts()[0].body), ['got']);
});

test('a timeout settles an insert whose source stalls and holds no handle', async (t) => {
  const { url } = await startNoteTable(t);
  const main = ({ Client }, url) => {
    const rows = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
    return new Client(url).insert({ table: 't', rows, timeout: 1000 }).catch((error) => error.code);
  };
  assert.equal((await runInChildProcess(main, url)).value, 'TIMEOUT');
});

const SOURCE_WRAPPERS = {
  'a statement': (statement) => statement,
  'a mapped statement': (statement) => statement.map((row) => row).filter(Boolean),
  'Readable.from of a statement': (statement) => Readable.from(statement),
  'a piped statement': (statement) =>
    statement.pipe(new PassThrough({ objectMode: true })).pipe(new PassThrough({ objectMode: true })),
  'a generator over a statement': async function* (statement) {
    yield* statement;
  },
};
for (const [name, wrapStatement] of Object.entries(SOURCE_WRAPPERS)) {
  test(`${name} that is cancelled fails the insert`, async (t) => {
    const { client, server, listInserts } = await startNoteTable(t);
    const createPage = (page) => (page === 1 ? { data: [['a']] } : {});
    const source = await startMockCoordinator(t, createPage, { columns: [{ name: 'note', type: 'varchar' }] });
    const statement = await source.createClient().execute('SELECT', { objectMode: true });
    const rejection = assert.rejects(client.insert({ table: 't', rows: wrapStatement(statement) }), {
      code: 'CANCELLED',
      rowCount: 0,
    });
    await waitUntil('the first rows', () => server.requests.length > 1 && source.getRequests('GET').length > 2);
    await statement.cancel();
    await rejection;
    assert.deepEqual(listInserts(), []);
  });
}

test('CommitStateUnknownException sets mayHaveCommitted', async (t) => {
  for (const [type, mayHaveCommitted] of [
    ['org.apache.iceberg.exceptions.CommitStateUnknownException', true],
    ['org.apache.iceberg.exceptions.CommitFailedException', undefined],
  ]) {
    const failureInfo = { type: 'io.trino.spi.TrinoException', cause: { type } };
    const error = { message: 'Failed to commit', errorName: 'ICEBERG_COMMIT_ERROR', failureInfo };
    const body = JSON.stringify({ id: 'q', stats: { state: 'FAILED' }, error });
    const { client } = await startNoteTable(t, ({ page }, response) => {
      if (page !== 2) return false;
      return sendResponse(response, 200, body);
    });
    const failure = await captureRejection(client.insert({ table: 't', rows: createNoteRows(1, 1) }));
    assert.deepEqual([failure.code, failure.mayHaveCommitted], ['ICEBERG_COMMIT_ERROR', mayHaveCommitted]);
  }
});
