// No request carries any part of another identity.
const assert = require('node:assert/strict');
const { AsyncLocalStorage } = require('node:async_hooks');
const https = require('node:https');
const { test } = require('node:test');
const { assertExcludes } = require('../support/assertions');
const { getCertificates } = require('../support/certificates');
const { createNumberPages, sendResponse, startHttpServer, startMockCoordinator } = require('../support/coordinator');
const {
  captureRejection,
  createRange,
  createRng,
  readNumbers,
  runInChildProcess,
  waitUntil,
} = require('../support/helpers');
const { selectSize } = require('../support/tier');

/** The test certificates, keyed by common name. */
const CERTIFICATES = { alice: 'client', 'coordinator.test': 'other-name' };

/** Each credential that these functions return contains `id`. */
const CREDENTIAL_FACTORIES = {
  password: (id) => ({ user: id, password: `${id}-password` }),
  auth: (id) => ({ auth: { user: id, password: `${id}-password` } }),
  token: (id) => ({ token: `${id}-token` }),
  tokenFunction: (id) => ({ token: () => `${id}-token` }),
  header: (id) => ({ headers: { Authorization: `Bearer ${id}-header` } }),
  headersFunction: (id) => ({ headers: () => ({ Authorization: `Bearer ${id}-header` }) }),
};

function generateIdentity(rng, id) {
  const commonName = rng.nextBoolean(0.3) ? rng.pick(Object.keys(CERTIFICATES)) : undefined;
  const { readKeyPair, readFile } = getCertificates();
  const options = commonName
    ? { ssl: { ca: readFile('ca.crt'), ...readKeyPair(CERTIFICATES[commonName]) } }
    : rng.pick(Object.values(CREDENTIAL_FACTORIES))(id);
  if (rng.nextBoolean(0.4)) options.user = id;
  if (rng.nextBoolean(0.5)) options.roles = { hive: `${id}-role` };
  if (rng.nextBoolean(0.5)) options.extraCredentials = { key: `${id}-credential` };
  if (!options.headers && rng.nextBoolean(0.5))
    options.headers = { 'X-Trino-Role': `system=ROLE{${id}}`, 'X-Presto-Extra-Credential': `other=${id}` };
  return { id, commonName, options };
}

/** Returns the sorted identity ids that occur in `headers`. */
function findIdentityIds(headers) {
  const basicLogin = atob(/^Basic (.*)/.exec(headers.authorization)?.[1] ?? '');
  return [...new Set(`${JSON.stringify(headers)} ${basicLogin}`.match(/identity\d+/g))].sort();
}

for (const usesAgent of [false, true]) {
  test(`clients and sessions derived from random identities, ${usesAgent ? 'with' : 'without'} an agent`, async (t) => {
    const { readKeyPair, readFile } = getCertificates();
    const ca = readFile('ca.crt');
    const interceptRequest = (request, response) => {
      request.commonName = request.socket.getPeerCertificate().subject?.CN;
      response.setHeader('Set-Cookie', `owner=${findIdentityIds(request.headers).join('.')}; Path=/`);
    };
    const tls = { ...readKeyPair('server'), ca, requestCert: true, rejectUnauthorized: false };
    const server = await startMockCoordinator(t, createNumberPages(1), { tls, interceptRequest });
    const agent = usesAgent ? new https.Agent({ keepAlive: true }) : undefined;
    for (const seed of createRange(selectSize({ reduced: 3, full: 12 }))) {
      const rng = createRng(seed);
      const root = generateIdentity(rng, 'identity0');
      const members = [
        { ...root, client: server.createClient({ user: undefined, ssl: { ca }, agent, ...root.options }) },
      ];
      for (const number of createRange(12)) {
        const parent = rng.pick(members);
        const identity = rng.nextBoolean(0.75)
          ? generateIdentity(rng, `identity${number}`)
          : { ...parent, options: { schema: 'a' } };
        members.push({ ...identity, client: parent.client.with(identity.options) });
      }
      for (const { id, commonName, client } of members) {
        await readNumbers(rng.nextBoolean(0.5) ? client : client.session());
        const requests = server.requests.splice(0);
        const actual = requests.map((request) => ({
          foreignIds: findIdentityIds(request.headers).filter((other) => other !== id),
          commonName: request.commonName,
          hasAuthorization: 'authorization' in request.headers,
        }));
        const expected = { foreignIds: [], commonName, hasAuthorization: !commonName };
        assert.deepEqual(actual, [expected, expected], `seed ${seed}, ${id}: ${JSON.stringify(requests[0].headers)}`);
      }
    }
  });
}

test("a user header from a child's function drops the parent's user, password and roles, but not `auth`", async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  for (const [credentials, authorization] of [
    [{ password: 'secret' }, undefined],
    [{ auth: { user: 'robot', password: 'p' } }, `Basic ${btoa('robot:p')}`],
  ]) {
    const parent = server.createClient({ ...credentials, roles: { hive: 'admin' } });
    await readNumbers(parent.with({ headers: () => ({ 'X-Trino-User': 'bob' }) }), { roles: { system: 'own' } });
    const { headers } = server.getRequests('POST').at(-1);
    assert.deepEqual(
      [headers.authorization, headers['x-trino-user'], headers['x-presto-user'], headers['x-trino-role']],
      [authorization, 'bob', undefined, 'system=ROLE%7Bown%7D'],
    );
  }
});

test('an explicit user overrides ancestor headers, and does not restore replaced credentials', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const readLogin = async (client) => {
    await readNumbers(client);
    const { headers } = server.getRequests('POST').at(-1);
    return [headers['x-trino-user'], headers.authorization];
  };
  const service = server.createClient({
    user: 'app',
    auth: { user: 'app', password: 'p' },
    headers: { 'X-Trino-User': 'bob' },
  });
  assert.deepEqual(await readLogin(service.with({ user: 'app' })), ['app', `Basic ${btoa('app:p')}`]);
  const child = service.with({ user: 'carol', headers: () => ({ Authorization: 'token' }) });
  assert.deepEqual(await readLogin(child.with({ headers: () => ({ 'X-Request-Id': 1 }) })), ['carol', 'token']);
  assert.deepEqual(await readLogin(child.with({ user: 'admin' })), ['admin', undefined]);
});

test("new credentials are rejected if the parent's agent has a client certificate", async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const parent = server.createClient({ agent: new https.Agent(getCertificates().readKeyPair('client')) });
  assert.throws(() => parent.with({ token: 'bobs' }), { code: 'INVALID_OPTION', message: /agent has a client cert/ });
});

test('cookies and cancels use the credentials that the headers function returned for their statement', async (t) => {
  const interceptRequest = ({ headers }, response) => {
    response.setHeader('Set-Cookie', `owner=${headers.authorization}; Path=/`);
  };
  const server = await startMockCoordinator(t, () => ({ data: [[1]] }), { interceptRequest });
  const currentUser = new AsyncLocalStorage();
  let requestCount = 0;
  const getHeaders = () => ({ Authorization: currentUser.getStore(), 'X-Request-Id': ++requestCount });
  const client = server.createClient({ headers: getHeaders });
  const users = createRange(20).map((number) => `user${number}`);
  const statements = await Promise.all(users.map((user) => currentUser.run(user, () => client.execute('SELECT'))));
  await Promise.all(statements.map((statement) => statement.ready()));
  await Promise.all(statements.map((statement) => statement.cancel()));
  await waitUntil('all cancels', () => server.getRequests('DELETE').length === users.length);
  for (const { method, headers } of server.requests)
    assert.equal(headers.cookie, method === 'POST' ? undefined : `owner=${headers.authorization}`);
  assert.deepEqual(
    server
      .getRequests('DELETE')
      .map(({ headers }) => headers.authorization)
      .sort(),
    users.sort(),
  );
});

test('a new Client uses tls.setDefaultCACertificates, even for a previously used origin', async (t) => {
  const { readKeyPair, readFile } = getCertificates();
  const { url } = await startMockCoordinator(t, createNumberPages(1), { tls: readKeyPair('server') });
  const main = async ({ Client }, { url, caLists }) => {
    const clients = [];
    const results = [];
    for (const certificates of caLists) {
      require('node:tls').setDefaultCACertificates(certificates);
      clients.push(new Client(url));
      try {
        await clients.at(-1).ping();
        results.push('ok');
      } catch (error) {
        results.push(error.code);
      }
    }
    return results;
  };
  const [trusted, other] = ['ca.crt', 'self-signed.crt'].map((name) => [String(readFile(name))]);
  const { value } = await runInChildProcess(main, { url, caLists: [other, trusted, other] });
  assert.deepEqual(value, ['UNABLE_TO_VERIFY_LEAF_SIGNATURE', 'ok', 'UNABLE_TO_VERIFY_LEAF_SIGNATURE']);
});

test('NODE_USE_ENV_PROXY applies unless proxy is false', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const proxy = await startHttpServer(t, (_request, response) => sendResponse(response, 403));
  const main = ({ Client }, url) =>
    Promise.all(
      [undefined, false].map((proxy) =>
        new Client({ url, proxy }).ping().then(
          () => 'ok',
          (error) => error.code,
        ),
      ),
    );
  const env = { NODE_USE_ENV_PROXY: '1', HTTP_PROXY: proxy.url, http_proxy: proxy.url, NO_PROXY: '', no_proxy: '' };
  assert.deepEqual((await runInChildProcess(main, server.url, { env })).value, ['HTTP_403', 'ok']);
});

test("a proxy's error page that echoes its credentials is redacted", async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const proxy = await startHttpServer(t, ({ headers }, response) =>
    sendResponse(response, 407, `got ${headers['proxy-authorization']}`),
  );
  const error = await captureRejection(
    server.createClient({ proxy: proxy.url.replace('//', '//carol:s%40cret@') }).ping(),
  );
  assert.equal(error.data, 'got Basic ***');
  assertExcludes(error.message, btoa('carol:s@cret'));
});

test('all original roles in a response are sent with the next statement', async (t) => {
  const roles = ['hive=ROLE%7Ba%7D', 'system=ROLE%7Bb%7D'];
  const headers = { 'X-Trino-Set-Authorization-User': 'bob', 'X-Trino-Set-Original-Roles': roles };
  const server = await startMockCoordinator(t, [{ headers }]);
  const session = server.createClient().session();
  await session.query('SET SESSION AUTHORIZATION bob');
  await session.query('SELECT');
  assert.equal(server.getRequests('POST')[1].headers['x-trino-original-roles'], roles.join());
});
