// PrestoDB's binary pages with nested types, and with types whose JSON depends on the server or the session.
// Polling waits for the client's probe queries, so the page encoding does not depend on machine speed.
require('../support/timeouts').overrideTimeouts({ probeMs: 60_000 });

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Client } = require('../..');
const { readArrowTable } = require('../support/arrow');
const { assertAtLeast } = require('../support/assertions');
const { buildPaddedQuery, startBinaryGateway } = require('../support/binary-gateway');
const { describeOnEachPresto } = require('../support/engines');
const { createRng, readItems, readObjects } = require('../support/helpers');
const { generateColumns } = require('../support/random-columns');

const ROW_COUNT = 600;
const TYPED_OPTIONS = { objectMode: true, values: 'typed', bigint: 'bigint' };

function defineTests({ options, port, name, selectSize }) {
  async function createProxiedClient(t, rewriteResponse) {
    const gateway = await startBinaryGateway(t, port, rewriteResponse);
    const client = new Client({ ...options, ...gateway.options });
    /** Compares the binary and JSON results of `statement`. Returns the gateway's counts for the binary read. */
    const compareWithJson = async (statement, readResult = readItems) => {
      const binary = await readResult(client, statement);
      const counts = gateway.takeCounts();
      const json = await readResult(client, { ...statement, binaryResults: false });
      assert.deepEqual([binary.length, gateway.takeCounts().binaryRowCount], [json.length, 0]);
      binary.forEach((item, index) => assert.deepEqual(item, json[index]));
      return counts;
    };
    const assertBinaryMatchesJson = async (rowCount, ...args) =>
      assertAtLeast((await compareWithJson(...args)).binaryRowCount, rowCount, 'binary row count');
    return { client, compareWithJson, assertBinaryMatchesJson };
  }
  const readLines = async (client, statement) => (await readItems(client, statement)).join('').split('\n');

  const TIMEZONES = ['America/Vancouver', '+05:45', 'UTC'];
  const allSettings = TIMEZONES.flatMap((timezone) => [true, false].map((isLegacy) => [timezone, isLegacy]));
  let seed = name.length * 100;
  for (const [timezone, isLegacy] of allSettings.slice(0, selectSize({ reduced: 1, full: 6 }))) {
    const { source, flat, nested, keyed } = generateColumns(createRng(++seed));
    test(`random values equal JSON in ${timezone} with legacy_timestamp=${isLegacy}, seed ${seed}`, async (t) => {
      const { assertBinaryMatchesJson } = await createProxiedClient(t);
      const settings = { timezone, session: { legacy_timestamp: isLegacy } };
      for (const [columns, output, readResult] of [
        [[...flat, 'NULL nothing'], {}, readLines],
        [[...flat, ...keyed], TYPED_OPTIONS],
        [nested, TYPED_OPTIONS],
        [nested, { format: 'jsonl' }, readLines],
      ]) {
        await assertBinaryMatchesJson(
          ROW_COUNT,
          { ...settings, ...output, query: buildPaddedQuery(columns, ROW_COUNT, source) },
          readResult,
        );
      }
    });
  }

  test('nested runs, dictionaries and timestamps produce the same Arrow output as JSON pages', async (t) => {
    const { assertBinaryMatchesJson } = await createProxiedClient(t);
    const query = `
      SELECT numbers.*, item, ARRAY[ROW(1, ARRAY['a', NULL])] constant, CAST(NULL AS map(bigint, row(x real))) nothing
      FROM (${buildPaddedQuery('ARRAY[ROW(from_unixtime(n * 86400 + 43200), MAP(ARRAY[n], ARRAY[n]))] a', ROW_COUNT)} LIMIT 9999) numbers
      CROSS JOIN UNNEST(ARRAY[ARRAY[n], NULL]) items (item)`;
    const readArrowRows = async (client, statement) =>
      (await readArrowTable(client, statement.query, statement))
        .toArray()
        .map((row) => JSON.stringify(row, (key, value) => (typeof value === 'bigint' ? String(value) : value)));
    await assertBinaryMatchesJson(
      ROW_COUNT,
      { query, format: 'arrow', session: { task_concurrency: 1 } },
      readArrowRows,
    );
  });

  const SERVER_DEPENDENT_COLUMNS = 'from_unixtime(n) moment, CAST(n AS real) / 3 third';

  test('a small result runs no probe query, and large results run one per client', async (t) => {
    const { compareWithJson } = await createProxiedClient(t);
    const smallStatement = {
      query: `SELECT 'padding', ${SERVER_DEPENDENT_COLUMNS} FROM UNNEST(sequence(1, 5000)) t (n)`,
      objectMode: true,
    };
    const largeStatement = { query: buildPaddedQuery(SERVER_DEPENDENT_COLUMNS, 10), objectMode: true };
    const auxiliaryQueryCounts = [];
    for (const statement of [smallStatement, largeStatement, largeStatement])
      auxiliaryQueryCounts.push((await compareWithJson(statement)).auxiliaryQueryCount);
    assert.deepEqual(auxiliaryQueryCounts, [0, 1, 0]);
  });

  test("a result in a transaction is binary, uses the session's settings, and the transaction commits", async (t) => {
    const { client, assertBinaryMatchesJson } = await createProxiedClient(t);
    const tokyoClient = client.with({ timezone: 'Asia/Tokyo' });
    const readInTransaction = (_, statement) => tokyoClient.transaction((tx) => readObjects(tx, statement));
    await assertBinaryMatchesJson(10, { query: buildPaddedQuery(SERVER_DEPENDENT_COLUMNS, 10) }, readInTransaction);
  });

  const JSON_FALLBACK_CASES = {
    'the probe query fails': [
      SERVER_DEPENDENT_COLUMNS,
      ({ body }, text) => (body.includes('current_timezone') ? '{}' : text),
    ],
    'another cluster runs the probe query': [
      SERVER_DEPENDENT_COLUMNS,
      (request, text) => (text.includes('padding') ? text.replace(/("id":"\w+)"/, '$1x"') : text),
    ],
    "another cluster runs the query for the session's time zone rules": [
      SERVER_DEPENDENT_COLUMNS,
      ({ body }, text) => (body.includes('time_zone_samples') ? text.replace(/("id":"\w+)"/, '$1x"') : text),
      { timezone: 'Europe/Oslo', session: { legacy_timestamp: true } },
    ],
    'it has a zoned timestamp': ["ARRAY[from_unixtime(0, 'Europe/Oslo')] moments"],
    "a map's keys are doubles": ['MAP(ARRAY[n * 1e7], ARRAY[n]) m'],
  };
  for (const [reason, [columns, rewriteResponse, settings]] of Object.entries(JSON_FALLBACK_CASES)) {
    test(`a result stays on JSON if ${reason}`, async (t) => {
      const { compareWithJson } = await createProxiedClient(t, rewriteResponse);
      assert.equal(
        (await compareWithJson({ query: buildPaddedQuery(columns, 10), ...TYPED_OPTIONS, ...settings })).binaryRowCount,
        0,
      );
    });
  }
}

describeOnEachPresto('binary types', defineTests);
