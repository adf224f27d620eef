// The options of the text formats.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { readArrowTable } = require('../support/arrow');
const { createNumberPages, createRawJson, startMockCoordinator } = require('../support/coordinator');
const { readItems, readText } = require('../support/helpers');

const MIXED_COLUMNS = {
  columns: [
    { name: 's', type: 'varchar' },
    { name: '=n', type: 'double' },
  ],
};

test('the csv options are applied and validated', async (t) => {
  const client = (
    await startMockCoordinator(
      t,
      [
        {
          data: [
            ['a;b', 0],
            ['NA', 1.5],
            [null, null],
            ['', 'NaN'],
            ['plain, too', 2],
          ],
        },
      ],
      MIXED_COLUMNS,
    )
  ).createClient();
  const readCsv = (options) => readText(client, { format: 'csv', csv: options });
  assert.equal(
    await readCsv({ delimiter: ';', quote: 'needed', null: 'NA', newline: '\r\n' }),
    's;=n\r\n"a;b";0\r\n"NA";1.5\r\nNA;NA\r\n"";NaN\r\nplain, too;2\r\n',
  );
  assert.equal(await readCsv({ header: false, null: '0' }), '"a;b","0"\n"NA",1.5\n0,0\n"",NaN\n"plain, too",2\n');
  for (const invalidOptions of [
    { delimiter: '||' },
    { delimiter: '.' },
    { null: 'a,b' },
    { newline: ';' },
    { quote: 'never' },
    { separator: ';' },
  ]) {
    await assert.rejects(readCsv(invalidOptions), {
      code: 'INVALID_OPTION',
      message: new RegExp(Object.keys(invalidOptions)[0]),
    });
  }
  await assert.rejects(readText(client, { csv: { delimiter: ';' } }), /requires format: 'csv'/);
});

test('a row is never a blank line', async (t) => {
  const client = (await startMockCoordinator(t, [{ data: [[null]] }])).createClient();
  assert.equal(await readText(client, { format: 'csv' }), '"n"\n""\n');
  assert.equal(await readText(client, { format: 'csv', csv: { null: '\\N' } }), '"n"\n\\N\n');
});

test('excel: text that starts like a formula is escaped', async (t) => {
  const data = [
    ['=1+1', -1],
    ['+a', '-Infinity'],
    [' @b', 0],
    ['\tc', 0],
    ['a=b', 0],
  ];
  const client = (await startMockCoordinator(t, [{ data }], MIXED_COLUMNS)).createClient();
  assert.equal(
    await readText(client, { format: 'excel' }),
    `\ufeff"s","'=n"\r\n"'=1+1",-1\r\n"'+a","'-Infinity"\r\n"' @b",0\r\n"'\tc",0\r\n"a=b",0\r\n`,
  );
});

test('jsonl emits one line of valid JSON per row, for any JSON text from the server', async (t) => {
  const columns = [
    { name: 'a"\n', type: 'json' },
    { name: 'b', type: 'BingTile' },
  ];
  const server = await startMockCoordinator(
    t,
    [{ data: createRawJson('[["{\\n\\"n\\": 1e400, \\"big\\": 123456789012345678901}", { "x" : 1 }]]') }],
    { columns },
  );
  assert.equal(
    await readText(server.createClient(), { format: 'jsonl' }),
    '{"a\\"\\n":{"n":1e400,"big":123456789012345678901},"b":{"x":1}}\n',
  );
  const truncatedJsonServer = await startMockCoordinator(t, [{ data: [['{', 1]] }], { columns });
  assert.equal(await readText(truncatedJsonServer.createClient(), { format: 'jsonl' }), '{"a\\"\\n":"{","b":1}\n');
});

test("format overrides the client's objectMode and jsonParser", async (t) => {
  const client = (await startMockCoordinator(t, createNumberPages(2))).createClient({
    objectMode: true,
    jsonParser: { parse: assert.fail },
  });
  assert.deepEqual(await readItems(client, { format: 'jsonl' }), ['{"n":1}\n{"n":2}\n']);
  assert.deepEqual(await readItems(client, { format: 'jsonl', encoding: null }), [Buffer.from('{"n":1}\n{"n":2}\n')]);
  assert.deepEqual([...(await readArrowTable(client, 'SELECT')).getChild('n')], [1n, 2n]);
  await assert.rejects(readItems(client, { format: 'jsonl', objectMode: true }), { code: 'INVALID_OPTION' });
});

test('cancel() fails an Arrow or Parquet stream, because the output is truncated', async (t) => {
  const client = (await startMockCoordinator(t, (page) => ({ data: [[page]] }))).createClient();
  for (const format of ['arrow', 'parquet']) {
    const statement = await client.execute({ query: 'SELECT', format });
    await statement.ready();
    await statement.cancel();
    await assert.rejects(statement.toArray(), { code: 'CANCELLED' });
  }
});
