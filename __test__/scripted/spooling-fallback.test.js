// Spooling never fails a query that would succeed without spooling.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { findFreePort } = require('../../scripts/engines');
const {
  QUERY_ID,
  createNumberPages,
  sendResponse,
  startHttpServer,
  startMockCoordinator,
} = require('../support/coordinator');
const { captureRejection, createRange, readNumbers, waitUntil } = require('../support/helpers');

const ENCODING_HEADER = 'x-trino-query-data-encoding';

/** Returns row 1 inline and row 2 from `storageUrl` if a statement requests segments, and both directly otherwise. */
async function startDualModeCoordinator(t, storageUrl, { onSpooledPage, ...options } = {}) {
  const metadata = { rowsCount: 1 };
  const segments = [
    { type: 'inline', data: btoa('[[1]]'), metadata },
    { type: 'spooled', uri: storageUrl ?? `http://127.0.0.1:${await findFreePort()}`, metadata },
  ];
  const listSpoolingFlags = () => server.getRequests('POST').map(({ headers }) => ENCODING_HEADER in headers);
  const createPage = (page) => {
    if (page > 2) return { last: true };
    return listSpoolingFlags().at(-1)
      ? { data: { encoding: 'json', segments: [segments[page - 1]] } }
      : createNumberPages(1, 1)[page - 1];
  };
  const interceptRequest = async ({ page }) => {
    if (page === 2) await onSpooledPage?.();
  };
  const server = await startMockCoordinator(t, createPage, { interceptRequest, ...options });
  return { ...server, listSpoolingFlags };
}

test('a read restarts without duplicate rows, cancels the first query, and disables spooling for the client', async (t) => {
  for (const readValues of [readNumbers, async (client) => (await client.query('SELECT')).rows.map((row) => row.n)]) {
    const server = await startDualModeCoordinator(t);
    const client = server.createClient();
    assert.deepEqual([await readValues(client), await readValues(client)], [createRange(2), createRange(2)]);
    assert.deepEqual([server.listSpoolingFlags(), server.getRequests('DELETE').length], [[true, false, false], 1]);
  }
});

test('with spooling: true, a storage fault is an error that suggests spooling: false', async (t) => {
  const server = await startDualModeCoordinator(t);
  await assert.rejects(readNumbers(server.createClient({ spooling: true })), {
    code: 'ECONNREFUSED',
    message: /spooling: false/,
  });
  assert.deepEqual(await readNumbers(server.createClient({ spooling: false })), createRange(2));
  assert.deepEqual(server.listSpoolingFlags(), [true, false]);
});

test('a stream that has already emitted a row fails, and the next statement succeeds', async (t) => {
  const receivedValues = [];
  const storage = await startHttpServer(t, (request, response) =>
    sendResponse(response, storage.requests.length > 1 ? 404 : 200, '[[2]]'),
  );
  const server = await startDualModeCoordinator(t, storage.url, {
    onSpooledPage: async () => {
      if (server.listSpoolingFlags().length === 2) await waitUntil('the first row', () => receivedValues.length);
    },
  });
  const client = server.createClient();
  await readNumbers(client);
  const statement = await client.execute({ query: 'SELECT', objectMode: true });
  const error = await captureRejection(statement.forEach((row) => receivedValues.push(row.n)));
  assert.match(error.message, /spooling: false/);
  assert.deepEqual(
    [receivedValues, await readNumbers(client), server.listSpoolingFlags()],
    [[1], createRange(2), [true, true, false]],
  );
});

test('a write, which cannot restart, requests segments only after a successful download', async (t) => {
  const server = await startDualModeCoordinator(
    t,
    (await startHttpServer(t, (_, response) => sendResponse(response, 200, '[[2]]'))).url,
  );
  const client = server.createClient();
  for (const query of ['INSERT INTO t VALUES 1', 'SELECT', 'INSERT INTO t VALUES 1']) await client.query(query);
  assert.deepEqual(server.listSpoolingFlags(), [false, true, true]);
});

test('a transaction does not request segments before a successful download', async (t) => {
  const server = await startDualModeCoordinator(t, undefined, {
    post: { headers: { 'X-Trino-Started-Transaction-Id': 'tx' } },
  });
  await server.createClient().transaction((tx) => tx.query('SELECT'));
  assert.equal(server.listSpoolingFlags()[1], false);
});

test('an abort during the cancel of the first query still cancels that query', async (t) => {
  const controller = new AbortController();
  const server = await startDualModeCoordinator(t, undefined, {
    interceptRequest: ({ method }) => {
      if (method !== 'DELETE' || controller.signal.aborted) return false;
      controller.abort();
      return true;
    },
  });
  await assert.rejects(server.createClient().query({ query: 'SELECT', signal: controller.signal }), {
    name: 'AbortError',
  });
  await waitUntil('a second cancel', () => server.getRequests('DELETE').length === 2);
});

test('an error of the restarted query includes the new queryId', async (t) => {
  const interceptRequest = ({ page }, response, body) => {
    if (server.listSpoolingFlags().length !== 2) return false;
    return page ? sendResponse(response, 403) : sendResponse(response, 200, body.replace(QUERY_ID, 'second'));
  };
  const server = await startDualModeCoordinator(t, undefined, { interceptRequest });
  await assert.rejects(readNumbers(server.createClient()), { code: 'HTTP_403', queryId: 'second' });
});
