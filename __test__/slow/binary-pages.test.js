// Binary pages that decode to gigabytes.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertLessThan } = require('../support/assertions');
const { encodeBlock, encodePage, startBinaryCoordinator, encodeVarcharBlock } = require('../support/binary-pages');
const { runInChildProcess } = require('../support/helpers');

test('an RLE block that decodes to 2 GB is expanded in bounded slices', async (t) => {
  const server = await startBinaryCoordinator(
    t,
    [encodePage(20_000, encodeBlock('RLE', 20_000, encodeVarcharBlock(Buffer.alloc(100_000, 'x'))))],
    'varchar',
  );
  const main = async ({ Client }, url) => {
    let byteCount = 0;
    let nextCollectionByteCount = 0;
    for await (const chunk of await new Client(url).execute({ query: 'SELECT', encoding: null })) {
      byteCount += chunk.length;
      if (byteCount < nextCollectionByteCount) continue;
      // V8 otherwise keeps a varying amount of consumed Buffers, which would dominate the peak.
      globalThis.gc();
      nextCollectionByteCount = byteCount + 16e6;
    }
    return { byteCount, megabytes: globalThis.getPeakMegabytes() };
  };
  const { value } = await runInChildProcess(main, server.url, { flags: ['--expose-gc'] });
  assert.equal(value.byteCount, 4 + 20_000 * 100_003);
  assertLessThan(value.megabytes, 200, 'peak RSS in MB');
});
