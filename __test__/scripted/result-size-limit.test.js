// The size limit on the result that `query` buffers.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { startMockCoordinator } = require('../support/coordinator');
const { createNonFinalPage } = require('../support/infinite-pages');

test('query() rejects at maxResultBytes and suggests streaming', async (t) => {
  const server = await startMockCoordinator(t, createNonFinalPage);
  const client = server.createClient({ maxResultBytes: 1e6 });
  await assert.rejects(client.query('SELECT'), { code: 'RESULT_TOO_LARGE', message: /stream it with execute/ });
  await client.close();
  assert.equal(server.getRequests('DELETE').length, 1);
});
