// Compatibility with programs written for 1.0.15, and the intentional differences.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const { test } = require('node:test');
const { Client, VERSION } = require('../..');
const { createNumberPages, sendResponse, startMockCoordinator } = require('../support/coordinator');
const { PACKAGE_ROOT, observeStatement, readNumbers } = require('../support/helpers');

test('VERSION matches package.json and Cargo.toml', () => {
  assert.equal(VERSION, require('../../package.json').version);
  assert.match(
    fs.readFileSync(path.join(PACKAGE_ROOT, 'Cargo.toml'), 'utf8'),
    new RegExp(`^version = "${VERSION}"`, 'm'),
  );
});

test('empty options select the defaults, and assigned properties affect later statements', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const client = new Client({
    host: '127.0.0.1',
    port: String(server.port),
    catalog: '',
    schema: null,
    source: undefined,
    pollInterval: 0,
    unknown: 1,
  });
  assert.deepEqual(
    { ...client },
    { catalog: 'hive', schema: 'default', pollInterval: 3000, jsonParser: JSON, objectMode: false },
  );
  assert.equal(client.ssl, false);
  Object.assign(client, { catalog: 'other', objectMode: true });
  assert.deepEqual(await readNumbers(client, { objectMode: undefined }), [1]);
  const { headers } = server.requests[0];
  assert.deepEqual(
    [headers['x-presto-catalog'], headers['x-trino-schema'], headers['x-presto-source']],
    ['other', 'default', 'nodejs-client'],
  );
  assert.equal(headers['x-presto-user'], process.env.USER || require('node:os').userInfo().username);
});

test('a failed info request is reported as info.error in the success event', async (t) => {
  const client = (await startMockCoordinator(t, createNumberPages(1))).createClient();
  const { success } = await observeStatement(await client.execute({ query: 'SELECT', info: true }));
  assert.equal(success.info.error.response_code, 404);
});

test('jsonParser parses the responses of status(), nodes() and cluster()', async (t) => {
  const server = await startMockCoordinator(t, [], {
    interceptRequest: (request, response) => sendResponse(response, 200, '[1]'),
  });
  const client = server.createClient({ jsonParser: { parse: (text) => `parsed ${text}` } });
  assert.deepEqual(
    await Promise.all([client.status('id'), client.nodes(), client.cluster()]),
    Array(3).fill('parsed [1]'),
  );
});

test('requests are sent by the Rust transport, not by node:http', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const requestSpy = t.mock.method(http, 'request');
  assert.deepEqual(await readNumbers(server.createClient()), [1]);
  assert.equal(requestSpy.mock.callCount(), 0);
});

test('credentials over plain HTTP to a non-loopback host require an explicit opt-in', () => {
  const host = 'coordinator.invalid';
  for (const credentials of [
    { password: 'p' },
    { token: 't' },
    { headers: { Authorization: 'x' } },
    { extraCredentials: { a: 'b' } },
  ]) {
    assert.throws(() => new Client({ host, ...credentials }), /in cleartext; set ssl: true/);
    for (const allowedOptions of [
      { host, ssl: false },
      { host, ssl: true },
      { url: `http://${host}` },
      { host: '::1' },
      {},
    ]) {
      assert.doesNotThrow(() => new Client({ ...allowedOptions, ...credentials }));
    }
  }
  assert.deepEqual(new Client({ ssl: true }).ssl, {});
});
