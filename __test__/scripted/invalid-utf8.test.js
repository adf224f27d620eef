// Since about release 467, Trino sends the bytes of a varchar unvalidated. No engine that the tests can install does.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const JSONbig = require('json-bigint');
const { createRawJson, sendResponse, startMockCoordinator, createColumnOptions } = require('../support/coordinator');
const { createRange, createRng, readItems, readText } = require('../support/helpers');

const columns = ['varchar', 'array(varchar)', 'map(varchar, varchar)', 'json', 'mystery'].map((type, index) => ({
  name: `c${index}`,
  type,
}));
const OUTPUT_OPTIONS = [
  {},
  { objectMode: true },
  { objectMode: true, values: 'typed' },
  ...['csv', 'excel', 'hive', 'jsonl', 'arrow', 'parquet'].map((format) => ({ format })),
];
const UTF8_BOUNDARY_BYTES = [0x7f, 0x80, 0x9f, 0xa0, 0xbf, 0xc0, 0xc2, 0xe0, 0xe9, 0xed, 0xf0, 0xf4, 0xf5, 0xff, 0x41];

/** Generates a page as ISO-8859-1 text, so that each character represents one byte. */
function generatePage(rng) {
  const generateByte = () => (rng.nextBoolean(0.7) ? rng.pick(UTF8_BOUNDARY_BYTES) : 0x80 + rng.nextInt(128));
  const generateText = () => `x${String.fromCharCode(...rng.nextArray(6, generateByte))}`;
  return JSON.stringify(
    createRange(300).map(() => [
      generateText(),
      [generateText()],
      { [generateText()]: generateText() },
      JSON.stringify([generateText()]),
      { a: generateText() },
    ]),
  );
}

/** Starts a mock coordinator that encodes its data page in `encoding`. */
function startEncodingCoordinator(t, data, encoding, whitespace = '') {
  const interceptRequest = ({ page }, response, body) => {
    if (page !== 1) return false;
    return sendResponse(response, 200, Buffer.from(body.replace(',"stats"', `${whitespace}$&`), encoding));
  };
  return startMockCoordinator(t, [{ data }], { columns, interceptRequest });
}

test('arbitrary bytes in a string are decoded as Node decodes them, in every output format', async (t) => {
  for (const seed of createRange(3)) {
    const page = generatePage(createRng(seed));
    const bytes = Buffer.from(page, 'latin1');
    const segments = [{ type: 'inline', data: bytes.toString('base64'), metadata: { rowsCount: 300 } }];
    const validServer = await startEncodingCoordinator(t, createRawJson(bytes.toString()), 'utf8');
    // The space disables the fast path that locates the rows in a response.
    const invalidServers = [
      await startEncodingCoordinator(t, createRawJson(page), 'latin1'),
      await startEncodingCoordinator(t, createRawJson(page), 'latin1', ' '),
      await startEncodingCoordinator(t, { encoding: 'json', segments }, 'utf8'),
    ];
    for (const [clientOptions, options] of [
      ...OUTPUT_OPTIONS.map((output) => [{}, output]),
      [{ jsonParser: JSONbig }, {}],
    ]) {
      const expected = await readItems(validServer.createClient(clientOptions), options);
      for (const server of invalidServers)
        assert.deepEqual(await readItems(server.createClient(clientOptions), options), expected, `seed ${seed}`);
    }
    assert.deepEqual(
      await readItems(invalidServers[0].createClient(), { rowMode: 'array' }),
      JSON.parse(bytes.toString()),
    );
  }
});

test('an escaped lone surrogate in a varchar is U+FFFD', async (t) => {
  const server = await startMockCoordinator(
    t,
    [{ data: createRawJson(String.raw`[["a\ud800\ud83d\ude00"]]`) }],
    createColumnOptions('varchar'),
  );
  assert.equal(await readText(server.createClient()), '"c"\n"a\ufffd😀"\n');
});
