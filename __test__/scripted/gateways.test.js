// Links, redirects, cookies, proxies, headers and tokens. Credentials are sent only to the coordinator.
const assert = require('node:assert/strict');
const http = require('node:http');
const net = require('node:net');
const { test } = require('node:test');
const { gzipSync } = require('node:zlib');
const { Client } = require('../..');
const { getCertificates } = require('../support/certificates');
const {
  createNumberPages,
  injectFault,
  listenOnFreePort,
  createRawJson,
  sendResponse,
  startHttpServer,
  startMockCoordinator,
} = require('../support/coordinator');
const { readNumbers, runInChildProcess, sleep, waitUntil } = require('../support/helpers');
const { encodeRawZstdFrame } = require('../support/spooling');

const createRedirectHandler = (url) => (response) =>
  sendResponse(response, 307, '', { Location: `${url}/v1/statement` });

test('nextUri is requested from the origin that accepted the statement, unless its host is trusted', async (t) => {
  const otherServer = await startMockCoordinator(t, createNumberPages(2));
  const coordinator = await startMockCoordinator(t, createNumberPages(1), { linkOrigin: otherServer.url });
  assert.deepEqual(await readNumbers(coordinator.createClient({ password: 'secret' })), [1]);
  assert.equal(otherServer.requests.length, 0);
  assert.deepEqual(
    await readNumbers(
      coordinator.createClient({ password: 'secret', trustedHosts: [`127.0.0.1:${otherServer.port}`] }),
    ),
    [1, 2],
  );
  assert.match(otherServer.requests[0].headers.authorization, /^Basic /);
});

test('polls use https behind a TLS terminator that returns http links', async (t) => {
  const httpServer = await startMockCoordinator(t, createNumberPages(2));
  const server = await startMockCoordinator(t, createNumberPages(1), {
    linkOrigin: httpServer.url,
    tls: getCertificates().readKeyPair('server'),
  });
  const client = server.createClient({
    ssl: { ca: getCertificates().readFile('ca.crt') },
    trustedHosts: ['127.0.0.1'],
  });
  assert.deepEqual([await readNumbers(client), httpServer.requests], [[1], []]);
});

test('a 307 on the POST is followed with its body, but only to a trusted host', async (t) => {
  const cluster = await startMockCoordinator(t, createNumberPages(1));
  const router = await startHttpServer(t, (request, response) => createRedirectHandler(cluster.url)(response));
  await assert.rejects(readNumbers(new Client(router.url)), { code: 'UNTRUSTED_REDIRECT', message: /trustedHosts/ });
  assert.equal(cluster.requests.length, 0);
  const client = new Client({ url: router.url, trustedHosts: [`127.0.0.1:${cluster.port}`] });
  assert.deepEqual(await readNumbers(client, { query: "SELECT 'é'" }), [1]);
  const [{ body, headers }] = cluster.requests;
  assert.deepEqual(
    [body, headers['content-type'], router.requests.length],
    ["SELECT 'é'", 'text/plain; charset=utf-8', 2],
  );
});

test('a redirect from https to http and a redirect loop are errors', async (t) => {
  const httpServer = await startMockCoordinator(t, createNumberPages(1));
  const httpsServer = await startHttpServer(
    t,
    (request, response) => createRedirectHandler(httpServer.url)(response),
    getCertificates().readKeyPair('server'),
  );
  const client = new Client({
    url: httpsServer.url,
    ssl: { ca: getCertificates().readFile('ca.crt') },
    trustedHosts: ['127.0.0.1'],
  });
  await assert.rejects(readNumbers(client), /from https to http/);
  const redirectLoopServer = await startHttpServer(t, (request, response) => createRedirectHandler('')(response));
  await assert.rejects(readNumbers(new Client(redirectLoopServer.url)), { code: 'TOO_MANY_REDIRECTS' });
  assert.equal(redirectLoopServer.requests.length, 1 + 10);
});

test('basePath prefixes every request, whether or not the links include it', async (t) => {
  for (const [basePath, linkOrigin] of [
    ['gate/way/', 'http://inner.invalid'],
    ['/gate/way', 'http://outer.invalid/gate/way'],
  ]) {
    const server = await startMockCoordinator(t, createNumberPages(1), { linkOrigin });
    await readNumbers(server.createClient({ basePath }), { info: true });
    assert.deepEqual(
      server.requests.map((request) => request.url.split('/v1/')[0]),
      Array(3).fill('/gate/way'),
    );
  }
});

test('the client certificate, headers and cookies are sent with GET, HEAD and DELETE', async (t) => {
  const { readFile, readKeyPair } = getCertificates();
  const tls = { ...readKeyPair('server'), ca: readFile('ca.crt'), requestCert: true };
  const server = await startMockCoordinator(t, (page) => ({ data: [[page]] }), {
    tls,
    post: { headers: { 'Set-Cookie': 'route=a; Path=/' } },
  });
  let callCount = 0;
  const getHeaders = async () => ({ 'X-Request-Id': `key ${++callCount}`, Cookie: 'own=1' });
  const client = server.createClient({ ssl: { ca: tls.ca, ...readKeyPair('client') }, headers: getHeaders });
  const statement = await client.execute({ query: 'SELECT' });
  await statement.ready();
  await waitUntil('a heartbeat', () => server.getRequests('HEAD').length);
  await statement.cancel();
  for (const { headers } of [
    server.getRequests('GET').at(-1),
    ...server.getRequests('HEAD'),
    ...server.getRequests('DELETE'),
  ]) {
    assert.deepEqual([headers['x-request-id'], headers.cookie], [`key ${callCount}`, 'own=1; route=a']);
  }
  assert.equal(callCount, 1 + server.getRequests('GET').length);
});

test('options are sent as protocol headers', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const client = server.createClient({
    user: 'josé',
    auth: { user: 'robot', password: 'pä' },
    source: 'app',
    clientTags: ['a', 'b'],
    clientInfo: 'info',
    roles: { hive: 'admin', system: 'ALL' },
    session: { x: 1, 'hive.y': 'a,b=+' },
    extraCredentials: { key: 'v==' },
    timezone: 'UTC',
  });
  await readNumbers(client, { traceToken: 'trace', session: 'x=2' });
  const { headers } = server.requests[0];
  const expected = {
    user: 'josé',
    source: 'app',
    'client-tags': 'a,b',
    'client-info': 'info',
    'trace-token': 'trace',
    'time-zone': 'UTC',
    role: 'hive=ROLE%7Badmin%7D, system=ALL',
    session: 'x=2, hive.y=a%2Cb%3D%2B',
    'extra-credential': 'key=v%3D%3D',
  };
  for (const [name, value] of Object.entries(expected)) {
    assert.deepEqual([headers[`x-presto-${name}`], headers[`x-trino-${name}`]], [value, value]);
  }
  assert.equal(headers.authorization, `Basic ${Buffer.from('robot:pä', 'latin1').toString('base64')}`);
});

test('url tolerates whitespace, uppercase and percent-encoding, and options override it', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const captureSettings = async (options) => {
    await readNumbers(new Client(options));
    const { headers } = server.getRequests('POST').at(-1);
    return [atob(headers.authorization.slice(6)), headers['x-trino-catalog'], headers['x-trino-schema']];
  };
  const url = `http://a%40b:p%2F@ss@127.0.0.1:${server.port}/my%20cat/sales`;
  for (const input of [url, ` ${url}/\r\n`, url.replace('http', 'HTTP'), new URL(url), { url, catalog: undefined }]) {
    assert.deepEqual(await captureSettings(input), ['a@b:p/@ss', 'my cat', 'sales']);
  }
  assert.deepEqual(await captureSettings({ url, user: 'c', schema: 'other' }), ['c:p/@ss', 'my cat', 'other']);
  for (const input of [
    'ftp://h',
    'http:/h',
    'jdbc:mysql://h:1',
    'jdbc:trino://h:1?SSL=yes',
    'jdbc:trino://h:1?SSLKeyStorePath=a',
    'trino://',
    'http://u:1/x@h',
    'http://h/v1/statement',
    'http://h/a/b/c',
    'http://h?SSL=true',
    'http://u:100%@h',
  ]) {
    assert.throws(() => new Client(input), /url must look like/, input);
  }
});

test('a token function is called once, and again when its token expires', async (t) => {
  const tokens = ['first', 'second\n'];
  const interceptRequest = (request, response) => {
    if (request.headers.authorization === `Bearer ${request.page < 3 && tokens.length ? 'first' : 'second'}`)
      return false;
    return sendResponse(response, 401);
  };
  const client = (await startMockCoordinator(t, createNumberPages(1, 1, 1, 1), { interceptRequest })).createClient({
    token: async () => tokens.shift(),
  });
  assert.deepEqual(await Promise.all([1, 2, 3].map(() => readNumbers(client))), Array(3).fill([1, 2, 3, 4]));
});

test('a token refresh for one statement does not block the polls of another', async (t) => {
  const interceptRequest = ({ body }, response) => {
    if (body !== 'SELECT late') return false;
    return sendResponse(response, 401);
  };
  const server = await startMockCoordinator(t, createNumberPages(1, 1), { interceptRequest });
  let tokenCallCount = 0;
  const client = server.createClient({ token: () => (++tokenCallCount === 1 ? 'first' : new Promise(() => {})) });
  const firstStatement = await client.execute({ query: 'SELECT', timeout: 20_000 });
  const secondRejection = assert.rejects(client.query('SELECT late'));
  await waitUntil('a second token request', () => tokenCallCount === 2);
  assert.equal((await firstStatement.toArray()).join(''), '"n"\n1\n2\n');
  await Promise.all([client.close(), secondRejection]);
});

test('a token that is rejected twice, or a token or headers function that throws, is an error', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1), {
    interceptRequest: injectFault(0, Infinity, (response) => sendResponse(response, 401)),
  });
  await assert.rejects(readNumbers(server.createClient({ token: () => 'stale' })), { code: 'HTTP_401' });
  assert.equal(server.requests.length, 2);
  const cause = new Error('vault is down');
  for (const option of ['token', 'headers']) {
    await assert.rejects(readNumbers(server.createClient({ [option]: () => Promise.reject(cause) })), {
      cause,
      message: new RegExp(`${option} function failed: vault`),
    });
  }
});

test('with() shares no cookie, token or password', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1), {
    post: { headers: { 'Set-Cookie': 'who=alice; Path=/' } },
  });
  const capturePostHeaders = async (client) =>
    readNumbers(client).then(() => server.getRequests('POST').at(-1).headers);
  for (const credentials of [{ token: 'alices' }, { password: 'alices' }, { headers: { Authorization: 'alices' } }]) {
    const parent = server.createClient({ ...credentials, extraCredentials: { a: 'b' }, clientInfo: 'kept' });
    await readNumbers(parent);
    const headers = await capturePostHeaders(parent.with({ user: 'bob' }));
    assert.deepEqual(
      [headers.authorization, headers.cookie, headers['x-trino-extra-credential']],
      [undefined, undefined, undefined],
    );
    assert.deepEqual([headers['x-trino-user'], headers['x-trino-client-info']], ['bob', 'kept']);
    assert.equal((await capturePostHeaders(parent.with({ user: 'bob', token: 'bobs' }))).authorization, 'Bearer bobs');
    assert.equal((await capturePostHeaders(parent)).cookie, 'who=alice');
  }
  const impersonator = server.createClient({ auth: { user: 'robot', password: 'p' } });
  assert.equal(
    (await capturePostHeaders(impersonator.with({ user: 'bob' }))).authorization,
    `Basic ${btoa('robot:p')}`,
  );
  for (const user of ['', undefined, null]) assert.throws(() => impersonator.with({ user }), /empty user/);
  for (const name of ['user', 'password', 'token'])
    await assert.rejects(readNumbers(impersonator, { [name]: 'x' }), /use client\.with/);
  assert.deepEqual(await readNumbers(impersonator, { user: 'alice' }), [1]);
});

test('OAuth2: one login serves concurrent statements, and a refresh needs no browser', async (t) => {
  const state = { validToken: 'one', pollCount: 0, challenge: `x_redirect_server="https://login.invalid/start", ` };
  const interceptRequest = ({ url, method, headers }, response) => {
    if (url.startsWith('/oauth2/token')) {
      assert.equal(headers.authorization, undefined);
      if (method === 'DELETE') return sendResponse(response, 204);
      if (state.outcome) return sendResponse(response, 200, JSON.stringify(state.outcome));
      state.pollCount++;
      const tokenResponse = state.pollCount % 2 ? { nextUri: `${server.url}${url}` } : { token: state.validToken };
      return sendResponse(response, 200, JSON.stringify(tokenResponse));
    }
    const challenge = ['Basic realm="Trino"', `Bearer ${state.challenge}x_token_server="${server.url}/oauth2/token/1"`];
    if (headers.authorization === `Bearer ${state.validToken}`) return false;
    return sendResponse(response, 401, '', { 'WWW-Authenticate': challenge });
  };
  const server = await startMockCoordinator(t, createNumberPages(1), { interceptRequest });
  const redirectUrls = [];
  const client = server.createClient({ oauth: { onRedirect: (url) => redirectUrls.push(url) } });
  assert.deepEqual(await Promise.all([readNumbers(client), readNumbers(client)]), [[1], [1]]);
  Object.assign(state, { validToken: 'two', challenge: '' });
  assert.deepEqual(
    [await readNumbers(client), redirectUrls, state.pollCount],
    [[1], ['https://login.invalid/start'], 4],
  );
  Object.assign(state, { validToken: 'three', outcome: { error: 'denied' } });
  await assert.rejects(readNumbers(client), { code: 'OAUTH_FAILED', message: /denied/ });
});

test('OAuth2: one failed login rejects all waiting statements, and a later statement retries', async (t) => {
  const interceptRequest = async ({ url }, response) => {
    const challenge = `Bearer x_redirect_server="https://login.invalid/", x_token_server="${server.url}/oauth2/token/1"`;
    if (!url.startsWith('/oauth2/token')) return sendResponse(response, 401, '', { 'WWW-Authenticate': challenge });
    await waitUntil('three rejected POSTs', () => server.getRequests('POST').length >= 3);
    return sendResponse(response, 200, '{"error":"denied"}');
  };
  const server = await startMockCoordinator(t, createNumberPages(1), { interceptRequest });
  let redirectCount = 0;
  const client = server.createClient({ oauth: { onRedirect: () => redirectCount++ } });
  const assertLoginDenied = () => assert.rejects(readNumbers(client), { code: 'OAUTH_FAILED', message: /denied/ });
  await Promise.all([assertLoginDenied(), assertLoginDenied(), assertLoginDenied()]);
  assert.equal(redirectCount, 1);
  await assertLoginDenied();
  assert.equal(redirectCount, 2);
});

test('a proxy is used only if the proxy option is set', async (t) => {
  const proxyRequests = [];
  const proxy = http.createServer((request, response) => {
    proxyRequests.push(`${request.method} ${request.headers['proxy-authorization']}`);
    request.pipe(
      http.request(request.url, { method: request.method, headers: request.headers }, (upstreamResponse) =>
        upstreamResponse.pipe(response.writeHead(upstreamResponse.statusCode, upstreamResponse.headers)),
      ),
    );
  });
  proxy.on('connect', (request, socket) => {
    proxyRequests.push('CONNECT');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket
      .on('error', () => {})
      .pipe(net.connect(request.url.split(':')[1], '127.0.0.1').on('error', () => {}))
      .pipe(socket);
  });
  const proxyUrl = `http://u:p@127.0.0.1:${await listenOnFreePort(t, proxy)}`;
  const httpServer = await startMockCoordinator(t, createNumberPages(1));
  const queryInChildProcess = (options) =>
    runInChildProcess(
      async ({ Client }, options) => (await new Client(options).query('SELECT')).rows,
      { url: httpServer.url, ...options },
      { env: { HTTP_PROXY: proxyUrl, http_proxy: proxyUrl, NO_PROXY: '', no_proxy: '' } },
    );
  assert.deepEqual([(await queryInChildProcess()).value, proxyRequests], [[{ n: 1 }], []]);
  assert.deepEqual(
    [(await queryInChildProcess({ proxy: 'env' })).value, proxyRequests.splice(0)],
    [[{ n: 1 }], ['POST Basic dTpw', 'GET Basic dTpw']],
  );
  const httpsServer = await startMockCoordinator(t, createNumberPages(1), {
    tls: getCertificates().readKeyPair('server'),
  });
  assert.deepEqual(
    [
      await readNumbers(
        httpsServer.createClient({ proxy: proxyUrl, ssl: { ca: getCertificates().readFile('ca.crt') } }),
      ),
      proxyRequests[0],
    ],
    [[1], 'CONNECT'],
  );
});

test('targetResultSize increases, and compression follows the option or the bandwidth', async (t) => {
  const data = createRawJson(JSON.stringify(Array(2000).fill(['x'.repeat(100)])));
  const capturePollSettings = async (options, bytesPerMs) => {
    const interceptRequest = async ({ headers }, response, body) => {
      const acceptsGzip = headers['accept-encoding'].includes('gzip');
      const bytes = acceptsGzip ? gzipSync(body) : Buffer.from(body);
      response.writeHead(200, acceptsGzip ? { 'Content-Encoding': 'gzip' } : {}).write(bytes.subarray(0, 1));
      await sleep(bytes.length / bytesPerMs);
      return response.end(bytes.subarray(1));
    };
    const server = await startMockCoordinator(t, Array(4).fill({ data }), {
      columns: [{ name: 'n', type: 'varchar' }],
      interceptRequest,
    });
    assert.equal((await readNumbers(server.createClient(options))).length, 8000);
    return server.getRequests('GET').map(({ url, headers }) => [url.split('?')[1], headers['accept-encoding']]);
  };
  const uncompressed = 'identity';
  const compressed = 'zstd, gzip';
  assert.deepEqual((await capturePollSettings({ compression: false }, 1000)).slice(0, 2), [
    [undefined, uncompressed],
    ['targetResultSize=2048kB', uncompressed],
  ]);
  assert.deepEqual(
    (await capturePollSettings({ compression: true }, 1e6)).map(([, encoding]) => encoding),
    Array(4).fill(compressed),
  );
  assert.deepEqual(
    (await capturePollSettings({}, 400)).map(([, encoding]) => encoding),
    [uncompressed, compressed, compressed, compressed],
  );
});

test("with() never falls back to the parent's credentials or to the OS user", async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const parent = server.createClient({ password: 'service', extraCredentials: { a: 'b' } });
  for (const changes of [{ token: undefined }, { token: '' }, { user: 'bob', password: '' }]) {
    assert.throws(() => parent.with(changes), /was given an empty/);
  }
  await readNumbers(parent.with({ headers: { Authorization: 'Bearer bobs' } }));
  assert.equal(server.requests[0].headers['x-trino-extra-credential'], undefined);
  await readNumbers(server.createClient({ token: 't' }).with({ catalog: 'c' }));
  assert.equal(server.requests.at(-1).headers.authorization, 'Bearer t');
});

test('a zstd response is decompressed', async (t) => {
  const body = JSON.stringify({ id: 'q', columns: [{ name: 'n', type: 'bigint' }], data: [[1]], stats: {} });
  const server = await startHttpServer(t, (request, response) =>
    sendResponse(response, 200, encodeRawZstdFrame(Buffer.from(body)), { 'Content-Encoding': 'zstd' }),
  );
  assert.deepEqual(await readNumbers(new Client({ url: server.url, compression: true })), [1]);
});
