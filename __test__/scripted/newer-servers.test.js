// Behavior of server releases that are newer than any that the tests can install.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { QUERY_ID, createNumberPages, sendResponse, startMockCoordinator } = require('../support/coordinator');
const { readNumbers } = require('../support/helpers');

test("PrestoDB's retry on another cluster is followed only to a trusted host", async (t) => {
  const otherServer = await startMockCoordinator(t, createNumberPages(1), { prestodb: true });
  const retryPage = { nextUri: `${otherServer.url}/v1/statement/queued/${QUERY_ID}/1?slug=x`, state: 'QUEUED' };
  const interceptRequest = ({ url }, response) => {
    if (url !== `/v1/query/${QUERY_ID}`) return false;
    return sendResponse(response, 200, '{"failureInfo":{"message":"a worker was lost"}}');
  };
  const server = await startMockCoordinator(t, [{}, retryPage, {}], { prestodb: true, interceptRequest });
  await assert.rejects(readNumbers(server.createClient()), {
    code: 'UNTRUSTED_REDIRECT',
    message: /a worker was lost.*trustedHosts/,
  });
  assert.deepEqual(otherServer.requests, []);
  assert.deepEqual(await readNumbers(server.createClient({ trustedHosts: [`127.0.0.1:${otherServer.port}`] })), [1]);
});
