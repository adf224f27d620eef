// Measures the peak memory usage, and whether the memory is returned to the OS.
const { SINGLE_RUN, formatMegabytes, runScript, runWithServer } = require('../measure');
const { runWithReplayServer } = require('./replayed');

const MEMORY_SUITES = {
  memory: {
    recordings: ['lineitem'],
    async run({ compareCases, reportMetric }) {
      const caseNames = ['ours CSV', 'ours data', 'ours parquet'];
      const measureJob = (job) => compareCases('10 million rows of lineitem, replayed', caseNames, job, SINGLE_RUN);
      const metricsByCase = await runWithReplayServer('lineitem', measureJob, { repeatCount: 10 });
      for (const [name, metrics] of Object.entries(metricsByCase)) {
        const measured = `${formatMegabytes(metrics.peakMegabytes)}, ${metrics.delayMs.toFixed(1)} ms`;
        reportMetric(
          `${name}, 10 million rows: peak RSS, delay`,
          measured,
          `${/parquet/.test(name) ? 300 : 150} MB, 5 ms`,
        );
      }
      const wideMetrics = await runWithServer('serveWideTable', { columnCount: 10_000, rowCount: 300 }, (port) =>
        compareCases('10,000 columns by 300 rows', ['ours parquet'], { port, query: 'wide' }, SINGLE_RUN),
      );
      reportMetric(
        'Parquet of 10,000 columns: peak RSS',
        formatMegabytes(wideMetrics['ours parquet']?.peakMegabytes ?? NaN),
        '250 MB',
      );
    },
  },

  readers: {
    recordings: ['lineitem'],
    async run({ reportMetric }) {
      for (const { readerCount, pageBytes, readsStrings, runCount } of [
        { readerCount: 100, pageBytes: 1e6, readsStrings: false, runCount: 5 },
        { readerCount: 100, pageBytes: 1e6, readsStrings: true, runCount: 5 },
        { readerCount: 30, pageBytes: 3.5e6, readsStrings: true, runCount: 1 },
      ]) {
        const runs = [];
        await runWithServer('repeatPage', { name: 'lineitem', pageBytes, pageCount: 12 }, async (port) => {
          while (runs.length < runCount)
            runs.push(await runScript('paused-readers.js', { port, readerCount, readsStrings }));
        });
        const formatHighest = (key) => formatMegabytes(Math.max(...runs.map((run) => run[key])));
        const measured = `${formatHighest('peakMegabytes')}, ${formatHighest('finalMegabytes')}`;
        reportMetric(
          `${readerCount} paused readers of ${pageBytes / 1e6} MB pages as ${readsStrings ? 'strings' : 'bytes'}: peak RSS, 10 s after`,
          measured,
          '450 MB, 150 MB',
        );
      }
    },
  },
};

module.exports = { MEMORY_SUITES };
