// Benchmarks on recorded pages, which isolate the cost of the clients.
const { SERVER_LIMIT_CASE } = require('../cases');
const {
  computeSpeedup,
  computeGeometricMean,
  computeSpeedupOverPeers,
  formatRatio,
  isCurrentClient,
  runWithServer,
} = require('../measure');

/** The rows are checked against the first peer. lento converts timestamps to Dates. */
const PEERS = ['presto-client', 'trino-client', 'lento'];
const CSV_CASES = ['1.0.15 CSV', 'ours CSV'];
const TABLES = ['lineitem', 'customer', 'numbers', 'store_sales', 'item', 'customer_address'];
const SHAPES = ['long text', 'non-ASCII', 'escapes', 'mostly NULL', '500 columns', 'nested', 'decimals and timestamps'];
const STREAMED_ROW_CASES = ['ours data', 'ours for await', 'ours batches()', 'ours Kysely stream()'];
const RETAINED_ROW_CASES = ['ours query()', 'ours Kysely execute()'];
/** These write `format: 'csv'`, whose quotes differ from those of 1.0.15. */
const CSV_FORMAT_CASES = ['ours csv', 'ours command'];
const LISTED_PAIRING_COUNT = 20;

const runWithReplayServer = (name, callback, serverOptions) =>
  runWithServer('replayRecording', { name, ...serverOptions }, (port) => callback({ port, query: name }));

/** Returns the speedup of each interface over the fastest peer that does the same work. */
async function compareInterfaces(compareCases, replayJob) {
  const job = { ...replayJob, hasNestedValues: replayJob.query === 'nested' };
  const title = `${job.query}, replayed`;
  const streamed = await compareCases(`${title}: rows`, [...PEERS, SERVER_LIMIT_CASE, ...STREAMED_ROW_CASES], job);
  const retained = await compareCases(`${title}: rows kept`, ['presto-client', 'lento', ...RETAINED_ROW_CASES], {
    ...job,
    retainsRows: true,
  });
  const files = {
    ...(await compareCases(`${title}: CSV to a file`, [...CSV_CASES, 'ours toWeb()'], job)),
    ...(await compareCases(`${title}: the csv format to a file`, CSV_FORMAT_CASES, job)),
  };
  const computeSpeedups = (metrics) =>
    Object.keys(metrics)
      .filter(isCurrentClient)
      .map((caseName) => [caseName, computeSpeedupOverPeers(metrics, caseName)]);
  return Object.fromEntries([streamed, retained, files].flatMap(computeSpeedups));
}

function printSpeedups(speedupsByShape) {
  const caseNames = Object.keys(speedupsByShape[TABLES[0]]);
  console.log(`\nSpeedups over the fastest peer\n| Shape | ${caseNames.join(' | ')} |`);
  for (const [shape, speedups] of Object.entries(speedupsByShape))
    console.log(`| ${shape} | ${caseNames.map((caseName) => speedups[caseName].toFixed(1)).join(' | ')} |`);
}

const REPLAY_SUITES = {
  replayed: {
    recordings: [...TABLES, ...SHAPES],
    async run({ compareCases, reportMetric }) {
      const speedupsByShape = {};
      for (const shape of [...TABLES, ...SHAPES])
        speedupsByShape[shape] = await runWithReplayServer(shape, (job) => compareInterfaces(compareCases, job));
      printSpeedups(speedupsByShape);
      const formatMean = (caseName) =>
        formatRatio(computeGeometricMean(TABLES.map((table) => speedupsByShape[table][caseName])));
      reportMetric('replayed tables: CSV, to 1.0.15', formatMean('ours CSV'), '10x');
      reportMetric('replayed tables: rows, to the fastest peer', formatMean('ours data'), '4x');
      const pairings = Object.entries(speedupsByShape).flatMap(([shape, speedups]) =>
        Object.entries(speedups).map(([caseName, speedup]) => ({ label: `${shape}: ${caseName}`, speedup })),
      );
      pairings.sort((a, b) => a.speedup - b.speedup);
      for (const { label, speedup } of pairings.slice(0, LISTED_PAIRING_COUNT))
        reportMetric(`${label}, to the fastest peer`, formatRatio(speedup), '2x');
    },
  },

  dates: {
    recordings: ['lineitem', 'events'],
    async run({ compareCases, reportMetric }) {
      for (const [name, dateColumns] of Object.entries({ lineitem: [10, 11, 12], events: [3, 4] })) {
        const caseNames = ['presto-client + Date', 'lento + Date', 'ours dates'];
        const rowMetrics = await runWithReplayServer(name, (job) =>
          compareCases(`${name}, replayed: rows with Dates`, caseNames, { ...job, dateColumns }),
        );
        reportMetric(
          `${name}: rows with Dates, to the fastest peer`,
          formatRatio(computeSpeedupOverPeers(rowMetrics, 'ours dates')),
          '2x',
        );
      }
    },
  },

  formats: {
    recordings: ['lineitem'],
    async run({ compareCases, reportMetric }) {
      const formatsByBaseline = {
        CSV: ['csv', 'excel'],
        '+ join': ['hive'],
        '+ JSON.stringify': ['jsonl'],
        '+ JSON.stringify + zlib': ['jsonl + gzip'],
        '+ apache-arrow': ['arrow'],
        '+ hyparquet-writer': ['parquet'],
      };
      await runWithReplayServer('lineitem', async (job) => {
        for (const [baselineSuffix, formats] of Object.entries(formatsByBaseline)) {
          const baselineCase = `1.0.15 ${baselineSuffix}`;
          const measuredCases = formats.map((format) => `ours ${format}`);
          const metrics = await compareCases(`lineitem, replayed: ${formats}`, [baselineCase, ...measuredCases], job);
          for (const name of measuredCases)
            reportMetric(
              `${name}, to ${baselineCase}`,
              formatRatio(computeSpeedup(metrics, baselineCase, name)),
              '2.5x',
            );
        }
      });
    },
  },
};

module.exports = { CSV_CASES, REPLAY_SUITES, runWithReplayServer };
