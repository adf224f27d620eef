// index.d.ts and the package agree on their exports.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { PACKAGE_ROOT } = require('../support/helpers');

test('the package exports the values that index.d.ts declares', () => {
  const declared = fs
    .readFileSync(path.join(PACKAGE_ROOT, 'index.d.ts'), 'utf8')
    .matchAll(/^export (?:class|const) (\w+)/gm);
  assert.deepEqual(Object.keys(require('../..')).sort(), [...declared].map((match) => match[1]).sort());
});
