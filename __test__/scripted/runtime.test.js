// The client under Node's test timers and permission model, and at high concurrency.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertLessThan } = require('../support/assertions');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { readDirectoryContents } = require('../support/export-helpers');
const { startMockTable } = require('../support/mock-table');
const { PACKAGE_ROOT, createRange, createTemporaryDirectory, runInChildProcess } = require('../support/helpers');

test('a large read and an insert finish under mock.timers', async (t) => {
  const source = await startMockCoordinator(t, createNumberPages(...Array(10).fill(6000)));
  const target = await startMockTable(t, { n: 'bigint' });
  const main = async ({ Client }, [sourceUrl, targetUrl]) => {
    require('node:test').mock.timers.enable();
    const { rows } = await new Client(sourceUrl).query('SELECT');
    return new Client(targetUrl).insert({ table: 't', rows });
  };
  const { value } = await runInChildProcess(main, [source.url, target.url], { timeout: 30_000 });
  assert.deepEqual(value, { rowCount: 60_000 });
});

test('a local export works under --permission', async (t) => {
  const { url } = await startMockCoordinator(t, createNumberPages(1));
  const directory = createTemporaryDirectory(t);
  const main = async ({ Client }, { url, directory }) => {
    const client = new Client({ url, user: 'alice' });
    for (const name of ['a.csv', 'b{}.csv', 'b{}.csv'])
      await client.export({ query: 'SELECT', to: `${directory}/${name}`, overwrite: true });
  };
  const readFlags = [PACKAGE_ROOT, directory].map((path) => `--allow-fs-read=${path}`);
  const flags = ['--permission', '--allow-addons', '--no-warnings', ...readFlags, `--allow-fs-write=${directory}`];
  const { stderr } = await runInChildProcess(main, { url, directory }, { flags });
  assert.equal(stderr, '');
  assert.deepEqual(readDirectoryContents(directory), { 'a.csv': '"n"\n1\n', 'b0.csv': '"n"\n1\n' });
});

test('300 concurrent statements reuse their connections', async (t) => {
  const concurrency = 300;
  // Each round needs all connections at once, because the server responds only when it has every POST.
  let barrier = Promise.withResolvers();
  const interceptRequest = ({ method }) => {
    if (method !== 'POST') return false;
    const { promise, resolve } = barrier;
    if (server.getRequests('POST').length % concurrency === 0) {
      barrier = Promise.withResolvers();
      resolve();
    }
    return promise;
  };
  const server = await startMockCoordinator(t, createNumberPages(1), { interceptRequest });
  const client = server.createClient();
  for (let round = 0; round < 4; round++) await Promise.all(createRange(concurrency).map(() => client.query('SELECT')));
  assertLessThan(
    new Set(server.requests.map(({ connection }) => connection)).size,
    2 * concurrency,
    'connection count',
  );
});
