// The addon does not crash or leak resources in the host process. Each case runs in a child process.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertLessThan } = require('../support/assertions');
const { createNumberPages, createRawJson, startMockCoordinator } = require('../support/coordinator');
const { PACKAGE_ROOT, createRange, runInChildProcess, runNode } = require('../support/helpers');
const { selectSize } = require('../support/tier');
const { createNonFinalPage } = require('../support/infinite-pages');

const LINUX_ONLY = { skip: process.platform !== 'linux' && 'reads /proc' };

test('200 workers are terminated mid-stream', async (t) => {
  const server = await startMockCoordinator(t, createNonFinalPage);
  // The main thread never loads the addon, so that the workers are its only users.
  const script = `
    const { Worker } = require('node:worker_threads');
    const code = \`
      const { parentPort, workerData } = require('node:worker_threads');
      const client = new (require(workerData.packagePath).Client)({ url: '${server.url}', headers: async () => ({}) });
      client.execute({ query: 'SELECT', objectMode: workerData.n % 2 }).then((statement) =>
        statement.once('data', () => (workerData.n % 5 ? parentPort.postMessage('') : process.exit())).resume());\`;
    const runWorker = (n) => new Promise((resolve) => {
      const worker = new Worker(code, { eval: true, workerData: { n, packagePath: process.argv[1] } });
      worker.on('message', () => worker.terminate()).on('exit', resolve);
    });
    Promise.all([0, 50, 100, 150].map(async (start) => { for (let n = start; n < start + 50; n++) await runWorker(n); }));`;
  const { status, stderr } = await runNode(['-e', script, PACKAGE_ROOT]);
  assert.deepEqual([status, stderr, server.getRequests('DELETE').length], [0, '', 200]);
});

test(
  '500 concurrent and thousands of sequential statements leak no memory, threads or sockets',
  LINUX_ONLY,
  async (t) => {
    const server = await startMockCoordinator(t, createNumberPages(3), {
      interceptRequest: () => {
        server.requests.length = 0;
      },
    });
    const main = async ({ Client }, { url, runCount }) => {
      const fs = require('node:fs');
      const client = new Client(url);
      const samples = [];
      for (let round = 0; round < 4; round++) {
        const results = await Promise.all(Array.from({ length: 500 }, () => client.query('SELECT')));
        if (results.some(({ rows }) => rows.length !== 3)) throw new Error('expected 3 rows in each result');
        for (let run = 0; run < runCount; run++) await (run % 10 ? client : new Client(url)).query('SELECT');
        globalThis.gc();
        const [threadCount, openFileCount] = ['task', 'fd'].map(
          (subdirectory) => fs.readdirSync(`/proc/self/${subdirectory}`).length,
        );
        samples.push({ threadCount, openFileCount, megabytes: process.memoryUsage.rss() / 2 ** 20 });
      }
      return samples;
    };
    // By default, the allocator retains 20 MB of freed memory for one second, which would add noise to the samples.
    const env = { MIMALLOC_PURGE_DELAY: '0' };
    const argument = { url: server.url, runCount: selectSize({ reduced: 500, full: 5000 }) };
    const { value, stderr } = await runInChildProcess(main, argument, {
      flags: ['--expose-gc', '--max-semi-space-size=4'],
      env,
    });
    assert.equal(stderr, '');
    const [, warmSample, , lastSample] = value;
    t.diagnostic(JSON.stringify(value));
    assertLessThan(lastSample.threadCount, warmSample.threadCount + 3, 'thread count');
    // Each of the concurrent statements may leave one idle connection, or two if it raced the pool.
    assertLessThan(lastSample.openFileCount, 1100, 'open file descriptor count');
    assertLessThan(lastSample.megabytes, warmSample.megabytes + 20, 'RSS in MB');
  },
);

test('keeping every 1,000th of 10 million rows retains at most 8 kB per row', async (t) => {
  const columns = ['a', 'b', 'c'].map((name) => ({ name, type: 'varchar' }));
  const data = createRawJson(
    JSON.stringify(createRange(20_000).map((n) => [`a long enough text ${n}`, `漢字 and more text ${n}`, 'short'])),
  );
  const server = await startMockCoordinator(t, (pageNumber) => ({ data, last: pageNumber === 500 }), { columns });
  const main = async ({ Client }, url) => {
    const measureRetainedBytes = async () => {
      for (let pass = 0; pass < 3; pass++) {
        globalThis.gc();
        await new Promise((resolve) => setTimeout(resolve, 20));
      }
      const { heapUsed, external } = process.memoryUsage();
      return heapUsed + external;
    };
    const initialBytes = await measureRetainedBytes();
    const retainedRows = [];
    let rowCount = 0;
    const statement = await new Client(url).execute({ query: 'SELECT', objectMode: true });
    statement.on('data', (row) => {
      if (rowCount % 1000 === 0) retainedRows.push(row);
      rowCount++;
    });
    await require('node:events').once(statement, 'end');
    return { rowCount, bytesPerRow: ((await measureRetainedBytes()) - initialBytes) / retainedRows.length };
  };
  const { value } = await runInChildProcess(main, server.url, { flags: ['--expose-gc'] });
  t.diagnostic(JSON.stringify(value));
  assert.equal(value.rowCount, 10e6);
  assert.ok(value.bytesPerRow <= 8000, `${value.bytesPerRow} bytes`);
});
