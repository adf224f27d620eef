const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { getPeakMegabytes } = require('./memory');

const PACKAGE_ROOT = path.join(__dirname, '..', '..');
const WAIT_TIMEOUT_MS = 60_000;

/** Executes a statement and returns all items that it emits. */
async function readItems(client, options) {
  const items = [];
  for await (const item of await client.execute({ query: 'SELECT', ...options })) items.push(item);
  return items;
}

const readText = async (client, options) => (await readItems(client, options)).join('');
const readObjects = (client, options) => readItems(client, { objectMode: true, ...options });
const readNumbers = async (client, options) => (await readObjects(client, options)).map((row) => row.n);
const createRange = (count) => Array.from({ length: count }, (_, index) => index + 1);

/**
 * Reads a statement of this package or of 1.0.15 in flowing mode.
 * Returns its items and its events, with consecutive `data` events recorded as one.
 */
function observeStatement(statement) {
  const observed = { events: [], items: [] };
  for (const name of ['state', 'state_change']) statement.on(name, (state) => observed.events.push(`${name} ${state}`));
  for (const name of ['columns', 'success', 'end', 'error']) {
    statement.on(name, (value) => {
      observed.events.push(name);
      observed[name] = value;
    });
  }
  statement.on('data', (item) => {
    if (observed.events.at(-1) !== 'data') observed.events.push('data');
    observed.items.push(item);
  });
  return new Promise((resolve) => statement.on('end', () => resolve(observed)).on('error', () => resolve(observed)));
}

/** Returns the error with which `promise` rejects. */
function captureRejection(promise) {
  return promise.then(
    () => assert.fail('expected the promise to reject'),
    (error) => error,
  );
}

async function waitUntil(description, condition) {
  const deadline = Date.now() + WAIT_TIMEOUT_MS;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `timed out after ${WAIT_TIMEOUT_MS} ms waiting for: ${description}`);
    await sleep(20);
  }
}

function createTemporaryDirectory(t) {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'presto-stream-'));
  t.after(() => fs.rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Runs Node with `args`. The process must exit on its own. */
function runNode(args, { env, input = '', ...options } = {}) {
  return new Promise((resolve) => {
    const execOptions = {
      timeout: 5 * WAIT_TIMEOUT_MS,
      maxBuffer: 2 ** 28,
      env: { ...process.env, ...env },
      ...options,
    };
    const child = execFile(process.execPath, args, execOptions, (error, stdout, stderr) =>
      resolve({ status: error ? (error.signal ?? error.code) : 0, stdout, stderr }),
    );
    child.stdin.end(input);
  });
}

/**
 * Runs `main(packageExports, argument)` in a child process, and returns its result as `value`.
 * `main` can call `globalThis.getPeakMegabytes`.
 */
async function runInChildProcess(main, argument, { flags = [], ...options } = {}) {
  const call = `(${main})(require(${JSON.stringify(PACKAGE_ROOT)}), ${JSON.stringify(argument)})`;
  const script = `globalThis.getPeakMegabytes = ${getPeakMegabytes};
    Promise.resolve(${call}).then((value) => {
      if (value !== undefined) console.log(JSON.stringify(value));
    })`;
  const result = await runNode([...flags, '-e', script], options);
  return { ...result, value: result.stdout ? JSON.parse(result.stdout) : undefined };
}

/** A seeded random number generator (mulberry32). */
function createRng(seed) {
  const nextFloat = () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let bits = Math.imul(seed ^ (seed >>> 15), seed | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
  const nextInt = (limit) => Math.floor(nextFloat() * limit);
  return {
    nextFloat,
    nextInt,
    nextBoolean: (probability) => nextFloat() < probability,
    pick: (choices) => choices[nextInt(choices.length)],
    nextArray: (maxLength, createItem) =>
      Array.from({ length: nextInt(maxLength + 1) }, (_, index) => createItem(index)),
  };
}

const SPECIAL_STRINGS = [
  "'",
  '"',
  '\\',
  '?',
  '--',
  '/*',
  '*/',
  '\0',
  '\n',
  '\r',
  '\t',
  ',',
  ';',
  '😀',
  'é',
  '漢',
  '\u2028',
  '\x7f',
  '%',
  ' ',
  'abc',
  '0',
];
const generateSpecialText = (rng) => rng.nextArray(8, () => rng.pick(SPECIAL_STRINGS)).join('');

function generateDouble(rng) {
  const bits = new Float64Array(new Uint32Array([rng.nextInt(2 ** 32), rng.nextInt(2 ** 32)]).buffer)[0];
  const edgeValue = rng.pick([0, -0, 17, 1e7, 1e21, 1e-7, 5e-324, Number.MAX_VALUE, NaN, Infinity, -Infinity]);
  return rng.pick([bits, edgeValue, (rng.nextInt(2e7) - 1e7) / 100]);
}

module.exports = {
  PACKAGE_ROOT,
  generateDouble,
  readText,
  waitUntil,
  captureRejection,
  generateSpecialText,
  runInChildProcess,
  readItems,
  runNode,
  readNumbers,
  readObjects,
  observeStatement,
  createRng,
  sleep,
  createTemporaryDirectory,
  createRange,
};
