// Runs the programs in examples/. The tracing example is run by scripted/tracing.test.js.
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { pathToFileURL } = require('node:url');
const { assertIncludes } = require('../support/assertions');
const { sendResponse, startHttpServer, startMockCoordinator } = require('../support/coordinator');
const { createUniqueName, describeOnEngine } = require('../support/engines');
const { startFaultProxy } = require('../support/fault-proxy');
const { PACKAGE_ROOT, createTemporaryDirectory, runNode, waitUntil } = require('../support/helpers');

const getExamplePath = (name) => path.join(PACKAGE_ROOT, 'examples', `${name}.mjs`);

/** Starts an example that prints its port, and returns its origin. */
async function startExample(t, name, PRESTO_URL) {
  const env = { ...process.env, PRESTO_URL, PORT: 0, NO_COLOR: 1 };
  const child = spawn(process.execPath, [getExamplePath(name)], { env });
  t.after(() => child.kill());
  return `http://127.0.0.1:${parseInt(await once(child.stdout, 'data'))}`;
}

describeOnEngine('trino-476', 'the example', ({ url, port, client }) => {
  const runExample = (name, args = [], env) =>
    runNode([getExamplePath(name), ...args], { env: { PRESTO_URL: url, ...env } });
  const captureOutput = async (...args) => {
    const { status, stdout, stderr } = await runExample(...args);
    assert.deepEqual([status, stderr], [0, '']);
    return stdout;
  };
  const assertDownload = async (response) =>
    assert.deepEqual(
      [
        response.headers.get('content-disposition').replaceAll('"', ''),
        (await response.text()).trimEnd().split('\n').length,
      ],
      ['attachment; filename=orders.csv', 1 + 363],
    );

  test('download-express sends a file, reports a failure, and cancels the query when the browser disconnects', async (t) => {
    const startExampleServer = async (serverUrl) =>
      `${await startExample(t, 'download-express', serverUrl)}/orders.csv?status=P`;
    await assertDownload(await fetch(await startExampleServer(url)));
    assert.equal(
      (await fetch(await startExampleServer((await startMockCoordinator(t, [{ error: { message: 'no' } }])).url)))
        .status,
      502,
    );
    const queuedServer = await startMockCoordinator(t, () => ({ state: 'QUEUED' }));
    const controller = new AbortController();
    fetch(await startExampleServer(queuedServer.url), controller).catch(() => {});
    await waitUntil('a poll', () => queuedServer.getRequests('GET').length);
    controller.abort();
    await waitUntil('a cancel request', () => queuedServer.getRequests('DELETE').length);
  });

  test('sql-console lists, describes, runs as the end user with limits, and cancels', async (t) => {
    const origin = await startExample(t, 'sql-console', url);
    const sendRequest = async (route, body, signal) => {
      const headers = { 'X-Forwarded-User': 'bob', 'Content-Type': 'application/json' };
      const init = { headers, signal, method: body ? 'POST' : 'GET', body: body && JSON.stringify(body) };
      return (await fetch(origin + route, init)).json();
    };
    assert.equal((await fetch(`${origin}/catalogs`)).status, 401);
    assertIncludes(await sendRequest('/catalogs'), 'tpch');
    assertIncludes(await sendRequest('/catalogs/tpch'), 'tiny');
    assert.equal((await sendRequest('/catalogs/tpch/tiny')).length, 8);
    assert.equal((await sendRequest('/catalogs/tpch/tiny/region'))[0].name, 'regionkey');
    const query = 'SELECT current_user, orderkey, nan() FROM tpch.sf1000.orders WHERE orderkey > :key';
    assert.equal((await sendRequest('/describe', { query })).parameters[0].type, 'bigint');
    const { rows, truncated } = await sendRequest('/query', { query, params: { key: 0 } });
    assert.deepEqual(
      [rows.length, truncated, rows[0][0], typeof rows[0][1], rows[0][2]],
      [1000, true, 'bob', 'string', 'NaN'],
    );
    assert.equal((await sendRequest('/query', { query: 'DROP TABLE t' })).code, 'READ_ONLY');

    const slowQuery = `SELECT count(comment) ${createUniqueName()} FROM tpch.sf1000.lineitem`;
    const hasState = async (state) =>
      (await client.query('SELECT 1 FROM system.runtime.queries WHERE query = ? AND state = ?', [slowQuery, state]))
        .rows.length;
    const controller = new AbortController();
    sendRequest('/query', { query: slowQuery }, controller.signal).catch(() => {});
    await waitUntil('the query runs', () => hasState('RUNNING'));
    controller.abort();
    await waitUntil('the query is cancelled', () => hasState('FAILED'));
  });

  test('download-fetch sends a file', async () => {
    process.env.PRESTO_URL = url;
    const { GET } = await import(pathToFileURL(getExamplePath('download-fetch')));
    await assertDownload(await GET(new Request('http://app.invalid/orders?status=P')));
  });

  test('nightly-export replaces only the partition of the given day', async (t) => {
    const directory = createTemporaryDirectory(t);
    for (const day of ['1996-01-02', '1996-01-03', '1996-01-02'])
      await captureOutput('nightly-export', [directory, day]);
    assert.match(await captureOutput('nightly-export', [directory]), /0 rows to 0 files/);
    assert.deepEqual(
      fs.readdirSync(directory).map((day) => [day, fs.readdirSync(path.join(directory, day))]),
      [
        ['orderdate=1996-01-02', ['part-00000.parquet']],
        ['orderdate=1996-01-03', ['part-00000.parquet']],
      ],
    );
  });

  test('token-refresh continues after its first token expires', async (t) => {
    const provider = await startHttpServer(t, (request, response) =>
      sendResponse(response, 200, `{"access_token":"token${provider.requests.length}"}`),
    );
    const gateway = await startFaultProxy(t, port, 0, 0, ({ method, headers }, response) => {
      if (headers.authorization !== `Bearer token${method === 'POST' ? 1 : 2}`) return sendResponse(response, 401);
      headers['x-trino-user'] = 'alice';
      delete headers.authorization;
    });
    const env = { PRESTO_URL: gateway.url, TOKEN_URL: provider.url, CLIENT_ID: 'a', CLIENT_SECRET: 'b' };
    assert.deepEqual(
      [await captureOutput('token-refresh', [], env), provider.requests.length],
      ['[ { nations: 25 } ]\n', 2],
    );
  });

  test('unit-test passes', async () =>
    assert.match(await captureOutput('unit-test', [], { NODE_TEST_CONTEXT: undefined }), /pass 2/));

  test('paging returns each row once', async () => {
    const pages = (await captureOutput('paging'))
      .trimEnd()
      .split('\n')
      .map((line) => line.split(', '));
    assert.deepEqual([pages.map((page) => page.length), new Set(pages.flat()).size], [[10, 10, 5], 25]);
  });

  test('large-result writes Parquet on the engine', async (t) => {
    const table = `hive_local.shop.${createUniqueName()}`;
    await client.query('CREATE SCHEMA IF NOT EXISTS hive_local.shop');
    t.after(() => client.query(`DROP TABLE IF EXISTS ${table}`));
    const [, file] = /wrote 60175 rows to:\n(.*)/.exec(await captureOutput('large-result', [table]));
    assert.equal(fs.readFileSync(new URL(file)).toString('latin1', 0, 4), 'PAR1');
  });
});
