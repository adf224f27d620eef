// Cancellation and heartbeats: no query keeps running after a stop, and none expires during a pause.
const assert = require('node:assert/strict');
const { getEventListeners } = require('node:events');
const { test } = require('node:test');
const {
  QUERY_ID,
  createNumberPages,
  injectFault,
  sendResponse,
  startMockCoordinator,
} = require('../support/coordinator');
const { readNumbers, sleep, waitUntil } = require('../support/helpers');

const createEndlessPage = (page) => ({ data: [[page]] });

test('cancel() deletes nextUri, and falls back to the query id if that is rejected', async (t) => {
  const cancelAndListDeleteUrls = async (interceptRequest) => {
    const server = await startMockCoordinator(t, createEndlessPage, { interceptRequest });
    const statement = await server.createClient().execute({ query: 'SELECT' });
    await statement.ready();
    await statement.cancel();
    return server.getRequests('DELETE').map((request) => request.url);
  };
  assert.match((await cancelAndListDeleteUrls()).join(), /^\/v1\/statement\/executing\/[^,]*$/);
  const acceptCancelByIdOnly = (request, response) => {
    if (request.method !== 'DELETE') return false;
    return sendResponse(response, request.page ? 405 : 204);
  };
  assert.equal((await cancelAndListDeleteUrls(acceptCancelByIdOnly)).at(-1), `/v1/query/${QUERY_ID}`);
  await assert.rejects(
    cancelAndListDeleteUrls((request, response) => {
      if (request.method !== 'DELETE') return false;
      return sendResponse(response, 403);
    }),
    { code: 'HTTP_403' },
  );
});

test('an abort before, during or after the POST rejects immediately', async (t) => {
  for (const [page, expectedDeleteCount] of [
    [0, 0],
    [1, 1],
  ]) {
    const controller = new AbortController();
    const server = await startMockCoordinator(t, [{ state: 'QUEUED' }, {}], {
      interceptRequest: injectFault(page, 1, () => controller.abort()),
    });
    const client = server.createClient({ requestTimeout: 1e9 });
    await assert.rejects(readNumbers(client, { signal: controller.signal }), { name: 'AbortError', code: 'ABORT_ERR' });
    await assert.rejects(readNumbers(client, { signal: controller.signal }), { name: 'AbortError' });
    await client.close();
    assert.deepEqual(
      [server.getRequests('POST').length, server.getRequests('DELETE').length],
      [1, expectedDeleteCount],
    );
  }
});

test('a finished statement leaves no listener on its signal', async (t) => {
  const { signal } = new AbortController();
  await readNumbers((await startMockCoordinator(t, createNumberPages(1))).createClient(), { signal });
  assert.deepEqual(getEventListeners(signal, 'abort'), []);
});

test('close() fails a statement that has unread rows', async (t) => {
  const client = (await startMockCoordinator(t, createNumberPages(100))).createClient();
  const statement = await client.execute({ query: 'SELECT', objectMode: true });
  await statement.ready();
  await client.close();
  await assert.rejects(statement.toArray(), { code: 'CLIENT_CLOSED' });
});

test('heartbeats fall back to GET if HEAD is rejected', async (t) => {
  const server = await startMockCoordinator(t, createEndlessPage, {
    interceptRequest: (request, response) => {
      if (request.method !== 'HEAD') return false;
      return sendResponse(response, 405);
    },
  });
  const statement = await server.createClient().execute({ query: 'SELECT' });
  await statement.ready();
  await waitUntil('a GET after the HEAD', () => server.requests.at(-2)?.method === 'HEAD');
  const [pollRequest, , heartbeatRequest] = server.requests.slice(-3);
  assert.deepEqual([heartbeatRequest.method, heartbeatRequest.url], ['GET', pollRequest.url]);
  statement.destroy();
});

test('cancel() waits for a slow token refresh and does not call onRedirect', async (t) => {
  let validToken = 'old';
  const challenge = {
    'WWW-Authenticate': 'Bearer x_redirect_server="https://login.invalid", x_token_server="/oauth2/token"',
  };
  const interceptRequest = ({ headers }, response) => {
    if (headers.authorization === `Bearer ${validToken}`) return false;
    return sendResponse(response, 401, '', challenge);
  };
  const server = await startMockCoordinator(t, createEndlessPage, { interceptRequest });
  const getToken = () => (validToken === 'old' ? validToken : sleep(3500, validToken));
  const statement = await server
    .createClient({ token: getToken, oauth: { onRedirect: assert.fail } })
    .execute({ query: 'SELECT' });
  await statement.ready();
  await waitUntil('a heartbeat', () => server.getRequests('HEAD').length);
  validToken = 'new';
  await statement.cancel();
  assert.equal(server.getRequests('DELETE').at(-1).headers.authorization, 'Bearer new');
});
