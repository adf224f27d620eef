// The addon does not crash or hang its host process. Each case runs in a child process.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { runInChildProcess, sleep } = require('../support/helpers');
const { createNonFinalPage } = require('../support/infinite-pages');

test('process.exit() or a throwing listener during a read exits and cancels the query', async (t) => {
  const server = await startMockCoordinator(t, createNonFinalPage);
  const main = async ({ Client }, { url, action }) => {
    (await new Client(url).execute({ query: 'SELECT' })).on('data', () => eval(action));
  };
  assert.equal((await runInChildProcess(main, { url: server.url, action: 'process.exit(7)' })).status, 7);
  const { status, stderr } = await runInChildProcess(main, {
    url: server.url,
    action: 'throw new Error("from the listener")',
  });
  assert.deepEqual([status, server.getRequests('DELETE').length], [1, 2]);
  assert.match(stderr, /from the listener/);
});

test('the process waits for a pending read, for ready() and for a cancel', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1, 100, 1), {
    interceptRequest: () => sleep(200, false),
  });
  const main = async ({ Client }, url) => {
    const executeSelect = () => new Client(url).execute({ query: 'SELECT', objectMode: true });
    const cancelled = await executeSelect();
    await cancelled.ready();
    await cancelled.cancel();
    let lastValue = 0;
    for await (const row of await executeSelect()) lastValue = row.n;
    return lastValue;
  };
  assert.equal((await runInChildProcess(main, server.url)).value, 102);
});
