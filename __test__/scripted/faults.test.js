// Transient faults are retried, and persistent faults end in one error.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { gzipSync } = require('node:zlib');
const { assertAtLeast } = require('../support/assertions');
const { createNumberPages, injectFault, sendResponse, startMockCoordinator } = require('../support/coordinator');
const { createRange, readNumbers } = require('../support/helpers');

const createPartialBodyFault = (finishResponse) => (response, body) =>
  response
    .writeHead(200, { 'Content-Length': body.length })
    .write(body.slice(0, body.length / 2), () => finishResponse(response));
const TRANSIENT_FAULTS = {
  'a reset': (response) => response.socket.resetAndDestroy(),
  'a closed socket': (response) => response.destroy(),
  'no response': () => {},
  'half a page, then a close': createPartialBodyFault((response) => response.destroy()),
  'half a page, then a stall': createPartialBodyFault(() => {}),
  'half a page in a complete HTTP response': (response, body) =>
    sendResponse(response, 200, body.slice(0, body.length / 2)),
  'truncated gzip': (response, body) =>
    sendResponse(response, 200, gzipSync(body).subarray(0, -9), { 'Content-Encoding': 'gzip' }),
  'an empty 200': (response) => sendResponse(response, 200),
  ...Object.fromEntries([429, 502, 503, 504].map((status) => [status, (response) => sendResponse(response, status)])),
};

for (const [name, sendFault] of Object.entries(TRANSIENT_FAULTS)) {
  test(`${name} is retried without changing the rows`, async (t) => {
    for (const page of [0, 2, 3]) {
      const server = await startMockCoordinator(t, createNumberPages(2, 2, 2), {
        interceptRequest: injectFault(page, 2, sendFault),
      });
      assert.deepEqual(await readNumbers(server.createClient({ requestTimeout: 300 })), createRange(6));
      assertAtLeast(server.requests.filter((request) => request.page === page).length, 3, `requests for page ${page}`);
      const pages = server.requests.map((request) => request.page);
      assert.deepEqual(pages, pages.toSorted(), 'a page or the POST was requested again after a later page');
    }
  });
}

test('Retry-After is respected, or reported if it exceeds retryTimeout', async (t) => {
  const requestTimes = [];
  const createRateLimitFault = (seconds) => (response) => sendResponse(response, 429, '', { 'Retry-After': seconds });
  const injectFaultOnce = injectFault(1, 1, createRateLimitFault('1'));
  const interceptRequest = (request, ...rest) => {
    if (request.page !== 1) return false;
    requestTimes.push(Date.now());
    return injectFaultOnce(request, ...rest);
  };
  assert.deepEqual(
    await readNumbers((await startMockCoordinator(t, createNumberPages(1), { interceptRequest })).createClient()),
    [1],
  );
  assertAtLeast(requestTimes[1] - requestTimes[0], 990, 'retry delay in ms');
  const tomorrow = new Date(Date.now() + 86_400_000).toUTCString();
  const server = await startMockCoordinator(t, createNumberPages(1), {
    interceptRequest: injectFault(1, 1, createRateLimitFault(tomorrow)),
  });
  await assert.rejects(readNumbers(server.createClient()), {
    code: 'HTTP_429',
    message: /Retry-After .* exceeds retryTimeout/,
  });
});

test('a fault that persists past retryTimeout is an error, and the query is cancelled', async (t) => {
  for (const [name, code] of [
    ['no response', 'ETIMEDOUT'],
    ['503', 'HTTP_503'],
    ['a reset', 'ECONNRESET'],
  ]) {
    const server = await startMockCoordinator(t, createNumberPages(1, 1), {
      interceptRequest: injectFault(2, Infinity, TRANSIENT_FAULTS[name]),
    });
    const client = server.createClient({ requestTimeout: 300, retryTimeout: 400 });
    await assert.rejects(readNumbers(client), { code, message: /gave up after \d+ attempts/ });
    await client.close();
    assert.equal(server.getRequests('DELETE').length, 1);
  }
});

test('other HTTP statuses are not retried', async (t) => {
  for (const [page, status] of [
    [0, 400],
    [0, 500],
    [1, 404],
    [1, 410],
  ]) {
    const server = await startMockCoordinator(t, createNumberPages(1), {
      interceptRequest: injectFault(page, 1, (response) => sendResponse(response, status, 'because')),
    });
    await assert.rejects(readNumbers(server.createClient()), { response_code: status, message: /because/ });
  }
});

test('a slow response that keeps sending data does not time out', async (t) => {
  const sendInSlowChunks = async (request, response, body) => {
    for (const chunk of body.match(/.{1,30}/g))
      await new Promise((resolve) => response.write(chunk, () => setTimeout(resolve, 100)));
    return response.end();
  };
  const server = await startMockCoordinator(t, createNumberPages(1), { interceptRequest: sendInSlowChunks });
  assert.deepEqual(await readNumbers(server.createClient({ requestTimeout: 700, retryTimeout: 0 })), [1]);
});
