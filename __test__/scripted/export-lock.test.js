// Only one of two exports acquires a stale lock.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { createTemporaryDirectory, runInChildProcess } = require('../support/helpers');

test('two exports that wait for one stale lock do not hold it concurrently', async (t) => {
  const { url } = await startMockCoordinator(t, createNumberPages(1));
  const directory = createTemporaryDirectory(t);
  fs.writeFileSync(`${directory}/.presto-stream-lock`, 'killed process');
  const main = async ({ Client }, { url, directory }) => {
    const fs = require('node:fs/promises');
    const { setTimeout: sleep } = require('node:timers/promises');
    const { lstat, rename, rm } = fs;
    const isLock = (path) => path.endsWith('-lock');
    // The clock advances past the lock timeout once both exports have polled the lock.
    let pollCount = 0;
    performance.now = () => (pollCount > 20 ? 60_000 : 0);
    fs.lstat = (path) =>
      lstat(path).finally(() => {
        if (isLock(path)) pollCount++;
      });
    // Delay the second removal of the lock, and slow down publishing.
    let removalCount = 0;
    fs.rm = async (path, options) => {
      if (isLock(path)) await sleep(100 * ++removalCount);
      return rm(path, options);
    };
    let publisherCount = 0;
    let maxPublisherCount = 0;
    fs.rename = async (from, to) => {
      maxPublisherCount = Math.max(maxPublisherCount, ++publisherCount);
      await sleep(500);
      publisherCount--;
      return rename(from, to);
    };
    const options = { query: 'SELECT', to: `${directory}/{}.csv`, overwrite: true };
    await Promise.all([new Client(url).export(options), new Client(url).export(options)]);
    return maxPublisherCount;
  };
  const { value, stderr } = await runInChildProcess(main, { url, directory });
  assert.deepEqual([value, stderr, fs.readdirSync(directory)], [1, '', ['0.csv']]);
});
