// Benchmarks `load` into an Iceberg table of 30 partitions, and its conversion of CSV to Parquet alone.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { installPython } = require('../../scripts/python');
const { createCurrentClient } = require('../client');
const { ORDER_COLUMNS, writeOrders } = require('../load-cases');
const {
  captureJsonOutput,
  formatMegabytes,
  computeMedian,
  formatRatio,
  runScript,
  runWithServer,
} = require('../measure');

const ROW_COUNT = 300_000;
/** The peers are timed on this many rows, and their time is scaled. */
const PEER_ROW_COUNT = 10_000;
const ROUND_COUNT = 3;
const TABLE = 'iceberg.bench.orders';
const STAGING = { schema: 'hive.bench', location: 's3://lake/staging/' };

const formatSeconds = (ms) => `${(ms / 1000).toFixed(2)} s`;

async function runPythonPeer(job) {
  const python = installPython(job.peer === 'pandas' ? ['pandas', 'sqlalchemy'] : []);
  return { ms: await captureJsonOutput(python, [path.join(__dirname, '../load_peers.py'), JSON.stringify(job)]) };
}

/** The files and the table of one run of the suite. */
function createFixture({ port, servicePorts }, directory) {
  const client = createCurrentClient({ port });
  const getFile = (format, rowCount) => {
    const file = path.join(directory, `${rowCount}.${format}`);
    if (!fs.existsSync(file)) writeOrders(file, format, rowCount);
    return file;
  };
  const runCase = (caseName, options, job) =>
    runScript('worker.js', {
      caseName,
      port,
      storagePort: servicePorts[0],
      options: { table: TABLE, ...options },
      ...job,
    });
  const readChecksum = async () =>
    (await client.query(`SELECT count(*) n, checksum(ROW(${Object.keys(ORDER_COLUMNS)})) FROM ${TABLE}`)).rows[0];
  /** Runs `fillTable` on a new table. Returns its time, and the checksum of the table. */
  const measureFill = async (fillTable) => {
    const definitions = Object.entries(ORDER_COLUMNS).map((entry) => entry.join(' '));
    await client.query(`DROP TABLE IF EXISTS ${TABLE}`);
    await client.query(`CREATE TABLE ${TABLE} (${definitions}) WITH (partitioning = ARRAY['day'])`);
    const { ms } = await fillTable();
    return { ms, checksum: await readChecksum() };
  };
  const measureLoad = (options, job) => measureFill(() => runCase('ours load', options, job));
  return { client, port, directory, getFile, runCase, readChecksum, measureFill, measureLoad };
}

async function compareWithValues({ port, getFile, runCase, measureFill, measureLoad }, reportMetric) {
  const from = getFile('csv', ROW_COUNT);
  const peerFile = getFile('csv', PEER_ROW_COUNT);
  const measurements = {
    values: () => measureFill(() => runCase('VALUES of 5,000 rows', {}, { rowCount: PEER_ROW_COUNT })),
    files: () => measureLoad({ from, staging: STAGING }),
    statements: () => measureLoad({ from }),
  };
  const runs = { values: [], files: [], statements: [] };
  // The first round warms up the engine.
  for (let round = 0; round <= ROUND_COUNT; round++)
    for (const [name, runMeasurement] of Object.entries(measurements))
      runs[name][Math.max(0, round - 1)] = await runMeasurement();
  const pandasRun = await measureFill(() => runPythonPeer({ peer: 'pandas', port, table: TABLE, from: peerFile }));
  const { checksum } = await measureLoad({ from: peerFile, staging: STAGING });
  assert.deepEqual([runs.values[0].checksum, pandasRun.checksum], [checksum, checksum]);
  assert.deepEqual([runs.files[0].checksum.n, runs.files[0].checksum], [ROW_COUNT, runs.statements[0].checksum]);

  console.log(
    '\nload, in ms:',
    Object.entries(runs).map(([name, list]) => `${name} ${list.map(({ ms }) => ms.toFixed(0))}`),
  );
  const getMedianMs = (name) => computeMedian(runs[name].map(({ ms }) => ms));
  const scale = ROW_COUNT / PEER_ROW_COUNT;
  for (const [name, target] of [
    ['files', '100x'],
    ['statements', '20x'],
  ]) {
    const ratio = formatRatio((scale * getMedianMs('values')) / getMedianMs(name));
    reportMetric(
      `load of 300,000 rows, staged by ${name}, to batched VALUES`,
      `${formatSeconds(getMedianMs(name))}, ${ratio}`,
      target,
    );
  }
  reportMetric('batched VALUES, 10,000 rows', formatSeconds(getMedianMs('values')), '');
  reportMetric("pandas' to_sql, 10,000 rows", formatSeconds(pandasRun.ms), '');
}

async function measureSources({ directory, getFile, runCase, readChecksum, measureLoad }, reportMetric) {
  for (const rowCount of [10, 1e6]) {
    const csvFile = getFile('csv', rowCount);
    const parquetFile = path.join(directory, `${rowCount}.parquet`);
    await runPythonPeer({ peer: 'duckdb', from: csvFile, to: parquetFile, columns: formatDuckDbColumns() });
    const sources = {
      CSV: csvFile,
      'JSON Lines': getFile('jsonl', rowCount),
      Parquet: parquetFile,
      objects: undefined,
    };
    const checksums = [];
    for (const [name, from] of Object.entries(sources)) {
      const { ms, checksum } = await measureLoad({ from, staging: STAGING }, { rowCount });
      checksums.push(checksum);
      reportMetric(`load of ${rowCount} rows from ${name}`, formatSeconds(ms), '');
    }
    const { ms } = await runCase('ours load', { from: csvFile, staging: STAGING, mode: 'upsert', key: 'id' });
    reportMetric(`upsert of ${rowCount} rows from CSV, all of which match`, formatSeconds(ms), '');
    assert.deepEqual(checksums, Array(checksums.length).fill({ ...(await readChecksum()), n: rowCount }));
  }
}

function formatDuckDbColumns() {
  return JSON.stringify(ORDER_COLUMNS).replaceAll('"', "'");
}

/** A mock coordinator accepts each statement at once, so that only client time is measured. */
async function measureClient({ directory, getFile, runCase }, reportMetric) {
  await runWithServer('acceptLoad', { types: ORDER_COLUMNS }, async (port) => {
    const from = getFile('csv', ROW_COUNT);
    const times = { ours: [], duckDb: [] };
    for (let round = 0; round < 5; round++) {
      times.ours.push(
        (await runCase('ours load', { from, staging: { ...STAGING, location: directory } }, { port })).ms,
      );
      const to = path.join(directory, 'copy.parquet');
      times.duckDb.push((await runPythonPeer({ peer: 'duckdb', from, to, columns: formatDuckDbColumns() })).ms);
    }
    const [oursMs, duckDbMs] = Object.values(times).map(computeMedian);
    reportMetric(
      "CSV to staged Parquet, to DuckDB's COPY",
      `${formatSeconds(oursMs)}, ${formatRatio(duckDbMs / oursMs)}`,
      '0.5x',
    );
    const { ms, peakMegabytes, delayMs } = await runCase(
      'ours load',
      { from: getFile('csv', 1e7), staging: STAGING },
      { port },
    );
    reportMetric(
      'ten million rows of CSV to S3: time and peak RSS',
      `${formatSeconds(ms)}, ${formatMegabytes(peakMegabytes)}`,
      '400 MB',
    );
    reportMetric('the same: event loop delay, p99', `${delayMs.toFixed(1)} ms`, '');
  });
}

function createLoadSuite(runMeasurement) {
  async function runSuite({ reportMetric, engine }) {
    using directory = fs.mkdtempDisposableSync(path.join(os.tmpdir(), 'presto-stream-bench-'));
    const fixture = createFixture(engine, directory.path);
    for (const catalog of ['iceberg', 'hive'])
      await fixture.client.query(`CREATE SCHEMA IF NOT EXISTS ${catalog}.bench`);
    await runMeasurement(fixture, reportMetric);
  }
  return { engine: 'lakehouse-benchmark', run: runSuite };
}

const LOAD_SUITES = {
  load: createLoadSuite(compareWithValues),
  'load-sources': createLoadSuite(measureSources),
  'load-client': createLoadSuite(measureClient),
};

module.exports = { LOAD_SUITES };
