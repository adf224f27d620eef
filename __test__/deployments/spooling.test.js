// Spooling on a real Trino, in each encoding and retrieval mode.
const assert = require('node:assert/strict');
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Client } = require('../..');
const engines = require('../../scripts/engines');
const { createSpoolingProfile } = require('../../scripts/engines/profiles');
const { assertAtLeast, assertTextEqual } = require('../support/assertions');
const { describeOnEngine } = require('../support/engines');
const { startFaultProxy } = require('../support/fault-proxy');
const { readText, waitUntil } = require('../support/helpers');
const { startNginxProxy } = require('../support/nginx');

const MODES = ['STORAGE', 'COORDINATOR_STORAGE_REDIRECT', 'COORDINATOR_PROXY', 'WORKER_PROXY'];
const buildQuery = (rowCount) => `
  SELECT n, CAST(n AS varchar) || 'é' s, n / 8e0 d
  FROM (SELECT 10000 * a + b n FROM UNNEST(sequence(0, ${rowCount / 10_000 - 1})) t (a), UNNEST(sequence(0, 9999)) u (b))
  ORDER BY n`;

const listStoredSegments = ({ dir }) => fs.readdirSync(path.join(dir, 'store/spool'));

async function computeResultDigest(options, rowCount) {
  const client = new Client(options);
  const hash = createHash('sha256');
  let lineCount = 0;
  for await (const chunk of await client.execute({ query: buildQuery(rowCount), format: 'csv' })) {
    hash.update(chunk);
    for (let index = chunk.indexOf('\n'); index >= 0; index = chunk.indexOf('\n', index + 1)) lineCount++;
  }
  await client.close();
  return { lineCount, digest: hash.digest('hex') };
}

describeOnEngine('trino-476', 'spooling', ({ options }) => {
  test('each encoding returns the same rows as the direct protocol', async (t) => {
    const query = 'SELECT * FROM lineitem ORDER BY orderkey, linenumber';
    const expected = await readText(new Client({ ...options, spooling: false }), { query });
    for (const encoding of ['json', 'json+lz4', 'json+zstd']) {
      const gateway = await startFaultProxy(t, options.port, 0, 0);
      const headers = { 'X-Trino-Query-Data-Encoding': encoding };
      const client = new Client({ ...options, port: gateway.port, spooling: true, headers });
      assertTextEqual(await readText(client, { query }), expected, encoding);
      assert.equal(gateway.requests[0].headers['x-trino-query-data-encoding'], encoding);
      await waitUntil('an acknowledgement', () => gateway.requests.some(({ url }) => url.includes('/spooled/ack/')));
    }
  });

  for (const mode of MODES) {
    // The modes differ only in the segment URLs, so only the default mode runs at full size.
    const rowCount = mode === 'STORAGE' ? 10_000_000 : 500_000;
    test(`${mode} returns the same ${rowCount} rows as the direct protocol, also through nginx`, async (t) => {
      const directResult = await computeResultDigest({ ...options, spooling: false }, rowCount);
      assert.equal(directResult.lineCount, rowCount + 1);
      const engine = await engines.startEngine('trino-476-mode', createSpoolingProfile(mode));
      t.after(() => engines.stopEngine(engine));
      const nginx = await startNginxProxy(t, engine.port);
      for (const connectionOptions of [{ port: engine.port }, nginx.options]) {
        assert.deepEqual(
          await computeResultDigest({ ...options, ...connectionOptions, spooling: true }, rowCount),
          directResult,
        );
        // Trino deletes a segment when it is acknowledged, and otherwise keeps it for hours.
        await waitUntil('every segment is acknowledged', () => listStoredSegments(engine).length === 0);
      }
      const countRequests = (action) => nginx.readAccessLog().split(`GET /sql/v1/spooled/${action}/`).length - 1;
      assertAtLeast(countRequests('ack'), 2, 'acknowledgement count');
      assert.equal(countRequests('download') > 1, mode !== 'STORAGE');
    });
  }
});
