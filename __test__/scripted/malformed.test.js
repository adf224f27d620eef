// Malformed responses produce a descriptive error, and unusual but valid responses are accepted.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const {
  createNumberPages,
  injectFault,
  createRawJson,
  sendResponse,
  startMockCoordinator,
  createColumnOptions,
} = require('../support/coordinator');
const {
  captureRejection,
  createRange,
  observeStatement,
  readNumbers,
  readObjects,
  readText,
} = require('../support/helpers');
const DEEPLY_NESTED_JSON = '['.repeat(10_000) + ']'.repeat(10_000);

test('a response truncated at any offset is an error, and emits no row', async (t) => {
  let truncatedLength = 0;
  let bodyLength = Infinity;
  const sendTruncatedBody = (response, body) => {
    bodyLength = body.length;
    sendResponse(response, 200, body.slice(0, truncatedLength));
  };
  const columns = [{ name: 'm', type: 'map(varchar, array(array(varchar)))' }];
  const pages = [{ data: [[{ a: [['}']], stats: [] }], [{ b: [[']],"stats":{}}']] }]] }];
  const server = await startMockCoordinator(t, pages, {
    columns,
    interceptRequest: injectFault(1, Infinity, sendTruncatedBody),
  });
  const client = server.createClient({ retryTimeout: 0 });
  for (; truncatedLength < bodyLength; truncatedLength++) {
    const { items, error } = await observeStatement(await client.execute({ query: 'SELECT', objectMode: true }));
    assert.deepEqual(
      [items, error.code],
      [[], truncatedLength ? 'MALFORMED_REPLY' : 'EMPTY_REPLY'],
      `truncated at ${truncatedLength}`,
    );
  }
});

const MALFORMED_ROWS = [
  ['bigint', '[[1],[]]', /fewer values than the 1/],
  ['bigint', '[[1],[2,3]]', /more values than the 1/],
  ['bigint', '[[1],2]', /not an array/],
  ['bigint', '[[1],["2"]]', /row 2, column "c"/],
  ['bigint', '[[1.5]]', /expected an integer/],
  ['bigint', '[[9223372036854775808]]', /at most 64 bits/],
  ['bigint', '7', /data is not an array/],
  ['double', '[["1"]]', /expected a number/],
  ['boolean', '[[0]]', /expected bool/],
  ['varchar', '[[1]]', /expected a string/],
  ['array(bigint)', '[[{}]]', /does not match its SQL type/],
  ['row(a bigint, b bigint)', '[[[1]]]', /fewer values than the 2/],
  ['array(bigint)', `[[${DEEPLY_NESTED_JSON}]]`, /malformed/],
  ['mystery', `[[${DEEPLY_NESTED_JSON}]]`, /recursion limit/],
  [`${'array('.repeat(10_000)}bigint${')'.repeat(10_000)}`, `[[${DEEPLY_NESTED_JSON}]]`, /nests more than 64 levels/],
];
for (const [type, data, message] of MALFORMED_ROWS) {
  test(`${data.slice(0, 24)} as ${type.slice(0, 24)}`, async (t) => {
    const server = await startMockCoordinator(t, [{ data: createRawJson(data) }, {}], createColumnOptions(type));
    for (const objectMode of [false, true]) {
      const { items, error } = await observeStatement(
        await server.createClient().execute({ query: 'SELECT', objectMode }),
      );
      assert.match(error.message, message);
      assert.deepEqual(
        items.filter((item) => item !== '"c"\n'),
        [],
      );
    }
  });
}

test('no row of a page is emitted if its last row is malformed', async (t) => {
  const pages = [...createNumberPages(3), { data: [...createRange(50_000).map((n) => [n]), ['x']] }];
  const { items, error } = await observeStatement(
    await (await startMockCoordinator(t, pages)).createClient().execute({ query: 'SELECT', objectMode: true }),
  );
  assert.equal(items.length, 3);
  assert.match(error.message, /^row 50004, column "n"/);
});

test('deep nesting in a json value, in stats and in an error', async (t) => {
  const jsonServer = await startMockCoordinator(t, [{ data: [[DEEPLY_NESTED_JSON]] }], createColumnOptions('json'));
  await assert.rejects(jsonServer.createClient().query('SELECT'), { code: 'NESTING_TOO_DEEP' });
  const statsServer = await startMockCoordinator(t, [
    { data: [[1]], stats: createRawJson(`{"state":"FINISHED","rootStage":${DEEPLY_NESTED_JSON}}`) },
  ]);
  assert.deepEqual(await readNumbers(statsServer.createClient()), [1]);
  assert.equal(
    (
      await captureRejection(
        readNumbers((await startMockCoordinator(t, [{ error: createRawJson(DEEPLY_NESTED_JSON) }])).createClient()),
      )
    ).code,
    'QUERY_FAILED',
  );
});

test('5,000 columns', async (t) => {
  const columns = createRange(5000).map((n) => ({ name: `c${n}`, type: n % 2 ? 'bigint' : 'varchar' }));
  const row = createRange(5000).map((n) => (n % 2 ? n : `v${n}`));
  const client = (await startMockCoordinator(t, [{ data: Array(50).fill(row) }], { columns })).createClient();
  assert.deepEqual(
    await readObjects(client),
    Array(50).fill(Object.fromEntries(columns.map(({ name }, index) => [name, row[index]]))),
  );
  assert.equal((await readText(client)).split('\n')[50], JSON.stringify(row).slice(1, -1));
});

test('an engine error is preserved if its message ends in a lone surrogate', async (t) => {
  const server = await startMockCoordinator(t, [
    { error: createRawJson('{"errorName":"BROKEN","message":"cut \\ud83d"}') },
  ]);
  await assert.rejects(readNumbers(server.createClient()), { code: 'BROKEN', message: 'cut \ud83d' });
});
