// Runs one benchmark case once in a new process. `node worker.js JSON` prints its metrics.
const fs = require('node:fs');
const { monitorEventLoopDelay } = require('node:perf_hooks');
const { getPeakMegabytes } = require('../__test__/support/memory');
const { BENCHMARK_CASES } = require('./cases');

const RESOLUTION_MS = 1;

/** Sums the CRC of each row, so that the checksum is independent of row order, which the engines do not guarantee. */
function createDigest() {
  const { crc32 } = require('node:zlib');
  const digest = { rowCount: 0, checksum: 0 };
  const addRow = (text) => {
    digest.rowCount++;
    digest.checksum = (digest.checksum + crc32(text)) % 2 ** 48;
  };
  return { digest, addRow };
}

/**
 * A JSON replacer for nested values. The order of a map's keys is unspecified, and only typed rows have field names,
 * so the items of each container are sorted.
 */
const sortNestedItems = (key, value) =>
  key && typeof value === 'object' && value
    ? Object.values(value).sort((a, b) => String(a).localeCompare(String(b)))
    : value;

async function computeRowChecksum(job) {
  const { digest, addRow } = createDigest();
  const onRow = (row) => addRow(JSON.stringify(Object.values(row), job.hasNestedValues ? sortNestedItems : undefined));
  await BENCHMARK_CASES[job.caseName]({ ...job, onRow })();
  return digest;
}

/** Arrow and Parquet files are decoded with pyarrow and compared by their rows. */
function computeFileChecksum(job) {
  const { digest, addRow } = createDigest();
  let bytes = fs.readFileSync(job.file);
  if (bytes.readUInt32LE() === 0xffffffff || bytes.toString('latin1', 0, 4) === 'PAR1') {
    const script = `
import sys, duckdb, pyarrow as pa, pyarrow.parquet as pq
written = pq.read_table(sys.argv[1]) if open(sys.argv[1], "rb").read(4) == b"PAR1" else pa.ipc.open_stream(sys.argv[1]).read_all()
print(*duckdb.sql("SELECT count(*), sum(hash(concat_ws('|', *COLUMNS(*)))) FROM written").fetchall()[0])`;
    const python = require('../scripts/python').installPython();
    const output = require('node:child_process').execFileSync(python, ['-c', script, job.file]);
    const [rowCount, checksum] = String(output).split(/\s/);
    return { rowCount: Number(rowCount), checksum };
  }
  if (bytes[0] === 0x1f) bytes = require('node:zlib').gunzipSync(bytes);
  // The `excel` format adds a byte-order mark, and an apostrophe before values that resemble formulas.
  const text = bytes[0] === 0xef ? bytes.toString('utf8', 3).replaceAll(`,"'`, ',"') : bytes.toString();
  for (const line of text.split(/\r?\n/).slice(0, -1)) addRow(line);
  return digest;
}

async function measureCase(job) {
  let rowCount = 0;
  const retainedRows = [];
  // Storing the row makes it escape, so that the JIT cannot optimize its allocation away.
  const retainRow = (row) => {
    retainedRows[rowCount++] = row;
  };
  const retainLastRow = (row) => {
    rowCount++;
    retainedRows[0] = row;
  };
  const onRow = job.retainsRows ? retainRow : retainLastRow;
  const loadStartMs = performance.now();
  const runQuery = BENCHMARK_CASES[job.caseName]({ ...job, onRow });
  const repeatCount = job.repeatCount ?? 1;
  for (let warmUpIndex = 1; warmUpIndex < repeatCount; warmUpIndex++) await runQuery();
  const delayHistogram = monitorEventLoopDelay({ resolution: RESOLUTION_MS });
  if (!job.includesLoadTime) delayHistogram.enable();
  const runStartMs = performance.now();
  const cpuBefore = process.cpuUsage();
  for (let runIndex = 0; runIndex < repeatCount; runIndex++) await runQuery();
  const ms = (performance.now() - (job.includesLoadTime ? loadStartMs : runStartMs)) / repeatCount;
  const { user, system } = process.cpuUsage(cpuBefore);
  return {
    ms,
    cpuMs: (user + system) / 1000 / repeatCount,
    delayMs: Math.max(0, delayHistogram.percentile(99) / 1e6 - RESOLUTION_MS),
    peakMegabytes: getPeakMegabytes(),
    rowCount: rowCount / (2 * repeatCount - 1) || undefined,
    fileBytes: fs.statSync(job.file, { throwIfNoEntry: false })?.size,
    ...(job.checksumsFile && fs.existsSync(job.file) && computeFileChecksum(job)),
  };
}

const job = JSON.parse(process.argv[2]);
const runJob = job.checksumsRows ? computeRowChecksum : measureCase;
runJob(job).then((result) => {
  fs.rmSync(job.file, { force: true });
  console.log(JSON.stringify(result));
  process.exit();
});
