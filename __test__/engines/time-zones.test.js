// A zoned timestamp is converted with the server's time zone rules, even if the local rules differ.
// A slow machine must not cause a restart, which would change the number of queries.
require('../support/timeouts').overrideTimeouts({ zoneRestartMs: 60_000 });

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { Client, sql } = require('../..');
const { readArrowTable } = require('../support/arrow');
const { assertAtLeast } = require('../support/assertions');
const { sendResponse } = require('../support/coordinator');
const { describeOnEachEngine } = require('../support/engines');
const { parseJsonLines } = require('../support/export-helpers');
const { startFaultProxy } = require('../support/fault-proxy');
const { createRange, createTemporaryDirectory } = require('../support/helpers');
const { runPython } = require('../support/external-programs');
const { listTimeZones } = require('../support/time-zones');

const READ_PARQUET_SCRIPT = `
import json, sys, pyarrow.parquet as pq
table = pq.read_table(sys.argv[1])
print(json.dumps(list(zip(table["zone"].to_pylist(), table["expected"].to_pylist(), table["moment"].cast("int64").to_pylist()))))`;

describeOnEachEngine('zoned timestamps', ({ options, dir, port, selectSize }) => {
  test("in the engine's zones are written to Parquet, Arrow and BigQuery JSON as the engine's instants", async (t) => {
    const allZones = await listTimeZones(dir);
    assertAtLeast(allZones.filter((zone) => zone.includes('/')).length, 501, 'named zone count');
    const stride = selectSize({ reduced: 12, full: 1 });
    const zones = allZones.filter((_, index) => index % stride === 0);
    const epochSeconds = [1975, 2005, 2027, 2040].flatMap((year) =>
      [0, 6].map((month) => Date.UTC(year, month, 15, 12) / 1000),
    );
    const query = sql`
      SELECT zone, to_unixtime(moment) * 1000 expected, moment
      FROM (SELECT zone, from_unixtime(t, zone) moment FROM UNNEST(${zones}) z (zone), UNNEST(${epochSeconds}) s (t))`;
    const directory = createTemporaryDirectory(t);
    const [parquetFile, jsonlFile, schemaFile] = ['a.parquet', 'a.json', 'schema.json'].map((name) =>
      path.join(directory, name),
    );
    // Each new client queries the time zone rules again.
    await new Client(options).export({ query, to: parquetFile });
    await new Client(options).export({ query, to: jsonlFile, schemaFile });
    const outputs = [
      await runPython('-c', READ_PARQUET_SCRIPT, parquetFile),
      (await readArrowTable(new Client(options), query)).toArray().map((row) => [row.zone, row.expected, row.moment]),
      parseJsonLines(fs.readFileSync(jsonlFile)).map((row) => [row.zone, row.expected, Date.parse(row.moment)]),
    ];
    for (const rows of outputs) {
      assert.deepEqual(
        [rows.length, rows.filter(([, expected, actual]) => actual !== expected)],
        [8 * zones.length, []],
      );
    }
  });

  test('are correct for each hour of a year in which the rules differ, at any depth and in partitions', async (t) => {
    // Excludes the local hour that repeats when daylight saving time ends, around 08:30 UTC.
    const hoursSource = 'UNNEST(sequence(1798761600, 1830297600, 3600)) s (t) WHERE t / 3600 % 24 NOT IN (8, 9)';
    const timestamp = "from_unixtime(t, 'America/Vancouver')";
    const query = `SELECT t % 2 odd, t, ARRAY[${timestamp}] a, MAP(ARRAY[${timestamp}], ARRAY[ROW(${timestamp})]) m FROM ${hoursSource}`;
    const directory = createTemporaryDirectory(t);
    const { files } = await new Client(options).export({
      query,
      to: `${directory}/{}.json`,
      schemaFile: `${directory}/schema`,
      partitionBy: 'odd',
    });
    const rows = files.flatMap(({ name }) => parseJsonLines(fs.readFileSync(name)));
    const mismatchedRows = rows.filter(({ t, a, m }) =>
      [a[0], m[0].key, m[0].value.field0].some((text) => Date.parse(text) !== t * 1000),
    );
    assert.deepEqual([rows.length, mismatchedRows], [8031, []]);
  });

  test('require one cached query for a named zone, and none for UTC or an offset', async (t) => {
    const proxy = await startFaultProxy(t, port, 0, 0);
    const proxiedClient = new Client({ ...options, port: proxy.port });
    const countRuleQueries = async (zone, runner = proxiedClient) => {
      const initialPostCount = proxy.getRequests('POST').length;
      const table = await readArrowTable(
        runner,
        `SELECT TIMESTAMP '2027-01-15 12:00:00 UTC' AT TIME ZONE '${zone}' moment`,
      );
      assert.equal(table.get(0).moment, Date.UTC(2027, 0, 15, 12));
      return proxy.getRequests('POST').length - initialPostCount - 1;
    };
    const queryCounts = [];
    for (const zone of ['UTC', '+05:30', 'America/Vancouver', 'America/Vancouver'])
      queryCounts.push(await countRuleQueries(zone));
    queryCounts.push(await proxiedClient.transaction((tx) => countRuleQueries('Asia/Almaty', tx)));
    assert.deepEqual(queryCounts, [0, 0, 1, 0, 1]);
  });

  test('share one lookup among 20 concurrent statements', async (t) => {
    const proxy = await startFaultProxy(t, port, 0, 0);
    const client = new Client({ ...options, port: proxy.port });
    const query = "SELECT TIMESTAMP '2020-01-31 12:00:00 Asia/Tokyo'";
    await Promise.all(createRange(20).map(() => client.query(query, { dates: 'date' })));
    assert.equal(proxy.getRequests('POST').length, 21);
  });

  test('fail with an error that suggests a workaround if the rules cannot be queried', async (t) => {
    const rejectRuleQuery = ({ body }, response) => {
      if (!body.includes('time_zone_samples')) return false;
      return sendResponse(response, 403, 'not allowed');
    };
    const proxiedClient = new Client({
      ...options,
      port: (await startFaultProxy(t, port, 0, 0, rejectRuleQuery)).port,
    });
    await assert.rejects(readArrowTable(proxiedClient, "SELECT TIMESTAMP '2027-01-15 12:00:00 Europe/Paris'"), {
      code: 'ZONE_RULES_UNAVAILABLE',
      message: /Europe\/Paris.*not allowed.*AT TIME ZONE 'UTC'/,
    });
  });
});
