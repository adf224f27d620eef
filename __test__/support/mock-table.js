// A mock coordinator with one table, which accepts every INSERT.
const { startMockCoordinator } = require('./coordinator');

/** Returns the rows in the literal of an INSERT, as arrays of strings. */
const parseInsertedRows = (statement) =>
  JSON.parse(/UNNEST\(ARRAY\[ '(.*)' \]/.exec(statement)[1].replaceAll("''", "'"));

/** `types` has the type of each column by name. An INSERT reports its count on page 1, and commits on page 2. */
async function startMockTable(t, types, interceptRequest) {
  const createTextResult = (names, data) => ({
    columns: names.map((name) => ({ name, type: 'varchar' })),
    data,
    last: true,
  });
  const getPageFields = (page) => {
    const { body } = server.getRequests('POST').at(-1);
    if (body.startsWith('DESCRIBE')) return createTextResult(['Column', 'Type'], Object.entries(types));
    if (body === 'SHOW SESSION') return createTextResult(['Name', 'Value'], []);
    return { updateType: 'INSERT', updateCount: parseInsertedRows(body).length, last: page > 1 };
  };
  const server = await startMockCoordinator(t, getPageFields, { interceptRequest });
  const listInserts = () => server.getRequests('POST').filter(({ body }) => body.startsWith('INSERT'));
  return { client: server.createClient(), url: server.url, server, listInserts };
}

module.exports = { parseInsertedRows, startMockTable };
