// Builds the package, and runs all tests or the given files with the engines that they need.
// `--quick` runs only the tests that need no installed program. `--full` adds `deployments` and the full sizes.
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { parseArgs } = require('node:util');
const { buildPackage } = require('./build');
const { CONDA_MISSING_MESSAGE, findCondaTool } = require('./conda');
const { runWithEngines } = require('./engines');
const { DEFAULT_ENGINES } = require('./engines/profiles');
const { installMinio } = require('./engines/services');
const { installPython } = require('./python');
const { ROOT, runCommand } = require('./run');

const QUICK_DIRECTORIES = ['unit', 'scripted'];
const DEFAULT_DIRECTORIES = [...QUICK_DIRECTORIES, 'slow', 'engines'];
const FULL_DIRECTORIES = [...DEFAULT_DIRECTORIES, 'deployments'];
/** The engines on which `--full` also runs `engines`. */
const ADDITIONAL_ENGINES = ['trino-434', 'presto-0.287'];
const OPTIONS = {
  quick: { type: 'boolean' },
  full: { type: 'boolean' },
  installs: { type: 'boolean' },
  seeds: { type: 'string' },
  'no-build': { type: 'boolean' },
};

function listTestFiles(directory) {
  return fs.globSync(`__test__/${directory}/*.test.js`, { cwd: ROOT }).map((file) => path.join(ROOT, file));
}

function findEngineNames(file) {
  const calls = fs.readFileSync(file, 'utf8').matchAll(/\bdescribeOnEngine\(\s*'([\w.-]+)'/g);
  return [...new Set(calls.map(([, name]) => name))];
}

/** Runs `files` in one `node --test`, and sets the exit code if they fail. `isBuffered` delays the output to the end. */
async function runFiles(files, { concurrency = 1, env, isBuffered = false }) {
  if (!files.length) return;
  // The timeout only guards against a hang.
  const timeoutMinutes = env.FAULT_SEEDS || env.TEST_SLOW_INSTALLS ? 120 : 15;
  const flags = [`--test-concurrency=${concurrency}`, `--test-timeout=${timeoutMinutes * 60_000}`, '--test-force-exit'];
  const stdio = ['ignore', isBuffered ? 'pipe' : 'inherit', 'inherit'];
  const child = spawn(process.execPath, ['--test', '--test-reporter=spec', ...flags, ...files.sort()], {
    cwd: ROOT,
    env,
    stdio,
  });
  const [[status], output] = await Promise.all([once(child, 'exit'), child.stdout?.toArray()]);
  if (status !== 0) process.exitCode = 1;
  if (output) process.stdout.write(Buffer.concat(output));
}

/** An engine runs one file at a time, since some tests check all of its queries or files. */
async function runOnEngine(files, name, { env, isBuffered }) {
  if (!files.length) return;
  await runWithEngines([name], () => runFiles(files, { env: { ...env, TEST_ENGINE: name }, isBuffered }));
}

/** The first engine has about half of the tests, so everything else runs in parallel with it. */
async function runEnginesAndSlowFiles(engineFiles, [firstName, ...otherNames], slowFiles, env) {
  const runOthers = async () => {
    for (const name of otherNames) await runOnEngine(engineFiles, name, { env, isBuffered: true });
    await runFiles(slowFiles, { concurrency: 3, env, isBuffered: engineFiles.length > 0 });
  };
  await Promise.all([runOnEngine(engineFiles, firstName, { env }), runOthers()]);
}

function selectFiles(flags, positionals) {
  if (!positionals.length) {
    if (flags.quick) return QUICK_DIRECTORIES.flatMap(listTestFiles);
    return (flags.full ? FULL_DIRECTORIES : DEFAULT_DIRECTORIES).flatMap(listTestFiles);
  }
  const files = positionals.map((file) => path.resolve(file));
  const allFiles = FULL_DIRECTORIES.flatMap(listTestFiles);
  const unknownFile = files.find((file) => !allFiles.includes(file));
  if (unknownFile) throw new Error(`${unknownFile} is not a test file`);
  return files;
}

async function main() {
  const { values: flags, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  const files = selectFiles(flags, positionals);
  const filterFiles = (...directories) =>
    files.filter((file) => directories.includes(path.basename(path.dirname(file))));
  const needsConda = filterFiles(...QUICK_DIRECTORIES).length < files.length;
  const isCondaMissing = needsConda && !findCondaTool();
  if (isCondaMissing && process.env.CI === 'true') throw new Error(CONDA_MISSING_MESSAGE);

  if (!flags['no-build']) await buildPackage({ profile: flags.full ? 'release' : 'release-no-lto' });
  if (!positionals.length) runCommand('cargo', ['test', '--locked', '--quiet']);
  const env = {
    ...process.env,
    ...(flags.full && { TEST_TIER: 'full' }),
    ...(flags.seeds && { FAULT_SEEDS: flags.seeds }),
    ...(flags.installs && { TEST_SLOW_INSTALLS: 'true' }),
  };
  await runFiles(filterFiles(...QUICK_DIRECTORIES), { concurrency: 4, env });
  if (isCondaMissing) {
    await runFiles(filterFiles('slow'), { env });
    console.error(`\n*** THE SUITES THAT NEED REAL SERVERS DID NOT RUN: ${CONDA_MISSING_MESSAGE}. ***\n`);
    return;
  }
  if (needsConda) {
    // Test files run in parallel, and must not each install these.
    installPython();
    installMinio();
  }
  const engineNames = flags.full ? [...DEFAULT_ENGINES, ...ADDITIONAL_ENGINES] : DEFAULT_ENGINES;
  await runEnginesAndSlowFiles(filterFiles('engines'), engineNames, filterFiles('slow'), env);
  for (const file of filterFiles('deployments'))
    await runWithEngines(findEngineNames(file), () => runFiles([file], { env }));
}

main().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
