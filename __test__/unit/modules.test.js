// Node runs lib/ without a build, so a unit test can import any of its modules.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');

const LIB_DIRECTORY = path.join(__dirname, '../../lib');

test('each module of the library loads from its source', () => {
  // The command and the Kysely dialect import the built package.
  for (const file of fs.globSync('**/*.ts', { cwd: LIB_DIRECTORY, exclude: ['cli/**', 'kysely/**'] })) {
    assert.doesNotThrow(() => require(path.join(LIB_DIRECTORY, file)), file);
  }
  assert.equal(require('../../lib/index.ts').sql.render('SELECT ?', [true]), 'SELECT  TRUE ');
});
