// Compiles and runs the examples in the docs.
const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { Readable } = require('node:stream');
const { test } = require('node:test');
const { promisify } = require('node:util');
const { installPython } = require('../../scripts/python');
const { assertAtLeast, assertTextEqual } = require('../support/assertions');
const { CLI_PATH } = require('../support/command');
const { describeOnEachEngine, describeOnEngine } = require('../support/engines');
const { PACKAGE_ROOT, createTemporaryDirectory, runNode } = require('../support/helpers');
const { compileTypeScript, createLinkedProject } = require('../support/typescript');

const IMPORTS = `import fs from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { Client, PrestoError, sql } from 'presto-stream-client';
`;

const readPage = (page) => fs.readFileSync(path.join(PACKAGE_ROOT, page), 'utf8');
const findCodeBlocks = (text, language) =>
  [...text.matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, 'g'))].map(([, code]) => code);

/** Runs `code` as a module against the engine on `port`, and returns its standard output. */
async function runProgram(t, code, port) {
  const directory = createLinkedProject(t, [
    'trino-client',
    'presto-client',
    '@prestodb',
    '@trinodb',
    'apache-arrow',
    '@duckdb',
  ]);
  fs.writeFileSync(`${directory}/main.mjs`, code.replaceAll('localhost', '127.0.0.1').replaceAll('8080', port));
  const { status, stdout, stderr } = await runNode(['main.mjs'], { cwd: directory });
  assert.deepEqual([status, stderr], [0, '']);
  return stdout;
}

/** The package that each program imports, and the heading of its section. */
const TRINO_CLIENTS = { 'trino-client': 'trino-client', '@trinodb/trino-js-client': 'trino-client' };
const PRESTO_CLIENTS = { 'presto-client': 'presto-client', '@prestodb/presto-js-client': '@prestodb/presto-js-client' };

describeOnEachEngine('the migration page', ({ port, isTrino }) => {
  for (const [packageName, heading] of Object.entries(isTrino ? TRINO_CLIENTS : PRESTO_CLIENTS)) {
    test(`has two programs with the same rows for ${packageName}`, async (t) => {
      const section = readPage('docs/migrating.md')
        .split('\n## ')
        .find((text) => text.startsWith(heading))
        .replace(`from '${heading}'`, `from '${packageName}'`);
      const outputs = [];
      for (const code of findCodeBlocks(section, 'js'))
        outputs.push(await runProgram(t, code.replace('console.log(rows)', 'console.log(JSON.stringify(rows))'), port));
      assert.deepEqual([outputs.length, JSON.parse(outputs[0]).length], [2, 15_000]);
      assertTextEqual(outputs[1], outputs[0]);
    });
  }
});

describeOnEngine('presto', 'the recipes', ({ url, port }) => {
  const page = readPage('docs/recipes.md');

  test('each count all orders', async (t) => {
    const outputs = [];
    for (const code of findCodeBlocks(page, 'js')) outputs.push(await runProgram(t, code, port));
    assert.deepEqual(outputs, Array(3).fill('15000\n'));
  });

  test('pipe Arrow into DuckDB, which fails if the query fails', async (t) => {
    const runPipeline = (query) => {
      const script = '"$0" "$1" --url "$2/tpch/tiny" --format arrow "$3" | "$4" -c "$5"';
      const args = [process.execPath, CLI_PATH, url, query, installPython(), ...findCodeBlocks(page, 'python')];
      return promisify(execFile)('sh', ['-c', script, ...args], { cwd: createTemporaryDirectory(t) });
    };
    assert.equal((await runPipeline('SELECT * FROM orders')).stdout, '15000\n');
    await assert.rejects(runPipeline('SELECT *, 1 / (orderkey - 60000) ratio FROM orders'), { code: 1, stdout: '' });
  });
});

describeOnEngine('trino-476', "the docs' examples", ({ url, client }) => {
  test('compile, and run unless they require an external server', async (t) => {
    const directory = createLinkedProject(t);
    const pages = ['README.md', ...fs.readdirSync(path.join(PACKAGE_ROOT, 'docs')).map((name) => `docs/${name}`)];
    const examples = pages.flatMap((page) =>
      findCodeBlocks(readPage(page), 'ts').map((code, index) => {
        const name = `${path.basename(page, '.md')}-${index}`;
        const prelude = `${code.includes('import ') ? '' : IMPORTS}${code.includes('const client') ? '' : "const client = new Client('http://localhost:8080/tpch/tiny');\n"}`;
        fs.writeFileSync(
          path.join(directory, `${name}.mts`),
          (prelude + code).replaceAll('http://localhost:8080', url),
        );
        return { name, isRunnable: !/example\.com|gs:\/\/|s3:\/\//.test(code) };
      }),
    );
    assert.equal(
      await compileTypeScript(
        directory,
        examples.map(({ name }) => `${name}.mts`),
        '--module',
        'nodenext',
      ),
      '',
    );
    for (const catalog of ['hive', 'iceberg']) await client.query(`CREATE SCHEMA IF NOT EXISTS ${catalog}.shop`);
    await client.query('CREATE TABLE IF NOT EXISTS hive.shop.events (id bigint, note varchar)');
    const runnableExamples = examples.filter(({ isRunnable }) => isRunnable);
    assertAtLeast(runnableExamples.length, 12, 'runnable example count');
    const runExample = async ({ name }) => {
      const { status, stderr } = await runNode([path.join(directory, `${name}.mjs`)], {
        cwd: createTemporaryDirectory(t),
      });
      assert.deepEqual([name, status, stderr], [name, 0, '']);
    };
    await Readable.from(runnableExamples).forEach(runExample, { concurrency: 3 });
  });
});
