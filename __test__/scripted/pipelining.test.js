// `pipelining`, on a mock coordinator that drops a page when the next one is requested, as the engines do.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { Writable } = require('node:stream');
const { test } = require('node:test');
const { createNumberPages, sendResponse, startMockCoordinator } = require('../support/coordinator');
const {
  captureRejection,
  createRange,
  createTemporaryDirectory,
  readNumbers,
  runInChildProcess,
  sleep,
  waitUntil,
} = require('../support/helpers');

const PAGE_ROW_COUNT = 15_000;
const PAGES = [...createNumberPages(...Array(4).fill(PAGE_ROW_COUNT)), {}];
const EXPECTED_NUMBERS = createRange(4 * PAGE_ROW_COUNT);
const DELAYED_PAGE = 2;
const COOKIE = 'route=1';
/** The delay before the rest of `DELAYED_PAGE` is sent, if no overlapping request is expected. */
const SERIAL_DELAY_MS = 150;

/**
 * Sends half of `DELAYED_PAGE`, and waits for the request for the next page. If that comes, it calls
 * `finishPage(response, rest)`. Otherwise it sends the rest.
 */
async function startCoordinator(
  t,
  { delayMs, finishPage = (response, rest) => response.end(rest), rejectsOverlap, post },
) {
  let latestPage = 0;
  let nextRequest;
  let overlapCount = 0;
  const interceptRequest = async (request, response, body) => {
    if (request.method === 'DELETE') return false;
    if (request.page > 0 && request.page < latestPage) return sendResponse(response, 410);
    latestPage = request.page;
    if (request.page === DELAYED_PAGE + 1 && nextRequest) {
      nextRequest.resolve(true);
      if (rejectsOverlap) return sendResponse(response, 409);
    }
    if (request.page !== DELAYED_PAGE || request.method !== 'GET') return false;
    response.writeHead(200, { 'Content-Type': 'application/json', 'Set-Cookie': `${COOKIE}; Path=/` });
    response.write(body.slice(0, 50_000));
    nextRequest = Promise.withResolvers();
    const timeout = sleep(overlapCount ? SERIAL_DELAY_MS : delayMs, false, { ref: false });
    const isOverlapped = await Promise.race([nextRequest.promise, timeout]);
    nextRequest = undefined;
    if (isOverlapped) {
      overlapCount++;
      finishPage(response, body.slice(50_000));
    } else {
      response.end(body.slice(50_000));
    }
    return true;
  };
  const server = await startMockCoordinator(t, PAGES, { interceptRequest, post });
  return { ...server, getOverlapCount: () => overlapCount };
}

const startPipelinedCoordinator = (t, options) => startCoordinator(t, { delayMs: 20_000, ...options });
const resetResponse = (response) => response.destroy();
const queryNumbers = async (runner, options) => (await runner.query('SELECT', options)).rows.map(({ n }) => n);

async function exportNumbers(t, client) {
  const directory = createTemporaryDirectory(t);
  const { files } = await client.export({
    query: 'SELECT',
    to: `${directory}/{}.txt`,
    format: 'hive',
    maxFileSize: 30_000,
  });
  assert.equal(fs.readdirSync(directory).length, files.length);
  return files.flatMap(({ name }) => fs.readFileSync(name, 'utf8').trimEnd().split('\n').map(Number));
}

test('query, a staged export and pipelining: true request the next page early', async (t) => {
  for (const readResult of [
    queryNumbers,
    (client) => exportNumbers(t, client),
    (client) => readNumbers(client, { pipelining: true }),
  ]) {
    const server = await startPipelinedCoordinator(t);
    assert.deepEqual(await readResult(server.createClient()), EXPECTED_NUMBERS);
    assert.deepEqual([server.getOverlapCount(), server.getRequests('GET').length], [1, PAGES.length]);
  }
});

test('the early request sends the cookie of the page that is still arriving', async (t) => {
  const server = await startPipelinedCoordinator(t);
  await queryNumbers(server.createClient());
  assert.equal(server.getRequests('GET').find(({ page }) => page === DELAYED_PAGE + 1).headers.cookie, COOKIE);
});

const createNullSink = () => new Writable({ write: (chunk, encoding, callback) => callback() });
const SERIAL_CASES = {
  'a stream': (client) => readNumbers(client),
  'an export that is not staged': (client) =>
    client.export({ query: 'SELECT', to: { name: 'a.csv', open: createNullSink } }),
  'pipelining: false': (client) => queryNumbers(client, { pipelining: false }),
  'spooling: true': (client) => queryNumbers(client, { spooling: true }),
  'retryTimeout: 0': (client) => queryNumbers(client.with({ retryTimeout: 0 })),
  'a write': (client) => client.query('INSERT INTO t SELECT 1', { pipelining: true }),
  'a transaction': async (client) => {
    const session = client.session();
    await session.query('START TRANSACTION');
    await queryNumbers(session);
  },
};
for (const [name, runStatement] of Object.entries(SERIAL_CASES)) {
  test(`${name} requests one page at a time`, async (t) => {
    const post = name === 'a transaction' ? { headers: { 'X-Trino-Started-Transaction-Id': 'id' } } : {};
    const server = await startCoordinator(t, { delayMs: SERIAL_DELAY_MS, post });
    await runStatement(server.createClient());
    assert.equal(server.getOverlapCount(), 0);
  });
}

test('a read that has run for too long requests one page at a time', async (t) => {
  const server = await startCoordinator(t, { delayMs: SERIAL_DELAY_MS });
  const main = async ({ Client }, url) => (await new Client(url).query('SELECT')).rows.length;
  const env = { PRESTO_STREAM_TEST_TIMEOUTS: JSON.stringify({ autoPipeliningMs: 0 }) };
  const { value } = await runInChildProcess(main, server.url, { env });
  assert.deepEqual([value, server.getOverlapCount()], [EXPECTED_NUMBERS.length, 0]);
});

const LOSS_CASES = {
  'a reset during a page': { finishPage: resetResponse },
  'a page that ends before its stats': {
    finishPage: (response, rest) => response.end(rest.replace(/,\[\d+]],"stats".*/, ']}')),
  },
};
for (const [name, fault] of Object.entries(LOSS_CASES)) {
  test(`after ${name}, the read is cancelled and runs once more, and the client stops pipelining`, async (t) => {
    for (const readResult of [queryNumbers, (client) => exportNumbers(t, client)]) {
      const server = await startPipelinedCoordinator(t, fault);
      const client = server.createClient();
      assert.deepEqual(await readResult(client), EXPECTED_NUMBERS);
      assert.deepEqual(await readResult(client), EXPECTED_NUMBERS);
      const counts = [server.getOverlapCount(), server.getRequests('POST').length, server.getRequests('DELETE').length];
      assert.deepEqual(counts, [1, 3, 1]);
    }
  });
}

test('a rejected early request is repeated, and the client stops pipelining', async (t) => {
  const server = await startPipelinedCoordinator(t, { rejectsOverlap: true });
  const client = server.createClient();
  assert.deepEqual(await readNumbers(client, { pipelining: true }), EXPECTED_NUMBERS);
  assert.deepEqual(await queryNumbers(client), EXPECTED_NUMBERS);
  assert.deepEqual([server.getOverlapCount(), server.getRequests('POST').length], [1, 2]);
});

test('if a page is lost in an outage, the read runs again afterwards, and the first query is cancelled', async (t) => {
  const finishPage = async () => {
    server.httpServer.close().closeAllConnections();
    // Longer than the retries of a cancel.
    await sleep(4500);
    server.httpServer.listen(server.port, '127.0.0.1');
  };
  const server = await startPipelinedCoordinator(t, { finishPage });
  assert.deepEqual(await queryNumbers(server.createClient()), EXPECTED_NUMBERS);
  assert.deepEqual([server.getRequests('POST').length, server.getRequests('DELETE').length], [2, 1]);
});

test('a stream that loses a page emits the earlier rows, then an error that names the option', async (t) => {
  const server = await startPipelinedCoordinator(t, { finishPage: resetResponse });
  const statement = await server.createClient({ pipelining: true }).execute('SELECT', { objectMode: true });
  const numbers = [];
  const error = await captureRejection(statement.forEach(({ n }) => numbers.push(n)));
  assert.deepEqual(numbers, EXPECTED_NUMBERS.slice(0, PAGE_ROW_COUNT));
  assert.deepEqual([error.code, error.option], ['ECONNRESET', 'pipelining']);
  assert.match(error.message, /a page was lost.*set pipelining: false/);
  await waitUntil('the query is cancelled', () => server.getRequests('DELETE').length === 1);
});

test('the heartbeats of a paused stream use the latest page', async (t) => {
  let latestPage = 0;
  const heartbeat = Promise.withResolvers();
  const interceptRequest = async ({ method, page }, response, body) => {
    if (method === 'HEAD') heartbeat.resolve([page, latestPage]);
    if (method !== 'GET') return false;
    latestPage = page;
    response.writeHead(200, { 'Content-Type': 'application/json' }).write(body.slice(0, 50_000));
    await sleep(20);
    response.end(body.slice(50_000));
    return true;
  };
  const [page] = createNumberPages(50_000);
  const server = await startMockCoordinator(t, () => page, { interceptRequest });
  const statement = await server.createClient().execute('SELECT', { pipelining: true });
  await statement.ready();
  const [heartbeatPage, expectedPage] = await heartbeat.promise;
  assert.equal(heartbeatPage, expectedPage);
  statement.destroy();
});
