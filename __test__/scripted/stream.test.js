// A statement as a Readable, against a mock coordinator.
const assert = require('node:assert/strict');
const { AsyncLocalStorage } = require('node:async_hooks');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { PassThrough, Writable } = require('node:stream');
const { buffer } = require('node:stream/consumers');
const { pipeline } = require('node:stream/promises');
const { test } = require('node:test');
const { assertAtLeast, assertExcludes, assertLessThan, assertTextEqual } = require('../support/assertions');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const {
  captureRejection,
  createRange,
  createTemporaryDirectory,
  observeStatement,
  readItems,
  readNumbers,
  readObjects,
  readText,
  runInChildProcess,
  sleep,
  waitUntil,
} = require('../support/helpers');

const TEXT_COLUMNS = [{ name: 's', type: 'varchar' }];
const FAILURE_PAGE = { error: { message: 'query failed', errorName: 'BROKEN' }, state: 'FAILED' };
const executeSelect = (server, options) => server.createClient().execute({ query: 'SELECT', ...options });

test('only a response without nextUri ends a result', async (t) => {
  const finishedPages = createNumberPages(1, 1, 1).map((page) => ({ ...page, state: 'FINISHED' }));
  assert.deepEqual(await readNumbers((await startMockCoordinator(t, finishedPages)).createClient()), [1, 2, 3]);
  assert.deepEqual(
    await readNumbers((await startMockCoordinator(t, createNumberPages(2, 0, 0, 3))).createClient()),
    createRange(5),
  );
});

test('a failure after rows emits an error and no success event', async (t) => {
  const { events, items, error } = await observeStatement(
    await executeSelect(await startMockCoordinator(t, [...createNumberPages(1, 1), FAILURE_PAGE])),
  );
  assert.deepEqual([items.join(''), error.code, events.at(-1)], ['"n"\n1\n2\n', 'BROKEN', 'error']);
  assertExcludes(events, 'success');
  const errorlessFailureServer = await startMockCoordinator(t, [...createNumberPages(1), { state: 'FAILED' }]);
  assert.equal((await captureRejection(readNumbers(errorlessFailureServer.createClient()))).code, 'QUERY_FAILED');
});

test('an error in the response to the POST rejects execute()', async (t) => {
  await assert.rejects(executeSelect(await startMockCoordinator(t, [], { post: FAILURE_PAGE })), {
    name: 'prestoError: code 200',
    message: 'query failed',
  });
});

test('nothing is polled before the first read', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const statement = await executeSelect(server);
  await sleep(100);
  assert.deepEqual([server.requests.length, statement.state, statement.columns], [1, null, null]);
  assert.deepEqual(await statement.toArray(), ['"n"\n', '1\n']);
});

test('polling backs off only after repeated empty pages', async (t) => {
  // If the client slept for pollInterval, this read would exceed the test timeout.
  assert.deepEqual(
    await readNumbers(
      (await startMockCoordinator(t, createNumberPages(0, 0, 0, 0, 1))).createClient({ pollInterval: 1e9 }),
    ),
    [1],
  );
  const emptyPageServer = await startMockCoordinator(t, () => ({}));
  await assert.rejects(readNumbers(emptyPageServer.createClient(), { timeout: 1000 }), { code: 'TIMEOUT' });
  assert.ok(emptyPageServer.requests.length < 40, `${emptyPageServer.requests.length} requests`);
});

test('every read method returns every row in order', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(5000, 1, 0, 9000, 20));
  const expected = createRange(14_021);
  const readers = {
    data: async (statement) => (await observeStatement(statement)).items,
    batches: async (statement) => {
      const rows = [];
      for await (const batch of statement.batches()) rows.push(...batch);
      return rows;
    },
    'a slow sink': async (statement) => {
      const rows = [];
      const writeRow = (row, _, callback) => {
        rows.push(row);
        if (rows.length % 1000 === 0) setTimeout(callback, 1);
        else callback();
      };
      await pipeline(statement, new Writable({ objectMode: true, highWaterMark: 2, write: writeRow }));
      return rows;
    },
    'a slow loop': async (statement) => {
      const rows = [];
      for await (const row of statement) {
        rows.push(row);
        if (rows.length % 777 === 0) await sleep(1);
      }
      return rows;
    },
    'many next() calls at once': async (statement) => {
      const iterator = statement[Symbol.asyncIterator]();
      return (await Promise.all(expected.map(() => iterator.next()))).map((step) => step.value);
    },
    'a loop beside a data listener': async (statement) => {
      const rows = [];
      for await (const row of statement.on('data', (emittedRow) => rows.push(emittedRow)).pause())
        assert.equal(row, rows.at(-1));
      return rows;
    },
  };
  for (const [name, readRows] of Object.entries(readers)) {
    const rows = await readRows(await executeSelect(server, { objectMode: true }));
    assert.deepEqual(
      rows.map((row) => row.n),
      expected,
      name,
    );
  }
});

test('CSV chunks are strings that end at a row boundary, for every consumer that can observe them', async (t) => {
  const pages = [{ data: createRange(30_000).map((n) => [`é😀\n${n}`]) }];
  const server = await startMockCoordinator(t, pages, { columns: TEXT_COLUMNS });
  const expected = await readText(server.createClient());
  const statement = await executeSelect(server);
  const chunks = [];
  const sink = statement.pipe(new PassThrough());
  const firstResult = await sink[Symbol.asyncIterator]().next();
  statement.on('data', (chunk) => chunks.push(chunk));
  assert.equal(Buffer.concat([firstResult.value, ...(await sink.toArray())]).toString(), expected);
  assertAtLeast(chunks.length, 1, 'chunk count');
  for (const chunk of chunks) assert.match(chunk.slice(-20), /\d"\n$/);
  assert.equal(statement.readableEncoding, 'utf8');

  for (const options of [{ decodeStrings: false }, { objectMode: true }]) {
    const requireStringChunk = (chunk, _, callback) =>
      callback(typeof chunk === 'string' ? null : new Error('not a string'));
    await pipeline(await executeSelect(server), new Writable({ ...options, write: requireStringChunk }));
  }
  const utf16Sink = (await executeSelect(server)).pipe(new PassThrough({ defaultEncoding: 'utf16le' }));
  assert.equal((await buffer(utf16Sink)).toString('utf16le'), expected);
  assert.equal(Buffer.concat(await readItems(server.createClient(), { encoding: null })).toString(), expected);
});

test('column names are never evaluated as code, with or without code generation', async (t) => {
  const names = ['"});process.exit(3);({"', '__proto__', 'constructor', '\u2028\\', '`${a}`', ''];
  const columns = names.map((name) => ({ name, type: 'row(__proto__ integer)' }));
  const server = await startMockCoordinator(t, [{ data: [names.map((_, index) => [index])] }], { columns });
  const main = async ({ Client }, url) => Object.entries((await new Client(url).query('SELECT')).rows[0]);
  for (const flags of [[], ['--disallow-code-generation-from-strings']]) {
    const { stdout } = await runInChildProcess(main, server.url, { flags });
    assert.equal(stdout.trim(), JSON.stringify(names.map((name, index) => [name, { ['__proto__']: index }])));
  }
});

test('a paused reader stops polling', async (t) => {
  const server = await startMockCoordinator(t, () => ({ data: [['x'.repeat(2 ** 20)]] }), { columns: TEXT_COLUMNS });
  const statement = await executeSelect(server);
  await once(statement, 'readable');
  await waitUntil('a heartbeat', () => server.getRequests('HEAD').length);
  assert.ok(server.getRequests('GET').length < 16, `${server.getRequests('GET').length} pages`);
  assert.equal(server.getRequests('HEAD')[0].page, server.getRequests('GET').at(-1).page);
  statement.destroy();
});

test('cancel() ends the stream with no error and no success', async (t) => {
  const server = await startMockCoordinator(t, (page) => ({ data: [[page]] }));
  const statement = await executeSelect(server, { objectMode: true });
  const observed = observeStatement(statement);
  await once(statement, 'data');
  await statement.cancel();
  const { events } = await observed;
  assert.deepEqual([events.at(-1), events.includes('success'), server.getRequests('DELETE').length], ['end', false, 1]);
});

test('the error from destroy(error) or from a throwing listener is emitted unchanged', async (t) => {
  const server = await startMockCoordinator(t, (page) => ({ data: [[page]] }));
  const userError = new Error('user error');
  const throwUserError = () => {
    throw userError;
  };
  for (const event of ['data', 'columns', 'state']) {
    assert.equal((await observeStatement((await executeSelect(server)).on(event, throwUserError))).error, userError);
  }
  const statement = await executeSelect(server);
  assert.equal((await observeStatement(statement.on('data', () => statement.destroy(userError)))).error, userError);
  await waitUntil('four cancels', () => server.getRequests('DELETE').length === 4);
});

test('ready() consumes nothing, and rejects with no error listener', async (t) => {
  const statement = await executeSelect(await startMockCoordinator(t, createNumberPages(0, 2, 1)));
  await statement.ready();
  assert.equal(statement.columns[0].name, 'n');
  assert.equal((await statement.toArray()).join(''), '"n"\n1\n2\n3\n');
  const emptyStatement = await executeSelect(await startMockCoordinator(t, createNumberPages(0)), { objectMode: true });
  await emptyStatement.ready();
  assert.deepEqual(await emptyStatement.toArray(), []);
  const failingStatement = await executeSelect(await startMockCoordinator(t, [{ state: 'FINISHING' }, FAILURE_PAGE]));
  await assert.rejects(failingStatement.ready(), { code: 'BROKEN' });
  assert.equal(failingStatement.destroyed, true);
});

test('each warning is emitted once', async (t) => {
  const [first, second] = ['a', 'b'].map((message) => ({ warningCode: { code: 1, name: 'W' }, message }));
  const statement = await executeSelect(
    await startMockCoordinator(t, [{ warnings: [first] }, { warnings: [first, second] }]),
  );
  const emittedWarnings = [];
  await statement.on('warning', (warning) => emittedWarnings.push(warning)).toArray();
  assert.deepEqual(
    [emittedWarnings, statement.warnings],
    [
      [first, second],
      [first, second],
    ],
  );
});

test("listeners and callbacks run in the caller's AsyncLocalStorage context", async (t) => {
  const storage = new AsyncLocalStorage();
  const server = await startMockCoordinator(t, createNumberPages(1, 1));
  const client = server.createClient({ headers: () => ({ 'x-context': storage.getStore() }) });
  const collectContexts = (name) =>
    storage.run(name, async () => {
      const statement = await client.execute({ query: name });
      const contexts = new Set();
      for (const event of ['state', 'columns', 'data', 'success', 'end'])
        statement.on(event, () => contexts.add(storage.getStore()));
      await once(statement, 'end');
      return [...contexts];
    });
  assert.deepEqual(await Promise.all(['a', 'b'].map(collectContexts)), [['a'], ['b']]);
  for (const { headers, body } of server.getRequests('POST')) assert.equal(headers['x-context'], body);
});

test('statements reuse one connection', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1, 1));
  const client = server.createClient();
  for (let index = 0; index < 10; index++) await readObjects(index % 2 ? client : client.with({ user: 'bob' }));
  assertLessThan(new Set(server.requests.map((request) => request.connection)).size, 3, 'connection count');
});

test('toArray() continues from the position that batches() reached', async (t) => {
  const statement = await executeSelect(await startMockCoordinator(t, createNumberPages(100, 100)), {
    objectMode: true,
  });
  await statement.ready();
  await sleep(50);
  const { value: firstBatch } = await statement.batches().next();
  assert.deepEqual(
    [...firstBatch, ...(await statement.toArray())].map((row) => row.n),
    createRange(200),
  );
});

test('a failure before any listener is attached is emitted to the first reader', async (t) => {
  const controller = new AbortController();
  const statement = await executeSelect(await startMockCoordinator(t, createNumberPages(1)), {
    signal: controller.signal,
  });
  controller.abort();
  await sleep(20);
  assert.equal((await observeStatement(statement)).error.name, 'AbortError');
});

test('a Buffer passed to a stream is never overwritten', async (t) => {
  const server = await startMockCoordinator(
    t,
    createNumberPages(...createRange(30).map((page) => 1 + ((page * 7919) % 5000))),
  );
  const expected = await readText(server.createClient());
  const directory = createTemporaryDirectory(t);
  const createFileStream = (name, options) => fs.createWriteStream(path.join(directory, name), options);

  const retainedBuffers = [];
  const writeAndRetainBuffer = (fd, buffer, ...rest) => {
    retainedBuffers.push(buffer);
    return fs.write(fd, buffer, ...rest);
  };
  await pipeline(
    await executeSelect(server),
    createFileStream('kept', { fs: { open: fs.open, close: fs.close, write: writeAndRetainBuffer } }),
  );
  assertAtLeast(retainedBuffers.length, 11, 'Buffer count');
  assertTextEqual(Buffer.concat(retainedBuffers).toString(), expected);

  const addDelay =
    (fsMethod) =>
    (...args) =>
      setTimeout(fsMethod, 3, ...args);
  const slowStream = createFileStream('slow', {
    highWaterMark: 1e6,
    fs: { ...fs, write: addDelay(fs.write), writev: addDelay(fs.writev) },
  });
  const statement = await executeSelect(server);
  const latin1Stream = createFileStream('latin1', { encoding: 'latin1' });
  statement.pipe(slowStream);
  statement.unpipe(statement.pipe(latin1Stream)).resume();
  await Promise.all([once(slowStream, 'close'), once(latin1Stream.end(), 'close')]);
  assertTextEqual(fs.readFileSync(slowStream.path, 'utf8'), expected);
});

test('next() immediately after return() or throw() reports done', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(100));
  for (const endIteration of [(iterator) => iterator.return(), (iterator) => iterator.throw(new Error('user error'))]) {
    const iterator = (await executeSelect(server, { objectMode: true }))[Symbol.asyncIterator]();
    await iterator.next();
    const [, nextResult] = await Promise.allSettled([endIteration(iterator), iterator.next()]);
    assert.deepEqual([nextResult.value, await iterator.next()], Array(2).fill({ done: true, value: undefined }));
  }
});

test('polling also backs off after pages with an empty data array', async (t) => {
  const server = await startMockCoordinator(t, () => ({ data: [] }));
  await assert.rejects(readNumbers(server.createClient(), { timeout: 500 }), { code: 'TIMEOUT' });
  assert.ok(server.requests.length < 40, `${server.requests.length} requests`);
});

test('interned strings stay correct when a column stops repeating its values', async (t) => {
  const getRepeatedText = (n) => (n % 11 ? ['', 'é\0"', 'a'.repeat(23), `${n % 7}`][n % 4] : null);
  const rows = createRange(40_000).map((n) => [
    getRepeatedText(n),
    n < 20_000 ? getRepeatedText(n) : `${n}`,
    n === 30_000 ? 'a'.repeat(24) : getRepeatedText(n),
  ]);
  const pages = createRange(8).map((page) => ({ data: rows.slice(5000 * (page - 1), 5000 * page) }));
  const server = await startMockCoordinator(t, pages, { columns: Array(3).fill(TEXT_COLUMNS[0]) });
  assert.deepEqual(await readItems(server.createClient(), { rowMode: 'array' }), rows);
});

test('a parser that throws ends the stream, although a server error is queued after its row', async (t) => {
  const server = await startMockCoordinator(t, [...createNumberPages(100, 100), FAILURE_PAGE]);
  const parsers = { bigint: (text) => (text === '150' ? assert.fail('user error') : Number(text)) };
  const statement = await executeSelect(server, { objectMode: true, parsers });
  await statement.ready();
  await waitUntil('the failure', () => server.requests.length === 4);
  await sleep(50);
  const rows = [];
  const writeRow = (row, _, callback) => {
    rows.push(row.n);
    setImmediate(callback);
  };
  await assert.rejects(pipeline(statement, new Writable({ objectMode: true, write: writeRow })));
  assertLessThan(rows.length, 150, 'row count');
});

test('after setEncoding has thrown, a chunk that the reader retains is not overwritten', async (t) => {
  const client = (await startMockCoordinator(t, createNumberPages(3, 3, 3))).createClient();
  const statement = await client.execute('SELECT');
  assert.throws(() => statement.setEncoding('unknown'), { code: 'ERR_UNKNOWN_ENCODING' });
  const chunks = [];
  statement.on('data', (chunk) => chunks.push(chunk));
  await once(statement, 'end');
  assert.equal(chunks.join(''), await readText(client));
});
