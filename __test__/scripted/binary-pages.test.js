// Binary pages that no installable server sends: newer codecs, unusual blocks and malformed blocks.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const zlib = require('node:zlib');
const { readArrowTable } = require('../support/arrow');
const { assertLessThan } = require('../support/assertions');
const {
  encodeArrayBlock,
  encodeBlock,
  encodeInt32s,
  encodeLongBlock,
  encodeMapBlock,
  encodePage,
  encodeRowBlock,
  startBinaryCoordinator,
  encodeVarcharBlock,
} = require('../support/binary-pages');
const { createNumberPages, injectFault, startMockCoordinator } = require('../support/coordinator');
const { createRange, readNumbers } = require('../support/helpers');

test('decodes the codecs of newer releases, empty pages and nested blocks', async (t) => {
  const values = encodeLongBlock(...createRange(3));
  const encodeSnappy = (bytes) => Buffer.concat([Buffer.of(bytes.length, (bytes.length - 1) << 2), bytes]);
  const compressedPages = [zlib.gzipSync, zlib.deflateSync, encodeSnappy].map((compress) =>
    encodePage(3, values, { markers: 1, compress }),
  );
  const nestedBlock = encodeBlock(
    'DICTIONARY',
    2,
    encodeBlock('RLE', 5, encodeLongBlock(9)),
    encodeInt32s(4, 0),
    Buffer.alloc(24),
  );
  const server = await startBinaryCoordinator(t, [
    ...compressedPages,
    encodePage(0, encodeLongBlock()),
    encodePage(2, nestedBlock),
  ]);
  assert.deepEqual(await readNumbers(server.createClient()), [1, 2, 3, 1, 2, 3, 1, 2, 3, 9, 9]);
  assert.equal([...(await readArrowTable(server.createClient(), 'SELECT')).getChild('n')].length, 11);
  assert.match(server.requests[2].url, /\/2\?slug=\w+&binaryResults=true$/);
});

test('invalid UTF-8 is replaced as Java replaces it', async (t) => {
  const server = await startBinaryCoordinator(
    t,
    [encodePage(1, encodeVarcharBlock(Buffer.from('61ff62eda08063e282', 'hex')))],
    'varchar',
  );
  assert.deepEqual(await readNumbers(server.createClient()), ['a\ufffdb\ufffdc\ufffd']);
});

test('a malformed page is an error, and no row of its response is emitted', async (t) => {
  const validPage = encodePage(1, encodeLongBlock(1));
  const malformedCases = [
    [/is truncated/, encodePage(2, encodeLongBlock(1, 2), { maxLength: 40 })],
    [/a block has 2 rows, but its page has 3/, encodePage(3, encodeLongBlock(1, 2))],
    [
      /block index \d+ is out of range/,
      encodePage(1, encodeBlock('DICTIONARY', 1, encodeLongBlock(1), encodeInt32s(1), Buffer.alloc(24))),
    ],
    [/checksum/, encodePage(1, encodeLongBlock(1), { markers: 4 })],
    [/encrypted.*binaryResults: false/, encodePage(1, encodeLongBlock(1), { markers: 2 })],
    [/LZO.*binaryResults: false/, encodePage(1, encodeLongBlock(1), { markers: 1 })],
    [/is truncated/, encodePage(2 ** 31 - 1, encodeBlock('LONG_ARRAY', 2 ** 31 - 1, Buffer.of(0)))],
    [
      /nests RLE and DICTIONARY blocks more than 8/,
      encodePage(
        1,
        createRange(10_000).reduce((inner) => encodeBlock('RLE', 1, inner), encodeLongBlock(1)),
      ),
    ],
    [/base64/, '!!'],
  ];
  for (const [message, malformedPage] of malformedCases) {
    const statement = await (
      await startBinaryCoordinator(t, [validPage, malformedPage])
    )
      .createClient()
      .execute({ query: 'SELECT', objectMode: true });
    await assert.rejects(statement.forEach(assert.fail), { code: 'MALFORMED_REPLY', message });
  }
});

test('one long dictionary value does not reduce the size of every batch', async (t) => {
  const entries = encodeBlock(
    'VARIABLE_WIDTH',
    2,
    encodeInt32s(1, 300_001),
    Buffer.of(0),
    encodeInt32s(300_001),
    Buffer.alloc(300_001, 'x'),
  );
  const ids = Buffer.concat([encodeInt32s(1), Buffer.alloc(4 * 19_999)]);
  const server = await startBinaryCoordinator(
    t,
    [encodePage(20_000, encodeBlock('DICTIONARY', 20_000, entries, ids, Buffer.alloc(24)))],
    'varchar',
  );
  const table = await readArrowTable(server.createClient(), 'SELECT');
  assert.equal(table.numRows, 20_000);
  assertLessThan(table.batches.length, 10, 'batch count');
});

const readColumnValues = async (t, column, type, rowCount = 1) =>
  (
    await (await startBinaryCoordinator(t, [encodePage(rowCount, column)], type)).createClient().query('SELECT')
  ).rows.map(({ n }) => n);

test('decodes nested blocks with NULLs inside RLE and dictionary blocks', async (t) => {
  const pairs = encodeRowBlock(
    [encodeLongBlock(1, 2), encodeBlock('RLE', 2, encodeArrayBlock(encodeLongBlock(7, 8), [0, 2]))],
    [0, 1, 1, 2],
    Buffer.of(1, 0x40),
  );
  const values = encodeBlock('DICTIONARY', 3, pairs, encodeInt32s(2, 1, 0), Buffer.alloc(24));
  assert.deepEqual(
    await readColumnValues(
      t,
      encodeMapBlock(encodeLongBlock(4, 5, 6), values, [0, 2, 3]),
      'map(bigint,row(a bigint,b array(bigint)))',
      2,
    ),
    [{ 4: { a: 2, b: [7, 8] }, 5: null }, { 6: { a: 1, b: [7, 8] } }],
  );
});

test('nested blocks with invalid offsets are an error', async (t) => {
  for (const [column, type] of [
    [encodeArrayBlock(encodeLongBlock(1), [0, 2]), 'array(bigint)'],
    [encodeArrayBlock(encodeLongBlock(1), [1, 0]), 'array(bigint)'],
    [encodeMapBlock(encodeLongBlock(1), encodeLongBlock(), [0, 1]), 'map(bigint,bigint)'],
    [encodeRowBlock([encodeLongBlock(1, 2)], [0, 2]), 'row(a bigint)'],
  ]) {
    await assert.rejects(readColumnValues(t, column, type), {
      code: 'MALFORMED_REPLY',
      message: /offsets are out of order or out of range/,
    });
  }
});

test('a row whose nested RLE blocks expand past maxPageBytes is rejected', async (t) => {
  const wrapInRleArray = (inner) => encodeArrayBlock(encodeBlock('RLE', 2 ** 27, inner), [0, 2 ** 27]);
  for (const depth of [1, 5]) {
    const type = `${'array('.repeat(depth)}bigint${')'.repeat(depth)}`;
    await assert.rejects(readColumnValues(t, createRange(depth).reduce(wrapInRleArray, encodeLongBlock(1)), type), {
      code: 'PAGE_TOO_LARGE',
    });
  }
});

test('a slow first JSON page does not switch from binary pages to gzip', async (t) => {
  const sendDelayedBody = (response, body) => {
    response.writeHead(200, { 'Content-Type': 'application/json' }).write(body.slice(0, 1));
    setTimeout(() => response.end(body.slice(1)), 100);
  };
  const pages = [...createNumberPages(30_000), { binaryData: [encodePage(1, encodeLongBlock(30_001))] }];
  const server = await startMockCoordinator(t, pages, {
    prestodb: true,
    interceptRequest: injectFault(1, 1, sendDelayedBody),
  });
  assert.deepEqual(await readNumbers(server.createClient()), createRange(30_001));
  const { url, headers } = server.requests.at(-1);
  assert.deepEqual([url.includes('binaryResults=true'), headers['accept-encoding']], [true, 'identity']);
});

test('a real column widened to double has the same digits as in JSON', async (t) => {
  const realBlock = encodeBlock('INT_ARRAY', 1, Buffer.of(0), Buffer.from(Float32Array.of(0.1).buffer));
  const server = await startBinaryCoordinator(t, [encodePage(1, realBlock)], 'double');
  assert.deepEqual(await readNumbers(server.createClient()), [0.1]);
});
