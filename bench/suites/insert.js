// Benchmarks inserts into a table of a real engine's memory connector.
const assert = require('node:assert/strict');
const { createCurrentClient } = require('../client');
const { SINGLE_RUN, computeSpeedup, formatMegabytes, formatRatio } = require('../measure');

const COLUMNS = '(id bigint, name varchar, price decimal(12, 2), score double, ok boolean, moment timestamp)';

function createInsertSuite(engine, title, target, measuresMemory) {
  async function runSuite({ compareCases, reportMetric, engine: { port } }) {
    const client = createCurrentClient({ port });
    const table = 'memory.default.loaded';
    /** Returns the metrics, and the row count and checksum of the loaded table. */
    const loadTable = async (caseName, rowCount) => {
      await client.query(`CREATE TABLE ${table} ${COLUMNS}`);
      const metrics = await compareCases(
        `${title}: ${rowCount} rows`,
        [caseName],
        { port, table, rowCount },
        SINGLE_RUN,
      );
      const { rows } = await client.query(
        `SELECT count(*) n, checksum(ROW(id, name, price, score, ok, moment)) FROM ${table}`,
      );
      await client.query(`DROP TABLE ${table}`);
      assert.equal(rows[0].n, rowCount);
      return { metrics, rows };
    };
    // Warm up the engine with five statements of the same case before measuring.
    const warmUpAndLoad = async (caseName, warmUpRowCount) => {
      await loadTable(caseName, warmUpRowCount);
      return loadTable(caseName, 50_000);
    };
    const baseline = await warmUpAndLoad('batched VALUES', 5000);
    const measured = await warmUpAndLoad('ours insert', 45_000);
    assert.deepEqual(measured.rows, baseline.rows);
    const ratio = computeSpeedup({ ...baseline.metrics, ...measured.metrics }, 'batched VALUES', 'ours insert');
    reportMetric(`${title}: insert of 50,000 rows, to batched VALUES`, formatRatio(ratio), target);
    if (!measuresMemory) return;
    const { ms, peakMegabytes } = (await loadTable('ours insert', 1e6)).metrics['ours insert'];
    reportMetric(
      `${title}: insert of a million rows, time and peak RSS`,
      `${(ms / 1000).toFixed(0)} s, ${formatMegabytes(peakMegabytes)}`,
      '200 MB',
    );
  }
  return { engine, run: runSuite };
}

const INSERT_SUITES = {
  'insert-presto': createInsertSuite('presto-benchmark', 'real PrestoDB', '5x'),
  'insert-trino': createInsertSuite('trino-benchmark', 'real Trino', '20x', true),
};

module.exports = { INSERT_SUITES };
