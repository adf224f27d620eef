// The engine process is killed while it sends a result.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Client } = require('../..');
const engines = require('../../scripts/engines');
const { PROFILES, createSpoolingProfile } = require('../../scripts/engines/profiles');
const { LONG_RUNNING_QUERY } = require('../support/engines');
const { captureRejection, observeStatement } = require('../support/helpers');

const CASES = [
  ['PrestoDB', PROFILES.presto, {}],
  ['Trino', createSpoolingProfile('STORAGE'), { spooling: false }],
  ['Trino with spooling', createSpoolingProfile('STORAGE'), { spooling: true }],
];

for (const [title, profile, options] of CASES) {
  test(`when ${title} is killed mid-result, the statement emits one error and no end`, async () => {
    const engine = await engines.startEngine('killed', profile);
    let statement;
    try {
      statement = await new Client({ url: engine.url, retryTimeout: 1000, ...options }).execute(LONG_RUNNING_QUERY);
      await statement.ready();
    } finally {
      engines.stopEngine(engine);
    }
    const { events, error } = await observeStatement(statement);
    await captureRejection(statement.toArray());
    assert.match(error.code, /^ECONN/);
    // Any number of pages may arrive before the engine is killed.
    assert.match(events.filter((event) => !event.startsWith('state')).join(), /^(data,)+error$/);
  });
}
