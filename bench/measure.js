// Runs benchmark cases, checks that their outputs match, and prints their metrics.
const { execFile, spawn } = require('node:child_process');
const { once } = require('node:events');
const os = require('node:os');
const path = require('node:path');
const { promisify } = require('node:util');
const { SERVER_LIMIT_CASE } = require('./cases');
const { EXTERNAL_PEERS } = require('./external-peers');

/** A peer that is slower than the fastest peer by more than this factor is not run again. */
const MAX_PEER_SLOWDOWN = 1.1;
/** A peer that takes longer than this is not run again, because its time has little variance. */
const LONG_RUN_MS = 3000;

const SINGLE_RUN = { verify: false, roundCount: 1 };

const isCurrentClient = (name) => name.startsWith('ours');
const isNodePeer = (name) => !isCurrentClient(name) && name !== SERVER_LIMIT_CASE && !EXTERNAL_PEERS[name];
const computeMedian = (values) => values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];
const computeGeometricMean = (values) =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
const OUTPUT_FILE = path.join(os.tmpdir(), `presto-stream-bench-${process.pid}`);
const captureJsonOutput = async (program, args) => JSON.parse((await promisify(execFile)(program, args)).stdout);

/** Runs `script` of this directory in a new process, and returns its JSON output. */
const runScript = (script, job) =>
  captureJsonOutput(process.execPath, [path.join(__dirname, script), JSON.stringify({ ...job, file: OUTPUT_FILE })]);

function runExternalPeer(caseName, { port, query, spooling }, roundCount) {
  const [program, ...args] = EXTERNAL_PEERS[caseName]();
  return captureJsonOutput(program, [...args, port, query, spooling, OUTPUT_FILE, roundCount].map(String));
}

async function runWithServer(kind, options, callback) {
  const server = spawn(process.execPath, [path.join(__dirname, 'servers.js'), kind, JSON.stringify(options)], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  try {
    return await callback(Number(await once(server.stdout, 'data')));
  } finally {
    server.kill();
  }
}

/** Throws unless all runs have the same nonzero row count and all computed checksums are equal. */
function assertOutputsMatch(outputs) {
  const getDistinctValues = (key) =>
    new Set(outputs.map((output) => output[key]).filter((value) => value !== undefined));
  const rowCounts = getDistinctValues('rowCount');
  if (rowCounts.size !== 1 || rowCounts.has(0) || getDistinctValues('checksum').size > 1) {
    throw new Error(`expected equal nonzero row counts and equal checksums, got ${JSON.stringify(outputs)}`);
  }
}

/**
 * Returns the median metrics of each case, and prints them with ratios to the first case. A file is checksummed after
 * its first timed run. Rows are checksummed in an untimed run of each of `verifiedCases`: by default, the cases of
 * this package and the first peer.
 */
async function compareCases(title, caseNames, job, { roundCount, only, verify, verifiedCases }) {
  const selectedCases = caseNames.filter((name) => !only || only.test(name));
  if (!selectedCases.length) return {};
  const runsByCase = new Map(selectedCases.map((name) => [name, []]));
  for (let round = 0; round < roundCount; round++) {
    const bestPeerMs = Math.min(
      ...selectedCases.filter(isNodePeer).flatMap((name) => runsByCase.get(name).map(({ ms }) => ms)),
    );
    for (const [caseName, caseRuns] of runsByCase) {
      if (EXTERNAL_PEERS[caseName]) {
        // One process runs all rounds, after a warm-up.
        if (round === 0) caseRuns.push(...(await runExternalPeer(caseName, job, Math.min(roundCount, 2))));
        continue;
      }
      const repeatLimitMs = Math.min(MAX_PEER_SLOWDOWN * Math.max(bestPeerMs, 200), LONG_RUN_MS);
      if (isNodePeer(caseName) && caseRuns[0]?.ms > repeatLimitMs) continue;
      caseRuns.push(await runScript('worker.js', { ...job, caseName, checksumsFile: verify && !round }));
    }
  }
  const outputs = [...runsByCase].flatMap(([caseName, caseRuns]) =>
    caseRuns.map(({ rowCount, checksum }) => ({ caseName, rowCount, checksum })),
  );
  if (verify && outputs.every(({ checksum }) => checksum === undefined)) {
    const defaultCases = [selectedCases.find(isNodePeer), ...selectedCases.filter(isCurrentClient)].filter(Boolean);
    for (const caseName of verifiedCases ?? defaultCases) {
      outputs.push({ caseName, ...(await runScript('worker.js', { ...job, caseName, checksumsRows: true })) });
    }
  }
  if (verify) assertOutputsMatch(outputs);
  const computeMedians = (caseRuns) =>
    Object.keys(caseRuns[0]).map((key) => [key, computeMedian(caseRuns.map((run) => run[key]))]);
  const metrics = Object.fromEntries(
    [...runsByCase].map(([name, caseRuns]) => [
      name,
      { ...Object.fromEntries(computeMedians(caseRuns)), runCount: caseRuns.length },
    ]),
  );
  printTable(title, metrics, metrics[selectedCases[0]].ms);
  return metrics;
}

function printTable(title, metrics, baseMs) {
  const printRow = (name, ...cells) =>
    console.log(`  ${name.padEnd(32)}${cells.map((cell) => String(cell ?? '').padStart(11)).join('')}`);
  const formatMs = (ms) => ms.toFixed(ms < 100 ? 2 : 0);
  console.log(`\n${title}`);
  printRow('', 'median ms', 'ratio', 'CPU ms', 'delay p99', 'peak MB', 'file MB', 'runs');
  for (const [name, { ms, cpuMs, delayMs, peakMegabytes, fileBytes, runCount }] of Object.entries(metrics)) {
    printRow(
      name,
      formatMs(ms),
      `${(baseMs / ms).toFixed(2)}x`,
      formatMs(cpuMs),
      delayMs?.toFixed(1),
      peakMegabytes?.toFixed(0),
      fileBytes && (fileBytes / 1e6).toFixed(1),
      runCount,
    );
  }
}

/** Returns the speedup of `measuredCase` over `baselineCase`. */
const computeSpeedup = (metrics, baselineCase, measuredCase) => metrics[baselineCase]?.ms / metrics[measuredCase]?.ms;
const computeSpeedupOverPeers = (metrics, measuredCase) =>
  Math.min(
    ...Object.keys(metrics)
      .filter(isNodePeer)
      .map((name) => computeSpeedup(metrics, name, measuredCase)),
  );
const formatMegabytes = (amount) => `${amount.toFixed(0)} MB`;
const formatRatio = (ratio) => `${ratio.toFixed(1)}x`;

module.exports = {
  SINGLE_RUN,
  captureJsonOutput,
  compareCases,
  computeMedian,
  computeSpeedup,
  computeGeometricMean,
  computeSpeedupOverPeers,
  isCurrentClient,
  runScript,
  formatMegabytes,
  formatRatio,
  runWithServer,
};
