// The protocol headers that are sent to each engine.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Client } = require('../..');
const { describeOnEachEngine } = require('../support/engines');
const { readNumbers } = require('../support/helpers');

const COUNT_STATEMENT = { query: 'SELECT count(*) n FROM nation' };

describeOnEachEngine('the dialect', ({ options, isTrino }) => {
  test('can be set with the engine option', async () => {
    assert.deepEqual(
      await readNumbers(new Client({ ...options, engine: isTrino ? 'trino' : 'presto' }), COUNT_STATEMENT),
      [25],
    );
    await assert.rejects(
      readNumbers(new Client({ ...options, engine: isTrino ? 'presto' : 'trino' }), COUNT_STATEMENT),
      /User must be/,
    );
  });

  test('headers leave space for a 6 kB clientInfo', async () => {
    assert.deepEqual(
      await readNumbers(new Client({ ...options, clientInfo: 'x'.repeat(6000) }), COUNT_STATEMENT),
      [25],
    );
  });
});
