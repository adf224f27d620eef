// Sessions keep state, clients do not, and transactions are atomic.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { startMockCoordinator } = require('../support/coordinator');
const { startTransactionCoordinator } = require('../support/transactions');
const { waitUntil } = require('../support/helpers');

test("roles and PrestoDB's temporary functions are sent with the next statement", async (t) => {
  const headers = {
    'X-Presto-Set-Role': 'hive=ROLE%7Badmin%7D',
    'X-Presto-Added-Session-Functions': '%7Ba%7D=%7Bb%7D',
  };
  const server = await startMockCoordinator(t, [{ headers }]);
  const session = server.createClient().session();
  await session.query('SET ROLE admin');
  await session.query('SELECT');
  const requestHeaders = server.getRequests('POST')[1].headers;
  assert.deepEqual(
    [requestHeaders['x-presto-role'], requestHeaders['x-presto-session-function']],
    Object.values(headers),
  );
});

test('pending work of a failed transaction cannot run statements outside the transaction', async (t) => {
  const { client, listStatements } = await startTransactionCoordinator(t);
  let backgroundInserts;
  const runTransactionBody = (tx) => {
    backgroundInserts = (async () => {
      for (let count = 0; count < 50; count++) await tx.query('INSERT').catch(() => {});
    })();
    return waitUntil('an insert', () => listStatements().length > 1).then(() => assert.fail('user error'));
  };
  await assert.rejects(client.session().transaction(runTransactionBody), /user error/);
  await backgroundInserts;
  assert.deepEqual([...new Set(listStatements())], ['START TRANSACTION in NONE', 'INSERT in T1', 'ROLLBACK in T1']);
});

test('transaction() may follow a manual transaction, and close() rolls it back', async (t) => {
  const { client, listStatements } = await startTransactionCoordinator(t);
  const session = client.session();
  for (const query of ['START TRANSACTION', 'COMMIT']) await session.query(query);
  await assert.rejects(
    session.transaction(() => client.close()),
    { code: 'CLIENT_CLOSED' },
  );
  assert.deepEqual(listStatements().slice(2), ['START TRANSACTION in NONE', 'ROLLBACK in T1']);
});

test('a transaction whose id a gateway dropped does not run', async (t) => {
  await assert.rejects(
    (await startMockCoordinator(t, [{}])).createClient().transaction(assert.fail),
    /no transaction id/,
  );
});
