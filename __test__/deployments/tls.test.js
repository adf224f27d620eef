// `ssl` has the semantics of Node's TLS options: each case must have the same outcome as with Node's `https`.
const assert = require('node:assert/strict');
const { createHmac } = require('node:crypto');
const path = require('node:path');
const { test } = require('node:test');
const { Client } = require('../..');
const { PASSPHRASE } = require('../../scripts/engines/certificates');
const { JWT_SECRET, LOGIN } = require('../../scripts/engines/profiles');
const { loadCertificates } = require('../support/certificates');
const { describeOnEngine } = require('../support/engines');
const { captureSingleError } = require('../support/errors');
const { readNumbers, runInChildProcess } = require('../support/helpers');
const { HOSTNAME_MISMATCH_CODE, assertTlsOutcome } = require('../support/tls');

describeOnEngine('trino-secure', 'TLS and authentication', ({ dir, httpsPort: port }) => {
  const { readFile, readKeyPair, directory: certificateDirectory } = loadCertificates(path.join(dir, 'certificates'));
  const ca = readFile('self-signed.crt');
  const createBasicAuthHeaders = (password) => ({
    Authorization: `Basic ${Buffer.from(`alice:${password}`, 'latin1').toString('base64')}`,
  });
  const createJwt = (secret) => {
    const signingInput = [{ alg: 'HS256' }, { sub: 'carol' }]
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
    return `${signingInput}.${createHmac('sha256', secret).update(signingInput).digest('base64url')}`;
  };

  const passwordCases = {
    'a self-signed ca': [{ ssl: { ca } }, 'ok'],
    'by host name': [{ host: 'localhost', ssl: { ca } }, 'ok'],
    servername: [{ ssl: { ca, servername: 'localhost' } }, 'ok'],
    'a wrong host name': [{ ssl: { ca, servername: 'other.test' } }, HOSTNAME_MISMATCH_CODE],
    'an unknown authority': [{ ssl: {} }, 'DEPTH_ZERO_SELF_SIGNED_CERT'],
    'a wrong password': [{ ssl: { ca }, password: 'wrong' }, 'HTTP_401'],
  };
  for (const [name, [options, expectedOutcome]] of Object.entries(passwordCases)) {
    test(name, () =>
      assertTlsOutcome(
        expectedOutcome,
        { port, ...LOGIN, ...options },
        createBasicAuthHeaders(options.password ?? LOGIN.password),
      ),
    );
  }

  const [cert, key, pfx] = ['client.crt', 'client-encrypted.key', 'client.pfx'].map(readFile);
  const certificateCases = {
    PEM: [readKeyPair('client'), 'ok'],
    'an encrypted key': [{ cert, key, passphrase: PASSPHRASE }, 'ok'],
    'a key with its own passphrase': [{ cert, key: [{ pem: key, passphrase: PASSPHRASE }] }, 'ok'],
    pfx: [{ pfx, passphrase: PASSPHRASE }, 'ok'],
    'a wrong passphrase for the key': [{ cert, key, passphrase: 'wrong' }, 'INVALID_OPTION'],
    'no passphrase for the pfx': [{ pfx }, 'INVALID_OPTION'],
    none: [{}, 'HTTP_401'],
  };
  for (const [name, [ssl, expectedOutcome]] of Object.entries(certificateCases)) {
    test(`client certificate: ${name}`, () =>
      assertTlsOutcome(expectedOutcome, { port, user: 'alice', ssl: { ca, ...ssl } }));
  }

  test('a password keeps the catalog and schema', async () => {
    const client = new Client({ url: `https://alice:${LOGIN.password}@localhost:${port}/tpch/tiny`, ssl: { ca } });
    assert.deepEqual(await readNumbers(client, { query: 'SELECT count(*) n FROM nation' }), [25]);
  });

  test('a JWT determines the user', async () => {
    const tokens = [createJwt('another secret, which is also long enough to be one'), createJwt(JWT_SECRET)];
    const client = new Client({ url: `https://localhost:${port}`, ssl: { ca }, token: () => tokens.shift() });
    assert.deepEqual((await client.query('SELECT current_user u')).rows, [{ u: 'carol' }]);
  });

  test("a derived client authenticates with its own certificate or JWT, not its parent's", async () => {
    const url = `https://localhost:${port}`;
    const certificate = { ssl: { ca, ...readKeyPair('client') } };
    const token = createJwt(JWT_SECRET);
    const clients = [
      new Client({ url, user: 'alice', ...certificate }).with({ token }),
      new Client({ url, user: 'alice', ...certificate }).with({
        headers: () => ({ Authorization: `Bearer ${token}` }),
      }),
      new Client({ url, user: 'carol', ssl: { ca }, token }).with(certificate),
    ];
    const users = await Promise.all(
      clients.map(async (client) => (await client.query('SELECT current_user u')).rows[0].u),
    );
    assert.deepEqual(users, ['carol', 'carol', 'alice']);
  });

  test('NODE_EXTRA_CA_CERTS and NODE_TLS_REJECT_UNAUTHORIZED', async () => {
    const main = ({ Client }, options) =>
      new Client(options).ping().then(
        () => 'ok',
        (error) => error.code,
      );
    const pingWithEnv = async (env) => (await runInChildProcess(main, { port, ssl: true, ...LOGIN }, { env })).value;
    assert.equal(await pingWithEnv({ NODE_EXTRA_CA_CERTS: path.join(certificateDirectory, 'self-signed.crt') }), 'ok');
    assert.equal(await pingWithEnv({ NODE_TLS_REJECT_UNAUTHORIZED: '0' }), 'ok');
    assert.equal(
      await pingWithEnv({ NODE_EXTRA_CA_CERTS: path.join(certificateDirectory, 'missing.crt') }),
      'DEPTH_ZERO_SELF_SIGNED_CERT',
    );
  });
});

describeOnEngine('trino-secure', 'protocol.v1.alternate-header-name', ({ options }) => {
  test('is detected by a statement', async () =>
    assert.deepEqual(await readNumbers(new Client(options), { query: 'SELECT count(*) n FROM nation' }), [25]));
  test('is detected by any other request', async () => assert.deepEqual(await new Client(options).nodes(), []));
  test('supports the Presto dialect, including session headers', async () => {
    const session = new Client({ ...options, engine: 'presto' }).session();
    await session.query('USE tpch.sf1');
    assert.deepEqual((await session.query('SELECT current_schema s')).rows, [{ s: 'sf1' }]);
  });
});

describeOnEngine('trino-secure', 'errors', ({ options, httpsPort }) => {
  test('a wrong password', async () => {
    const { name, message } = await captureSingleError({
      ...options,
      port: httpsPort,
      ssl: { rejectUnauthorized: false },
      password: 'wrong',
    });
    assert.equal(name, 'prestoError: code 401');
    assert.match(message, /Invalid credentials/);
  });

  test('plain HTTP to a TLS port', async () =>
    assert.match((await captureSingleError({ ...options, port: httpsPort })).message, /set the ssl option/));
});
