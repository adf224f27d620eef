// The presto-stream command: usage, secrets and signals.
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { test } = require('node:test');
const { getCertificates } = require('../support/certificates');
const {
  UPDATE_COUNT_PAGE,
  createNumberPages,
  sendResponse,
  startHttpServer,
  startMockCoordinator,
} = require('../support/coordinator');
const { KEYED_COLUMN_OPTIONS } = require('../support/export-helpers');
const { createRange, createTemporaryDirectory, sleep, waitUntil } = require('../support/helpers');
const { CLI_PATH, runCli } = require('../support/command');

// Windows can only kill another process, and cannot send it a signal to handle.
const REQUIRES_SIGNALS = { skip: process.platform === 'win32' };

test('a usage error exits with status 2 and prints the cause', async (t) => {
  const { url, requests } = await startMockCoordinator(t, createNumberPages(1));
  const cases = [
    [/--password takes no value/, ['--password', 'x', 'SELECT']],
    [/--password takes no value/, ['--password=x', 'SELECT']],
    [/no flag --fromat; did you mean --format\?/, ['--fromat', 'csv', 'SELECT']],
    [/did you mean --url\?/, ['--server=x', 'SELECT']],
    [/no flag --zebra; see/, ['--zebra', 'SELECT']],
    [/those on lines 1 and 4 do/, ['--format', 'csv', 'SELECT 1;\nUSE a;\n-- second\nSELECT 2']],
    [/requires a statement that returns rows/, ['-o', 'a.csv', 'USE a; USE b']],
    [/fewer \? placeholders than/, ['--param', 'a', 'USE a; SELECT 1']],
    [/more \? placeholders than/, ['--param', 'a', 'SELECT ?; SELECT ?']],
    [/--timeout takes seconds/, ['--timeout', 'soon', 'SELECT']],
    [/give it the type "timestamp with time zone"\n/, ['--param', 'timestamp:2027-01-31 10:00+02:00', 'SELECT ?']],
    [/--header takes/, ['--header', 'x', 'SELECT']],
    [/: --delimiter must be one/, ['--delimiter', 'ab', 'SELECT']],
    [/: --escape needs --format hive/, ['--escape', '^', 'SELECT']],
    [/: --partition-by makes several/, ['-o', 'a.csv', '--partition-by', 'a', 'SELECT']],
    [/: --overwrite-partitions needs --partition-by/, ['-o', '{}.csv', '--overwrite-partitions', 'SELECT']],
    [/: --bigquery-schema needs a --schema-file/, ['-o', 'a.csv', '--bigquery-schema', __filename, 'SELECT']],
    [/: --output cannot be a ftp/, ['-o', 'ftp://a/b', 'SELECT']],
    [/: --url must look like.*goes in --base-path/, ['--url', 'h.invalid/a/b/c', 'SELECT']],
    [/use --url with https/, ['--url', 'a:b@h.invalid:8080', 'SELECT']],
    [/no SQL statement/, ['-- nothing']],
    [/as one quoted argument/, ['SELECT', '1']],
    [/--file: ENOENT/, ['--file', 'missing.sql']],
    [/not UTF-8/, [], Buffer.from('\ufeffSELECT', 'utf16le')],
    [/--gzip needs --output/, ['--gzip', 'SELECT']],
    [/format must be one of/, ['--format', 'xml', 'SELECT']],
    [/not an integer/, ['--param', 'bigint:x', 'SELECT ?']],
  ];
  for (const [message, args, input] of cases) {
    const { status, stderr } = await runCli(url, args, { input });
    assert.equal(status, 2, stderr);
    assert.match(stderr, message);
  }
  assert.match((await runCli('', ['SELECT'])).stderr, /--url or PRESTO_URL is required/);
  assert.match((await runCli('', ['--help'])).stdout, /^Usage: presto-stream/);
  assert.equal(requests.length, 0);
});

test('secrets are read from environment variables', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  await runCli(server.url, ['--user', 'al', 'SELECT'], { env: { PRESTO_PASSWORD: 'pw' } });
  await runCli(server.url, ['SELECT'], { env: { PRESTO_TOKEN: 'tk' } });
  assert.deepEqual(
    server.getRequests('POST').map(({ headers }) => headers.authorization),
    [`Basic ${btoa('al:pw')}`, 'Bearer tk'],
  );
});

test('the gateway, TLS and timeout flags take effect', async (t) => {
  const interceptRequest = ({ body }) => {
    if (body !== 'SELECT slowly') return false;
    return sleep(1000, false);
  };
  const server = await startMockCoordinator(t, createNumberPages(1), {
    tls: getCertificates().readKeyPair('server'),
    interceptRequest,
  });
  assert.match(
    (await runCli(server.url, ['SELECT'])).stderr,
    /its authority with --ca, or skip the check with --insecure\n/,
  );
  const flags = ['--insecure', '--base-path', '/gate', '--header', 'X-Group: a:b', '--header', 'X-Other=c'];
  assert.equal((await runCli(`127.0.0.1:${server.port}`, [...flags, 'SELECT'])).stdout, '"n"\n1\n');
  const [{ url, headers }] = server.requests;
  assert.deepEqual([url, headers['x-group'], headers['x-other']], ['/gate/v1/statement', 'a:b', 'c']);
  assert.match(
    (await runCli(server.url, ['--insecure', '--timeout', '0.2', 'SELECT slowly'])).stderr,
    /timed out after 200 ms/,
  );
});

test('an explicit --format table prints every row, and tsv quotes only where required', async (t) => {
  const largeResultServer = await startMockCoordinator(t, createNumberPages(1500, 600));
  const lines = (await runCli(largeResultServer.url, ['--format', 'table', 'SELECT'])).stdout.trimEnd().split('\n');
  assert.deepEqual([lines.map(Number).filter(Boolean), lines.at(-1)], [createRange(2100), '(2,100 rows)']);
  const { url } = await startMockCoordinator(
    t,
    [
      {
        data: [
          ['a,b', 1],
          ['a\tb', null],
        ],
      },
    ],
    KEYED_COLUMN_OPTIONS,
  );
  assert.equal((await runCli(url, ['--format', 'TSV', '--no-header', 'SELECT'])).stdout, 'a,b\t1\n"a\tb"\t\n');
});

test('SIGINT, SIGHUP and a closed pipe cancel the query with no output on stderr', REQUIRES_SIGNALS, async (t) => {
  const directory = createTemporaryDirectory(t);
  const sendSighupTwice = (child) => {
    if (child.kill('SIGHUP')) setImmediate(() => child.kill('SIGHUP'));
  };
  const cases = [
    [130, [], (child) => child.kill('SIGINT')],
    [130, ['-o', `${directory}/a.csv`], (child) => child.kill('SIGINT')],
    [129, ['-o', `${directory}/a.csv`], sendSighupTwice],
    [0, [], (child) => child.stdout.destroy()],
  ];
  for (const [expectedStatus, args, stopChild] of cases) {
    const server = await startMockCoordinator(t, () => createNumberPages(1000)[0]);
    const child = spawn(process.execPath, [CLI_PATH, '--url', server.url, ...args, 'SELECT']);
    const exitResult = Promise.all([once(child, 'exit'), child.stderr.toArray()]);
    child.stdout.resume();
    await waitUntil('some pages', () => server.requests.length > 10);
    stopChild(child);
    assert.deepEqual([await exitResult, server.getRequests('DELETE').length], [[[expectedStatus, null], []], 1]);
  }
  assert.deepEqual(fs.readdirSync(directory), []);
});

const LINUX_ONLY = { skip: process.platform !== 'linux' };

/** Runs the shell command `line`, in which `presto` invokes the CLI. Returns the exit status. */
async function runShell(url, line, cwd) {
  const script = `presto() { "${process.execPath}" "${CLI_PATH}" --url ${url} "$@"; }; ${line}`;
  return (await once(spawn('bash', ['-c', script], { cwd, stdio: 'ignore' }), 'exit'))[0];
}

test('a full disk during the last chunk exits with status 1', LINUX_ONLY, async (t) => {
  const { url } = await startMockCoordinator(t, createNumberPages(1000));
  const directory = createTemporaryDirectory(t);
  assert.deepEqual(
    [
      await runShell(url, 'presto SELECT > complete', directory),
      await runShell(url, 'ulimit -f 2; presto SELECT > truncated', directory),
    ],
    [0, 1],
  );
  assert.deepEqual(
    ['complete', 'truncated'].map((name) => fs.statSync(`${directory}/${name}`).size),
    [3897, 2048],
  );
  assert.equal(await runShell(url, 'presto SELECT > /dev/full', directory), 1);
});

test(
  'the results of a script are concatenated, and a pipe that closes early fails the script',
  LINUX_ONLY,
  async (t) => {
    const { url } = await startMockCoordinator(t, createNumberPages(1));
    const directory = createTemporaryDirectory(t);
    assert.equal(await runShell(url, 'presto "SELECT 1; SELECT 2" > both', directory), 0);
    assert.equal(fs.readFileSync(`${directory}/both`, 'utf8'), '"n"\n1\n'.repeat(2));
    const endlessServer = await startMockCoordinator(t, () => createNumberPages(1000)[0]);
    assert.equal(
      await runShell(endlessServer.url, 'set -o pipefail; presto "SELECT 1; INSERT" | head -1', directory),
      1,
    );
    const updatePage = { last: true, updateType: 'START TRANSACTION' };
    const transactionServer = await startMockCoordinator(t, () =>
      transactionServer.getRequests('POST').length > 1 ? createNumberPages(1000)[0] : updatePage,
    );
    assert.equal(
      await runShell(
        transactionServer.url,
        'set -o pipefail; presto "START TRANSACTION; SELECT 1" | head -1',
        directory,
      ),
      1,
    );
  },
);

test('--output does not replace the file that stdout is redirected to', LINUX_ONLY, async (t) => {
  const { url } = await startMockCoordinator(t, createNumberPages(1));
  const directory = createTemporaryDirectory(t);
  fs.writeFileSync(`${directory}/log`, 'earlier\n');
  fs.symlinkSync('/proc/self/fd/1', `${directory}/link`);
  for (const outputPath of ['link', '/dev/stdout', '/dev/fd/1'])
    assert.equal(await runShell(url, `presto -o ${outputPath} SELECT >> log`, directory), 2);
  await runShell(url, 'presto SELECT >> log', directory);
  assert.equal(fs.readFileSync(`${directory}/log`, 'utf8'), 'earlier\n"n"\n1\n');
});

test('SIGTERM ends the process while the reader of stdout is stalled', LINUX_ONLY, async (t) => {
  // In the first case pages remain to be fetched. In the second, only the last bytes remain to be written.
  for (const pages of [() => createNumberPages(50_000)[0], createNumberPages(60_000)]) {
    const server = await startMockCoordinator(t, pages);
    const child = spawn(process.execPath, [CLI_PATH, '--url', server.url, 'SELECT']);
    t.after(() => child.kill('SIGKILL'));
    await once(child.stdout, 'readable');
    await sleep(300);
    child.kill('SIGTERM');
    assert.deepEqual(await once(child, 'exit'), [143, null]);
  }
});

test('--overwrite-partitions keeps the other partitions', async (t) => {
  const directory = createTemporaryDirectory(t);
  for (const key of ['a', 'b']) {
    const { url } = await startMockCoordinator(t, [{ data: [[key, 1]] }], KEYED_COLUMN_OPTIONS);
    await runCli(url, ['-o', `${directory}/{}.csv`, '--partition-by', 'key', '--overwrite-partitions', 'SELECT']);
  }
  assert.deepEqual(fs.readdirSync(directory), ['key=a', 'key=b']);
});

test(
  'a signal during a commit reports the actual outcome, and an earlier signal reports an unknown outcome',
  LINUX_ONLY,
  async (t) => {
    const runInterruptedInsert = async (pages) => {
      const interceptRequest = async ({ method, page }) => {
        if (method !== 'GET' || page !== 2) return;
        if (child.kill('SIGTERM')) await sleep(700);
      };
      const { url } = await startMockCoordinator(t, pages, { interceptRequest });
      const child = spawn(process.execPath, [CLI_PATH, '--url', url, 'INSERT']);
      const [[status], stderr] = await Promise.all([
        once(child, 'exit'),
        child.stderr.toArray(),
        child.stdout.resume(),
      ]);
      return `${status} ${stderr.join('')}`;
    };
    assert.equal(await runInterruptedInsert([UPDATE_COUNT_PAGE, {}]), '0 ');
    assert.match(
      await runInterruptedInsert([UPDATE_COUNT_PAGE, { error: { message: 'no commit' } }]),
      /^143 .*no commit/,
    );
    assert.match(await runInterruptedInsert([{}, UPDATE_COUNT_PAGE, {}]), /^143 .*may have committed/);
  },
);

test('--proxy selects a proxy, to which no password is sent in cleartext by default', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  const proxy = await startHttpServer(t, (_request, response) => sendResponse(response, 403));
  await runCli(server.url, ['--proxy', proxy.url, 'SELECT']);
  await runCli(server.url, ['--proxy', 'env', 'SELECT'], {
    env: { HTTP_PROXY: proxy.url, NO_PROXY: '', no_proxy: '' },
  });
  const env = { PRESTO_PASSWORD: 'secret' };
  const { status } = await runCli(`127.0.0.1:${server.port}`, ['--proxy', proxy.url, 'SELECT'], { env });
  assert.deepEqual([status, proxy.getRequests('POST').length, server.getRequests('POST').length], [2, 2, 0]);
});
