// The platform packages in npm/.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { NapiCli } = require('@napi-rs/cli');
const { readDirectoryContents } = require('../support/export-helpers');
const { PACKAGE_ROOT, createTemporaryDirectory } = require('../support/helpers');

test('npm/ is what `napi create-npm-dirs` writes for package.json', async (t) => {
  const cwd = createTemporaryDirectory(t);
  fs.copyFileSync(path.join(PACKAGE_ROOT, 'package.json'), path.join(cwd, 'package.json'));
  await new NapiCli().createNpmDirs({ cwd });
  assert.deepEqual(readDirectoryContents(path.join(PACKAGE_ROOT, 'npm')), readDirectoryContents(path.join(cwd, 'npm')));
});
