// Defines suites on the real engines started by `npm test` or `npm run engines -- start`.
const assert = require('node:assert/strict');
const { describe } = require('node:test');
const { inspect } = require('node:util');
const { Client } = require('../..');
const { readEngineRecord } = require('../../scripts/engines');
const { DEFAULT_ENGINES, PROFILES } = require('../../scripts/engines/profiles');
const { waitUntil } = require('./helpers');
const { IS_FULL_TIER, selectSize } = require('./tier');

/** Set by scripts/test.js, which runs each file of `engines` once for each engine. */
const SELECTED_ENGINE = process.env.TEST_ENGINE;

/** Defines a suite that needs the engine `name`. If the engine is not running, skips the suite, or throws in CI. */
function describeOnEngine(name, title, defineSuite, settings) {
  assert.ok(name in PROFILES, `${name} is not a profile of scripts/engines/profiles.js`);
  if (SELECTED_ENGINE && name !== SELECTED_ENGINE) return;
  const engine = readEngineRecord(name);
  if (!engine && process.env.CI === 'true') throw new Error(`${name} is not running`);
  const variant = settings ? ` with ${inspect(settings)}` : '';
  describe(`${title} on ${name}${variant}`, { skip: !engine && `NOT RUN: ${name} is not running` }, () => {
    const options = {
      host: '127.0.0.1',
      port: engine.port,
      user: 'alice',
      catalog: 'tpch',
      schema: 'tiny',
      ...settings,
    };
    const client = new Client(options);
    const getQueryState = async (queryId) => (await client.status(queryId)).state;
    const waitUntilStopped = (queryId) =>
      waitUntil(`${queryId} is stopped`, async () => (await getQueryState(queryId)) === 'FAILED');
    // The full sizes run once for each product.
    const isPrimary = DEFAULT_ENGINES.includes(name) && !settings?.spooling;
    const selectEngineSize = (sizes) => (isPrimary ? selectSize(sizes) : sizes.reduced);
    defineSuite({
      ...engine,
      selectSize: selectEngineSize,
      options,
      client,
      getQueryState,
      waitUntilStopped,
      isTrino: name.startsWith('trino'),
    });
  });
}

/** Sets `spooling` explicitly, so that the fallback to the direct protocol cannot mask a spooling bug. */
function describeOnEachTrino(title, defineSuite, { includesSpooling = IS_FULL_TIER } = {}) {
  describeOnEngine('trino-476', title, defineSuite, { spooling: false });
  if (includesSpooling) describeOnEngine('trino-476', title, defineSuite, { spooling: true });
  if (IS_FULL_TIER) describeOnEngine('trino-434', title, defineSuite);
}

function describeOnEachEngine(title, defineSuite, options) {
  describeOnEngine('presto', title, defineSuite);
  describeOnEachTrino(title, defineSuite, options);
}

/** For the suites that depend on how rows are transferred. These also run with spooling in `npm test`. */
function describeOnEachProtocol(title, defineSuite) {
  describeOnEachEngine(title, defineSuite, { includesSpooling: true });
}

function describeOnEachPresto(title, defineSuite) {
  describeOnEngine('presto', title, defineSuite);
  if (IS_FULL_TIER) describeOnEngine('presto-0.287', title, defineSuite);
}

let nameCount = 0;
const createUniqueName = () => `t_${process.pid}_${Date.now()}_${++nameCount}`;

/** A query that would run for hours. */
const LONG_RUNNING_QUERY = 'SELECT * FROM tpch.sf1000.lineitem';

const countRows = async (client, table) => (await client.query(`SELECT count(*) n FROM ${table}`)).rows[0].n;

module.exports = {
  LONG_RUNNING_QUERY,
  countRows,
  describeOnEachEngine,
  describeOnEachPresto,
  describeOnEachProtocol,
  describeOnEachTrino,
  describeOnEngine,
  createUniqueName,
};
