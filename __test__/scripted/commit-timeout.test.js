// Waiting for a commit or for an unread write is bounded by a timeout.
require('../support/timeouts').overrideTimeouts({ commitMs: 500, unreadWriteMs: 500 });

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { UPDATE_COUNT_PAGE, startMockCoordinator } = require('../support/coordinator');

test('a hanging commit times out, and an unread write does not block close() indefinitely', async (t) => {
  const COMMIT_TIMEOUT_ERROR = { code: 'COMMIT_TIMEOUT', mayHaveCommitted: true };
  const hangingCommitServer = await startMockCoordinator(t, (page) => (page === 1 ? UPDATE_COUNT_PAGE : {}));
  const executeUntilCommit = async (options) => {
    const statement = await hangingCommitServer.createClient().execute({ query: 'INSERT', ...options });
    await statement.ready();
    return statement;
  };
  const infinitePageServer = await startMockCoordinator(t, () => ({}));
  const disposedStatement = await executeUntilCommit();
  const cancelledStatement = await executeUntilCommit();
  const closedStatement = await executeUntilCommit();
  const timedOutStatement = await executeUntilCommit({ timeout: 1000 });
  const unreadStatement = await infinitePageServer.createClient().execute({ query: 'INSERT' });
  await Promise.all([
    assert.rejects(disposedStatement[Symbol.asyncDispose](), COMMIT_TIMEOUT_ERROR),
    assert.rejects(cancelledStatement.cancel(), COMMIT_TIMEOUT_ERROR),
    closedStatement.client.close().then(() => assert.rejects(closedStatement.toArray(), COMMIT_TIMEOUT_ERROR)),
    assert.rejects(timedOutStatement.toArray(), COMMIT_TIMEOUT_ERROR).then(() => timedOutStatement.client.close()),
    unreadStatement.client
      .close()
      .then(() => assert.rejects(unreadStatement.toArray(), { code: 'CLIENT_CLOSED', mayHaveCommitted: true })),
  ]);
  assert.deepEqual(
    [hangingCommitServer.getRequests('DELETE').length, infinitePageServer.getRequests('DELETE').length],
    [4, 1],
  );
});
