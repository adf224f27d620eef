// Trino's spooled segments, from a mock coordinator.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertLessThan } = require('../support/assertions');
const { sendResponse, startHttpServer, startMockCoordinator } = require('../support/coordinator');
const { createRange, readNumbers, readText, sleep, waitUntil } = require('../support/helpers');
const { SEGMENT_KEY, createPlainSegments, startSpoolingCoordinator } = require('../support/spooling');

test('segments are downloaded concurrently and emitted in order, in every mode', async (t) => {
  let downloadCount = 0;
  // Storage responds only once all four segments are requested, and then in reverse order.
  const delayDownload = async () => {
    const batchIndex = downloadCount % 4;
    downloadCount++;
    await waitUntil('four downloads', () => downloadCount % 4 === 0);
    return sleep(10 * (3 - batchIndex), false);
  };
  const server = await startSpoolingCoordinator(t, 'json', createPlainSegments(2, 2, 2, 2), {
    interceptDownload: delayDownload,
  });
  const client = server.createClient({ spooling: true });
  assert.deepEqual(await readNumbers(client), createRange(8));
  assert.deepEqual(await readNumbers(client.with({ jsonParser: { parse: JSON.parse } })), createRange(8));
  assert.equal(await readText(client), `"n"\n${createRange(8).join('\n')}\n`);
  assert.equal(downloadCount, 12);
});

test('a paused reader limits the downloads, while nextUri is polled to the end', async (t) => {
  const segments = Array(40).fill({ text: JSON.stringify(Array(80).fill(['x'.repeat(100_000)])), rowCount: 80 });
  const server = await startSpoolingCoordinator(t, 'json', segments, { columns: [{ name: 's', type: 'varchar' }] });
  const statement = await server.createClient().execute({ query: 'SELECT' });
  await statement.ready();
  await waitUntil('the last page', () => server.requests.some(({ page }) => page === 21));
  await sleep(200);
  assertLessThan(server.storage.requests.length, 8, 'download count');
  statement.destroy();
});

test('a segment with fewer rows than rowsCount, or larger than maxPageBytes, is an error', async (t) => {
  const missingRowServer = await startSpoolingCoordinator(t, 'json', [{ text: '[[1]]', rowCount: 2, inline: true }]);
  await assert.rejects(readNumbers(missingRowServer.createClient()), /stated number of rows/);
  const largeSegmentServer = await startSpoolingCoordinator(t, 'json+lz4', [
    { text: ' '.repeat(1e6), compressed: Buffer.alloc(9), rowCount: 1 },
  ]);
  await assert.rejects(readNumbers(largeSegmentServer.createClient({ maxPageBytes: 1e5 })), { code: 'PAGE_TOO_LARGE' });
});

test('a 303 to storage is followed', async (t) => {
  const redirectDownload = ({ url }, response) => {
    if (url.includes('moved')) return false;
    return sendResponse(response, 303, '', { Location: `${url}&moved` });
  };
  assert.deepEqual(
    await readNumbers(
      (
        await startSpoolingCoordinator(t, 'json', createPlainSegments(2), { interceptDownload: redirectDownload })
      ).createClient(),
    ),
    [1, 2],
  );
});

test('heartbeats keep an endless query alive while its reader is paused', async (t) => {
  const segment = { type: 'inline', data: btoa(`[[1]${' '.repeat(1e6)}]`), metadata: { rowsCount: 1 } };
  const server = await startMockCoordinator(t, () => ({ data: { encoding: 'json', segments: [segment] } }));
  const statement = await server
    .createClient({ spooling: true })
    .execute({ query: 'SELECT', objectMode: true, highWaterMark: 1 });
  await statement.ready();
  await waitUntil('a heartbeat', () => server.getRequests('HEAD').length);
  assertLessThan(server.getRequests('GET').length, 200, 'poll count');
});

test('coordinator segment URLs are rewritten like nextUri, and storage receives no client header', async (t) => {
  const storage = await startHttpServer(t, (_, response) => sendResponse(response, 200, '[[1]]'));
  const createSegmentUrl = (action) => `http://inner.invalid:8080/v1/spooled/${action}/id`;
  const segment = {
    type: 'spooled',
    uri: createSegmentUrl('download'),
    ackUri: createSegmentUrl('ack'),
    headers: { 'x-key': [SEGMENT_KEY] },
  };
  const interceptRequest = ({ url, headers }, response) => {
    if (!url.startsWith('/sql/') || !headers['x-gate']) return sendResponse(response, 403);
    if (url.endsWith('/download/id')) return sendResponse(response, 307, '', { Location: `${url}?routed` });
    if (url.includes('/download/')) return sendResponse(response, 303, '', { Location: `${storage.url}/id` });
    if (url.includes('/ack/')) return sendResponse(response, 200);
    return false;
  };
  const data = { encoding: 'json', segments: [{ ...segment, metadata: { rowsCount: 1 } }] };
  const server = await startMockCoordinator(t, [{ data, headers: { 'Set-Cookie': 'route=a; Path=/' } }, {}], {
    interceptRequest,
  });
  const client = server.createClient({
    basePath: '/sql',
    headers: { 'X-Gate': 'open' },
    password: 'secret',
    spooling: true,
  });
  assert.deepEqual(await readNumbers(client), [1]);
  const listSegmentRequests = () => server.requests.filter(({ url }) => url.includes('/spooled/'));
  await waitUntil('the acknowledgement', () => listSegmentRequests().length === 3);
  for (const { headers } of listSegmentRequests())
    assert.deepEqual([headers.cookie, headers['x-key']], ['route=a', SEGMENT_KEY]);
  assert.deepEqual(
    Object.keys(storage.requests[0].headers).filter((name) => /^(x-|cookie|auth)/.test(name)),
    ['x-key'],
  );
});

test('a pending acknowledgement does not block the next statement of a session', async (t) => {
  const unresponsiveServer = await startHttpServer(t, () => {});
  const storage = await startHttpServer(t, (_, response) => sendResponse(response, 200, '[[1]]'));
  const segment = { type: 'spooled', uri: storage.url, ackUri: unresponsiveServer.url, metadata: { rowsCount: 1 } };
  const session = (await startMockCoordinator(t, [{ data: { encoding: 'json', segments: [segment] } }, {}]))
    .createClient()
    .session();
  await session.query('SELECT');
  await session.query('SELECT');
  await waitUntil('both acknowledgements', () => unresponsiveServer.requests.length === 2);
  assert.deepEqual(
    unresponsiveServer.requests.map(({ socket }) => socket.destroyed),
    [false, false],
  );
});
