// Exports to MinIO and to the Cloud Storage emulator, through a gateway that injects faults into selected requests.
const assert = require('node:assert/strict');
const { describe, test } = require('node:test');
const { isDeepStrictEqual } = require('node:util');
const { assertAtLeast, assertOneOf } = require('../support/assertions');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { captureWarnings, readStoreTexts } = require('../support/export-helpers');
const { createRange, createRng, runInChildProcess } = require('../support/helpers');
const {
  predictFiles,
  generateLayout,
  predictFilesAfterFailure,
  createExporter,
  predictConcurrentResults,
} = require('../support/export-model');
const { selectSize } = require('../support/tier');
const { STORE_FACTORIES, REQUIRES_CONDA } = require('../support/external-programs');

for (const storeKind of ['s3', 'gcs']) {
  describe(storeKind, REQUIRES_CONDA, () => {
    /** Replaces the contents of `store` with `files`, and returns `files`. */
    const resetStore = async (store, files) => {
      await store.deleteFiles();
      for (const [name, text] of Object.entries(files)) await store.putFile(name, text);
      return files;
    };

    test('with each request failing in turn, before or after it has taken effect', async (t) => {
      const store = await STORE_FACTORIES[storeKind](t);
      const runExport = await createExporter(t);
      const warnings = captureWarnings(t);
      let runCount = 0;
      for (const seed of selectSize({ reduced: [1, 3], full: createRange(6) })) {
        const rng = createRng(seed);
        const { generatePlan, unrelatedFiles } = generateLayout(rng);
        const previousPlan = generatePlan();
        const plan = generatePlan(
          seed > 2 && { overwrite: previousPlan.kind === 'partitioned' && seed % 2 ? 'partitions' : true },
        );
        const files = { ...unrelatedFiles, ...(seed > 1 && { ...previousPlan.files, ...previousPlan.schema }) };
        for (let step = 0, requestsUntilFault = -1; requestsUntilFault < 0; step++, runCount++) {
          const filesBefore = await resetStore(store, files);
          requestsUntilFault = step >> 1;
          warnings.length = 0;
          // No SDK retries status 418.
          store.gateway.selectFault = () => {
            const shouldFail = requestsUntilFault === 0;
            requestsUntilFault--;
            return shouldFail && { status: 418, isForwarded: step % 2 };
          };
          const error = await runExport(plan, store.root, store.storage).then(
            () => undefined,
            (error) => error,
          );
          store.gateway.selectFault = undefined;
          // An upload cannot be aborted if the response with its id was lost. Such an upload contains no data.
          const actual = Object.fromEntries(
            Object.entries(await readStoreTexts(store)).filter(
              ([name]) => !(step % 2 && name.startsWith('unfinished')),
            ),
          );
          // A single file needs no rollback: the store has either the previous file or the complete new file.
          const isCompleteNewFile =
            plan.kind === 'single' && !plan.schema && isDeepStrictEqual(actual, predictFiles(filesBefore, plan));
          if (!isCompleteNewFile)
            assert.deepEqual(
              actual,
              predictFilesAfterFailure(filesBefore, plan, !error, warnings, actual),
              `seed ${seed}, step ${step}: ${error}`,
            );
        }
      }
      t.diagnostic(`${runCount} runs`);
    });

    test('of two concurrent exports without overwrite, one is rejected and the other is complete', async (t) => {
      const store = await STORE_FACTORIES[storeKind](t);
      const runExport = await createExporter(t);
      for (const seed of createRange(30)) {
        const { generatePlan, unrelatedFiles } = generateLayout(createRng(seed));
        const plans = createRange(2).map(() => generatePlan({ overwrite: false }));
        // Conditional writes detect a conflict only if the exports have a file name in common.
        if (Object.keys(plans[0].files)[0] !== Object.keys(plans[1].files)[0]) continue;
        const filesBefore = await resetStore(store, unrelatedFiles);
        const tryExport = (plan) =>
          runExport(plan, store.root, store.storage).then(
            () => true,
            (error) => {
              assert.equal(error.code, 'EEXIST');
              return false;
            },
          );
        const succeeded = await Promise.all(plans.map(tryExport));
        const actual = await readStoreTexts(store);
        assertOneOf(actual, predictConcurrentResults(filesBefore, plans, succeeded), `seed ${seed}`);
      }
    });

    test('one 503 on each copy, delete or conditional write loses no data', async (t) => {
      const store = await STORE_FACTORIES[storeKind](t);
      const warnings = captureWarnings(t);
      const client = (await startMockCoordinator(t, createNumberPages(2))).createClient();
      for (const isForwarded of [false, true]) {
        for (const overwrite of [false, true]) {
          await resetStore(store, overwrite ? { 'p0.csv': 'older', 'p1.csv': 'older', 'p2.csv': 'older' } : {});
          const failedRequests = new Set();
          const isCommitRequest = ({ method, url, headers }) =>
            method === 'DELETE' ||
            url.includes('/rewriteTo/') ||
            headers['if-none-match'] ||
            headers['x-amz-copy-source'];
          store.gateway.selectFault = (request) => {
            const requestKey = request.method + request.url;
            if (!isCommitRequest(request) || failedRequests.has(requestKey)) return undefined;
            failedRequests.add(requestKey);
            return { status: 503, isForwarded };
          };
          await client.export({
            query: 'SELECT',
            to: `${store.root}/p{}.csv`,
            maxFileSize: 1,
            overwrite,
            storage: store.storage,
          });
          store.gateway.selectFault = undefined;
          if (overwrite) assertAtLeast(failedRequests.size, 1, 'injected fault count');
          assert.deepEqual(
            [await readStoreTexts(store), warnings],
            [{ 'p0.csv': '"n"\n1\n', 'p1.csv': '"n"\n2\n' }, []],
          );
        }
      }
    });

    test('a URL object resolves to the same keys as its string', async (t) => {
      const store = await STORE_FACTORIES[storeKind](t);
      const client = (await startMockCoordinator(t, createNumberPages(2))).createClient();
      await client.export({
        query: 'SELECT',
        to: new URL(`${store.root}/my é/part-{}.csv`),
        maxFileSize: 1,
        storage: store.storage,
      });
      assert.deepEqual(Object.keys(await readStoreTexts(store)), ['my é/part-0.csv', 'my é/part-1.csv']);
    });
  });
}

test('all parts of an upload except the last have the same size', REQUIRES_CONDA, async (t) => {
  const store = await STORE_FACTORIES.s3(t);
  const partSizes = [];
  const recordPartSize = (next) => (call) => {
    if (call.input.PartNumber) partSizes.push(call.input.Body.length);
    return next(call);
  };
  store.storage.middlewareStack.add(recordPartSize, { step: 'initialize' });
  const client = (
    await startMockCoordinator(t, createNumberPages(...createRange(40).map((n) => 50_000 + 997 * n)))
  ).createClient();
  const { files } = await client.export({ query: 'SELECT', to: `${store.root}/{}.csv`, storage: store.storage });
  assert.deepEqual(partSizes, [...Array(4).fill(5 * 2 ** 20), files[0].bytes - 20 * 2 ** 20]);
});

test('an export succeeds on a store without conditional writes or copy permission', REQUIRES_CONDA, async (t) => {
  const store = await STORE_FACTORIES.s3(t);
  store.gateway.selectFault = ({ headers }) =>
    (headers['if-none-match'] && { status: 501 }) || (headers['x-amz-copy-source'] && { status: 403 });
  const client = (await startMockCoordinator(t, createNumberPages(2))).createClient();
  for (const overwrite of [false, true])
    await client.export({
      query: 'SELECT',
      to: `${store.root}/{}.csv`,
      maxFileSize: 1,
      overwrite,
      storage: store.storage,
    });
  assert.deepEqual(Object.keys(await readStoreTexts(store)), ['0.csv', '1.csv']);
});

test("an export leaves the retryOptions of the user's Storage unchanged", REQUIRES_CONDA, async (t) => {
  const { storage, root } = await STORE_FACTORIES.gcs(t);
  const client = (await startMockCoordinator(t, createNumberPages(4))).createClient();
  const expected = { ...storage.retryOptions };
  for (let attempt = 0; attempt < 2; attempt++)
    await client.export({ query: 'SELECT', to: `${root}/{}.csv`, maxFileSize: 1, overwrite: true, storage });
  assert.deepEqual(storage.retryOptions, expected);
});

test('an S3 directory bucket is listed by a prefix that ends in a slash', async (t) => {
  const client = (await startMockCoordinator(t, createNumberPages(1))).createClient();
  const storage = { send: async ({ input }) => Promise.reject(new Error(`listed ${input.Prefix}`)) };
  const to = 's3://bucket--use1-az4--x-s3/out/part-{}.csv';
  await assert.rejects(client.export({ query: 'SELECT', to, storage }), { message: 'listed out/' });
});

test('the default S3Client follows a region redirect, and is destroyed', REQUIRES_CONDA, async (t) => {
  const store = await STORE_FACTORIES.s3(t);
  const { url } = await startMockCoordinator(t, createNumberPages(1));
  store.gateway.selectFault = ({ headers }) =>
    headers.authorization.includes('/eu-west-1/') && { status: 301, headers: { 'x-amz-bucket-region': 'us-east-1' } };
  const main = async ({ Client }, url) => {
    const destroyMock = require('node:test').mock.method(require('@aws-sdk/client-s3').S3Client.prototype, 'destroy');
    await new Client(url).export({ query: 'SELECT', to: 's3://bucket/a.csv' });
    return destroyMock.mock.callCount();
  };
  const env = {
    AWS_ENDPOINT_URL: `http://127.0.0.1:${store.gateway.port}`,
    AWS_REGION: 'eu-west-1',
    AWS_ACCESS_KEY_ID: store.credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: store.credentials.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const { value, stderr } = await runInChildProcess(main, url, { env });
  assert.deepEqual([value, await readStoreTexts(store)], [1, { 'a.csv': '"n"\n1\n' }], stderr);
});
