// Installs the packed package into an empty directory.
const assert = require('node:assert/strict');
const { execFile, spawn } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { promisify } = require('node:util');
const { parseTriple } = require('@napi-rs/cli');
const { nodeFileTrace } = require('@vercel/nft');
const { buildSync } = require('esbuild');
const { napi, version } = require('../../package.json');
const { findFreePort } = require('../../scripts/engines');
const { assertLessThan, assertTextEqual } = require('../support/assertions');
const { describeOnEngine } = require('../support/engines');
const { PACKAGE_ROOT, createTemporaryDirectory, runNode, waitUntil } = require('../support/helpers');
const { startMockRegistry } = require('../support/npm-registry');
const { compileTypeScript } = require('../support/typescript');

const PACKAGE_NAME = 'presto-stream-client';
const TARBALL = `${PACKAGE_NAME}-${version}.tgz`;
const isGlibc = Boolean(process.report.getReport().header.glibcVersionRuntime);
const PLATFORM = `${process.platform}-${process.arch}${{ linux: isGlibc ? '-gnu' : '-musl', win32: '-msvc' }[process.platform] ?? ''}`;

const PLATFORMS = napi.targets.map((target) => parseTriple(target).platformArchABI).sort();
const ADDON = path.join(PACKAGE_ROOT, 'dist', `${PACKAGE_NAME}.${PLATFORM}.node`);
const QUERY = 'SELECT count(*) n FROM tpch.tiny.nation';
// `npm run test:installs` enables these tests. They have large downloads, and the git install needs committed changes.
const SLOW_TEST_OPTIONS = { skip: !process.env.TEST_SLOW_INSTALLS && 'run npm run test:installs' };

const runProgramWithEnv = async (env, cwd, program, ...args) =>
  (await promisify(execFile)(program, args, { cwd, env: { ...process.env, ...env } })).stdout;
const runProgram = (...args) => runProgramWithEnv({}, ...args);

function createProject(t, files) {
  const directory = createTemporaryDirectory(t);
  for (const [name, text] of Object.entries({ 'package.json': '{}', ...files })) {
    fs.mkdirSync(path.dirname(path.join(directory, name)), { recursive: true });
    fs.writeFileSync(path.join(directory, name), text);
  }
  return directory;
}

async function installPackage(t, spec, env) {
  const directory = createProject(t);
  await runProgramWithEnv(env, directory, 'npm', 'install', '--prefer-offline', spec);
  return directory;
}

async function packTarball(t) {
  const outputDirectory = createTemporaryDirectory(t);
  await runProgram(PACKAGE_ROOT, 'npm', 'pack', '--ignore-scripts', '--pack-destination', outputDirectory);
  return path.join(outputDirectory, TARBALL);
}

/** Stages a release with a stub addon for each other platform, and no addon for `missingPlatform`. */
async function stageRelease(t, missingPlatform) {
  const addonDirectory = createTemporaryDirectory(t);
  const outputDirectory = createTemporaryDirectory(t);
  for (const platform of PLATFORMS.filter((platform) => platform !== missingPlatform)) {
    fs.writeFileSync(
      path.join(addonDirectory, `${PACKAGE_NAME}.${platform}.node`),
      platform === PLATFORM ? fs.readFileSync(ADDON) : 'other',
    );
  }
  await runProgram(
    PACKAGE_ROOT,
    process.execPath,
    'scripts/stage-release.js',
    addonDirectory,
    outputDirectory,
    'https://example.com/some/where',
  );
  return outputDirectory;
}

/** Publishes the release to a local registry. Returns the registry, whose `env` points a package manager to it. */
async function publishRelease(t) {
  const registry = await startMockRegistry(t);
  await runProgramWithEnv(registry.env, PACKAGE_ROOT, 'sh', 'scripts/publish.sh', await stageRelease(t));
  return registry;
}

/** Runs the program `name`, and returns the file that it writes. */
async function runCountProgram(directory, name) {
  const file = path.join(directory, 'count.csv');
  fs.rmSync(file, { force: true });
  await runProgram(directory, process.execPath, name);
  return fs.readFileSync(file, 'utf8');
}

describeOnEngine('presto', 'an install', ({ url }) => {
  async function assertKyselyWorks(directory) {
    fs.cpSync(path.join(PACKAGE_ROOT, 'node_modules/kysely'), path.join(directory, 'node_modules/kysely'), {
      recursive: true,
    });
    const source = `
      import { Kysely } from 'kysely';
      import { Client } from '${PACKAGE_NAME}';
      import { PrestoDialect } from '${PACKAGE_NAME}/kysely';
      const dialect = new PrestoDialect({ client: new Client('${url}/tpch/tiny') });
      const db = new Kysely<{ region: { regionkey: number; name: string } }>({ dialect });
      console.log((await db.selectFrom('region').select('name').where('regionkey', '=', 2).executeTakeFirstOrThrow()).name);`;
    fs.writeFileSync(path.join(directory, 'kysely.mts'), source);
    assert.equal(await compileTypeScript(directory, ['kysely.mts'], '--module', 'nodenext'), '');
    assert.equal(await runProgram(directory, process.execPath, 'kysely.mjs'), 'ASIA\n');
  }

  async function assertInstallWorks(directory) {
    const body = `
      import('node:stream/promises').then(async ({ pipeline }) => {
        const statement = await new Client('${url}').execute({ query: '${QUERY}' });
        await pipeline(statement, (await import('node:fs')).createWriteStream('count.csv'));
      });`;
    const imports = `import { Client } from '${PACKAGE_NAME}';`;
    const programs = {
      'required.cjs': `const { Client } = require('${PACKAGE_NAME}');`,
      'imported.mjs': imports,
      'typed.cts': imports,
    };
    for (const [name, prelude] of Object.entries(programs))
      fs.writeFileSync(path.join(directory, name), prelude + body);
    assert.equal(await compileTypeScript(directory, ['typed.cts'], '--module', 'node16'), '');
    for (const name of ['required.cjs', 'imported.mjs', 'typed.cjs']) {
      assert.equal(await runCountProgram(directory, name), '"n"\n25\n', name);
    }
    assert.equal(await runProgram(directory, 'npx', '--no', '--', 'presto-stream', '--url', url, QUERY), '"n"\n25\n');
    await assertKyselyWorks(directory);
  }

  test('of the tarball works', async (t) => assertInstallWorks(await installPackage(t, await packTarball(t))));

  test('of the published form', async (t) => {
    const { env, url: registryUrl } = await publishRelease(t);
    const directory = await installPackage(t, PACKAGE_NAME, env);
    const packageDirectory = path.join(directory, 'node_modules', PACKAGE_NAME);
    const handlerSource = `import { Client } from '${PACKAGE_NAME}'; export const handler = async () => (await new Client('${url}').query('${QUERY}')).rows;`;
    const buildBundle = (outdir, options) =>
      buildSync({
        stdin: { contents: handlerSource, resolveDir: directory },
        outfile: path.join(outdir, 'index.js'),
        bundle: true,
        platform: 'node',
        ...options,
      });
    const invokeHandler = (cwd) =>
      runNode(['-e', "require('./index.js').handler().then((rows) => console.log(rows[0].n))"], { cwd });

    await t.test('works without install scripts, and includes its licenses', async () => {
      await assertInstallWorks(directory);
      const { scripts, repository } = require(path.join(packageDirectory, 'package.json'));
      assert.deepEqual([scripts, repository.url], [undefined, 'git+https://example.com/some/where.git']);
      assert.deepEqual(
        fs.readdirSync(path.dirname(packageDirectory)).filter((name) => name.startsWith(PACKAGE_NAME)),
        [PACKAGE_NAME, `${PACKAGE_NAME}-${PLATFORM}`],
      );
      for (const licenseDirectory of [`${packageDirectory}/dist`, `${packageDirectory}-${PLATFORM}`]) {
        const licenses = fs.readFileSync(`${licenseDirectory}/THIRD-PARTY-LICENSES.txt`, 'utf8');
        for (const expectedNotice of [/^openssl-src \d/m, /For Zstandard software/, /Daan Leijen/, /^tokio \d/m])
          assert.match(licenses, expectedNotice);
      }
    });

    await t.test('runs from only the files that a tracer finds', async () => {
      const tracedDirectory = createTemporaryDirectory(t);
      const { fileList } = await nodeFileTrace([path.join(directory, 'required.cjs')], { base: directory });
      for (const file of fileList) fs.cpSync(path.join(directory, file), path.join(tracedDirectory, file));
      assert.equal(await runCountProgram(tracedDirectory, 'required.cjs'), '"n"\n25\n');
    });

    await t.test('runs as an esbuild bundle laid out for AWS Lambda', async () => {
      const buildDirectory = createTemporaryDirectory(t);
      buildBundle(buildDirectory, { external: [PACKAGE_NAME] });
      await runProgramWithEnv(
        env,
        directory,
        'npm',
        'install',
        '--prefer-offline',
        '--prefix',
        buildDirectory,
        PACKAGE_NAME,
      );
      assert.equal((await invokeHandler(buildDirectory)).stdout, '25\n');
    });

    await t.test('reports the most likely cause if the addon does not load', async () => {
      const buildDirectory = createTemporaryDirectory(t);
      buildBundle(buildDirectory, { external: [`${PACKAGE_NAME}-*`] });
      assert.match(
        (await invokeHandler(buildDirectory)).stderr,
        /could not load its addon. It seems to be inside a bundle/,
      );
      const captureLoadError = async (setupScript = '') =>
        (await runNode(['-e', `${setupScript}; new (require('${PACKAGE_NAME}').Client)('${url}')`], { cwd: directory }))
          .stderr;
      fs.writeFileSync(`${packageDirectory}-${PLATFORM}/${path.basename(ADDON)}`, 'damaged');
      assert.match(await captureLoadError(), /its addon. The file exists, but the operating system failed to load it/);
      fs.rmSync(`${packageDirectory}-${PLATFORM}`, { recursive: true });
      assert.match(
        await captureLoadError(),
        new RegExp(`its addon. The package ${PACKAGE_NAME}-${PLATFORM} is missing`),
      );
      if (isGlibc)
        assert.match(
          await captureLoadError('process.report.getReport = () => ({ header: {} })'),
          /-musl is missing, which Alpine/,
        );
    });

    await t.test('works with pnpm and Yarn', SLOW_TEST_OPTIONS, async () => {
      const mainScript = `${handlerSource} console.log((await handler())[0].n);`;
      const modernYarnEnv = {
        YARN_NPM_REGISTRY_SERVER: registryUrl,
        YARN_UNSAFE_HTTP_WHITELIST: '127.0.0.1',
        YARN_ENABLE_TELEMETRY: '0',
        YARN_GLOBAL_FOLDER: createTemporaryDirectory(t),
        YARN_NPM_MINIMAL_AGE_GATE: '0',
      };
      const managers = [
        ['pnpm@10', 'pnpm', {}],
        ['yarn@1', 'yarn', { YARN_REGISTRY: registryUrl }],
        ['@yarnpkg/cli-dist@4', 'yarn', modernYarnEnv],
      ];
      for (const [manager, command, managerEnv] of managers) {
        const projectDirectory = createProject(t, { 'main.mjs': mainScript });
        const toolDirectory = await installPackage(t, manager);
        const program = path.join(toolDirectory, 'node_modules/.bin', command);
        const runPackageManager = (...args) =>
          runProgramWithEnv({ ...env, ...managerEnv }, projectDirectory, program, ...args);
        await runPackageManager('add', PACKAGE_NAME);
        assert.match(
          await runPackageManager(...(command === 'pnpm' ? ['exec'] : []), 'node', 'main.mjs'),
          /^25$/m,
          manager,
        );
      }
    });

    await t.test('runs from the standalone output of Next.js', SLOW_TEST_OPTIONS, async (t) => {
      const appDirectory = createProject(t, {
        'next.config.js': `module.exports = { output: 'standalone', serverExternalPackages: ['${PACKAGE_NAME}'] };`,
        'app/count/route.js': `${handlerSource.replace('export ', '')} export const GET = async () => Response.json(await handler());`,
      });
      const nextEnv = { ...env, NEXT_TELEMETRY_DISABLED: '1' };
      await runProgramWithEnv(nextEnv, appDirectory, 'npm', 'install', PACKAGE_NAME, 'next', 'react', 'react-dom');
      await runProgramWithEnv(nextEnv, appDirectory, 'npx', '--no', 'next', 'build');
      const deployDirectory = createTemporaryDirectory(t);
      const PORT = await findFreePort();
      fs.cpSync(path.join(appDirectory, '.next/standalone'), deployDirectory, {
        recursive: true,
        verbatimSymlinks: true,
      });
      fs.rmSync(appDirectory, { recursive: true });
      const server = spawn(process.execPath, ['server.js'], {
        cwd: deployDirectory,
        env: { ...process.env, ...nextEnv, PORT, HOSTNAME: '127.0.0.1' },
      });
      t.after(() => server.kill());
      const fetchCount = () => fetch(`http://127.0.0.1:${PORT}/count`);
      await waitUntil('Next.js listens', () => fetchCount().catch(() => false));
      assert.deepEqual(await (await fetchCount()).json(), [{ n: 25 }]);
    });
  });

  test('from a git URL builds the addon', SLOW_TEST_OPTIONS, async (t) =>
    assertInstallWorks(await installPackage(t, `git+file://${PACKAGE_ROOT}`)),
  );
});

test('a release fails if an addon is missing', (t) =>
  assert.rejects(stageRelease(t, 'darwin-x64'), /Missing artifacts.*x86_64-apple-darwin/));

test('an interrupted publish can be rerun', async (t) => {
  const registry = await startMockRegistry(t, { failAfterCount: 3 });
  const releaseDirectory = await stageRelease(t);
  const runPublishScript = () =>
    runProgramWithEnv(registry.env, PACKAGE_ROOT, 'sh', 'scripts/publish.sh', releaseDirectory);
  await assert.rejects(runPublishScript());
  assert.equal(registry.listPackageNames().length, 3);
  await runPublishScript();
  await runPublishScript();
  assert.deepEqual(
    registry.listPackageNames().slice(0, -1).sort(),
    PLATFORMS.map((platform) => `${PACKAGE_NAME}-${platform}`),
  );
  assert.equal(registry.listPackageNames().at(-1), PACKAGE_NAME);
  // npm generates provenance for a new package only if it is published with public access.
  for (const name of registry.listPackageNames()) assert.equal(registry.packages.get(name).access, 'public', name);
});

test('npm install does not change the lock file', async (t) => {
  const readProjectFile = (directory, name) => fs.readFileSync(path.join(directory, name), 'utf8');
  const projectDirectory = createProject(
    t,
    Object.fromEntries(
      ['package.json', 'package-lock.json', '.npmrc'].map((name) => [name, readProjectFile(PACKAGE_ROOT, name)]),
    ),
  );
  await runProgram(projectDirectory, 'npm', 'install', '--package-lock-only', '--ignore-scripts', '--prefer-offline');
  assertTextEqual(
    readProjectFile(projectDirectory, 'package-lock.json'),
    readProjectFile(PACKAGE_ROOT, 'package-lock.json'),
  );
});

test('publint and arethetypeswrong report no problems', async (t) => {
  const tarball = await packTarball(t);
  assert.match(
    await runProgram(PACKAGE_ROOT, 'npx', '--no', '--', 'publint', 'run', '--strict', '--level', 'warning', tarball),
    /All good/,
  );
  assert.match(
    await runProgram(PACKAGE_ROOT, 'npx', '--no', '--', 'attw', '--no-definitely-typed', tarball),
    /No problems found/,
  );
});

test('the addon is under 20 MB', () => assertLessThan(fs.statSync(ADDON).size, 20e6, 'addon size in bytes'));

test('a build without Rust reports the missing toolchain', async (t) => {
  const { status, stderr } = await runNode(['scripts/build.js'], {
    cwd: PACKAGE_ROOT,
    env: { PATH: createTemporaryDirectory(t) },
  });
  assert.equal(status, 1);
  assert.match(stderr, /needs Rust/);
});
