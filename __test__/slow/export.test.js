// Exports to a directory, to S3 (MinIO) and to Cloud Storage (an emulator).
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { describe, test } = require('node:test');
const { tableFromIPC } = require('apache-arrow');
const { assertAtLeast, assertItemsEqual, assertLessThan } = require('../support/assertions');
const { createNumberPages, createRawJson, startMockCoordinator } = require('../support/coordinator');
const { createRange, createRng, createTemporaryDirectory, runInChildProcess } = require('../support/helpers');
const { selectSize } = require('../support/tier');
const { STORE_FACTORIES, REQUIRES_CONDA, runPython } = require('../support/external-programs');
const { KEYED_COLUMN_OPTIONS, parseJsonLines, readStoreTexts } = require('../support/export-helpers');

for (const [storeKind, openStore] of Object.entries(STORE_FACTORIES)) {
  describe(`files in ${storeKind}`, storeKind === 'local' ? {} : REQUIRES_CONDA, () => {
    test('are replaced only with overwrite, which leaves no stale part', async (t) => {
      const store = await openStore(t);
      const runExport = async (rowCount, to, overrides) =>
        (await startMockCoordinator(t, createNumberPages(rowCount)))
          .createClient()
          .export({ query: 'SELECT', to: `${store.root}/${to}`, storage: store.storage, ...overrides });
      for (const unrelatedName of ['p01.csv', 'px.csv', 'p1.csv.bak', 'sub/p1.csv'])
        await runExport(0, unrelatedName, { format: 'jsonl' });
      const unrelatedFiles = await readStoreTexts(store);
      await runExport(3, 'p{}.csv', { maxFileSize: 1 });
      assert.deepEqual(await readStoreTexts(store), {
        ...unrelatedFiles,
        'p0.csv': '"n"\n1\n',
        'p1.csv': '"n"\n2\n',
        'p2.csv': '"n"\n3\n',
      });
      await assert.rejects(runExport(2, 'p{}.csv'), { code: 'EEXIST', message: /overwrite/ });
      await runExport(2, 'p{}.csv', { overwrite: true });
      assert.deepEqual(await readStoreTexts(store), { ...unrelatedFiles, 'p0.csv': '"n"\n1\n2\n' });
      await runExport(0, 'p{}.csv', { overwrite: true, writeOnEmpty: false });
      assert.deepEqual(await readStoreTexts(store), unrelatedFiles);
    });

    test('stay inside the target directory for any partition value', async (t) => {
      const store = await openStore(t);
      const runExport = async (keys) => {
        const server = await startMockCoordinator(t, [{ data: keys.map((key, n) => [key, n]) }], KEYED_COLUMN_OPTIONS);
        await server.createClient().export({
          query: 'SELECT',
          to: `${store.root}/out/{}.json`,
          storage: store.storage,
          partitionBy: ['key'],
          overwrite: true,
        });
        return Object.entries(await readStoreTexts(store)).map(([name, text]) => [
          name.replace(/\d+\.json$/, ''),
          ...parseJsonLines(text),
        ]);
      };
      assert.deepEqual(await runExport(['../x', 'a/b', null, ' ', 'a/b', 'é\\\n']), [
        ['out/key=%20/', { n: 3 }],
        ['out/key=..%2Fx/', { n: 0 }],
        ['out/key=__HIVE_DEFAULT_PARTITION__/', { n: 2 }],
        ['out/key=a%2Fb/', { n: 1 }, { n: 4 }],
        ['out/key=é%5C%0A/', { n: 5 }],
      ]);
      assert.deepEqual(await runExport(['new']), [['out/key=new/', { n: 0 }]]);
    });
  });
}

test('each Parquet and Arrow part is a valid file', REQUIRES_CONDA, async (t) => {
  const client = (await startMockCoordinator(t, createNumberPages(30_000, 30_000))).createClient();
  const directory = createTemporaryDirectory(t);
  const exportParts = async (name) =>
    (await client.export({ query: 'SELECT', to: path.join(directory, name), maxFileSize: 100_000 })).files;
  const arrowFiles = await exportParts('{}.arrow');
  assert.deepEqual(
    arrowFiles.flatMap(({ name }) => [...tableFromIPC(fs.readFileSync(name)).getChild('n')].map(Number)),
    createRange(60_000),
  );
  const parquetFiles = await exportParts('{}.parquet');
  const readScript =
    'import json, sys, pyarrow.parquet as pq; print(json.dumps([pq.read_table(name)["n"].to_pylist() for name in sys.argv[1:]]))';
  const values = await runPython('-c', readScript, ...parquetFiles.map(({ name }) => name));
  assert.deepEqual(
    [values.flat(), values.map((part) => part.length)],
    [createRange(60_000), parquetFiles.map(({ rowCount }) => rowCount)],
  );
  for (const files of [arrowFiles, parquetFiles]) {
    assertAtLeast(files.length, 3, 'file count');
    for (const { name, bytes } of files) assertLessThan(bytes, 120_000, `size of ${name}`);
  }
});

test('a failed upload leaves no objects, and cancels the query', REQUIRES_CONDA, async (t) => {
  const store = await STORE_FACTORIES.s3(t);
  const server = await startMockCoordinator(t, () => createNumberPages(100_000)[0]);
  const rejectSecondPart = (next) => (call) =>
    call.input.PartNumber === 2 ? Promise.reject(new Error('upload rejected')) : next(call);
  store.storage.middlewareStack.add(rejectSecondPart, { step: 'initialize' });
  await assert.rejects(
    server.createClient().export({ query: 'SELECT', to: `${store.root}/out.csv`, storage: store.storage }),
    /upload rejected/,
  );
  assert.deepEqual([await readStoreTexts(store), server.getRequests('DELETE').length], [{}, 1]);
});

test(
  'without the storage option, the SDK is configured from the environment, or reported as missing',
  REQUIRES_CONDA,
  async (t) => {
    const store = await STORE_FACTORIES.s3(t);
    const { url } = await startMockCoordinator(t, createNumberPages(1));
    const main = ({ Client }, { url, to, missingPackage }) => {
      const Module = require('node:module');
      const originalLoad = Module._load;
      Module._load = (name, ...rest) => originalLoad(name === missingPackage ? 'not-installed' : name, ...rest);
      return new Client(url).export({ query: 'SELECT', to }).then(
        () => 'done',
        (error) => error.message,
      );
    };
    const { accessKeyId, secretAccessKey } = store.credentials;
    const env = {
      AWS_ENDPOINT_URL: store.endpoint,
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_EC2_METADATA_DISABLED: 'true',
    };
    assert.equal((await runInChildProcess(main, { url, to: 's3://bucket/a.csv' }, { env })).value, 'done');
    assert.deepEqual(await readStoreTexts(store), { 'a.csv': '"n"\n1\n' });
    for (const [to, missingPackage] of [
      ['s3://bucket/a', '@aws-sdk/client-s3'],
      ['gs://bucket/a', '@google-cloud/storage'],
    ]) {
      assert.match(
        (await runInChildProcess(main, { url, to, missingPackage }, { env })).value,
        new RegExp(`npm install ${missingPackage}$`),
      );
    }
  },
);

test('a failure during the commit removes the files that were already committed', REQUIRES_CONDA, async (t) => {
  const store = await STORE_FACTORIES.s3(t);
  const rejectSchemaUpload = (next) => (call) =>
    call.input.MultipartUpload && call.input.Key === 'schema.json' ? Promise.reject(new Error('rejected')) : next(call);
  store.storage.middlewareStack.add(rejectSchemaUpload, { step: 'initialize' });
  const options = {
    to: `${store.root}/{}.csv`,
    schemaFile: `${store.root}/schema.json`,
    maxFileSize: 1,
    storage: store.storage,
  };
  await assert.rejects(
    (await startMockCoordinator(t, createNumberPages(10))).createClient().export({ query: 'SELECT', ...options }),
    /rejected/,
  );
  assert.deepEqual(await readStoreTexts(store), {});
});

test(
  'thousands of partitions in random order need little memory and few open files',
  { skip: process.platform !== 'linux' },
  async (t) => {
    const partitionCount = selectSize({ reduced: 1000, full: 10_000 });
    const rng = createRng(1);
    const padding = 'x'.repeat(100);
    const createPageData = (pageIndex) =>
      createRawJson(
        JSON.stringify(createRange(10_000).map((n) => [rng.nextInt(partitionCount), pageIndex * 10_000 + n, padding])),
      );
    const columns = [
      { name: 'key', type: 'integer' },
      { name: 'n', type: 'bigint' },
      { name: 's', type: 'varchar' },
    ];
    const server = await startMockCoordinator(
      t,
      (pageNumber) => ({ data: createPageData(pageNumber - 1), last: pageNumber === 100 }),
      {
        columns,
      },
    );
    const main = async ({ Client }, { url, to }) => {
      let openFileCount = 0;
      setInterval(
        () => (openFileCount = Math.max(openFileCount, require('node:fs').readdirSync('/proc/self/fd').length)),
        20,
      ).unref();
      const { files } = await new Client(url).export({ query: 'SELECT', to, partitionBy: 'key' });
      return { files, openFileCount, megabytes: globalThis.getPeakMegabytes() };
    };
    const to = path.join(createTemporaryDirectory(t), '{}.csv');
    // Without heap limits, the peak includes up to 100 MB of garbage, depending on when V8 collects it.
    const flags = ['--max-semi-space-size=4', '--max-old-space-size=64'];
    const { value, stderr } = await runInChildProcess(main, { url: server.url, to }, { flags });
    assert.equal(stderr, '');
    t.diagnostic(`${value.files.length} files, ${value.openFileCount} descriptors, ${value.megabytes} MB`);
    const occurrenceCounts = new Uint8Array(1_000_001);
    for (const { name } of value.files)
      for (const line of fs.readFileSync(name, 'utf8').split('\n').slice(1, -1)) occurrenceCounts[parseInt(line)]++;
    assertItemsEqual(occurrenceCounts.subarray(1), new Uint8Array(1_000_000).fill(1), 'occurrences of each row');
    assert.equal(new Set(value.files.map(({ name }) => path.dirname(name))).size, partitionCount);
    assertLessThan(value.openFileCount, 60, 'open file descriptor count');
    assertLessThan(value.megabytes, 300, 'peak RSS in MB');
  },
);
