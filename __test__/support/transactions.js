const { startMockCoordinator } = require('./coordinator');

const TRANSACTION_HEADERS = {
  'START TRANSACTION': { 'X-Trino-Started-Transaction-Id': 'T1' },
  COMMIT: { 'X-Trino-Clear-Transaction-Id': 'true' },
  ROLLBACK: { 'X-Trino-Clear-Transaction-Id': 'true' },
};

/**
 * Starts a mock coordinator that supports transactions, and serves `pages` for any other statement.
 * `listStatements()` returns each received statement with its transaction ID.
 */
async function startTransactionCoordinator(t, pages = () => ({ last: true }), options = {}) {
  const getPageFields = (page) => {
    const headers =
      TRANSACTION_HEADERS[
        server
          .getRequests('POST')
          .at(-1)
          .body.replace(/ READ ONLY$/, '')
      ];
    return headers ? { last: true, headers } : pages(page);
  };
  const server = await startMockCoordinator(t, getPageFields, options);
  const listStatements = () =>
    server.getRequests('POST').map(({ body, headers }) => `${body} in ${headers['x-trino-transaction-id']}`);
  return { server, client: server.createClient(), listStatements };
}

module.exports = { startTransactionCoordinator };
