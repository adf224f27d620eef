// An option takes effect or is an error.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Client } = require('../..');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { readNumbers } = require('../support/helpers');

const INVALID_CALLS = [
  [(client) => client.session({ user: 'bob' }), /user is a client option.* session\(\); use client\.with/],
  [(client) => client.session({ user: undefined }), /user is a client option.* session\(\)/],
  [(client) => client.session({ clientTags: ['a'] }), /no option "clientTags"; clientTags is an option of/],
  [(client) => client.with({ username: 'bob' }), /"username"; did you mean user\?/],
  [(client) => client.with({ accessToken: undefined }), /"accessToken"; did you mean token\?/],
  [(client) => client.with({ tenant: 'a' }), /with\(\) has no option "tenant"$/],
  [(client) => client.with(undefined), /the argument of with\(\) must be an object/],
  [(client) => client.with({ headers: { Authorization: undefined } }), /empty Authorization header/],
  [(client) => client.with({ headers: new Map([['Cookie', undefined]]) }), /empty Cookie header/],
  [(client) => client.with({ ssl: { cert: undefined, key: undefined } }), /empty client certificate/],
  [(client) => client.transaction(() => {}, { user: 'bob' }), /user is a client option.* transaction\(\)/],
  [(client) => client.execute('SELECT', { auth: { user: 'bob', password: 'p' } }), /use client\.with\(\{ auth/],
  [(client) => client.execute('SELECT', { headers: { Authorization: 'bob' } }), /use client\.with\(\{ headers/],
  [(client) => client.execute('SELECT', { timeOut: 1 }), /did you mean timeout\?/],
  [(client) => client.execute('SELECT', { abortSignal: AbortSignal.abort() }), /did you mean signal\?/],
  [(client) => client.execute('SELECT', { shema: 'a' }), /did you mean schema\?/],
  [(client) => client.execute('SELECT', { catlaog: 'a' }), /did you mean catalog\?/],
  [(client) => client.execute('SELECT', { onProgress() {} }), /onProgress is an option of query\(\)/],
  [(client) => client.execute('SELECT', { maxResultBytes: 1 }), /maxResultBytes is an option of .*query\(\)/],
  [(client) => client.execute('SELECT', { format: 'csv', bigint: 'string' }), /bigint applies only to rows/],
  [(client) => client.execute('SELECT', { dates: 'date' }), /dates applies only to rows/],
  [(client) => client.execute('SELECT', { format: 'arrow', encoding: 'utf8' }), /encoding cannot be set/],
  [(client) => client.export({ query: 'SELECT', to: '/dev/null/a.csv', storage: {} }), /storage requires a gs/],
  [() => new Client({ username: 'bob' }), /did you mean user\?/],
  [() => new Client({ pasword: 'p' }), /did you mean password\?/],
  [() => new Client({ basic_auth: { user: 'bob' } }), /did you mean auth\?/],
  [() => new Client({ auth: { user: 'bob', pass: 'p' } }), /auth has no option "pass"/],
  [() => new Client({ auth: { user: 'bob', password: 'p' }, password: 'q' }), /auth cannot be combined with password/],
];

for (const [callClient, message] of INVALID_CALLS) {
  test(`rejects ${String(callClient).replace(/^.*?=> /, '')}`, async (t) => {
    const server = await startMockCoordinator(t, createNumberPages(1));
    await assert.rejects(async () => callClient(server.createClient()), { code: 'INVALID_OPTION', message });
    assert.deepEqual(server.requests, []);
  });
}

test('the 1.0.15 methods ignore unknown keys, so one settings object works for the client and the statement', async (t) => {
  const { port } = await startMockCoordinator(t, createNumberPages(1));
  const settings = { host: '127.0.0.1', port, user: 'alice', source: 'app', pollInterval: 1, table: 't', sort: 'a' };
  const client = new Client({ ...settings, timeout: 1, logger: console });
  assert.deepEqual(await readNumbers(client, { ...settings, columns() {}, onProgress: undefined }), [1]);
});
