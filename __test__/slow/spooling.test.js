// Trino's spooled segments, from a mock coordinator that the official Python client can also read.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { inspect } = require('node:util');
const { Client } = require('../..');
const { assertExcludes } = require('../support/assertions');
const { sendResponse } = require('../support/coordinator');
const { startFaultProxy } = require('../support/fault-proxy');
const {
  captureRejection,
  createRange,
  createTemporaryDirectory,
  readNumbers,
  waitUntil,
} = require('../support/helpers');
const { SEGMENT_KEY, compressTexts, createPlainSegments, startSpoolingCoordinator } = require('../support/spooling');
const { REQUIRES_CONDA, runPython } = require('../support/external-programs');

const SEED_COUNT = Number(process.env.FAULT_SEEDS ?? 4);
const COLUMNS = [{ name: 'n', type: 'bigint', typeSignature: { rawType: 'bigint', arguments: [] } }];

/** Creates segments of 1,000 rows: inline and spooled, compressed and uncompressed (as Trino sends small segments). */
async function createMixedSegments(t, encoding, segmentCount = 6) {
  const segments = createPlainSegments(...Array(segmentCount).fill(1000));
  const compressedBodies = await compressTexts(
    encoding,
    segments.map(({ text }) => text),
    createTemporaryDirectory(t),
  );
  return segments.map((segment, index) => ({
    ...segment,
    inline: index === 0 || index === 3,
    compressed: encoding === 'json' || (index > 2 && index < 5) ? undefined : compressedBodies[index],
  }));
}

for (const encoding of ['json', 'json+zstd', 'json+lz4']) {
  test(`${encoding}: rows match the official client, and segments are acknowledged`, REQUIRES_CONDA, async (t) => {
    const server = await startSpoolingCoordinator(t, encoding, await createMixedSegments(t, encoding), {
      columns: COLUMNS,
    });
    const client = server.createClient({ password: 'secret', headers: { 'X-Own': 'mine' } });
    assert.deepEqual(await readNumbers(client), createRange(6000));
    await waitUntil('the acknowledgements', () => server.acknowledgedIndexes.length >= 4);
    assert.deepEqual(server.acknowledgedIndexes.sort(), [1, 2, 4, 5]);
    assert.equal(server.requests[0].headers['x-trino-query-data-encoding'], 'json+zstd,json+lz4,json');
    for (const { headers } of server.storage.requests) {
      assert.deepEqual(
        Object.keys(headers).filter((name) => /^(x-|cookie|auth)/.test(name)),
        ['x-sse-key'],
      );
    }
    const officialClientScript = `
import json, sys, trino
cursor = trino.dbapi.connect(host="127.0.0.1", port=int(sys.argv[1]), user="alice").cursor()
print(json.dumps([row[0] for row in cursor.execute("SELECT").fetchall()]))`;
    assert.deepEqual(await runPython('-c', officialClientScript, String(server.port)), createRange(6000));
  });
}

const SEGMENT_FAULTS = {
  'a reset': (response) => response.socket.resetAndDestroy(),
  'a 500': (response) => sendResponse(response, 500),
  'a short body': (response, bytes) => sendResponse(response, 200, bytes.subarray(0, -1)),
  'a corrupted body': (response, bytes) =>
    sendResponse(
      response,
      200,
      bytes.map((byte, index) => (index === 500 ? ~byte : byte)),
    ),
};
for (const [name, sendFault] of Object.entries(SEGMENT_FAULTS)) {
  test(`${name} in a segment is retried, then fails without an acknowledgement`, REQUIRES_CONDA, async (t) => {
    const segments = await createMixedSegments(t, 'json+zstd');
    const startFaultyCoordinator = (faultCount) => {
      const interceptDownload = ({ segment }, response, bytes) => {
        if (segment !== 2 || faultCount <= 0) return false;
        faultCount--;
        return sendFault(response, bytes);
      };
      return startSpoolingCoordinator(t, 'json+zstd', segments, { interceptDownload });
    };
    assert.deepEqual(await readNumbers((await startFaultyCoordinator(1)).createClient()), createRange(6000));
    const server = await startFaultyCoordinator(Infinity);
    const client = server.createClient({ retryTimeout: 300 });
    const error = await captureRejection(readNumbers(client));
    await client.close();
    assert.match(error.message, /gave up after/);
    assertExcludes(server.acknowledgedIndexes, 2);
    for (const secret of [SEGMENT_KEY, 'signed-']) assertExcludes(inspect(error), secret);
  });
}

test(`flaky coordinator and storage proxies change no row, over ${SEED_COUNT} seeds`, REQUIRES_CONDA, async (t) => {
  const segments = await createMixedSegments(t, 'json+zstd', 12);
  const { storage } = await startSpoolingCoordinator(t, 'json+zstd', segments);
  for (const seed of createRange(SEED_COUNT)) {
    const server = await startSpoolingCoordinator(t, 'json+zstd', segments, {
      storageUrl: (await startFaultProxy(t, storage.port, -seed)).url,
    });
    const client = new Client({ url: (await startFaultProxy(t, server.port, seed)).url, requestTimeout: 300 });
    assert.deepEqual(await readNumbers(client), createRange(12_000), `seed ${seed}`);
    await client.close();
  }
});
