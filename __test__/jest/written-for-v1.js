// A suite as a user of 1.0.15 would write it. `slow/test-libraries.test.js` runs it on that version and on this one.
const { CLIENT, LIBRARY, PORT } = process.env;
const { Client } = require(CLIENT);

const ORIGIN = `http://127.0.0.1:${PORT}`;
// The stubs are installed after the client is created, as is common in user suites.
const client = new Client({ host: '127.0.0.1', port: PORT, user: 'alice', pollInterval: 1 });
const stubs = LIBRARY.startsWith('msw') ? createMswStubs() : createNockStubs();

function createNockStubs() {
  const nock = require(LIBRARY).default ?? require(LIBRARY);
  nock.disableNetConnect();
  return {
    addStub: (method, path, status, body, sql) =>
      nock(ORIGIN).matchHeader('x-presto-user', 'alice').intercept(path, method, sql).reply(status, body),
    listUnusedStubs: () => nock.pendingMocks(),
    resetStubs: () => nock.cleanAll(),
  };
}

function createMswStubs() {
  const { http, HttpResponse } = require(LIBRARY);
  const server = require(`${LIBRARY}/node`).setupServer();
  server.listen({ [LIBRARY === 'msw-2' ? 'onUnhandledRequest' : 'onUnhandledFrame']: 'error' });
  const unusedPaths = new Set();
  const addStub = (method, path, status, body) => {
    unusedPaths.add(path);
    const createResponse = () => {
      unusedPaths.delete(path);
      return body ? HttpResponse.json(body, { status }) : new HttpResponse(null, { status });
    };
    server.use(http[method.toLowerCase()](ORIGIN + path.split('?')[0], createResponse));
  };
  return { addStub, listUnusedStubs: () => [...unusedPaths], resetStubs: () => server.resetHandlers() };
}

const getPagePath = (number) => `/v1/statement/executing/q1/${number}?slug=x`;
const columns = [{ name: 'n', type: 'bigint' }, { name: 'name' }];
const stubStatementPost = (sql) =>
  stubs.addStub('POST', '/v1/statement', 200, { id: 'q1', infoUri: '/ui', nextUri: getPagePath(1) }, sql);
const readItems = (statement) =>
  new Promise((resolve, reject) => {
    const items = [];
    statement
      .on('data', (item) => items.push(item))
      .on('error', reject)
      .on('end', () => resolve(items));
  });

beforeEach(() => stubs.resetStubs());
afterEach(async () => {
  await new Promise((resolve) => setTimeout(resolve, 200));
  expect(stubs.listUnusedStubs()).toEqual([]);
});

test('rows over several pages', async () => {
  stubStatementPost('SELECT 1');
  stubs.addStub('GET', getPagePath(1), 200, { stats: { state: 'QUEUED' }, nextUri: getPagePath(2) });
  for (const n of [2, 3])
    stubs.addStub('GET', getPagePath(n), 200, {
      stats: { state: 'RUNNING' },
      nextUri: getPagePath(n + 1),
      columns,
      data: Array(9000).fill([n, 'é'.repeat(50)]),
    });
  stubs.addStub('GET', getPagePath(4), 200, { stats: { state: 'FINISHED' }, columns });
  const rows = await readItems(await client.execute({ query: 'SELECT 1', objectMode: true }));
  expect([rows.length, rows.at(-1)]).toStrictEqual([18_000, { n: 3, name: 'é'.repeat(50) }]);
});

test('CSV', async () => {
  stubStatementPost();
  stubs.addStub('GET', getPagePath(1), 200, { stats: { state: 'FINISHED' }, columns, data: [[1, 'a']] });
  expect((await readItems(await client.execute({ query: 'DELETE FROM orders' }))).join('')).toBe('"n","name"\n1,"a"\n');
});

test('a failed query', async () => {
  stubStatementPost();
  stubs.addStub('GET', getPagePath(1), 200, { error: { message: 'no such table' } });
  stubs.addStub('DELETE', '/v1/query/q1', 204);
  await expect(readItems(await client.execute({ query: 'SELECT 1' }))).rejects.toThrow('no such table');
});

test('a server that is down', async () => {
  stubs.addStub('POST', '/v1/statement', 503, { message: 'down' });
  await expect(client.execute({ query: 'SELECT 1' })).rejects.toMatchObject({ response_code: 503 });
});

test('a cancel', async () => {
  stubStatementPost();
  stubs.addStub('DELETE', '/v1/query/q1', 204);
  await (await client.execute({ query: 'SELECT 1' })).cancel();
});

test('cluster()', async () => {
  stubs.addStub('GET', '/v1/cluster', 200, { activeWorkers: 3 });
  expect(await client.cluster()).toEqual({ activeWorkers: 3 });
});

test('a request with no stub is an error', async () => {
  await expect(client.execute({ query: 'DROP TABLE orders' })).rejects.toBeDefined();
});
