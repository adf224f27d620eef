// Checks index.d.ts and the types of the native boundary with tsc.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { assertAtLeast } = require('../support/assertions');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { PACKAGE_ROOT, createTemporaryDirectory, readItems, runNode } = require('../support/helpers');
const { TSC_PATH, compileTypeScript, createLinkedProject } = require('../support/typescript');

for (const [module, resolution] of [
  ['node16', 'node16'],
  ['esnext', 'bundler'],
]) {
  test(`element types follow the options under ${resolution} resolution`, async (t) => {
    const directory = createLinkedProject(t);
    fs.copyFileSync(path.join(__dirname, '../types/usage.mts'), path.join(directory, 'usage.mts'));
    assert.equal(
      await compileTypeScript(
        directory,
        ['usage.mts'],
        '--noEmit',
        '--module',
        module,
        '--moduleResolution',
        resolution,
      ),
      '',
    );
  });
}

test('each overload of execute declares the type that the stream emits', async (t) => {
  const choices = {
    objectMode: [undefined, true, false],
    rowMode: [undefined, 'object', 'array'],
    format: [undefined, 'csv', 'parquet'],
    encoding: [undefined, 'utf8', null],
  };
  const combinations = Object.entries(choices).reduce(
    (partialCombinations, [name, values]) =>
      partialCombinations.flatMap((options) => values.map((value) => ({ ...options, [name]: value }))),
    [{ query: 'SELECT' }],
  );
  const getTypeName = (item) =>
    typeof item === 'string' ? 'string' : Buffer.isBuffer(item) ? 'Buffer' : Array.isArray(item) ? 'any[]' : 'Row';
  const server = await startMockCoordinator(t, createNumberPages(1));
  const checks = [];
  for (const objectMode of [false, true]) {
    for (const options of combinations) {
      const items = await readItems(server.createClient({ objectMode }), options).catch((error) =>
        assert.equal(error.code, 'INVALID_OPTION'),
      );
      const call = `await new Client({ objectMode: ${objectMode} }).execute(${JSON.stringify(options)})`;
      if (items) checks.push(`assertEmits<${getTypeName(items[0])}>()(${call}, true);`);
    }
  }
  assertAtLeast(checks.length, 51, 'combination count');
  const prelude = `import { Client, type Row, type Statement } from 'presto-stream-client';
    type IsEqual<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
    declare function assertEmits<Actual>(): <Declared>(statement: Statement<Declared>, isEqual: IsEqual<Actual, Declared>) => void;`;
  const directory = createLinkedProject(t);
  fs.writeFileSync(path.join(directory, 'overloads.mts'), [prelude, ...checks].join('\n'));
  assert.equal(await compileTypeScript(directory, ['overloads.mts'], '--noEmit', '--module', 'node16'), '');
});

test('tsc reports a native boundary field that is renamed in Rust or misspelled in lib/', async (t) => {
  const directory = createTemporaryDirectory(t);
  for (const name of ['lib', 'index.d.ts', 'kysely.d.ts', 'tsconfig.json', 'package.json']) {
    fs.cpSync(path.join(PACKAGE_ROOT, name), path.join(directory, name), { recursive: true });
  }
  fs.symlinkSync(path.join(PACKAGE_ROOT, 'node_modules'), path.join(directory, 'node_modules'), 'junction');
  const compileWithTypo = async (file, original, replacement) => {
    const text = fs.readFileSync(path.join(directory, file), 'utf8');
    fs.writeFileSync(path.join(directory, file), text.replace(original, replacement));
    const { stdout } = await runNode([TSC_PATH], { cwd: directory });
    fs.writeFileSync(path.join(directory, file), text);
    return stdout;
  };
  assert.match(await compileWithTypo('lib/options/tls.ts', ' crl:', ' clr:'), /^lib.options.tls.ts.*'clr'/);
  assert.match(await compileWithTypo('lib/native/types.ts', ' crl:', ' clr:'), /^lib.options.tls.ts.*'crl'/);
  assert.match(
    await compileWithTypo('lib/native/types.ts', 'updateCount:', 'updatecount:'),
    /^lib.cursor.*'updateCount'/,
  );
});
