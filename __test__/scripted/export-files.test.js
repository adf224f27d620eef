// A local export removes or replaces only the files that its options specify.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { describe, test } = require('node:test');
const { assertExcludes } = require('../support/assertions');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { KEYED_COLUMN_OPTIONS, captureWarnings, readDirectoryContents } = require('../support/export-helpers');
const { createTemporaryDirectory, runInChildProcess, sleep } = require('../support/helpers');

/** Returns a temporary directory and functions to export into it and read it. `rows` is an array or a row count. */
function createExportFixture(t) {
  const directory = createTemporaryDirectory(t);
  const runExport = async (rows, to, options) => {
    const server = await (Array.isArray(rows)
      ? startMockCoordinator(t, [{ data: rows }], KEYED_COLUMN_OPTIONS)
      : startMockCoordinator(t, createNumberPages(rows)));
    return server.createClient().export({ query: 'SELECT', to: `${directory}/${to}`, ...options });
  };
  return { directory, runExport, readContents: () => readDirectoryContents(directory) };
}

test("overwrite: 'partitions' replaces only the written partitions, and the EEXIST error suggests it", async (t) => {
  const { directory, runExport, readContents } = createExportFixture(t);
  const exportPartitions = (rows, overwrite) =>
    runExport(rows, '{}.csv', { partitionBy: 'key', maxFileSize: 1, overwrite });
  await exportPartitions([
    ['day1', 1],
    ['day2', 2],
    ['day2', 3],
    [null, 4],
  ]);
  await assert.rejects(exportPartitions([['day3', 5]]), {
    code: 'EEXIST',
    message: /overwrite: 'partitions'.*true deletes .* all other partitions/,
  });
  await exportPartitions(
    [
      ['day2', 6],
      ['day3', 7],
    ],
    'partitions',
  );
  await exportPartitions([], 'partitions');
  fs.renameSync(`${directory}/key=day3`, `${directory}/key=%64ay3`);
  await exportPartitions(
    [
      ['day2', 6],
      ['day3', 7],
    ],
    'partitions',
  );
  assert.deepEqual(readContents(), {
    'key=__HIVE_DEFAULT_PARTITION__/0.csv': '"n"\n4\n',
    'key=day1/1.csv': '"n"\n1\n',
    'key=day2/0.csv': '"n"\n6\n',
    'key=day3/1.csv': '"n"\n7\n',
  });
  await assert.rejects(runExport(1, '{}.csv', { overwrite: 'partitions' }), /requires partitionBy/);
});

test('a relative path is resolved when the export starts', async (t) => {
  const { directory, readContents } = createExportFixture(t);
  fs.mkdirSync(`${directory}/other`);
  fs.writeFileSync(`${directory}/other/p7.csv`, 'kept');
  const main = async ({ Client }, url) => {
    const pendingExport = new Client(url).export({ query: 'SELECT', to: 'p{}.csv', overwrite: true });
    process.chdir('other');
    const { name } = (await pendingExport).files[0];
    // An absolute path does not require the working directory to exist.
    const fs = require('node:fs');
    const to = require('node:path').resolve('../p0.csv');
    process.chdir(fs.mkdtempSync('gone'));
    if (process.platform !== 'win32') fs.rmdirSync(fs.realpathSync.native('.'));
    return new Client(url).export({ query: 'SELECT', to }).then(() => name);
  };
  const { value } = await runInChildProcess(main, (await startMockCoordinator(t, createNumberPages(1))).url, {
    cwd: directory,
  });
  assert.deepEqual([value, readContents()], ['p0.csv', { 'other/p7.csv': 'kept', 'p0.csv': '"n"\n1\n' }]);
});

test('an explicit overwrite: false rejects an existing file, and an empty result with overwrite removes it', async (t) => {
  const { directory, runExport, readContents } = createExportFixture(t);
  await runExport(1, 'a.csv');
  await assert.rejects(runExport(2, 'a.csv', { overwrite: false }), { code: 'EEXIST' });
  await assert.rejects(runExport(2, 'b.csv', { overwrite: false, schemaFile: `${directory}/a.csv` }), {
    code: 'EEXIST',
  });
  await runExport(0, 'a.csv', { writeOnEmpty: false });
  assert.deepEqual(readContents(), { 'a.csv': '"n"\n1\n' });
  await runExport(0, 'a.csv', { writeOnEmpty: false, overwrite: true });
  assert.deepEqual(readContents(), {});
});

test('a numbered file that appears during the export is not replaced', async (t) => {
  const { directory, runExport, readContents } = createExportFixture(t);
  const onProgress = () => fs.writeFileSync(`${directory}/p1.csv`, 'unrelated');
  await assert.rejects(runExport(3, 'p{}.csv', { maxFileSize: 1, onProgress }), { code: 'EEXIST' });
  assert.deepEqual(readContents(), { 'p1.csv': 'unrelated' });
});

test('the extension of an unsupported format requires an explicit format', async (t) => {
  const { runExport, readContents } = createExportFixture(t);
  for (const name of ['x.xlsx', 'x.ORC', 'x.avro.gz', 'x.csv.zst', 'x.csv.bz2', 'x.7z', 'x.parquet.gzip']) {
    await assert.rejects(runExport(1, name), { code: 'INVALID_OPTION', message: /\.csv.*\.parquet.*format/ });
  }
  await runExport(1, 'x.zip', { format: 'csv' });
  await runExport(1, 'x.2027');
  assert.deepEqual(readContents(), { 'x.2027': '{"n":1}\n', 'x.zip': '"n"\n1\n' });
});

test('a stale or staged file that cannot be removed produces a warning', async (t) => {
  const { directory, runExport } = createExportFixture(t);
  await runExport(2, 'p{}.csv', { maxFileSize: 1 });
  const { rm } = fs.promises;
  t.mock.method(fs.promises, 'rm', (name, ...rest) =>
    name.endsWith('lock') ? rm(name, ...rest) : Promise.reject(new Error('busy')),
  );
  const warnings = captureWarnings(t);
  assert.equal((await runExport(1, 'p{}.csv', { overwrite: true })).rowCount, 1);
  assert.deepEqual(warnings, [
    `failed to remove ${directory}/p1.csv, a file of an earlier export: busy`,
    `failed to remove the staged files of ${directory}/p{}.csv: busy`,
  ]);
});

test('an existing file that cannot be restored is kept, and a warning includes its path', async (t) => {
  const { runExport } = createExportFixture(t);
  await runExport(1, 'p{}.csv');
  const { rename } = fs.promises;
  let renameCount = 0;
  t.mock.method(fs.promises, 'rename', (...names) => {
    renameCount++;
    return renameCount > 1 ? Promise.reject(new Error('gone')) : rename(...names);
  });
  const warnings = captureWarnings(t);
  await assert.rejects(
    runExport(
      [
        ['a', 1],
        ['b', 2],
      ],
      'p{}.csv',
      { maxFileSize: 1, overwrite: true },
    ),
    /gone/,
  );
  const backupPath = /is kept as (.*): gone$/.exec(warnings[0])[1];
  assert.equal(fs.readFileSync(backupPath, 'utf8'), '"n"\n1\n');
});

test('an export waits for the lock until its timeout, and a failed export leaves no directory', async (t) => {
  const { directory, runExport, readContents } = createExportFixture(t);
  fs.writeFileSync(`${directory}/.presto-stream-lock`, '');
  await assert.rejects(runExport(1, 'p{}.csv', { timeout: 200 }), { code: 'TIMEOUT' });
  const pendingExport = runExport(1, 'p{}.csv');
  await sleep(100);
  assertExcludes(fs.readdirSync(directory), 'p0.csv');
  fs.rmSync(`${directory}/.presto-stream-lock`);
  await pendingExport;
  await assert.rejects(
    runExport(
      [
        ['a', 1],
        ['b', 'x'],
      ],
      'new/nested/{}.csv',
      { maxFileSize: 1 },
    ),
    { code: 'MALFORMED_REPLY' },
  );
  assert.deepEqual([fs.readdirSync(directory), readContents()], [['p0.csv'], { 'p0.csv': '"n"\n1\n' }]);
});

describe('with symlinks and file modes', { skip: process.platform === 'win32' }, () => {
  test('a numbered symlink is replaced, and its target is removed only if it matches the pattern', async (t) => {
    const { directory, runExport, readContents } = createExportFixture(t);
    for (const name of ['p-2.csv', 'unrelated']) fs.writeFileSync(`${directory}/${name}`, 'older');
    for (const [link, target] of [
      ['p-0.csv', 'p-2.csv'],
      ['p-1.csv', 'unrelated'],
      ['p-3.csv', 'unrelated'],
    ])
      fs.symlinkSync(target, `${directory}/${link}`);
    await runExport(2, 'p-{}.csv', { overwrite: true, maxFileSize: 1 });
    assert.deepEqual(readContents(), { 'p-0.csv': '"n"\n1\n', 'p-1.csv': '"n"\n2\n', unrelated: 'older' });
  });

  test('a symlinked partition has its old files removed, and keeps its new files under either name', async (t) => {
    const { directory, runExport, readContents } = createExportFixture(t);
    for (const name of ['out', 'elsewhere']) fs.mkdirSync(`${directory}/${name}`);
    for (const name of ['0.csv', '5.csv', 'unrelated']) fs.writeFileSync(`${directory}/elsewhere/${name}`, 'older');
    for (const key of ['a', 'b']) fs.symlinkSync('../elsewhere', `${directory}/out/key=${key}`);
    await runExport([['a', 1]], 'out/{}.csv', { partitionBy: 'key', overwrite: true });
    assert.deepEqual(readContents(), {
      'elsewhere/0.csv': '"n"\n1\n',
      'elsewhere/unrelated': 'older',
      'out/key=a': '-> ../elsewhere',
      'out/key=b': '-> ../elsewhere',
    });
  });

  test('a schemaFile that resolves to a data file is rejected, whatever the form of its path', async (t) => {
    const { directory, runExport, readContents } = createExportFixture(t);
    fs.symlinkSync('a.json', `${directory}/link`);
    fs.symlinkSync('.', `${directory}/here`);
    const initialContents = readContents();
    const cases = [
      ['a.json', './a.json'],
      ['a.json', 'link'],
      ['a.json', 'here/a.json'],
      ['p{}.json', 'here/p12.json'],
      ['{}.json', 'key=a/0.json', 'key'],
      ['out/{}.json', 'here/0.json', 'key'],
    ];
    for (const [to, schemaPath, partitionBy] of cases) {
      await assert.rejects(
        runExport([['a', 1]], to, { schemaFile: `${directory}/${schemaPath}`, partitionBy }),
        /must not match the name of a data file/,
        schemaPath,
      );
    }
    assert.deepEqual(readContents(), initialContents);
  });

  test('a replaced file keeps its mode regardless of the umask, and is synced before the rename', async (t) => {
    const { directory, runExport } = createExportFixture(t);
    fs.writeFileSync(`${directory}/a.csv`, 'older');
    fs.chmodSync(`${directory}/a.csv`, 0o660);
    const handle = await fs.promises.open(directory);
    const sync = t.mock.method(Object.getPrototypeOf(handle), 'sync');
    await handle.close();
    const { rename } = fs.promises;
    let syncCountAtRename;
    t.mock.method(fs.promises, 'rename', (...names) => {
      syncCountAtRename = sync.mock.callCount();
      return rename(...names);
    });
    const umask = process.umask(0o022);
    await runExport(1, 'a.csv').finally(() => process.umask(umask));
    assert.deepEqual([fs.statSync(`${directory}/a.csv`).mode & 0o777, syncCountAtRename], [0o660, 1]);
  });
});

test('overwrite does not remove an unrelated file that matches the pattern', async (t) => {
  const { directory, runExport, readContents } = createExportFixture(t);
  await runExport(1, 'orders-{}.csv');
  fs.writeFileSync(`${directory}/orders-20260101.csv`, 'not from an export');
  const initialContents = readContents();
  await assert.rejects(runExport(2, 'orders-{}.csv', { overwrite: true }), {
    code: 'EEXIST',
    message: /orders-20260101/,
  });
  assert.deepEqual(readContents(), initialContents);
});

test('partition directories are lowercase, and existing ones are matched case-insensitively', async (t) => {
  const { directory, runExport, readContents } = createExportFixture(t);
  for (const value of ['eu', 'EU2']) {
    fs.mkdirSync(`${directory}/Key=${value}`);
    fs.writeFileSync(`${directory}/Key=${value}/1.csv`, 'earlier');
  }
  await assert.rejects(runExport([['eu', 1]], '{}.csv', { partitionBy: 'key' }), { code: 'EEXIST' });
  await runExport([['eu', 1]], '{}.csv', { partitionBy: 'Key', overwrite: 'partitions' });
  assert.deepEqual(readContents(), { 'Key=EU2/1.csv': 'earlier', 'key=eu/0.csv': '"n"\n1\n' });
});
