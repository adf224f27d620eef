// Each failure produces one descriptive error that contains no secret.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { inspect } = require('node:util');
const { Client, PrestoError } = require('../..');
const { findFreePort } = require('../../scripts/engines');
const {
  SLUG,
  createNumberPages,
  injectFault,
  sendResponse,
  startHttpServer,
  startMockCoordinator,
} = require('../support/coordinator');
const { captureRejection, readNumbers, runInChildProcess } = require('../support/helpers');
const { captureSingleError } = require('../support/errors');

test('a closed port produces ECONNREFUSED', async () => {
  const port = await findFreePort();
  const { code, message } = await captureSingleError({ host: '127.0.0.1', port });
  assert.equal(code, 'ECONNREFUSED');
  assert.match(message, new RegExp(`could not connect to http://127.0.0.1:${port}`));
});

test('an HTML response and JSON without a query id are errors', async (t) => {
  const startFixedResponseServer = (body, type) =>
    startHttpServer(t, (request, response) => sendResponse(response, 200, body, { 'Content-Type': type }));
  const htmlServer = await startFixedResponseServer('<html><title>Sign in</title></html>', 'text/html');
  assert.match((await captureSingleError(htmlServer.url)).message, /not with JSON.*HTML page: Sign in/);
  assert.match(
    (await captureSingleError((await startFixedResponseServer('{"ok":true}', 'application/json')).url)).message,
    /no query id/,
  );
});

test('an option of the wrong type produces INVALID_OPTION', async () => {
  assert.deepEqual(await captureSingleError({ port: 'eighty' }), {
    name: 'TypeError',
    code: 'INVALID_OPTION',
    message: 'port must be between 0 and 65535, got "eighty"',
  });
  const invalidOptions = {
    host: 'https://h',
    user: 1,
    ssl: 'yes',
    objectMode: 'yes',
    pollInterval: -1,
    jsonParser: {},
    engine: 'hive',
    headers: 'a',
    trustedHosts: ['*.a'],
    clientTags: ['a,b'],
    session: 'a',
    proxy: 'h:1',
    bigint: 'x',
    parsers: { date: 1 },
    oauth: {},
  };
  for (const [name, value] of Object.entries(invalidOptions)) {
    assert.throws(() => new Client({ [name]: value }), { code: 'INVALID_OPTION', message: new RegExp(name) });
  }
  const client = new Client();
  for (const options of [
    undefined,
    '',
    {},
    { query: 1 },
    { query: 'a', signal: 1 },
    { query: 'a', timeout: {} },
    { query: '\ud800' },
  ]) {
    await assert.rejects(client.execute(options), { code: 'INVALID_OPTION' });
  }
  await assert.rejects(client.kill('../cluster'), { code: 'INVALID_OPTION' });
  await assert.rejects(client.query({ query: 'a', parms: [] }), /no option "parms"/);
});

test('a forbidden admin endpoint produces a descriptive error, and ping() still works', async (t) => {
  const interceptRequest = (request, response) => {
    if (request.url !== '/v1/node') return false;
    return sendResponse(response, 403, '<h1>Not for you</h1>', { 'Content-Type': 'text/html' });
  };
  const client = (await startMockCoordinator(t, createNumberPages(1), { interceptRequest })).createClient();
  const error = await captureRejection(client.nodes());
  assert.equal(error.constructor, PrestoError);
  assert.deepEqual(
    [error.name, error.code, error.response_type, error.data],
    ['prestoError: code 403', 'HTTP_403', 'text/html', '<h1>Not for you</h1>'],
  );
  assert.match(error.message, /403 Forbidden.*Not for you/);
  await client.ping();
});

test('secrets and slugs appear in no error, log line or inspect() output', async (t) => {
  const secrets = [
    'hunter22',
    Buffer.from('alice:hunter22').toString('base64'),
    'tok3n-value',
    'k3y-value',
    'cr3dential',
    SLUG,
  ];
  const main = async ({ Client }, options) => {
    const { inspect } = require('node:util');
    const client = new Client(options);
    const inspectedValues = [client, client.session()];
    try {
      inspectedValues.push(await client.execute({ query: 'SELECT' }));
      await inspectedValues.at(-1).toArray();
    } catch (error) {
      inspectedValues.push(error);
    }
    return inspect(inspectedValues, { depth: 20, showHidden: true }) + JSON.stringify(inspectedValues.at(-1));
  };
  const echoRequest = (response, body, request) =>
    sendResponse(response, 400, `${request.url} ${JSON.stringify(request.headers)}`);
  const sendQueryError = (response, body) =>
    sendResponse(response, 200, JSON.stringify({ ...JSON.parse(body), error: { message: 'no' } }));
  for (const [page, sendFault, prestodb] of [
    [0, echoRequest],
    [1, echoRequest],
    [1, echoRequest, true],
    [1, sendQueryError],
    [1, (response) => response.destroy()],
  ]) {
    for (const credentials of [{ password: 'hunter22' }, { token: 'tok3n-value' }]) {
      const { url } = await startMockCoordinator(t, createNumberPages(1, 1), {
        interceptRequest: injectFault(page, 99, sendFault),
        prestodb,
      });
      const options = {
        url,
        user: 'alice',
        ...credentials,
        headers: { 'x-key': 'k3y-value' },
        extraCredentials: { a: 'cr3dential' },
        retryTimeout: 50,
      };
      const { value, stderr } = await runInChildProcess(main, options, { env: { NODE_DEBUG: 'presto-stream-client' } });
      assert.match(stderr, /PRESTO-STREAM-CLIENT \d+: POST http:.*\/v1\/statement: \d+/);
      assert.match(value, /prestoError/);
      for (const secret of secrets) assert.ok(!(value + stderr).includes(secret), `${secret} in ${value}${stderr}`);
    }
  }
  assert.throws(
    () => new Client('https://alice:hunter22/x@host'),
    (error) => !inspect(error).includes('hunter22'),
  );
});

test('a line break in an option cannot inject a header', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const injectedText = 'a\r\nX-Injected: 1';
  const invalidOptions = [
    { user: injectedText },
    { catalog: injectedText },
    { schema: injectedText },
    { source: injectedText },
    { timezone: injectedText },
    { clientTags: [injectedText] },
    { clientInfo: injectedText },
    { traceToken: injectedText },
    { token: injectedText },
    { headers: { a: injectedText } },
    { headers: { [injectedText]: 'a' } },
    { session: { [injectedText]: 'a' } },
  ];
  for (const options of invalidOptions)
    await assert.rejects(async () => readNumbers(server.createClient(options)), { code: 'INVALID_OPTION' });
  assert.equal(server.requests.length, 0);
  for (const session of [{ a: injectedText }, `a=${injectedText}`]) {
    await readNumbers(
      server.createClient({ session, roles: { hive: injectedText }, extraCredentials: { a: injectedText } }),
    );
    assert.equal(server.getRequests('POST').at(-1).headers['x-trino-session'], 'a=a%0D%0AX-Injected%3A+1');
  }
  for (const { headers } of server.requests) assert.equal(headers['x-injected'], undefined);
});

test('a response body quoted in an error contains no later slug and no decoded credential', async (t) => {
  const sendFault = (response, body) => sendResponse(response, 200, `p@ss/w0rd ${body.replaceAll(SLUG, 'later-slug')}`);
  const server = await startMockCoordinator(t, createNumberPages(1, 1), {
    interceptRequest: injectFault(1, 1, sendFault),
  });
  assert.doesNotMatch(inspect(await captureRejection(readNumbers(server.createClient()))), /later-slug/);
  const postFaultServer = await startMockCoordinator(t, [], { interceptRequest: injectFault(0, 1, sendFault) });
  assert.doesNotMatch(
    inspect(
      await captureRejection(readNumbers(postFaultServer.createClient({ extraCredentials: { a: 'p@ss/w0rd' } }))),
    ),
    /w0rd/,
  );
});
