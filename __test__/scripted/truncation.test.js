// An incomplete result never looks complete to its consumer.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { finished, pipeline } = require('node:stream/promises');
const { test } = require('node:test');
const { RecordBatchReader, tableFromIPC } = require('apache-arrow');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { createTemporaryDirectory, sleep } = require('../support/helpers');

const FAILURE_PAGE = { error: { message: 'Division by zero', errorName: 'DIVISION_BY_ZERO' }, state: 'FAILED' };
const TRUNCATION_MESSAGE = /Expected to read 8 bytes for message body|Expected Schema Message/;
const FAILURE_CASES = {
  'a failure after rows': { pages: [...createNumberPages(255, 3), FAILURE_PAGE] },
  'a failure before the columns': { pages: [{ ...FAILURE_PAGE, columns: undefined }] },
  'a timeout': { pages: (page) => (page === 1 ? { data: [[1]] } : {}), options: { timeout: 200 } },
};

for (const [name, { pages, options }] of Object.entries(FAILURE_CASES)) {
  const executeArrowQuery = async (t) =>
    (await startMockCoordinator(t, pages)).createClient().execute('SELECT', { format: 'arrow', ...options });

  test(`apache-arrow throws after ${name}`, async (t) => {
    await assert.rejects(tableFromIPC(await executeArrowQuery(t)), TRUNCATION_MESSAGE);
  });

  test(`a slow reader of record batches throws after ${name}`, async (t) => {
    const readBatchesSlowly = async () => {
      for await (const batch of await RecordBatchReader.from(await executeArrowQuery(t))) await sleep(300, batch);
    };
    await assert.rejects(readBatchesSlowly(), TRUNCATION_MESSAGE);
  });

  test(`a piped Arrow file is invalid after ${name}`, async (t) => {
    const file = `${createTemporaryDirectory(t)}/a.arrows`;
    await assert.rejects(pipeline(await executeArrowQuery(t), fs.createWriteStream(file)), {
      code: /DIVISION_BY_ZERO|TIMEOUT/,
    });
    assert.throws(() => tableFromIPC(fs.readFileSync(file)), TRUNCATION_MESSAGE);
  });
}

test('a reader of fixed-size blocks gets the error of an Arrow stream', async (t) => {
  const server = await startMockCoordinator(t, [...createNumberPages(3), FAILURE_PAGE]);
  const statement = await server.createClient().execute('SELECT', { format: 'arrow' });
  statement.on('readable', () => statement.read(65_536));
  await assert.rejects(finished(statement), { code: 'DIVISION_BY_ZERO' });
});

test('cancel() fails the web stream, and still ends the Readable', async (t) => {
  const server = await startMockCoordinator(t, () => ({ data: [[1]] }));
  const statement = await server.createClient().execute('SELECT');
  const download = assert.rejects(new Response(statement.toWeb()).text(), { code: 'CANCELLED' });
  await statement.ready();
  await statement.cancel();
  await download;
  assert.deepEqual([statement.readableEnded, statement.errored], [true, null]);
});
