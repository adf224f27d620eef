// A write runs once, and its outcome is reported accurately. These faults cannot be induced in real engines.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const { Agent } = require('node:http');
const net = require('node:net');
const { test } = require('node:test');
const { findFreePort } = require('../../scripts/engines');
const { Client } = require('../..');
const { assertIncludes } = require('../support/assertions');
const { getCertificates } = require('../support/certificates');
const {
  UPDATE_COUNT_PAGE,
  createNumberPages,
  injectFault,
  listenOnFreePort,
  sendResponse,
  startMockCoordinator,
} = require('../support/coordinator');
const { captureRejection, observeStatement, runInChildProcess, sleep, waitUntil } = require('../support/helpers');
const { startTransactionCoordinator } = require('../support/transactions');

const INSERT = { query: 'INSERT INTO t VALUES 1' };
const COMMIT_FAILURE_PAGE = { error: { message: 'no commit', errorName: 'CONFLICT' }, state: 'FAILED' };
const UNKNOWN_OUTCOME_ERROR = { mayHaveCommitted: true, message: /may have committed/ };
const createRunningPage = () => ({});
const delayPage = (page) => ({
  interceptRequest: (request) => {
    if (request.page !== page) return false;
    return sleep(200, false);
  },
});

test('a statement classified as a write starts without a reader, and a read does not', async (t) => {
  const reads = [
    'SELECT 1',
    ' /* INSERT */ -- x\nwith a',
    'VALUES 1',
    'TABLE t',
    'SHOW X',
    'DESCRIBE t',
    'desc t',
    '(SELECT 1)',
    'EXPLAIN INSERT',
  ];
  const writes = ['INSERT', '-- SELECT\ndelete', 'EXPLAIN /**/ analyze INSERT', 'EXECUTE q', 'CALL p()', 'SELECTED'];
  const isStartedWithoutReader = async (query) => {
    const server = await startMockCoordinator(t, [{}]);
    const client = server.createClient();
    await client.execute({ query });
    await client.close();
    return server.getRequests('GET').length > 0;
  };
  for (const query of [...reads, ...writes])
    assert.equal(await isStartedWithoutReader(query), writes.includes(query), query);
});

test('the events of an unread write are buffered until it has a reader', async (t) => {
  const server = await startMockCoordinator(t, [{ state: 'PLANNING', columns: undefined }, UPDATE_COUNT_PAGE, {}]);
  const immediateResult = await observeStatement(await server.createClient().execute(INSERT));
  const unreadStatement = await server.createClient().execute(INSERT);
  await waitUntil('the last page of the unread write', () => server.getRequests('GET').length === 6);
  await sleep(50);
  assert.deepEqual(await observeStatement(unreadStatement), immediateResult);
  assert.deepEqual(immediateResult.events.slice(-2), ['success', 'end']);
});

test('the process waits for an unread write, unless the statement returns rows', async (t) => {
  const main = async ({ Client }, url) => {
    await new Client(url).execute({ query: 'EXECUTE q' });
  };
  const writeServer = await startMockCoordinator(t, [{}, UPDATE_COUNT_PAGE, {}], delayPage(1));
  const singleRowServer = await startMockCoordinator(t, [...createNumberPages(1), {}, {}], delayPage(2));
  const readServer = await startMockCoordinator(t, (page) => (page === 1 ? createNumberPages(2)[0] : {}));
  for (const [server, expectedDeleteCount] of [
    [writeServer, 0],
    [singleRowServer, 0],
    [readServer, 1],
  ]) {
    const { status, stderr } = await runInChildProcess(main, server.url);
    assert.deepEqual([status, stderr, server.getRequests('DELETE').length], [0, '', expectedDeleteCount]);
  }
  assert.deepEqual([writeServer.requests.at(-1).page, singleRowServer.requests.at(-1).page], [3, 3]);
});

test('an unhandled write failure emits one warning, and a handled failure emits none', async (t) => {
  const server = await startMockCoordinator(t, [UPDATE_COUNT_PAGE, COMMIT_FAILURE_PAGE], delayPage(2));
  const main = async ({ Client }, { url, code }) => {
    const client = new Client(url);
    const query = 'INSERT';
    const sleep = require('node:timers/promises').setTimeout;
    await new Function('client', 'query', 'sleep', `return (async () => { ${code} })()`)(client, query, sleep);
  };
  const captureWarningText = async (code) => {
    const { status, stderr } = await runInChildProcess(main, { url: server.url, code }, { flags: ['--expose-gc'] });
    assert.equal(status, 0, stderr);
    return stderr.match(/PrestoWarning: .*/g)?.join() ?? '';
  };
  const UNHANDLED_WARNING = /^PrestoWarning: a write failed, and its error was not handled: no commit$/;
  const cases = {
    'await client.execute({ query })': UNHANDLED_WARNING,
    'for await (const text of await client.execute({ query })) break': UNHANDLED_WARNING,
    // In a process that keeps running, the warning is emitted when the statement is garbage-collected.
    'await client.execute({ query }); let hasWarned; process.on("warning", () => (hasWarned = true)); while (!hasWarned) { gc(); await sleep(20); }':
      UNHANDLED_WARNING,
    'await client.execute({ query }); process.exit()':
      /process exited before the statement finished; the write may have committed/,
    'const statement = await client.execute({ query }); await sleep(500); await statement.toArray().catch(() => {})':
      /^$/,
    '(await client.execute({ query })).on("error", () => {}); gc(); await sleep(50)': /^$/,
    'await client.query(query).catch(() => {})': /^$/,
    'await (await client.execute({ query })).on("error", () => {}).ready()': /^$/,
  };
  await Promise.all(
    Object.entries(cases).map(async ([code, expected]) => assert.match(await captureWarningText(code), expected, code)),
  );
});

test('the next statement of a session waits for an unread write, up to its own timeout', async (t) => {
  const server = await startMockCoordinator(t, [UPDATE_COUNT_PAGE, {}], delayPage(2));
  const session = server.createClient().session();
  await session.execute(INSERT);
  await assert.rejects(session.query({ query: 'SELECT 1', timeout: 1 }), { code: 'TIMEOUT' });
  await session.query('SELECT 2');
  assert.deepEqual(
    server.requests.map(({ body, page }) => body || page),
    [INSERT.query, 1, 2, 'SELECT 2', 1, 2],
  );

  const readSession = (await startMockCoordinator(t, createNumberPages(0, 2, 2))).createClient().session();
  await readSession.execute({ query: 'EXECUTE q' });
  await assert.rejects(readSession.query('SELECT 1'), { code: 'SESSION_BUSY' });
});

test('disposal and close() wait for an unread write to finish', async (t) => {
  const closeMethods = [
    (statement) => statement[Symbol.asyncDispose](),
    (_, session) => session.close(),
    (statement) => statement.client.close(),
  ];
  for (const closeResource of closeMethods) {
    const server = await startMockCoordinator(t, [{}, UPDATE_COUNT_PAGE, {}], delayPage(1));
    const session = server.createClient().session();
    const statement = (await session.execute(INSERT)).on('error', assert.ifError);
    await closeResource(statement, session);
    assert.deepEqual([statement.updateCount, server.requests.at(-1).page, server.getRequests('DELETE')], [1, 3, []]);
  }
});

const STOP_METHODS = {
  'a timeout': () => sleep(600),
  'an abort': ({ controller }) => controller.abort(),
  'close()': ({ client }) => {
    client.close();
  },
};
for (const [name, stopWrite] of Object.entries(STOP_METHODS)) {
  /** Stops a write while the server delays its second page. */
  const runStoppedWrite = async (t, pages) => {
    const controller = new AbortController();
    const interceptRequest = async ({ method, page }) => {
      if (method === 'GET' && page === 2) await Promise.all([stopWrite({ controller, client }), sleep(50)]);
    };
    const server = await startMockCoordinator(t, pages, { interceptRequest });
    const client = server.createClient();
    const result = client.query({ ...INSERT, signal: controller.signal, timeout: name === 'a timeout' ? 500 : 0 });
    await Promise.allSettled([result]);
    await client.close();
    return { result, deleteCount: server.getRequests('DELETE').length };
  };

  test(`${name} after the update count reports the actual outcome`, async (t) => {
    const [committed, failed] = await Promise.all([
      runStoppedWrite(t, [UPDATE_COUNT_PAGE, {}, {}]),
      runStoppedWrite(t, [UPDATE_COUNT_PAGE, {}, COMMIT_FAILURE_PAGE]),
    ]);
    const error = await captureRejection(failed.result);
    assert.deepEqual(
      [(await committed.result).rows, error.code, error.mayHaveCommitted],
      [[{ n: 1 }], 'CONFLICT', undefined],
    );
    assert.equal(committed.deleteCount + failed.deleteCount, 0);
  });

  test(`${name} before the update count cancels the write and sets mayHaveCommitted`, async (t) => {
    const { result, deleteCount } = await runStoppedWrite(t, [{}, {}, UPDATE_COUNT_PAGE, {}]);
    await assert.rejects(result, { ...UNKNOWN_OUTCOME_ERROR, stack: /may have committed[^]*writes\.test\.js/ });
    assert.equal(deleteCount, 1);
  });
}

test('cancel() and disposal after the update count report the actual outcome', async (t) => {
  for (const method of ['cancel', Symbol.asyncDispose]) {
    const executeUntilCommit = async (lastPage) => {
      const statement = await (
        await startMockCoordinator(t, [UPDATE_COUNT_PAGE, {}, lastPage], delayPage(2))
      )
        .createClient()
        .execute(INSERT);
      await statement.ready();
      return statement;
    };
    await assert.rejects((await executeUntilCommit(COMMIT_FAILURE_PAGE))[method](), { code: 'CONFLICT' });
    const committingStatement = await executeUntilCommit({});
    await committingStatement[method]();
    assert.equal(committingStatement.updateCount, 1);
    if (method === 'cancel') assertIncludes((await observeStatement(committingStatement)).events, 'success');
  }
});

test('a lost connection, a listener error and a sink error set mayHaveCommitted for a write, never for a read', async (t) => {
  const disconnectingServer = await startMockCoordinator(t, createRunningPage, {
    interceptRequest: injectFault(2, Infinity, (response) => response.destroy()),
  });
  await assert.rejects(disconnectingServer.createClient({ retryTimeout: 0 }).query(INSERT), {
    code: 'ECONNRESET',
    ...UNKNOWN_OUTCOME_ERROR,
  });
  assert.equal(
    (await captureRejection(disconnectingServer.createClient({ retryTimeout: 0 }).query('SELECT'))).mayHaveCommitted,
    undefined,
  );

  const client = (await startMockCoordinator(t, createRunningPage)).createClient();
  const throwingStatement = (await client.execute(INSERT)).on('state', () => assert.fail('user error'));
  await assert.rejects(throwingStatement.toArray(), UNKNOWN_OUTCOME_ERROR);
  const [error] = await once((await client.execute(INSERT)).destroy(new Error('full')), 'error');
  assert.equal(error.mayHaveCommitted, true);
  const committed = await (await startMockCoordinator(t, [UPDATE_COUNT_PAGE])).createClient().execute(INSERT);
  await assert.rejects(committed.on('success', () => assert.fail('user error')).toArray(), UNKNOWN_OUTCOME_ERROR);
});

test('a write that cannot have started does not set mayHaveCommitted', async (t) => {
  const forbiddenServer = await startMockCoordinator(t, createRunningPage, {
    interceptRequest: (_, response) => sendResponse(response, 403),
  });
  const controller = new AbortController();
  const unresponsiveServer = await startMockCoordinator(t, [{}], {
    interceptRequest: ({ body }) => {
      if (body !== INSERT.query) return false;
      controller.abort();
      return true;
    },
  });
  const probedClient = unresponsiveServer.createClient();
  await probedClient.ping();
  const failures = [
    forbiddenServer.createClient().query(INSERT),
    new Client(`http://127.0.0.1:${await findFreePort()}`).query(INSERT),
    probedClient.query({ ...INSERT, signal: AbortSignal.abort() }),
    probedClient.query({ ...INSERT, signal: controller.signal }),
  ].map(captureRejection);
  assert.deepEqual(
    (await Promise.all(failures)).map((error) => error.mayHaveCommitted),
    Array(4).fill(undefined),
  );
});

test('a connection error after the POST is not classified as a failure to connect', async (t) => {
  const isInsert = ({ body }) => body === INSERT.query;
  const corruptingServer = await startMockCoordinator(t, [UPDATE_COUNT_PAGE], {
    startsAtPost: true,
    tls: getCertificates().readKeyPair('server'),
    interceptRequest: (request) => {
      if (!isInsert(request)) return false;
      return rawSockets.at(-1).write('these bytes are not TLS');
    },
  });
  const rawSockets = [];
  const relay = net.createServer((socket) => {
    rawSockets.push(socket.on('error', () => {}));
    socket.pipe(net.connect(corruptingServer.port, '127.0.0.1').on('error', () => {})).pipe(socket);
  });
  const client = corruptingServer.createClient({
    port: await listenOnFreePort(t, relay),
    ssl: { ca: getCertificates().readFile('ca.crt') },
  });
  await assert.rejects(client.query(INSERT), { code: 'ECONNRESET', ...UNKNOWN_OUTCOME_ERROR });

  const agent = new Agent();
  const unreachableError = Object.assign(new Error('read EHOSTUNREACH'), { code: 'EHOSTUNREACH', syscall: 'read' });
  const unreachableServer = await startMockCoordinator(t, [UPDATE_COUNT_PAGE], {
    startsAtPost: true,
    interceptRequest: (request) => {
      if (!isInsert(request)) return false;
      Object.values(agent.sockets)[0][0].destroy(unreachableError);
      return true;
    },
  });
  await assert.rejects(unreachableServer.createClient({ agent }).query(INSERT), UNKNOWN_OUTCOME_ERROR);
});

test('a POST whose response is lost is resent only to a server that does not start queries on POST', async (t) => {
  const responseFaults = [
    (response) => response.destroy(),
    (response) => sendResponse(response, 502),
    (response) => sendResponse(response, 200, '{"id":'),
  ];
  for (const sendFault of responseFaults) {
    const listPostBodies = (server) => server.getRequests('POST').map(({ body }) => body);
    const legacyServer = await startMockCoordinator(t, [UPDATE_COUNT_PAGE], {
      startsAtPost: true,
      interceptRequest: injectFault(0, 1, sendFault),
    });
    await assert.rejects(legacyServer.createClient().query(INSERT), UNKNOWN_OUTCOME_ERROR);
    assert.deepEqual(listPostBodies(legacyServer), [INSERT.query, 'SELECT 1']);

    const queueingServer = await startMockCoordinator(t, [UPDATE_COUNT_PAGE], {
      interceptRequest: injectFault(0, 3, sendFault),
    });
    assert.equal((await queueingServer.createClient().query(INSERT)).updateCount, 1);
    assert.deepEqual(listPostBodies(queueingServer), [INSERT.query, 'SELECT 1', 'SELECT 1', 'SELECT 1', INSERT.query]);
  }
  const corruptingServer = await startMockCoordinator(t, [UPDATE_COUNT_PAGE], {
    startsAtPost: true,
    interceptRequest: injectFault(0, 1, (response) => response.socket.end('garbage')),
  });
  await assert.rejects(corruptingServer.createClient().query(INSERT), { code: 'EPROTO', ...UNKNOWN_OUTCOME_ERROR });
  const rateLimitedServer = await startMockCoordinator(t, [UPDATE_COUNT_PAGE], {
    startsAtPost: true,
    interceptRequest: injectFault(0, 1, (response) => sendResponse(response, 429)),
  });
  assert.equal((await rateLimitedServer.createClient().query(INSERT)).updateCount, 1);
});

test('the failure of an unread write, or of a result that is being drained, rejects its transaction', async (t) => {
  const { client, listStatements } = await startTransactionCoordinator(
    t,
    (page) => (page === 1 ? UPDATE_COUNT_PAGE : { ...COMMIT_FAILURE_PAGE, last: true }),
    delayPage(2),
  );
  await assert.rejects(
    client.transaction((tx) => tx.execute(INSERT)),
    { code: 'CONFLICT' },
  );
  const readFirstChunk = async (tx) => {
    for await (const text of await tx.execute({ query: 'SELECT' })) if (text) break;
  };
  await assert.rejects(client.transaction(readFirstChunk), { code: 'CONFLICT' });
  assert.deepEqual(
    listStatements().filter((text) => /^(COMMIT|ROLLBACK)/.test(text)),
    ['ROLLBACK in T1', 'ROLLBACK in T1'],
  );
});

test('a timeout and a rollback still cancel a result that is being drained', async (t) => {
  const { server, client } = await startTransactionCoordinator(t, (page) => ({ data: [[page]] }));
  const readFirstChunk = async (tx, timeout) => {
    for await (const text of await tx.execute({ query: 'SELECT', timeout })) if (text) break;
  };
  await assert.rejects(
    client.transaction((tx) => readFirstChunk(tx, 300)),
    { code: 'TIMEOUT' },
  );
  await assert.rejects(
    client.transaction((tx) => readFirstChunk(tx).then(() => assert.fail('user error'))),
    /user error/,
  );
  const disposeStatementAndThrow = async (tx) => {
    const statement = await tx.execute({ query: 'SELECT' });
    await statement.ready();
    await statement[Symbol.asyncDispose]();
    assert.fail('user error');
  };
  await assert.rejects(client.transaction(disposeStatementAndThrow), /user error/);
  assert.equal(server.getRequests('DELETE').length, 3);
});

test('an unread COMMIT is handled as a write', async (t) => {
  const createCommitInterceptor = (sendResponse) => async (request, response, body) => {
    if (request.page !== 1 || request.method !== 'GET' || listStatements().at(-1) !== 'COMMIT in T1') return false;
    await sleep(100);
    return sendResponse(response, body);
  };
  let interceptRequest = createCommitInterceptor(() => false);
  const { server, client, listStatements } = await startTransactionCoordinator(t, undefined, {
    interceptRequest: (...args) => interceptRequest(...args),
  });
  const executeUnreadCommit = async (session) => {
    await session.execute({ query: 'START TRANSACTION' });
    return session.execute({ query: 'COMMIT' });
  };
  const session = client.session();
  await executeUnreadCommit(session);
  await session.close();
  assert.deepEqual([listStatements().at(-1), server.getRequests('DELETE')], ['COMMIT in T1', []]);

  interceptRequest = createCommitInterceptor((response) =>
    sendResponse(response, 200, JSON.stringify(COMMIT_FAILURE_PAGE)),
  );
  const main = async ({ Client }, url) => {
    const session = new Client(url).session();
    for (const query of ['START TRANSACTION', 'COMMIT']) await session.execute({ query });
  };
  assert.match((await runInChildProcess(main, server.url)).stderr, /PrestoWarning: .*no commit/);
});

test('a statement that cannot change data never sets mayHaveCommitted', async (t) => {
  const interceptRequest = ({ page }, response) => {
    if (page !== 1) return false;
    return sendResponse(response, 500);
  };
  const client = (await startMockCoordinator(t, [{}], { interceptRequest })).createClient();
  const expected = {
    'PREPARE p FROM INSERT INTO t VALUES 1': undefined,
    'USE a.b': undefined,
    'SET SESSION a = 1': undefined,
    'EXPLAIN ANALYZE VERBOSE SELECT 1': undefined,
    'EXPLAIN ANALYZE INSERT INTO t VALUES 1': true,
    'EXECUTE p': true,
  };
  const actual = {};
  for (const query of Object.keys(expected))
    actual[query] = (await captureRejection(client.query(query))).mayHaveCommitted;
  assert.deepEqual(actual, expected);
});
