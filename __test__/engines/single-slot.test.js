// Results in named time zones, in a resource group that runs one query at a time.
require('../support/timeouts').overrideTimeouts({ probeMs: 5000, zoneRestartMs: 300, zoneFailureMs: 1000 });

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { Client } = require('../..');
const { SINGLE_SLOT_SOURCE } = require('../../scripts/engines/profiles');
const { readArrowTable } = require('../support/arrow');
const { assertItemsEqual } = require('../support/assertions');
const { describeOnEachEngine } = require('../support/engines');
const { parseJsonLines } = require('../support/export-helpers');
const { captureRejection, createRange, createTemporaryDirectory, readItems, readText } = require('../support/helpers');
const { runPython } = require('../support/external-programs');

const ROW_COUNT = 200_000;
const FIRST_SECOND = 1_800_000_000;
const EXPECTED_MILLIS = createRange(ROW_COUNT).map((n) => (FIRST_SECOND + n) * 1000);
const ONE_ZONE = "'Europe/Paris'";
const LATE_ZONE = "IF(n > 60000, 'Asia/Tehran', 'Europe/Paris')";

/** `padding` keeps the query running, since the result then exceeds the buffers of the client and the server. */
const buildQuery = (zone) => `
  SELECT from_unixtime(${FIRST_SECOND} + n, ${zone}) moment, CAST(n AS varchar) || '${'x'.repeat(400)}' padding
  FROM (SELECT a * 1000 + b n FROM UNNEST(sequence(0, 199)) x (a) CROSS JOIN UNNEST(sequence(1, 1000)) y (b))`;

const readParquetMillis = (file) =>
  runPython(
    '-c',
    'import sys, pyarrow.parquet as pq; print(pq.read_table(sys.argv[1])["moment"].cast("int64").to_pylist())',
    file,
  );

/** Each returns the milliseconds of all rows. These outputs can discard rows, so they can restart at a new zone. */
const BUFFERED_OUTPUTS = {
  "query with dates: 'date'": async (client, query) =>
    (await client.query(query, { dates: 'date' })).rows.map(({ moment }) => moment.getTime()),
  "query with dates: 'temporal'": async (client, query) =>
    (await client.query(query, { dates: 'temporal' })).rows.map(({ moment }) => moment.epochMilliseconds),
  'a Parquet export': async (client, query, directory) => {
    await client.export({ query, to: `${directory}/a.parquet` });
    assert.deepEqual(fs.readdirSync(directory), ['a.parquet']);
    return readParquetMillis(`${directory}/a.parquet`);
  },
  'a BigQuery export in parts': async (client, query, directory) => {
    const { files } = await client.export({
      query,
      to: `${directory}/{}.json`,
      schemaFile: `${directory}/schema`,
      maxFileSize: 1e7,
    });
    assert.equal(fs.readdirSync(directory).length, files.length + 1);
    return files.flatMap(({ name }) => parseJsonLines(fs.readFileSync(name))).map(({ moment }) => Date.parse(moment));
  },
};
const STREAMED_OUTPUTS = {
  "a stream with dates: 'date'": async (client, query) =>
    (await readItems(client, { query, objectMode: true, dates: 'date' })).map(({ moment }) => moment.getTime()),
  'an Arrow stream': async (client, query) => [...(await readArrowTable(client, query)).getChild('moment')],
  'a Parquet stream': async (client, query, directory) => {
    fs.writeFileSync(
      `${directory}/a.parquet`,
      await readItems(client, { query, format: 'parquet' }).then(Buffer.concat),
    );
    return readParquetMillis(`${directory}/a.parquet`);
  },
  'a transaction': (client, query) =>
    client.transaction((transaction) => STREAMED_OUTPUTS["a stream with dates: 'date'"](transaction, query)),
};

describeOnEachEngine('a single query slot', ({ options, selectSize }) => {
  // A new client has no cached zone rules.
  const createClient = () => new Client({ ...options, source: SINGLE_SLOT_SOURCE, statementTimeout: 60_000 });
  const selectOutputs = (outputs, reducedIndexes) => {
    const entries = Object.entries(outputs);
    return selectSize({ reduced: reducedIndexes.map((index) => entries[index]), full: entries });
  };

  for (const [outputs, zone] of [
    [selectOutputs(BUFFERED_OUTPUTS, [0, 3]), LATE_ZONE],
    [selectOutputs(STREAMED_OUTPUTS, [1]), ONE_ZONE],
  ]) {
    for (const [name, readMillis] of outputs) {
      test(`${name} has every instant`, async (t) => {
        const millis = await readMillis(createClient(), buildQuery(zone), createTemporaryDirectory(t));
        assertItemsEqual(
          millis.toSorted((a, b) => a - b),
          EXPECTED_MILLIS,
          'milliseconds',
        );
      });
    }
  }

  for (const format of selectSize({ reduced: ['csv'], full: [undefined, 'csv', 'excel', 'hive', 'jsonl'] })) {
    test(`text in the ${format ?? 'default'} format needs no second query for a late zone`, async () => {
      const client = createClient();
      // PrestoDB finishes this result early, so the client can probe for binary pages before the large one.
      await readText(client, { query: `${buildQuery(ONE_ZONE)} LIMIT 30000`, format });
      const text = await readText(client, { query: buildQuery(LATE_ZONE), format });
      assert.deepEqual([text.match(/Paris/g).length, text.match(/Tehran/g).length], [60_000, ROW_COUNT - 60_000]);
    });
  }

  test('a stream that has delivered rows fails with ZONE_RULES_UNAVAILABLE at a new zone', async () => {
    const query = `${buildQuery("IF(n > 20000, 'Asia/Tehran', 'UTC')")} ORDER BY n`;
    // A spooled query finishes without its reader, which frees the slot for the lookup.
    const statement = await createClient().execute(query, { objectMode: true, dates: 'date', spooling: false });
    const error = await captureRejection(statement.forEach(() => {}));
    assert.equal(error.code, 'ZONE_RULES_UNAVAILABLE');
    assert.match(error.message, /one query at a time; select the column AT TIME ZONE 'UTC'/);
  });
});
