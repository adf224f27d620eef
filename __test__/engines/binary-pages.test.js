// PrestoDB's binary pages produce the same output as its JSON pages.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Client } = require('../..');
const { assertAtLeast, assertItemsEqual, assertTextEqual } = require('../support/assertions');
const { createUniqueName, describeOnEachPresto } = require('../support/engines');
const { startFaultProxy } = require('../support/fault-proxy');
const { createTemporaryDirectory, readItems, readText } = require('../support/helpers');
const { SCALAR_VALUES } = require('../support/sql-types');
const { runPython } = require('../support/external-programs');

function defineTests({ options, client, port, selectSize }) {
  /** Creates a client behind a proxy that counts the requests for binary pages. */
  async function createProxiedClient(t, overrides) {
    const gateway = await startFaultProxy(t, port, 0, 0);
    const takeBinaryRequestCount = () =>
      gateway.requests.splice(0).filter(({ url }) => url.includes('binaryResults=true')).length;
    return {
      client: new Client({ ...options, port: gateway.port, compression: false, ...overrides }),
      takeBinaryRequestCount,
    };
  }

  const edgeValues = {
    ...Object.fromEntries(
      [
        'bool',
        'tiny',
        'small',
        'int',
        'big',
        'dbl',
        'dbl_small',
        'dbl_odd',
        'dec_short',
        'dec_long',
        'fixed',
        'bin',
        'dt',
      ].map((name) => [name, SCALAR_VALUES[name]]),
    ),
    txt: ['\'a "b", \\ é😀\' || chr(9)', "''"],
    limits: ["BIGINT '-9223372036854775808'", '9223372036854775807'],
    zero: ["DOUBLE '-0.0'", '2e23'],
    whole: ["DECIMAL '-99999999999999999999999999999999999999'", 'CAST(7 AS decimal(38, 0))'],
    tiny_dec: ["CAST('-0.00000001' AS decimal(12, 10))", 'CAST(0 AS decimal(12, 10))'],
    wide: ["CAST('😀' AS char(3))", "CAST('' AS char(3))"],
    far: ["date_add('year', 10000, DATE '2020-01-01')", "date_add('year', -3000, DATE '2020-01-01')"],
  };
  const caseExpressions = Object.entries(edgeValues).map(
    ([name, [a, b]], index) => `CASE (orderkey + ${index}) % 3 WHEN 0 THEN ${a} WHEN 1 THEN ${b} END ${name}`,
  );
  // The first megabyte is always transferred as JSON, so each result is several megabytes long.
  const QUERIES = {
    'edge values': `SELECT ${caseExpressions}, comment FROM orders, UNNEST(sequence(1, ${selectSize({ reduced: 1, full: 2 })})) t (copy) ORDER BY orderkey, copy`,
    'runs and dictionaries': `SELECT l.*, 'constant' c, 7 k, CAST(NULL AS date) nothing, CAST('x' AS char(3)) x, part FROM (SELECT * FROM lineitem ORDER BY orderkey, linenumber LIMIT ${selectSize({ reduced: 8000, full: 20_000 })}) l CROSS JOIN UNNEST(ARRAY['a', NULL]) u (part)`,
  };
  const REDUCED_OUTPUT_OPTIONS = [{}, { objectMode: true, values: 'typed', bigint: 'bigint' }, { format: 'jsonl' }];
  const OUTPUT_OPTIONS = selectSize({
    reduced: REDUCED_OUTPUT_OPTIONS,
    full: [...REDUCED_OUTPUT_OPTIONS, { objectMode: true }, ...['csv', 'excel', 'hive'].map((format) => ({ format }))],
  });

  for (const [name, query] of Object.entries(QUERIES)) {
    test(`${name} are the same as in JSON, in every format`, async (t) => {
      const { client, takeBinaryRequestCount } = await createProxiedClient(t);
      const directory = createTemporaryDirectory(t);
      const readBinaryAndJson = async (readResult) => {
        const results = [];
        for (const binaryResults of [true, false]) {
          // With one driver, the row order is deterministic.
          results.push(await readResult({ query, binaryResults, session: { task_concurrency: 1 } }));
          assert.equal(takeBinaryRequestCount() > 0, binaryResults);
        }
        return results;
      };
      for (const output of OUTPUT_OPTIONS) {
        const [binary, json] = await readBinaryAndJson((statement) =>
          (output.objectMode ? readItems : readText)(client, { ...statement, ...output }),
        );
        (output.objectMode ? assertItemsEqual : assertTextEqual)(binary, json, JSON.stringify(output));
        assertAtLeast(json.length, 15_000, 'output length');
      }
      // Batch boundaries differ, so Arrow and Parquet files are compared by content.
      const compareScript = `
import json, sys, pyarrow as pa, pyarrow.parquet as pq
def read_columns(name):
    table = pq.read_table(name) if name.endswith("parquet") else pa.ipc.open_file(name).read_all()
    to_bits = lambda column: column.view(pa.int64()) if column.type == pa.float64() else column
    return [to_bits(column.combine_chunks()) for column in table.columns]
print(json.dumps(read_columns(sys.argv[1]) == read_columns(sys.argv[2])))`;
      for (const format of selectSize({ reduced: ['parquet'], full: ['arrow', 'parquet'] })) {
        const files = await readBinaryAndJson(
          async (statement) =>
            (await client.export({ ...statement, to: `${directory}/${statement.binaryResults}.${format}` })).files[0]
              .name,
        );
        assert.equal(await runPython('-c', compareScript, ...files), true);
      }
    });
  }

  test('compressed and checksummed pages', async (t) => {
    const { client: proxiedClient, takeBinaryRequestCount } = await createProxiedClient(t, {
      session: { exchange_compression: true, exchange_checksum: true },
    });
    const query = 'SELECT * FROM lineitem ORDER BY orderkey, linenumber';
    assertTextEqual(await readText(proxiedClient, { query }), await readText(client, { query, binaryResults: false }));
    assertAtLeast(takeBinaryRequestCount(), 1, 'requests for binary pages');
  });

  test('are not requested for unsupported types, nested wire values, a jsonParser or an update', async (t) => {
    const { client, takeBinaryRequestCount } = await createProxiedClient(t);
    for (const value of ["INTERVAL '1' DAY", 'ARRAY[1]'])
      await readText(client, { query: `SELECT *, ${value} FROM lineitem` });
    await readText(client.with({ jsonParser: { parse: JSON.parse } }), { query: 'SELECT * FROM lineitem' });
    const table = `memory.default.${createUniqueName()}`;
    assert.equal((await client.query(`CREATE TABLE ${table} AS SELECT * FROM lineitem`)).updateCount, 60_175);
    await client.query(`DROP TABLE ${table}`);
    assert.equal(takeBinaryRequestCount(), 0);
  });
}

describeOnEachPresto('binary pages', defineTests);
