// With `agent`, requests are sent by node:http, and the retry, limit and credential rules still apply.
const assert = require('node:assert/strict');
const http = require('node:http');
const https = require('node:https');
const { test } = require('node:test');
const { gzipSync } = require('node:zlib');
const { Client } = require('../..');
const { getCertificates } = require('../support/certificates');
const {
  createNumberPages,
  injectFault,
  sendResponse,
  startHttpServer,
  startMockCoordinator,
} = require('../support/coordinator');
const { captureRejection, readNumbers, runInChildProcess } = require('../support/helpers');

/** Creates an agent that records the method of each request in `requestMethods`. */
function createRecordingAgent(t, Agent = http.Agent, options = {}) {
  const agent = Object.assign(new Agent({ keepAlive: true, ...options }), { requestMethods: [] });
  agent.addRequest = (request, ...rest) => {
    agent.requestMethods.push(request.method);
    Agent.prototype.addRequest.call(agent, request, ...rest);
  };
  t.after(() => agent.destroy());
  return agent;
}

test('the agent sends every request, with the same URL, body and headers as the Rust transport', async (t) => {
  const interceptRequest = ({ page }, response, body) => {
    if (page !== 2) return false;
    return sendResponse(response, 200, gzipSync(body), { 'Content-Encoding': 'gzip' });
  };
  const server = await startMockCoordinator(t, createNumberPages(1, 1), {
    interceptRequest,
    post: { headers: { 'Set-Cookie': ['a=1', 'b=2'] } },
  });
  const agent = createRecordingAgent(t);
  const captureRequests = async (options) => {
    const client = server.createClient({ user: 'zoë', password: 'secret', session: { a: '1', b: 'é' }, ...options });
    assert.deepEqual(await readNumbers(client, { query: "SELECT '😀'" }), [1, 2]);
    const normalizeRequest = ({ url, body, headers }) => [
      url,
      body,
      { ...headers, connection: '', accept: '', cookie: headers.cookie?.split('; ').sort() },
    ];
    return server.requests.splice(0).map(normalizeRequest);
  };
  assert.deepEqual(await captureRequests({ agent }), await captureRequests());
  assert.deepEqual(agent.requestMethods, ['POST', 'GET', 'GET']);
  assert.throws(() => server.createClient({ agent, proxy: 'env' }), /proxy cannot be combined with agent/);
  assert.throws(() => server.createClient({ agent: {} }), /agent must be/);
});

test('transient faults are retried, and maxPageBytes applies', async (t) => {
  const faults = [
    (response) => sendResponse(response, 503),
    (response) => response.socket.resetAndDestroy(),
    (response, body) =>
      response.writeHead(200, { 'Content-Length': body.length }).write(body.slice(0, 9), () => response.destroy()),
    (response, body) => response.write(body.slice(0, 9)),
    () => {},
  ];
  for (const fault of faults) {
    const server = await startMockCoordinator(t, createNumberPages(1, 1, 1), {
      interceptRequest: injectFault(2, 2, fault),
    });
    assert.deepEqual(
      await readNumbers(server.createClient({ agent: createRecordingAgent(t), requestTimeout: 200 })),
      [1, 2, 3],
    );
  }
  const largePageServer = await startMockCoordinator(t, createNumberPages(1000));
  await assert.rejects(
    readNumbers(largePageServer.createClient({ agent: createRecordingAgent(t), maxPageBytes: 1000 })),
    {
      code: 'PAGE_TOO_LARGE',
    },
  );
});

test(
  'an agent that never connects and a 101 response both reject instead of hanging',
  { timeout: 20_000 },
  async (t) => {
    const server = await startHttpServer(t, (request, response) =>
      sendResponse(response, 101, '', { Upgrade: 'other', Connection: 'Upgrade' }),
    );
    const queryWithAgent = (agent) =>
      readNumbers(new Client({ url: server.url, agent, requestTimeout: 200, retryTimeout: 0 }));
    await assert.rejects(queryWithAgent(Object.assign(createRecordingAgent(t), { createConnection() {} })), {
      code: 'ETIMEDOUT',
    });
    await assert.rejects(queryWithAgent(createRecordingAgent(t)), /closed/);
  },
);

test('a write whose response is lost is not resent to a server that may have started it', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1), {
    startsAtPost: true,
    interceptRequest: injectFault(0, 1, (response) => response.destroy()),
  });
  const error = await captureRejection(server.createClient({ agent: createRecordingAgent(t) }).query('INSERT'));
  assert.deepEqual(
    [error.code, error.mayHaveCommitted, server.getRequests('POST').map(({ body }) => body)],
    ['ECONNRESET', true, ['INSERT', 'SELECT 1']],
  );
});

test('cancel() releases the only socket from a hanging poll and sends a DELETE', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1, 1), {
    interceptRequest: injectFault(2, 1, () => {}),
  });
  const statement = await server
    .createClient({ agent: createRecordingAgent(t, http.Agent, { maxSockets: 1 }) })
    .execute('SELECT');
  await statement.ready();
  await statement.cancel();
  assert.equal(server.getRequests('DELETE').length, 1);
});

test('a process cancels its unfinished statements before a normal exit', async (t) => {
  const server = await startMockCoordinator(t, () => createNumberPages(10_000)[0]);
  const main = async ({ Client }, url) => {
    globalThis.retainedStatement = await new Client({ url, agent: new (require('node:http').Agent)() }).execute(
      'SELECT',
    );
    await globalThis.retainedStatement.ready();
  };
  const { status, stderr } = await runInChildProcess(main, server.url);
  assert.deepEqual([status, stderr, server.getRequests('DELETE').length], [0, '', 1]);
});

test('credentials are not sent to an untrusted origin', async (t) => {
  const otherServer = await startMockCoordinator(t, createNumberPages(2));
  const coordinator = await startMockCoordinator(t, createNumberPages(1), { linkOrigin: otherServer.url });
  const router = await startHttpServer(t, (request, response) =>
    sendResponse(response, 307, '', { Location: `${otherServer.url}/v1/statement` }),
  );
  const options = { agent: createRecordingAgent(t), token: 'a secret' };
  assert.deepEqual(await readNumbers(coordinator.createClient(options)), [1]);
  await assert.rejects(readNumbers(new Client({ url: router.url, ...options })), { code: 'UNTRUSTED_REDIRECT' });
  assert.equal(otherServer.requests.length, 0);
});

test('ssl applies, and storage receives no client certificate and no Authorization header', async (t) => {
  const { readFile, readKeyPair } = getCertificates();
  const tls = { ...readKeyPair('server'), ca: readFile('ca.crt'), requestCert: true, rejectUnauthorized: false };
  const getPresentedCredentials = ({ socket, headers }) => [socket.authorized, 'authorization' in headers];
  const storage = await startHttpServer(t, (request, response) => sendResponse(response, 200, '[[7]]'), tls);
  const segment = {
    type: 'spooled',
    uri: `${storage.url}/a`,
    metadata: { rowOffset: 0, rowsCount: 1, segmentSize: 5 },
  };
  const server = await startMockCoordinator(t, [{ data: { encoding: 'json', segments: [segment] } }], { tls });
  const options = { agent: createRecordingAgent(t, https.Agent), password: 'secret', spooling: true };
  await assert.rejects(readNumbers(server.createClient(options)), { code: 'SELF_SIGNED_CERT_IN_CHAIN' });
  assert.deepEqual(
    await readNumbers(server.createClient({ ...options, ssl: { ca: readFile('ca.crt'), ...readKeyPair('client') } })),
    [7],
  );
  assert.deepEqual(
    [getPresentedCredentials(server.requests[0]), getPresentedCredentials(storage.requests[0])],
    [
      [true, true],
      [false, false],
    ],
  );
});
