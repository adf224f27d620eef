// The presto-stream command on a terminal.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { REQUIRES_CONDA, runPython } = require('../support/external-programs');
const { CLI_PATH } = require('../support/command');

/** Runs the command on an 80-column pseudo-terminal, enters `sécret` at a password prompt, and returns the output. */
async function runInTerminal(url, ...args) {
  const script = `
import json, os, pty, sys, termios
pid, terminal = pty.fork()
if pid == 0:
    termios.tcsetwinsize(0, (24, 80))
    os.execv(sys.argv[1], sys.argv[1:])
output = b""
try:
    while chunk := os.read(terminal, 65536):
        output += chunk
        if output.endswith(b"Password: "):
            os.write(terminal, "sécrx\\x7fet\\r".encode())
except OSError:
    pass
print(json.dumps(output.decode()))`;
  const output = await runPython('-c', script, process.execPath, CLI_PATH, '--url', url, ...args);
  // Removes the progress line, which the command erases.
  return output
    .split('\r\n')
    .map((line) => line.split('\r\x1b[K').at(-1))
    .join('\n');
}

test('on a terminal, prints an aligned table and escapes control characters in the data', REQUIRES_CONDA, async (t) => {
  const columns = [
    { name: 'na\x1bme', type: 'varchar' },
    { name: 'n', type: 'bigint' },
    { name: 'a', type: 'array(varchar)' },
  ];
  const data = [
    ['漢字😀', 1, ['x']],
    ['\x1b[2J\x9b\u202e', 100, null],
    ['two\nlines', null, []],
  ];
  const { url } = await startMockCoordinator(t, [{ data }], { columns });
  const expectedLines = [
    ' na\\x1bme          │    n │ a',
    '───────────────────┼──────┼───────',
    ' 漢字😀            │    1 │ ["x"]',
    ' \\x1b[2J\\x9b\\u202e │  100 │ NULL',
    ' two               │ NULL │ []',
    ' lines             │      │',
    '(3 rows)\n',
  ];
  assert.equal(await runInTerminal(url, 'SELECT'), expectedLines.join('\n'));
  assert.match(await runInTerminal(url, '--format', 'csv', 'SELECT'), /"\\x1b\[2J\\x9b\\u202e",100/);
  assert.match(await runInTerminal(url, '--format', 'parquet', 'SELECT'), /parquet is binary/);
  const endlessServer = await startMockCoordinator(t, () => createNumberPages(300)[0]);
  const lines = (await runInTerminal(endlessServer.url, 'SELECT')).trimEnd().split('\n');
  assert.deepEqual([lines.length, endlessServer.getRequests('DELETE').length], [1003, 1]);
  assert.match(lines.at(-1), /the first 1,000 rows/);
});

test('a table that is too wide is printed one record at a time', REQUIRES_CONDA, async (t) => {
  const columns = ['id', 'long name'].map((name) => ({ name, type: 'varchar' }));
  const renderLines = async (length) => {
    const { url } = await startMockCoordinator(
      t,
      [
        {
          data: [
            ['1', '漢'.repeat(length)],
            [null, 'two\nlines'],
          ],
        },
      ],
      { columns },
    );
    return (await runInTerminal(url, 'SELECT')).split('\n').map((line) => line.replace(/(─|漢)+$/, ''));
  };
  assert.equal((await renderLines(35))[0], ' id   │ long name');
  assert.deepEqual(await renderLines(36), [
    '─[ row 1 ]',
    ' id        │ 1',
    ' long name │ ',
    '─[ row 2 ]',
    ' id        │ NULL',
    ' long name │ two',
    '           │ lines',
    '(2 rows)',
    '',
  ]);
});

test('--password prompts without echoing the input', REQUIRES_CONDA, async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1));
  assert.equal(
    await runInTerminal(server.url, '--user', 'al', '--password', 'SELECT 1'),
    'Password: \n n\n───\n 1\n(1 row)\n',
  );
  assert.equal(server.requests[0].headers.authorization, `Basic ${btoa('al:sécret')}`);
});
