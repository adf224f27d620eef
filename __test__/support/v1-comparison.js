// Compares the results of this package with those of 1.0.15.
const assert = require('node:assert/strict');
const v1 = require('presto-stream-client-v1');
const { Client } = require('../..');
const { observeStatement } = require('./helpers');

/** Compares CSV mode and object mode, and calls `checkResults(actual, expected)` for each. */
async function assertSameAsV1(options, query, checkResults = () => {}) {
  for (const objectMode of [false, true]) {
    const readResult = async (ClientClass) =>
      observeStatement(await new ClientClass({ ...options, pollInterval: 1 }).execute({ query, objectMode }));
    const expected = await readResult(v1.Client);
    const actual = await readResult(Client);
    assert.ifError(expected.error ?? actual.error);
    assert.equal(JSON.stringify(actual.columns), JSON.stringify(expected.columns));
    // Comparing JSON also checks the order of keys.
    const serializeItems = ({ items }) => (objectMode ? JSON.stringify(items) : items.join(''));
    assert.equal(serializeItems(actual), serializeItems(expected));
    if (objectMode) assert.deepEqual(actual.items, expected.items);
    checkResults(actual, expected);
  }
}

module.exports = { assertSameAsV1 };
