// `load` rejects damaged and oversized files quickly, with bounded memory.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { gzipSync } = require('node:zlib');
const { assertAtLeast, assertLessThan } = require('../support/assertions');
const { createColumns, startMockCoordinator } = require('../support/coordinator');
const { REQUIRES_CONDA, runPython } = require('../support/external-programs');
const { createRange, createRng, createTemporaryDirectory, runInChildProcess } = require('../support/helpers');
const { writeTemporaryFile } = require('../support/load');
const { startMockTable } = require('../support/mock-table');
const { selectSize } = require('../support/tier');

const TYPES = { id: 'bigint', tags: 'array(varchar)' };

/** Loads each of `files` in one child process. Returns the error or the result of each, and the peak RSS. */
async function loadFiles(t, files) {
  const { url } = await startMockTable(t, TYPES);
  const main = async ({ Client }, { url, files }) => {
    const client = new Client(url);
    const outcomes = [];
    for (const from of files)
      outcomes.push(await client.load({ table: 't', from }).catch(({ code, message }) => ({ code, message })));
    return { outcomes, megabytes: globalThis.getPeakMegabytes() };
  };
  const { value, status } = await runInChildProcess(main, { url, files });
  assert.equal(status, 0);
  assertLessThan(value.megabytes, 300, 'peak RSS in MB');
  return value.outcomes;
}

for (const extension of ['parquet', 'arrow', 'arrows', 'parquet.gz']) {
  test(`a truncated or corrupt .${extension} file is an error, or has all its rows`, async (t) => {
    const directory = createTemporaryDirectory(t);
    const columns = createColumns(TYPES);
    const pages = createRange(2).map(() => ({ data: createRange(50).map((id) => [id, [`tag ${id}`, null]]) }));
    const original = path.join(directory, `original.${extension}`);
    await (await startMockCoordinator(t, pages, { columns })).createClient().export({ query: 'SELECT', to: original });
    const bytes = fs.readFileSync(original);
    const rng = createRng(1);
    const writeFile = (content, index) => {
      fs.writeFileSync(path.join(directory, `${index}.${extension}`), content);
      return path.join(directory, `${index}.${extension}`);
    };
    const truncations = [
      0,
      8,
      bytes.length - 8,
      bytes.length - 1,
      ...createRange(10).map(() => rng.nextInt(bytes.length)),
    ];
    const corruptions = createRange(selectSize({ reduced: 40, full: 600 })).map(() => {
      const offset = rng.nextInt(bytes.length - 4);
      return Buffer.from(bytes).fill(rng.pick([0x7f, 0xff, 0x15, 0x40]), offset, offset + 1 + rng.nextInt(4));
    });
    const contents = [bytes, ...truncations.map((length) => bytes.subarray(0, length)), ...corruptions];
    const [first, ...outcomes] = await loadFiles(t, contents.map(writeFile));
    assert.equal(first.rowCount, 100);
    for (const { code, message } of outcomes.splice(0, truncations.length))
      assert.deepEqual([code, message.startsWith(directory)], ['MALFORMED_SOURCE', true], message);
    for (const { code, message, rowCount } of outcomes)
      assert.ok(
        rowCount === 100 || ['MALFORMED_SOURCE', 'UNREPRESENTABLE_VALUE'].includes(code),
        message ?? `${rowCount} rows`,
      );
    assertAtLeast(outcomes.filter(({ code }) => code).length, 1, 'the number of errors');
  });
}

test('a line past the limit is rejected before the rest of it is read', async (t) => {
  const oversizedLine = Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(1e6, 'x'))));
  const files = [
    writeTemporaryFile(t, 'a.csv.gz', Buffer.concat([gzipSync('id,tags\n1,"'), oversizedLine])),
    writeTemporaryFile(t, 'a.jsonl.gz', Buffer.concat([gzipSync('\n{"tags":["'), oversizedLine])),
    writeTemporaryFile(t, 'a.csv', `id,tags\n${','.repeat(1e7)}`),
  ];
  const messages = (await loadFiles(t, files)).map(({ message }) => message);
  assert.match(messages[0], /line 2, column "tags" is longer than the limit of 16777216 bytes/);
  assert.match(messages[1], /line 2 is longer than the limit/);
  assert.match(messages[2], /line 2, .* the limit of 100000 cells/);
});

test('a small Parquet file of repeated long values is read with bounded memory', REQUIRES_CONDA, async (t) => {
  const file = path.join(createTemporaryDirectory(t), 'a.parquet');
  const script = `import sys, pyarrow as pa, pyarrow.parquet as pq
values = pa.DictionaryArray.from_arrays([0] * 4000, ["x" * 200_000])
pq.write_table(pa.table({"id": values}), sys.argv[1], store_schema=False)
print(0)`;
  await runPython('-c', script, file);
  assert.match((await loadFiles(t, [file]))[0].message, /row 1, column "id"/);
});
