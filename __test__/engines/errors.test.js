// Invalid input produces exactly one error, which contains no secrets.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { describeOnEachEngine } = require('../support/engines');
const { captureSingleError } = require('../support/errors');

describeOnEachEngine('errors', ({ options }) => {
  test('a syntax error', async () => {
    const { code, message } = await captureSingleError(options, 'SELEC 1');
    assert.equal(code, 'SYNTAX_ERROR');
    assert.match(message, /line 1:1: mismatched input 'SELEC'/);
  });

  test('TLS to a plain HTTP port', async () =>
    assert.match((await captureSingleError({ ...options, ssl: true })).message, /set ssl: false/));
});
