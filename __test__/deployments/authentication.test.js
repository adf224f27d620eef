// Authentication to a real Trino: Kerberos with a real KDC, and OAuth2 with an OpenID provider.
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const https = require('node:https');
const path = require('node:path');
const { test } = require('node:test');
const { Client } = require('../..');
const { CLI_PATH, runCli } = require('../support/command');
const { createUniqueName, describeOnEngine } = require('../support/engines');
const { runInChildProcess } = require('../support/helpers');
const { createKerberosUserEnv } = require('../support/kerberos');

const QUERY = 'SELECT current_user who, comment FROM tpch.tiny.lineitem';
const ROW_COUNT = 60_175;

describeOnEngine('trino-476-logins', 'authentication', ({ dir, httpsPort }) => {
  const url = `https://localhost:${httpsPort}`;
  const caFile = path.join(dir, 'certificates/self-signed.crt');
  const ca = fs.readFileSync(caFile, 'utf8');
  const countUserLines = (user, text) => text.split('\n').filter((line) => line.startsWith(`"${user}",`)).length;

  const createKerberosEnv = (t, userOptions) => createKerberosUserEnv(t, path.join(dir, 'kerberos'), userOptions);

  async function queryWithKerberos(env, service) {
    const main = async ({ Client }, { query, ...options }) => {
      try {
        const { rows } = await new Client(options).query(query);
        return [rows.length, rows[0].who];
      } catch ({ code, message }) {
        return { code, message };
      }
    };
    return (await runInChildProcess(main, { url, ssl: { ca }, kerberos: { service }, query: QUERY }, { env })).value;
  }

  test('by Kerberos, from the library and from the command', async (t) => {
    const env = createKerberosEnv(t);
    assert.deepEqual(await queryWithKerberos(env, 'trino'), [ROW_COUNT, 'alice']);
    const { status, stdout, stderr } = await runCli(url, ['--kerberos', 'trino', '--ca', caFile, QUERY], { env });
    assert.deepEqual([status, countUserLines('alice', stdout)], [0, ROW_COUNT], stderr);
  });

  test('a read continues after its ticket is deleted, and a custom Authorization header takes precedence', async (t) => {
    const main = async ({ Client }, { query, ...options }) => {
      const client = new Client(options);
      // The provider accepts any token as the user johndoe.
      const bearerClient = client.with({ headers: () => ({ Authorization: 'Bearer any' }) });
      const { rows } = await bearerClient.query('SELECT current_user who');
      const statement = await client.execute({ query, objectMode: true });
      require('node:fs').rmSync(process.env.KRB5CCNAME);
      return [rows[0].who, (await statement.toArray()).length];
    };
    const options = { url, ssl: { ca }, kerberos: { service: 'trino' }, query: QUERY };
    const { value, stderr } = await runInChildProcess(main, options, { env: createKerberosEnv(t) });
    assert.deepEqual(value, ['johndoe', ROW_COUNT], stderr);
  });

  test('a missing ticket, a wrong service and a missing package each have a specific error', async (t) => {
    const env = createKerberosEnv(t);
    const cases = [
      [
        await queryWithKerberos(createKerberosEnv(t, { hasTicket: false }), 'trino'),
        'KERBEROS_FAILED',
        /No credentials.*kinit/,
      ],
      [await queryWithKerberos(env, 'unknown'), 'KERBEROS_FAILED', /unknown@localhost.*not found in Kerberos database/],
      [await queryWithKerberos(env, 'other'), 'HTTP_401', /ticket was rejected.*kerberos\.service/],
      [
        await queryWithKerberos(createKerberosEnv(t, { hasPackage: false }), 'trino'),
        'MISSING_DEPENDENCY',
        /npm install kerberos/,
      ],
    ];
    for (const [error, code, message] of cases) {
      assert.match(error.message, message);
      assert.equal(error.code, code);
    }
  });

  /** Follows redirects with Trino's cookies, as a browser does. */
  async function followRedirects(redirectUrl, cookie = '') {
    const transport = redirectUrl.startsWith('https:') ? https : http;
    const [response] = await once(transport.get(redirectUrl, { ca, headers: { cookie } }), 'response');
    const { location, 'set-cookie': cookies } = response.resume().headers;
    if (location) await followRedirects(location, cookies?.map((text) => text.split(';')[0]).join('; ') ?? cookie);
  }

  test('by OAuth2, once for many statements', async () => {
    const redirectUrls = [];
    const onRedirect = (redirectUrl) => {
      redirectUrls.push(redirectUrl);
      return followRedirects(redirectUrl);
    };
    const client = new Client({ url, ssl: { ca }, oauth: { onRedirect } });
    for (const { rows } of await Promise.all([client.query(QUERY), client.query(QUERY)])) {
      assert.deepEqual([rows.length, rows[0].who], [ROW_COUNT, 'johndoe']);
    }
    assert.equal(redirectUrls.length, 1);
  });

  test('with a token and no user, a session can set and reset its authorization user', async () => {
    const source = createUniqueName();
    const client = new Client({ url, source, ssl: { ca }, oauth: { onRedirect: followRedirects } });
    const session = client.session();
    await session.query('SET SESSION AUTHORIZATION bob');
    const { queryId, rows } = await session.query('SELECT current_user who');
    assert.deepEqual([rows[0].who, (await client.status(queryId)).session.originalUser], ['bob', 'johndoe']);
    await session.query('RESET SESSION AUTHORIZATION');
    assert.deepEqual((await session.query('SELECT current_user who')).rows, [{ who: 'johndoe' }]);
    const userLookupQuery = "SELECT 1 FROM system.runtime.queries WHERE query = 'SELECT current_user' AND source = ?";
    assert.equal((await client.query(userLookupQuery, [source])).rows.length, 1);
  });

  test('by OAuth2, from the command', async () => {
    const child = spawn(process.execPath, [CLI_PATH, '--url', url, '--oauth', '--ca', caFile, QUERY]);
    const [prompt] = await once(child.stderr, 'data');
    await followRedirects(/https:\S+/.exec(prompt)[0]);
    const [output, [status]] = await Promise.all([child.stdout.toArray(), once(child, 'exit')]);
    assert.deepEqual([status, countUserLines('johndoe', Buffer.concat(output).toString())], [0, ROW_COUNT]);
  });
});
