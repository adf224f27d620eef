// Concurrent statements share one memory limit, and freed memory is returned to the operating system.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertLessThan } = require('../support/assertions');
const { createRawJson, startMockCoordinator } = require('../support/coordinator');
const { createRange, createTemporaryDirectory, runInChildProcess } = require('../support/helpers');
const { selectSize } = require('../support/tier');

test('100 paused readers buffer about a page each, do not block a new statement, and release their memory', async (t) => {
  const data = createRawJson(JSON.stringify(createRange(10_000).map((n) => [`${n}`.padEnd(100, 'x')])));
  const columns = [{ name: 'c', type: 'varchar' }];
  const server = await startMockCoordinator(t, (pageNumber) => ({ data, last: pageNumber === 10 }), { columns });
  const main = async ({ Client }, url) => {
    const { setTimeout: sleep } = require('node:timers/promises');
    const client = new Client(url);
    const pausedStatements = await Promise.all(
      Array.from({ length: 100 }, () => client.execute({ query: 'SELECT', encoding: null })),
    );
    await Promise.all(pausedStatements.map((statement) => statement.ready()));
    await sleep(1000);
    const countBytes = (statement) => statement.reduce((byteCount, chunk) => byteCount + chunk.length, 0);
    const sizes = [await countBytes(await client.execute({ query: 'SELECT', encoding: null }))];
    const peakMegabytes = globalThis.getPeakMegabytes();
    sizes.push(...(await Promise.all(pausedStatements.splice(0).map(countBytes))));
    globalThis.gc();
    for (let attempt = 0; attempt < 60 && process.memoryUsage.rss() > 150e6; attempt++) await sleep(500);
    return { sizes: [...new Set(sizes)], peakMegabytes, finalMegabytes: process.memoryUsage.rss() / 1e6 };
  };
  const { value } = await runInChildProcess(main, server.url, { flags: ['--expose-gc'] });
  t.diagnostic(JSON.stringify(value));
  assert.deepEqual(value.sizes, [4 + 100_000 * 103]);
  // Peak RSS is 320 to 360 MB.
  assertLessThan(value.peakMegabytes, 440, 'peak RSS in MB');
  assertLessThan(value.finalMegabytes, 150, 'final RSS in MB');
});

test('a Parquet export of 10,000 columns uses less than 300 MB', async (t) => {
  const columns = createRange(10_000).map((n) => ({ name: `c${n}`, type: 'bigint' }));
  const data = createRawJson(JSON.stringify(createRange(20).map((row) => columns.map((_, index) => row * index))));
  const server = await startMockCoordinator(t, (pageNumber) => ({ data, last: pageNumber === 15 }), { columns });
  const main = async ({ Client }, { url, to }) => {
    const { rowCount } = await new Client(url).export({ query: 'SELECT', to });
    return { rowCount, megabytes: globalThis.getPeakMegabytes() };
  };
  const { value } = await runInChildProcess(main, {
    url: server.url,
    to: `${createTemporaryDirectory(t)}/wide.parquet`,
  });
  assert.equal(value.rowCount, 300);
  assertLessThan(value.megabytes, 300, 'peak RSS in MB');
});

test('sql.split needs a heap of less than five times the size of its script', async () => {
  const megabytes = selectSize({ reduced: 10, full: 50 });
  const statement =
    "INSERT INTO events (id, note) VALUES (1, 'a;b'), (2, 'c'), (3, 'd'), (4, 'e'), (5, 'f'), (6, 'g');\n";
  const statementCount = Math.floor((megabytes * 1e6) / statement.length);
  const main = ({ sql }, { statement, statementCount }) => sql.split(statement.repeat(statementCount)).length;
  const flags = [`--max-old-space-size=${4 * megabytes}`, '--max-semi-space-size=2'];
  const { value, status } = await runInChildProcess(main, { statement, statementCount }, { flags });
  assert.deepEqual([value, status], [statementCount, 0]);
});
