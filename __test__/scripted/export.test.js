// Exports to a directory and to user-provided streams.
const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { PassThrough, Writable } = require('node:stream');
const { test } = require('node:test');
const { promisify } = require('node:util');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { PACKAGE_ROOT, captureRejection, createTemporaryDirectory } = require('../support/helpers');
const { KEYED_COLUMN_OPTIONS } = require('../support/export-helpers');

test(
  'a full disk preserves the existing file and cancels the query',
  { skip: process.platform === 'win32' },
  async (t) => {
    const server = await startMockCoordinator(t, () => createNumberPages(20_000)[0]);
    const to = path.join(createTemporaryDirectory(t), 'out.csv');
    fs.writeFileSync(to, 'older');
    // A file size limit fails a write like a full disk, and does not require root.
    const script = `new (require('.').Client)('${server.url}').export({ query: 'SELECT', to: process.argv[1] }).catch((error) => console.log(error.code))`;
    const { stdout } = await promisify(execFile)(
      'sh',
      ['-c', 'ulimit -f 2000; exec "$0" -e "$1" "$2"', process.execPath, script, to],
      { cwd: PACKAGE_ROOT },
    );
    assert.deepEqual(
      [stdout, fs.readdirSync(path.dirname(to)), fs.readFileSync(to, 'utf8')],
      ['EFBIG\n', ['out.csv'], 'older'],
    );
    assert.equal(server.getRequests('DELETE').length, 1);
  },
);

test('{ name, open } opens a Writable for each file, and a failure destroys it', async (t) => {
  const openedStreams = new Map();
  const openStream = async (name) => {
    const stream = new PassThrough();
    openedStreams.set(name, stream);
    return stream;
  };
  const data = [
    ['a', 1],
    ['b', 2],
  ];
  const server = await startMockCoordinator(t, [{ data }], KEYED_COLUMN_OPTIONS);
  await server.createClient().export({ query: 'SELECT', to: { name: 'dir/{}.tsv', open: openStream }, maxFileSize: 1 });
  assert.deepEqual(
    [...openedStreams].map(([name, stream]) => `${name} ${stream.read()}`),
    ['dir/0.tsv "key"\t"n"\n"a"\t1\n', 'dir/1.tsv "key"\t"n"\n"b"\t2\n'],
  );

  const stalledStream = new Writable({ highWaterMark: 1, write: () => {} });
  const client = (await startMockCoordinator(t, createNumberPages(1, 1))).createClient();
  const error = await captureRejection(
    client.export({ query: 'SELECT', to: { name: 'a', open: () => stalledStream }, timeout: 300 }),
  );
  assert.deepEqual([error.code, stalledStream.destroyed, stalledStream.writableEnded], ['TIMEOUT', true, false]);
});

test(
  'an existing file keeps its symlink and mode, and a FIFO is not replaced',
  { skip: process.platform === 'win32' },
  async (t) => {
    const client = (await startMockCoordinator(t, createNumberPages(1))).createClient();
    const directory = createTemporaryDirectory(t);
    const targetPath = path.join(directory, 'real.csv');
    const linkPath = path.join(directory, 'link.csv');
    const fifoPath = path.join(directory, 'fifo.csv');
    fs.writeFileSync(targetPath, 'older', { mode: 0o600 });
    fs.symlinkSync(targetPath, linkPath);
    await client.export({ query: 'SELECT', to: linkPath });
    assert.deepEqual(
      [
        fs.lstatSync(linkPath).isSymbolicLink(),
        fs.statSync(targetPath).mode & 0o777,
        fs.readFileSync(targetPath, 'utf8'),
      ],
      [true, 0o600, '"n"\n1\n'],
    );
    await promisify(execFile)('mkfifo', [fifoPath]);
    await assert.rejects(client.export({ query: 'SELECT', to: fifoPath }), /not a regular file/);
  },
);

test('invalid options are rejected before anything is written', async (t) => {
  const client = (await startMockCoordinator(t, [{ data: [['a', 1]] }], KEYED_COLUMN_OPTIONS)).createClient();
  const directory = createTemporaryDirectory(t);
  const invalidCases = [
    [/maxFileSize makes several files/, { to: 'a.csv', maxFileSize: 1 }],
    [/partitionBy makes several files/, { to: 'a.csv', partitionBy: 'key' }],
    [/not a column/, { to: '{}.csv', partitionBy: 'nothing' }],
    [/leaves no column/, { to: '{}.csv', partitionBy: ['key', 'n'] }],
    [/one \{\}/, { to: '{0}.csv' }],
    [/one \{\}/, { to: '{}/a.csv' }],
    [/must end in a file name/, { to: 'dir/' }],
    [/no option "filename"/, { to: 'a', filename: 'b' }],
    [/must not match the name of a data file/, { to: 'a.json', schemaFile: `${directory}/a.json` }],
    [/format that BigQuery loads/, { to: 'a.arrow', schemaFile: `${directory}/s.json` }],
    [/requires schemaFile/, { to: 'a.json', bigquerySchema: [] }],
  ];
  for (const [message, { to, ...options }] of invalidCases) {
    await assert.rejects(client.export({ query: 'SELECT', to: `${directory}/${to}`, ...options }), {
      code: 'INVALID_OPTION',
      message,
    });
  }
  await assert.rejects(client.export({ query: 'SELECT', to: 'gcs://bucket/a' }), /gs:\/\/ and s3:\/\//);
  assert.deepEqual(fs.readdirSync(directory), []);
  const bigquerySchema = [{ name: 'key', type: 'STRING' }];
  await client.export({
    query: 'SELECT',
    to: `${directory}/a.json`,
    schemaFile: `${directory}/s.json`,
    bigquerySchema,
  });
  assert.deepEqual(JSON.parse(fs.readFileSync(`${directory}/s.json`)), bigquerySchema);
});

test('an export can be stopped while a file opens or finishes', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const createPendingPromise = () => new Promise(() => {});
  const runExport = (client, openStream, options) =>
    client.export({ query: 'SELECT', to: { name: 'a', open: openStream }, ...options });
  await assert.rejects(runExport(server.createClient(), createPendingPromise, { timeout: 200 }), { code: 'TIMEOUT' });
  const client = server.createClient();
  const createUnfinishedStream = () =>
    new Writable({ write: (chunk, _, callback) => callback(), final: () => client.close() });
  await assert.rejects(runExport(client, createUnfinishedStream), { code: 'CLIENT_CLOSED' });
  const onProgress = async () => assert.fail('from onProgress');
  await assert.rejects(
    runExport(server.createClient(), () => new PassThrough(), { onProgress }),
    /from onProgress/,
  );
});
