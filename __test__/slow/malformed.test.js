// Very large responses are decoded, or are rejected with bounded memory.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { gzipSync } = require('node:zlib');
const { assertTextEqual } = require('../support/assertions');
const {
  createNumberPages,
  injectFault,
  sendResponse,
  startMockCoordinator,
  createColumnOptions,
} = require('../support/coordinator');
const { readObjects, readText, runInChildProcess } = require('../support/helpers');

test('a body or gzip stream that exceeds maxPageBytes is rejected with bounded memory', async (t) => {
  const megabyte = Buffer.alloc(2 ** 20, ' ');
  const gzipBomb = Buffer.concat(Array(4096).fill(gzipSync(megabyte)));
  const writeForever = (response) =>
    response.write(megabyte, (error) => {
      if (!error) writeForever(response);
    });
  const main = async ({ Client }, url) => {
    const { code } = await new Client({ url, maxPageBytes: 8 * 2 ** 20 }).query('SELECT').catch((error) => error);
    return { code, megabytes: process.memoryUsage.rss() / 2 ** 20 };
  };
  for (const sendOversizedBody of [
    writeForever,
    (response) => sendResponse(response, 200, gzipBomb, { 'Content-Encoding': 'gzip' }),
  ]) {
    const { value } = await runInChildProcess(
      main,
      (await startMockCoordinator(t, createNumberPages(1), { interceptRequest: injectFault(1, 1, sendOversizedBody) }))
        .url,
    );
    assert.equal(value.code, 'PAGE_TOO_LARGE');
    assert.ok(value.megabytes < 150, `${value.megabytes} MB`);
  }
});

test('a 100 MB cell', async (t) => {
  const cell = `é"${'x'.repeat(100e6)}`;
  const client = (
    await startMockCoordinator(t, [{ data: [['a'], [cell], ['b']] }], createColumnOptions('varchar'))
  ).createClient();
  assertTextEqual((await readObjects(client)).map((row) => row.c).join(), `a,${cell},b`);
  assertTextEqual(await readText(client), `"c"\n"a"\n"${cell.replace('"', '""')}"\n"b"\n`);
});
