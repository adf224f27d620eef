// npm run bench -- [suite...] [--rounds N] [--only PATTERN] [--no-verify] [--no-build]
const fs = require('node:fs');
const os = require('node:os');
const { parseArgs } = require('node:util');
const { buildPackage } = require('../scripts/build');
const { runWithEngines } = require('../scripts/engines');
const { compareCases } = require('./measure');
const { getRecordingPath, recordPages } = require('./recordings');

async function main() {
  const booleanOption = { type: 'boolean' };
  const options = {
    rounds: { type: 'string', default: '3' },
    only: { type: 'string' },
    'no-verify': booleanOption,
    'no-build': booleanOption,
  };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  if (!values['no-build']) await buildPackage();
  // A suite calls `compareCases` for each table, and `reportMetric` for each metric that has a target.
  const suites = {
    ...require('./suites/replayed').REPLAY_SUITES,
    ...require('./suites/memory').MEMORY_SUITES,
    ...require('./suites/real').REAL_ENGINE_SUITES,
    ...require('./suites/insert').INSERT_SUITES,
    ...require('./suites/load').LOAD_SUITES,
  };
  const suiteNames = positionals.length ? positionals : Object.keys(suites);
  const unknownName = suiteNames.find((name) => !suites[name]);
  if (unknownName !== undefined)
    throw new Error(`unknown suite ${unknownName}; expected one of ${Object.keys(suites).join(', ')}`);

  const settings = {
    roundCount: Number(values.rounds),
    only: values.only && new RegExp(values.only),
    verify: !values['no-verify'],
  };
  const summary = [];
  const suiteContext = {
    compareCases: (title, caseNames, job, overrides) =>
      compareCases(title, caseNames, job, { ...settings, ...overrides }),
    reportMetric: (label, measured, target) =>
      summary.push(`  ${label.padEnd(70)}${measured.padStart(16)}${target.padStart(16)}`),
  };
  const missingRecordings = suiteNames
    .flatMap((name) => suites[name].recordings ?? [])
    .filter((name) => !fs.existsSync(getRecordingPath(name)));
  console.log(`Node ${process.version}, ${os.availableParallelism()} cores of ${os.cpus()[0].model}`);
  await runWithEngines(missingRecordings.length ? ['trino-benchmark'] : [], async (engines) => {
    for (const name of missingRecordings) await recordPages(name, engines['trino-benchmark']);
  });
  // An engine runs only during its own suites, because even an idle engine uses CPU time.
  for (const engine of new Set(suiteNames.map((name) => suites[name].engine))) {
    await runWithEngines(engine ? [engine] : [], async (engines) => {
      for (const suite of suiteNames.map((name) => suites[name]).filter((suite) => suite.engine === engine)) {
        await suite.run({ ...suiteContext, engine: engines[engine] });
      }
    });
  }
  console.log(`\n${'Summary'.padEnd(72)}${'measured'.padStart(16)}${'target'.padStart(16)}\n${summary.join('\n')}`);
  console.log(`\nThe benchmark took ${(process.uptime() / 60).toFixed(1)} minutes.`);
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
