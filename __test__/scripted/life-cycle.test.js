// Statements under random orders of reading, pausing, stopping and failing.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertIncludes } = require('../support/assertions');
const { NUMBER_COLUMNS, sendResponse, startHttpServer } = require('../support/coordinator');
const { createRange, runNode, sleep } = require('../support/helpers');

const SEED_COUNT = Number(process.env.FAULT_SEEDS ?? 600);
const TRANSACTION_HEADERS = {
  START: { 'X-Trino-Started-Transaction-Id': 'T1' },
  ROLLBACK: { 'X-Trino-Clear-Transaction-Id': 'true' },
};

/** Starts a mock engine that follows the JSON script in each statement's text and tracks each query's `state`. */
async function startMockEngine(t) {
  const queries = [];
  const server = await startHttpServer(t, async ({ method, url, body }, response) => {
    if (url === '/running')
      return sendResponse(response, 200, JSON.stringify(queries.filter(({ state }) => state === 'running')));
    const [kind, script] = body.split(/ (?={)| .*/);
    let id;
    let page;
    if (method === 'POST') {
      id = queries.length;
      page = 0;
      queries.push({ kind, pages: 0, ...JSON.parse(script || '{}') });
    } else {
      [id, page] = /(\d+)\/(\d+)/.exec(url).slice(1).map(Number);
    }
    const query = queries[id];
    const sendPage = (state, fields) =>
      sendResponse(
        response,
        200,
        JSON.stringify({ id: `q${id}`, stats: { state }, ...fields }),
        page ? TRANSACTION_HEADERS[query.kind] : {},
      );
    const nextUri = `${server.url}/v1/statement/${page ? 'executing' : 'queued'}/${id}/${page + 1}`;
    if (method === 'DELETE' && query.state !== 'finished') query.state = 'cancelled';
    if (method === 'POST') return sendPage('QUEUED', { nextUri });
    if (method !== 'GET') return sendResponse(response, 204);

    query.state ??= 'running';
    await sleep((query.seed + page) % 4 || 0);
    const isLast = page > query.pages;
    if (query.state === 'cancelled' || (isLast && query.fault === 'engine')) {
      query.state = query.state === 'cancelled' ? 'cancelled' : 'failed';
      return sendPage('FAILED', { error: { message: 'query failed', errorName: 'ENGINE' } });
    }
    if (isLast && query.fault === 'http') return sendResponse(response, 500);
    if (isLast) {
      query.state = 'finished';
      return sendPage('FINISHED', { columns: NUMBER_COLUMNS });
    }
    const updateCountFields = page === query.pages && { data: [[1]], updateCount: 1 };
    const resultFields =
      query.kind === 'INSERT'
        ? { updateType: 'INSERT', ...updateCountFields }
        : { data: createRange(query.rows).map((n) => [(page - 1) * query.rows + n]) };
    return sendPage('RUNNING', { nextUri, columns: NUMBER_COLUMNS, ...resultFields });
  });
  return { url: server.url, queries };
}

function assertRunInvariants({ kind, pages, rows, actions, events, numbers, errors }, query) {
  const outcome = events.join(' ');
  assert.match(outcome, /^(rejected|(success )?(end |error )?close)$/);
  assert.deepEqual(numbers, createRange(numbers.length));
  if (events.includes('success')) assert.equal(query.state, 'finished');
  if (outcome === 'success end close')
    assert.equal(numbers.length, kind === 'INSERT' ? Math.min(pages, 1) : pages * rows);
  if (outcome === 'end close') assertIncludes(actions, 'cancel');
  if (/^(success )?close/.test(outcome)) assert.match(actions.join(), /destroy|dispose/);
  for (const error of errors) {
    assert.notEqual(error.code, 'INTERNAL_ERROR');
    if (kind === 'SELECT' || error.code === 'ENGINE') assert.equal(error.mayHaveCommitted, undefined);
    else if (kind === 'INSERT' && query?.state === 'finished') assert.equal(error.mayHaveCommitted, true);
  }
}

test(`each of ${SEED_COUNT} seeded runs has one outcome and leaves nothing running, and the process exits`, async (t) => {
  const { url, queries } = await startMockEngine(t);
  const { status, stdout, stderr } = await runNode([
    '--no-warnings',
    require.resolve('../support/random-reader'),
    url,
    SEED_COUNT,
  ]);
  assert.deepEqual([status, stderr], [0, '']);
  const { runs, running } = JSON.parse(stdout);
  assert.deepEqual([runs.length, running], [SEED_COUNT, []]);
  for (const run of runs) {
    const query = queries.find(({ seed }) => seed === run.seed);
    try {
      assertRunInvariants(run, query);
    } catch (cause) {
      throw new Error(JSON.stringify({ ...run, numbers: run.numbers.length, query }), { cause });
    }
  }
  const outcomes = new Set(runs.map(({ events }) => events.join(' ')));
  for (const outcome of ['rejected', 'success end close', 'end close', 'error close', 'close'])
    assertIncludes([...outcomes], outcome);
});
