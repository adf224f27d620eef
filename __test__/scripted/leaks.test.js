// Unreferenced statements are released, and paused statements use bounded memory.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { createRange, observeStatement, runInChildProcess, waitUntil } = require('../support/helpers');

const WITH_GC = { flags: ['--expose-gc'] };
const createEndlessPage = (page) => ({ data: createRange(100).map(() => [page]) });

test('an unreferenced read is cancelled when it is garbage-collected', async (t) => {
  const interceptRequest = ({ url }, response) => {
    if (url !== '/deletes') return false;
    return response.end(String(server.getRequests('DELETE').length));
  };
  const server = await startMockCoordinator(t, createEndlessPage, { interceptRequest });
  const main = async ({ Client }, url) => {
    const client = new Client(url);
    const session = client.session();
    const { signal } = new AbortController();
    const discardStatement = async (runner, options, useStatement = (statement) => statement.ready()) => {
      await useStatement(await runner.execute({ query: 'SELECT', ...options }));
    };
    await discardStatement(client);
    await discardStatement(client, { signal, timeout: 1e6 });
    await discardStatement(client, { signal }, (statement) => statement.on('error', () => {}).ready());
    await discardStatement(session);
    await discardStatement(client, { query: 'EXECUTE q' }, () => {});
    await discardStatement(client, { objectMode: true }, (statement) => statement[Symbol.asyncIterator]().next());
    await new (class {
      async executeSelect() {
        this.statement = await client.execute({ query: 'SELECT' });
      }
    })().executeSelect();
    while ((await (await fetch(`${url}/deletes`)).json()) < 7) globalThis.gc();
    return (await session.execute({ query: 'SELECT' })).query_id && signal.aborted;
  };
  assert.deepEqual(await runInChildProcess(main, server.url, { ...WITH_GC, timeout: 20_000 }), {
    status: 0,
    stdout: 'false\n',
    stderr: '',
    value: false,
  });
});

test('a statement with only listeners, or with a stalled sink and a timeout, is not garbage-collected', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(...Array(20).fill(50)));
  const main = async ({ Client }, url) => {
    const { Writable, promises } = require('node:stream');
    const gcTimer = setInterval(globalThis.gc, 5);
    const executeSelect = (options) => new Client(url).execute({ query: 'SELECT', objectMode: true, ...options });
    const outcomes = await Promise.all([
      new Promise((resolve) =>
        executeSelect().then((statement) => {
          statement.on('end', () => resolve('end')).resume();
        }),
      ),
      promises
        .pipeline(await executeSelect({ timeout: 1000 }), new Writable({ objectMode: true, write() {} }))
        .catch((error) => error.code),
    ]);
    clearInterval(gcTimer);
    return outcomes;
  };
  assert.deepEqual((await runInChildProcess(main, server.url, { ...WITH_GC, timeout: 20_000 })).value, [
    'end',
    'TIMEOUT',
  ]);
});

test('progress events are coalesced for a paused reader, and no state change or warning is lost', async (t) => {
  const createWarning = (page) => ({ warningCode: { code: 1, name: 'W' }, message: `page ${page}` });
  const createPage = (page) => ({
    ...(page === 1 && createNumberPages(100)[0]),
    state: page < 150 ? 'RUNNING' : page < 300 ? 'FINISHING' : 'FINISHED',
    warnings: [createWarning(page)],
    last: page === 300,
  });
  const server = await startMockCoordinator(t, createPage);
  const statement = await server.createClient({ pollInterval: 1 }).execute({ query: 'SELECT', objectMode: true });
  await statement.ready();
  await waitUntil('the last page', () => server.getRequests('GET').length === 300);
  const { events } = await observeStatement(statement);
  assert.ok(events.length < 40, `${events.length} events`);
  assert.deepEqual(
    events.filter((event) => event.startsWith('state_change')),
    ['state_change FINISHING', 'state_change FINISHED'],
  );
  assert.deepEqual(statement.warnings, createRange(300).map(createWarning));
});

test('a chain of 15,000 derived clients uses bounded memory and closes with its root', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const main = async ({ Client }, url) => {
    const root = new Client({ url, headers: () => ({ 'x-root': 'kept' }) });
    let client = root;
    for (let count = 0; count < 15_000; count++) client = client.with({ user: `user${count}` });
    await client.ping();
    await root.close();
    return [await client.ping().catch((error) => error.code), globalThis.getPeakMegabytes()];
  };
  const [code, megabytes] = (await runInChildProcess(main, server.url)).value;
  assert.deepEqual([code, server.requests[0].headers['x-root']], ['CLIENT_CLOSED', 'kept']);
  assert.ok(megabytes < 250, `${megabytes} MB`);
});

test('close() leaves no async resource for a test runner to report as an open handle', async (t) => {
  const server = await startMockCoordinator(t, createEndlessPage);
  const main = async ({ Client }, url) => {
    const openResources = new Map();
    const recordResource = (id, type) => {
      if (/threadsafe|presto/.test(type)) openResources.set(id, type);
    };
    require('node:async_hooks')
      .createHook({ init: recordResource, destroy: (id) => openResources.delete(id) })
      .enable();
    const client = new Client(url);
    globalThis.retainedStatement = await client.execute({ query: 'SELECT' });
    const activeResourceCount = openResources.size;
    await client.close();
    await require('node:timers/promises').setTimeout(30);
    return [activeResourceCount, [...openResources.values()], process.listenerCount('exit')];
  };
  assert.deepEqual((await runInChildProcess(main, server.url)).value, [2, [], 0]);
});
