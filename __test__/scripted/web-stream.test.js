// `toWeb()`, as a fetch-style handler uses it.
const assert = require('node:assert/strict');
const { Readable } = require('node:stream');
const { pipeline } = require('node:stream/promises');
const { test } = require('node:test');
const { assertTextEqual } = require('../support/assertions');
const { createNumberPages, startHttpServer, startMockCoordinator } = require('../support/coordinator');
const { createRange, readItems, readText, waitUntil } = require('../support/helpers');

/** Starts a server whose fetch-style handler responds with a statement, as a web framework would. */
function startDownloadServer(t, client) {
  const handleRequest = async () => new Response((await client.execute({ query: 'SELECT' })).toWeb());
  return startHttpServer(t, async (_, response) =>
    pipeline(Readable.fromWeb((await handleRequest()).body), response).catch(() => {}),
  );
}

test('a handler serves a CSV download', async (t) => {
  const pages = createRange(5).map(() => ({ data: createRange(9000).map((n) => [`é😀 ${n}`]) }));
  const client = (await startMockCoordinator(t, pages, { columns: [{ name: 's', type: 'varchar' }] })).createClient();
  const downloaded = await (await fetch((await startDownloadServer(t, client)).url)).text();
  assertTextEqual(downloaded, await readText(client));
});

test('an HTTP client that disconnects cancels the query, even while the engine returns no rows', async (t) => {
  const server = await startMockCoordinator(t, (page) => (page === 1 ? createNumberPages(1)[0] : {}));
  const controller = new AbortController();
  const response = await fetch((await startDownloadServer(t, server.createClient())).url, {
    signal: controller.signal,
  });
  await response.body.getReader().read();
  controller.abort();
  await waitUntil('the cancel', () => server.getRequests('DELETE').length === 1);
});

test('toWeb() emits rows in object mode, and bytes otherwise', async (t) => {
  const client = (await startMockCoordinator(t, createNumberPages(2, 1))).createClient();
  const readWebStream = async (options, prepareStatement = (statement) => statement) => {
    const items = [];
    for await (const item of prepareStatement(await client.execute({ query: 'SELECT', ...options })).toWeb())
      items.push(item);
    return items;
  };
  assert.deepEqual(await readWebStream({ rowMode: 'array' }), [[1], [2], [3]]);
  assert.deepEqual(
    Buffer.concat(await readWebStream({ format: 'arrow' })),
    Buffer.concat(await readItems(client, { format: 'arrow' })),
  );
  const chunksWithListener = await readWebStream({}, (statement) =>
    statement.on('data', (text) => assert.equal(typeof text, 'string')).pause(),
  );
  assert.equal(Buffer.concat(chunksWithListener).toString(), '"n"\n1\n2\n3\n');
});

test('a failure after rows fails the response', async (t) => {
  const server = await startMockCoordinator(t, [...createNumberPages(1), { error: { message: 'query failed' } }]);
  await assert.rejects(
    new Response((await server.createClient().execute({ query: 'SELECT' })).toWeb()).text(),
    /query failed/,
  );
});
