// Compatibility with programs written for 1.0.15, and the intentional differences from that version.
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { pipeline } = require('node:stream/promises');
const { test } = require('node:test');
const { Statement } = require('../..');
const { sendResponse, startMockCoordinator } = require('../support/coordinator');
const { LONG_RUNNING_QUERY, describeOnEachEngine, describeOnEngine } = require('../support/engines');
const {
  PACKAGE_ROOT,
  captureRejection,
  createTemporaryDirectory,
  observeStatement,
  readObjects,
  readText,
  runNode,
} = require('../support/helpers');
const { testReadmeOfV1 } = require('../support/v1-readme');

describeOnEachEngine('programs for 1.0.15', ({ options, client, isTrino, waitUntilStopped }) => {
  testReadmeOfV1(options);

  test('pipeline finishes, and close is emitted once', async (t) => {
    const statement = await client.execute({ query: 'SELECT * FROM orders' });
    assert.equal(statement.constructor, Statement);
    assert.equal(statement.client, client);
    let closeCount = 0;
    const closePromise = once(
      statement.on('close', () => closeCount++),
      'close',
    );
    const file = path.join(createTemporaryDirectory(t), 'orders.csv');
    await Promise.all([pipeline(statement, fs.createWriteStream(file)), closePromise]);
    assert.equal(fs.readFileSync(file, 'utf8').split('\n').length, 15_002);
    assert.equal(closeCount, 1);
  });

  test('large integers are exact', async () => {
    const query = 'SELECT 9007199254740993 a, ARRAY[9223372036854775807] b, 1e20 c, 9007199254740991 d';
    const nestedText = isTrino ? '[9223372036854775807]' : '[ 9223372036854775807 ]';
    assert.equal(
      await readText(client, { query }),
      `"a","b","c","d"\n9007199254740993,"${nestedText}",100000000000000000000,9007199254740991\n`,
    );
    const row = {
      a: '9007199254740993',
      b: isTrino ? ['9223372036854775807'] : nestedText,
      c: 1e20,
      d: 9007199254740991,
    };
    assert.deepEqual(JSON.parse(JSON.stringify(await readObjects(client, { query }))), [row]);
  });

  test('the session string reflects SET SESSION and RESET SESSION', async () => {
    const getSessionAfter = async (query, session) => {
      const statement = await client.execute({ query, session });
      await statement.toArray();
      return statement.session;
    };
    const session = await getSessionAfter("SET SESSION query_max_run_time = '77m'");
    assert.equal(session, 'query_max_run_time=77m');
    assert.match(await readText(client, { query: 'SHOW SESSION', session }), /"query_max_run_time","77m"/);
    assert.equal(await getSessionAfter('SELECT 1', session), session);
    assert.equal(await getSessionAfter('RESET SESSION query_max_run_time', session), null);
  });

  test('success has the stats at top level and in stats, and the info if fetchInfo is set', async () => {
    const statement = await client.execute({ query: 'SELECT 1' });
    statement.fetchInfo = true;
    const { success, events } = await observeStatement(statement);
    assert.deepEqual(
      [success.state, success.stats.state, success.info.queryId],
      ['FINISHED', 'FINISHED', statement.query_id],
    );
    assert.deepEqual(events.slice(-2), ['success', 'end']);
  });

  test('duplicate columns are kept under deduplicated names', async () => {
    const statement = await client.execute({ query: 'SELECT 1 a, 2 a, 3 a_1, 4 "__proto__"', objectMode: true });
    let names;
    statement.on('columns', (columns) => (names = columns.map((column) => column.name)));
    const [row] = await statement.toArray();
    assert.deepEqual(names, ['a_2', 'a_3', 'a_1', '__proto__']);
    assert.deepEqual(
      Object.entries(row),
      names.map((name, index) => [name, index + 1]),
    );
    assert.equal(Object.getPrototypeOf(row), Object.prototype);
  });

  test('FAILED is emitted before the error, which has the fields of 1.0.15', async () => {
    const statement = await client.execute({ query: 'SELECT\n  nothing FROM nation' });
    const { events, error } = await observeStatement(statement);
    assert.deepEqual(events.slice(-2), ['state_change FAILED', 'error']);
    assert.deepEqual(
      [error.name, error.response_code, error.data.error.message],
      ['prestoError: code 200', 200, error.message],
    );
    assert.deepEqual([error.errorType, error.queryId], ['USER_ERROR', statement.query_id]);
    assert.deepEqual(error.location, { lineNumber: 2, columnNumber: 3 });
    assert.match(error.stack, /drop-in\.test\.js/);
  });

  test('the time zone is sent only if the timezone option is set', async () => {
    const query = 'SELECT current_timezone() zone';
    assert.deepEqual(await readObjects(client, { query, timezone: 'Asia/Tokyo' }), [{ zone: 'Asia/Tokyo' }]);
    const script = `new (require('.').Client)(${JSON.stringify(options)}).query('${query}').then((r) => console.log(r.rows[0].zone))`;
    assert.equal((await runNode(['-e', script], { cwd: PACKAGE_ROOT, env: { TZ: 'America/Lima' } })).stdout, 'UTC\n');
  });

  test('status, kill, nodes and cluster', async () => {
    const statement = await client.execute({ query: LONG_RUNNING_QUERY });
    await statement.ready();
    assert.equal((await client.status(statement.query_id)).query, LONG_RUNNING_QUERY);
    assert.deepEqual(await client.nodes(true), []);
    assert.equal((await client.nodes()).constructor, Array);
    const cluster = await client.cluster();
    // PrestoDB counts a query as blocked once its unread rows have filled the buffers.
    const activeQueryCount = cluster.runningQueries + (cluster.blockedQueries ?? 0);
    assert.ok(activeQueryCount >= 1 && cluster.activeWorkers === 1, JSON.stringify(cluster));
    await client.kill(statement.query_id);
    await waitUntilStopped(statement.query_id);
    assert.equal((await captureRejection(statement.toArray())).code, 'USER_CANCELED');
  });
});

describeOnEngine('trino-476', 'features that 1.0.15 lacks', ({ client, port }) => {
  test('times keep their precision', async () => {
    const { items, columns } = await observeStatement(
      await client.execute({ query: "SELECT TIMESTAMP '2020-01-01 00:00:00.123456789' t", objectMode: true }),
    );
    assert.deepEqual([items[0].t, columns[0].type], ['2020-01-01 00:00:00.123456789', 'timestamp(9)']);
  });

  test('nodes() falls back to system.runtime if /v1/node does not exist', async (t) => {
    const interceptRequest = (request, response) => {
      if (!request.url.startsWith('/v1/statement')) return false;
      return sendResponse(response, 307, '', { Location: `http://127.0.0.1:${port}${request.url}` });
    };
    const gatewayClient = (await startMockCoordinator(t, [], { interceptRequest })).createClient({
      trustedHosts: ['127.0.0.1'],
    });
    const uri = `http://127.0.0.1:${port}`;
    const [{ nodeVersion, ...node }] = await gatewayClient.nodes();
    assert.deepEqual(node, { uri, nodeId: 'coordinator', coordinator: true, state: 'active' });
    assert.match(nodeVersion, /^476/);
    assert.deepEqual(await gatewayClient.nodes(true), []);
  });
});
