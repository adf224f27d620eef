// Runs the examples in the README of 1.0.15 against this package.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { PACKAGE_ROOT, createTemporaryDirectory, runNode } = require('./helpers');

function testReadmeOfV1(options) {
  test("the examples in 1.0.15's README run", async (t) => {
    const file = path.join(createTemporaryDirectory(t), 'file.csv');
    const readme = fs.readFileSync(path.join(PACKAGE_ROOT, 'node_modules/presto-stream-client-v1/README.md'), 'utf8');
    const [firstExample, secondExample] = [...readme.matchAll(/```js\r?\n([^]*?)```/g)].map((match) => match[1]);
    const script = (firstExample + secondExample)
      .replace("{user: 'myname'}", JSON.stringify(options))
      .replace('/path/to/file.csv', file)
      .replace(
        'usergroup FROM tblname WHERE ...',
        'name usergroup FROM tpch.tiny.region WHERE regionkey = 0 GROUP BY 2',
      )
      .replace('tblname WHERE ...', 'nation')
      .replace('await pipeline(statement,writeStream);', "$& console.log('piped');");
    const { status, stdout, stderr } = await runNode(['-e', script], { cwd: PACKAGE_ROOT });
    assert.equal(status, 0, stderr);
    assert.equal(fs.readFileSync(file, 'utf8'), '"cnt"\n25\n');
    for (const expectedLine of [
      /state changed to FINISHED for query \d+/,
      /{ cnt: 1, usergroup: 'AFRICA' }/,
      /^done$/m,
      /^piped$/m,
    ]) {
      assert.match(stdout, expectedLine);
    }
  });
}

module.exports = { testReadmeOfV1 };
