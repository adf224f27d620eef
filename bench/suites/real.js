// Benchmarks against real engines, which run on the same machine as the client.
const { SERVER_LIMIT_CASE } = require('../cases');
const { createCurrentClient } = require('../client');
const { computeSpeedup, computeSpeedupOverPeers, formatRatio, runWithServer } = require('../measure');
const { NESTED_QUERY } = require('../recordings');
const { CSV_CASES } = require('./replayed');

const TABLE_QUERIES = {
  lineitem: 'SELECT * FROM tpch.sf1.lineitem LIMIT 1000000',
  timestamps: `
    SELECT orderkey, partkey, quantity, CAST(extendedprice AS real) price, shipdate, shipmode, comment,
           date_add('millisecond', orderkey * 7919 % 86400000, CAST(commitdate AS timestamp)) committed
    FROM tpch.sf1.lineitem LIMIT 1000000`,
  nested: NESTED_QUERY,
};

/**
 * Creates a memory table, so that the engine does little work besides sending rows, and warms up the engine on it.
 * Returns a job that reads the table.
 */
async function prepareMemoryTable({ port, name }, table, ...warmUpOptions) {
  const client = createCurrentClient({ port });
  await client.query(`CREATE TABLE IF NOT EXISTS memory.default.${table} AS ${TABLE_QUERIES[table]}`);
  const query = `SELECT * FROM memory.default.${table}`;
  for (const options of warmUpOptions)
    await (await client.execute({ query, format: 'jsonl', encoding: null, ...options })).forEach(() => {});
  return { port, query, engine: name.startsWith('presto') ? 'presto' : 'trino', spooling: false };
}

/** The engines are several times slower when gzip is requested. lento does not support Trino. */
const PEERS = ['presto-client', 'trino-client without gzip'];

async function compareOnTrino({ compareCases, reportMetric }, table, job) {
  const title = `real Trino, ${table}`;
  const reportRatio = (label, ratio, target = '') => reportMetric(`${title}, ${label}`, formatRatio(ratio), target);
  const externalPeers = table === 'nested' ? [] : ['Java JDBC', 'Go client'];
  const direct = await compareCases(
    `${title}, direct: rows`,
    [...PEERS, ...externalPeers, SERVER_LIMIT_CASE, 'ours data', 'ours pipelined'],
    job,
  );
  const retained = await compareCases(`${title}, direct: rows kept`, [...PEERS, 'ours query()'], {
    ...job,
    retainsRows: true,
  });
  reportRatio('direct: ours data, to the fastest Node peer', computeSpeedupOverPeers(direct, 'ours data'));
  for (const [caseName, metrics] of [
    ['ours pipelined', direct],
    ['ours query()', retained],
  ]) {
    reportRatio(`direct: ${caseName}, to the fastest Node peer`, computeSpeedupOverPeers(metrics, caseName), '2x');
    for (const peer of externalPeers)
      reportRatio(`direct: ${caseName}, to ${peer}`, computeSpeedup({ ...direct, ...metrics }, peer, caseName), '2x');
  }

  const spooledJob = { ...job, spooling: true };
  const spooledPeers = table === 'timestamps' ? externalPeers : [];
  const spooled = await compareCases(`${title}, spooled: rows`, [...spooledPeers, 'ours data'], spooledJob, {
    verifiedCases: ['trino-client without gzip', 'ours data'],
  });
  // No other Node client supports spooling.
  reportRatio(
    'spooled: ours data, to the fastest Node peer',
    computeSpeedupOverPeers({ ...direct, ...spooled }, 'ours data'),
  );
  for (const peer of spooledPeers)
    reportRatio(`spooled: ours data, to ${peer}`, computeSpeedup(spooled, peer, 'ours data'));
  if (table !== 'timestamps') return;
  const files = await compareCases(`${title}, direct: CSV to a file`, ['Java CLI', 'ours CSV'], job);
  reportRatio('direct: CSV, to the Java CLI', computeSpeedup(files, 'Java CLI', 'ours CSV'));
}

const REAL_ENGINE_SUITES = {
  presto: {
    engine: 'presto-benchmark',
    async run({ compareCases, reportMetric, engine }) {
      for (const [table, rowsTarget, csvTarget] of [
        ['lineitem', '3x', '5x'],
        ['timestamps', '4x', '6x'],
        ['nested', '3x'],
      ]) {
        const job = await prepareMemoryTable(engine, table, { binaryResults: false }, {}, {}, {});
        // The peers return nested values as JSON strings, which is less work.
        const isNested = table === 'nested';
        const measuredCase = isNested ? 'ours typed' : 'ours data';
        const verifiedCases = isNested ? ['1.0.15 + JSON.parse', 'ours typed'] : undefined;
        const rowMetrics = await compareCases(
          `real PrestoDB, ${table}: rows`,
          [...PEERS, 'lento', SERVER_LIMIT_CASE, measuredCase, ...(isNested ? [] : ['ours pipelined'])],
          { ...job, hasNestedValues: isNested },
          { verifiedCases },
        );
        reportMetric(
          `real PrestoDB, ${table}: rows, to the fastest peer`,
          formatRatio(computeSpeedupOverPeers(rowMetrics, measuredCase)),
          rowsTarget,
        );
        if (!csvTarget) continue;
        const csvMetrics = await compareCases(`real PrestoDB, ${table}: CSV to a file`, CSV_CASES, job);
        reportMetric(
          `real PrestoDB, ${table}: CSV, to 1.0.15`,
          formatRatio(computeSpeedup(csvMetrics, ...CSV_CASES)),
          csvTarget,
        );
      }
    },
  },

  trino: {
    engine: 'trino-benchmark',
    async run(suiteContext) {
      for (const table of Object.keys(TABLE_QUERIES)) {
        const job = await prepareMemoryTable(
          suiteContext.engine,
          table,
          { spooling: false },
          { spooling: false },
          { spooling: true },
        );
        await compareOnTrino(suiteContext, table, { ...job, hasNestedValues: table === 'nested' });
      }
    },
  },

  'trino-link': {
    engine: 'trino-benchmark',
    async run({ compareCases, reportMetric, engine }) {
      const tableJob = await prepareMemoryTable(engine, 'timestamps', { spooling: false }, { spooling: true });
      const title = 'real Trino, 40 ms round trip';
      await runWithServer('simulateNetwork', { port: engine.port, roundTripMs: 40 }, async (port) => {
        const measuredCases = ['ours data', 'ours pipelined', 'ours query()'];
        const direct = await compareCases(
          `${title}, direct: rows`,
          ['presto-client', ...measuredCases],
          { ...tableJob, port },
          { verifiedCases: [] },
        );
        const spooledJob = { ...tableJob, spooling: true, proxy: `http://127.0.0.1:${port}` };
        const spooled = await compareCases(`${title}, spooled: rows`, ['ours data'], spooledJob, { verifiedCases: [] });
        for (const caseName of measuredCases)
          reportMetric(
            `${title}, direct: ${caseName}, to presto-client`,
            formatRatio(computeSpeedupOverPeers(direct, caseName)),
            '',
          );
        reportMetric(
          `${title}, spooled: ours data, to presto-client`,
          formatRatio(computeSpeedupOverPeers({ ...direct, ...spooled }, 'ours data')),
          '',
        );
      });
    },
  },

  small: {
    engine: 'presto-benchmark',
    async run({ compareCases, reportMetric, engine }) {
      for (const [label, jobOptions, options] of [
        ['warm SELECT 1', { repeatCount: 20 }],
        ['require and first query', { includesLoadTime: true }, { roundCount: 7 }],
      ]) {
        const job = { port: engine.port, query: 'SELECT 1', ...jobOptions };
        const metrics = await compareCases(
          `real PrestoDB: ${label}`,
          ['presto-client', 'lento', 'ours data'],
          job,
          options,
        );
        reportMetric(
          `real PrestoDB: ${label}, to the fastest peer`,
          formatRatio(computeSpeedupOverPeers(metrics, 'ours data')),
          '1x',
        );
      }
    },
  },

  links: {
    engine: 'presto-benchmark',
    async run({ compareCases, reportMetric, engine }) {
      const job = await prepareMemoryTable(engine, 'timestamps');
      for (const [title, networkOptions, peer, rowCount] of [
        ['40 ms round trip', { roundTripMs: 40 }, 'presto-client', 500_000],
        ['50 Mbit/s', { bitsPerSecond: 50e6 }, 'trino-client', 300_000],
      ]) {
        const createProxiedJob = (port) => ({ ...job, port, query: `${job.query} LIMIT ${rowCount}` });
        const metrics = await runWithServer('simulateNetwork', { port: job.port, ...networkOptions }, (port) =>
          compareCases(`real PrestoDB, ${title}: rows`, [peer, 'ours data'], createProxiedJob(port), {
            verifiedCases: [],
            roundCount: 1,
          }),
        );
        reportMetric(
          `real PrestoDB, ${title}: rows, to ${peer}`,
          formatRatio(computeSpeedupOverPeers(metrics, 'ours data')),
          '1x',
        );
      }
    },
  },
};

module.exports = { REAL_ENGINE_SUITES };
