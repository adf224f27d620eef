// The child process of the statement life cycle test: applies random actions to statements, and prints each outcome.
const assert = require('node:assert/strict');
const { Client } = require('../..');
const { createRange, createRng, sleep } = require('./helpers');

const ACTIONS = {
  read: ({ statement }) => statement.read(),
  resume: ({ statement }) => statement.resume(),
  pause: ({ statement }) => statement.pause(),
  ready: ({ statement }) => statement.ready(),
  cancel: ({ statement }) => statement.cancel(),
  destroy: ({ statement }) => statement.destroy(),
  dispose: ({ statement }) => statement[Symbol.asyncDispose](),
  abort: ({ controller }) => controller.abort(),
  closeClient: ({ client }) => client.close(),
  closeRunner: ({ runner }) => runner.close(),
  throwInListener: ({ statement, rng }) =>
    statement.once(rng.pick(['state', 'state_change', 'columns', 'success']), () => {
      throw new Error('from a listener');
    }),
};
const NON_TERMINATING_ACTIONS = ['resume', 'pause', 'ready'];

async function runScenario(url, seed) {
  const rng = createRng(seed);
  const scenario = {
    seed,
    pages: rng.nextInt(12),
    rows: rng.pick([1, 40]),
    fault: rng.pick(['', '', '', 'engine', 'http']),
  };
  const kind = rng.pick(['SELECT', 'SELECT', 'INSERT', 'EXECUTE']);
  const actions = rng.nextArray(5, () =>
    rng.pick(rng.nextBoolean(0.5) ? NON_TERMINATING_ACTIONS : Object.keys(ACTIONS)),
  );
  const observed = { ...scenario, kind, actions, events: [], numbers: [], errors: [] };
  const createErrorRecorder = (event) => (error) => {
    observed.events.push(event);
    observed.errors.push({ code: error.code, message: error.message, mayHaveCommitted: error.mayHaveCommitted });
  };

  const client = new Client({ url, pollInterval: 1 });
  const controller = new AbortController();
  const runner = rng.nextBoolean(0.5) ? client : client.session();
  if (runner !== client && rng.nextBoolean(0.6)) await runner.query('START TRANSACTION');
  const timeout = rng.nextBoolean(0.2) ? 1 + rng.nextInt(40) : 0;
  if (rng.nextBoolean(0.1)) setTimeout(() => controller.abort(), rng.nextInt(4));
  const unparsableValue = rng.nextBoolean(0.15) && String(1 + rng.nextInt(100));
  const parsers = { bigint: (text) => (text === unparsableValue ? assert.fail('from a parser') : Number(text)) };
  const options = {
    query: `${kind} ${JSON.stringify(scenario)}`,
    objectMode: true,
    parsers,
    signal: controller.signal,
    timeout,
  };
  const statement = await runner.execute(options).catch(createErrorRecorder('rejected'));
  if (!statement) return observed;

  const closed = new Promise((resolve) => statement.on('close', resolve));
  for (const event of ['success', 'end', 'close']) statement.on(event, () => observed.events.push(event));
  statement
    .on('error', createErrorRecorder('error'))
    .on('data', (row) => observed.numbers.push(row.n))
    .pause();
  const pendingActions = [];
  for (const action of actions) {
    if (rng.nextBoolean(0.7)) await sleep(rng.nextInt(8));
    pendingActions.push(
      Promise.resolve(ACTIONS[action]({ statement, controller, client, runner, rng })).catch(() => {}),
    );
  }
  statement.resume();
  await Promise.all([closed, ...pendingActions]);
  return observed;
}

async function main(url, seedCount) {
  const runs = [];
  const pendingSeeds = createRange(Number(seedCount));
  const runWorker = async () => {
    while (pendingSeeds.length) {
      const seed = pendingSeeds.shift();
      const hangTimer = setTimeout(() => assert.fail(`seed ${seed} did not finish within 20000 ms`), 20_000);
      runs.push(await runScenario(url, seed));
      clearTimeout(hangTimer);
    }
  };
  await Promise.all(createRange(6).map(runWorker));
  // Process exit would cancel leaked queries and so hide them. Poll for them before exiting.
  let running;
  for (let attempt = 0; attempt < 100 && running?.length !== 0; attempt++) {
    await sleep(50);
    running = await (await fetch(`${url}/running`)).json();
  }
  console.log(JSON.stringify({ runs, running }));
}

void main(...process.argv.slice(2));
