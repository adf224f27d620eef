// The responses of engines that cannot be installed.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { createNumberPages, sendResponse, startMockCoordinator } = require('../support/coordinator');
const { observeStatement, readNumbers, readObjects, readText } = require('../support/helpers');

test('engine detection sends no extra request', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  await readNumbers(server.createClient());
  assert.deepEqual(
    server.requests.map((request) => request.method),
    ['POST', 'GET'],
  );
});

test('openLooKeng: X-Presto headers, and structured nesting', async (t) => {
  const columns = [
    {
      name: 'a',
      type: 'array(row(x bigint))',
      typeSignature: { rawType: 'array', typeArguments: [], literalArguments: [], arguments: [] },
    },
  ];
  const interceptRequest = (request, response) => {
    if (request.headers['x-presto-user']) return false;
    return sendResponse(response, 400, 'User must be set');
  };
  const pages = [{ data: [[[[1]]]], headers: { 'X-Presto-Set-Session': 'a=b%2Cc' } }];
  const client = (await startMockCoordinator(t, pages, { columns, interceptRequest })).createClient();
  const statement = await client.execute({ query: 'SELECT' });
  assert.deepEqual([(await statement.toArray()).join(''), statement.session], ['"a"\n"[[1]]"\n', 'a=b%2Cc']);
  assert.deepEqual((await client.query('SELECT')).rows, [{ a: [{ x: 1 }] }]);
});

test('Pulsar SQL: columns and rows in the response to the POST', async (t) => {
  const columns = [{ name: 'n', type: 'bigint' }];
  const laterPages = [{ data: [[2]], columns: undefined }];
  assert.deepEqual(
    await readNumbers((await startMockCoordinator(t, laterPages, { post: { columns } })).createClient()),
    [2],
  );
  assert.deepEqual(
    await readNumbers((await startMockCoordinator(t, laterPages, { post: { columns, data: [[1]] } })).createClient()),
    [1, 2],
  );
  assert.equal(
    await readText((await startMockCoordinator(t, [], { post: { columns, data: [[1]], last: true } })).createClient()),
    '"n"\n1\n',
  );
});

test('Pulsar SQL: pretty-printed responses with keys in any order', async (t) => {
  const columns = [
    { name: '__key__', type: 'varchar' },
    { name: 'tags', type: 'array(varchar)' },
  ];
  const pages = [{ data: [[']],"stats":{', ['x']]] }, { data: [['b', null]] }];
  const keyOrders = [
    ['data', 'stats', 'columns', 'id', 'nextUri'],
    ['id', 'columns', 'data', 'stats', 'nextUri'],
    ['stats', 'id', 'nextUri', 'data', 'columns'],
  ];
  for (const keyOrder of keyOrders) {
    for (const indent of [0, 2]) {
      const interceptRequest = (request, response, body) => {
        const fields = JSON.parse(body);
        return sendResponse(
          response,
          200,
          JSON.stringify(Object.fromEntries(keyOrder.map((key) => [key, fields[key]])), null, indent),
        );
      };
      const client = (await startMockCoordinator(t, pages, { columns, interceptRequest })).createClient();
      assert.deepEqual(await readObjects(client), [
        { __key__: ']],"stats":{', tags: ['x'] },
        { __key__: 'b', tags: null },
      ]);
    }
  }
});

test('stats with few fields and unknown states pass through', async (t) => {
  const client = (
    await startMockCoordinator(t, [{ state: 'SUSPENDED' }, { stats: {}, data: [[1]] }, {}])
  ).createClient();
  const { events } = await observeStatement(await client.execute({ query: 'SELECT' }));
  assert.deepEqual(
    events.filter((event) => event.startsWith('state_change')),
    ['state_change SUSPENDED', 'state_change FINISHED'],
  );
});
