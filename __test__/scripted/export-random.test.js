// Exports into random directories. Afterwards each file is unchanged or belongs to one complete export.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { assertAtLeast, assertOneOf } = require('../support/assertions');
const { captureWarnings, readDirectoryContents } = require('../support/export-helpers');
const { createRange, createRng, createTemporaryDirectory } = require('../support/helpers');
const {
  predictFiles,
  generateLayout,
  predictFilesAfterFailure,
  createExporter,
  predictConcurrentResults,
} = require('../support/export-model');

const FS_METHODS = [
  'realpath',
  'lstat',
  'readdir',
  'readlink',
  'mkdir',
  'open',
  'writeFile',
  'link',
  'symlink',
  'rename',
  'rm',
];
const REQUIRES_SYMLINKS = { skip: process.platform === 'win32' };

/** Generates unrelated files and those of a previous export. Files, the root and a partition may be symlinks. */
function generateDirectory(t, seed) {
  const rng = createRng(seed);
  const { generatePlan, unrelatedFiles } = generateLayout(rng);
  const previousExport = generatePlan();
  const files = {
    ...unrelatedFiles,
    ...(rng.nextBoolean(0.7) && { ...previousExport.files, ...previousExport.schema }),
  };
  const symlinkNames = new Set(
    Object.keys(files).filter((name) => name.includes('p') && name !== 'p.csv' && rng.nextBoolean(0.25)),
  );
  const isRootSymlink = rng.nextBoolean(0.3);
  const isPartitionSymlink = rng.nextBoolean(0.3);
  const baseDirectory = createTemporaryDirectory(t);
  const root = `${baseDirectory}/${isRootSymlink ? 'link' : 'real'}`;
  const externalFile = `${baseDirectory}/outside`;
  const resetDirectory = () => {
    for (const name of fs.readdirSync(baseDirectory)) fs.rmSync(`${baseDirectory}/${name}`, { recursive: true });
    for (const name of ['real', 'partition']) fs.mkdirSync(`${baseDirectory}/${name}`);
    fs.writeFileSync(externalFile, 'unrelated');
    fs.symlinkSync('real', `${baseDirectory}/link`);
    if (isPartitionSymlink) fs.symlinkSync('../partition', `${root}/key=a`);
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(`${root}/${name}`), { recursive: true });
      if (symlinkNames.has(name)) fs.symlinkSync(externalFile, `${root}/${name}`);
      else fs.writeFileSync(`${root}/${name}`, text);
    }
    return readContents();
  };
  const readContents = () => {
    assert.equal(fs.readFileSync(externalFile, 'utf8'), 'unrelated');
    const { 'key=a': link, ...rootContents } = readDirectoryContents(root);
    assert.equal(link, isPartitionSymlink ? '-> ../partition' : undefined);
    return { ...rootContents, ...readDirectoryContents(`${baseDirectory}/partition`, 'key=a/') };
  };
  return { root, resetDirectory, readContents, generatePlan };
}

test('a failure injected into each file system call leaves a consistent directory', REQUIRES_SYMLINKS, async (t) => {
  const runExport = await createExporter(t);
  const warnings = captureWarnings(t);
  let remainingCallCount = Infinity;
  for (const name of FS_METHODS) {
    const originalMethod = fs.promises[name];
    const fault = Object.assign(new Error('injected'), { code: 'EIO' });
    fs.promises[name] = (...args) => (remainingCallCount-- === 0 ? Promise.reject(fault) : originalMethod(...args));
    t.after(() => (fs.promises[name] = originalMethod));
  }
  const outcomeCounts = { rejected: 0, failed: 0, succeeded: 0 };
  for (const seed of createRange(40)) {
    const { root, resetDirectory, readContents, generatePlan } = generateDirectory(t, seed);
    const plan = generatePlan();
    for (let faultIndex = 0, isFaultInjected = true; isFaultInjected; faultIndex++) {
      const initialContents = resetDirectory();
      remainingCallCount = faultIndex;
      warnings.length = 0;
      const error = await runExport(plan, root).then(
        () => undefined,
        (error) => error,
      );
      isFaultInjected = remainingCallCount < 0;
      remainingCallCount = Infinity;
      const actual = readContents();
      const label = `seed ${seed}, fault index ${faultIndex}: ${error}`;
      assert.deepEqual(actual, predictFilesAfterFailure(initialContents, plan, !error, warnings, actual), label);
      if (!isFaultInjected)
        assert.deepEqual(
          [error?.code, warnings],
          [predictFiles(initialContents, plan) ? undefined : 'EEXIST', []],
          label,
        );
      outcomeCounts[error ? (error.code === 'EEXIST' ? 'rejected' : 'failed') : 'succeeded']++;
    }
  }
  t.diagnostic(JSON.stringify(outcomeCounts));
  for (const [outcome, count] of Object.entries(outcomeCounts)) assertAtLeast(count, 6, `count of ${outcome} runs`);
});

test('two concurrent exports produce the result of a serial order', REQUIRES_SYMLINKS, async (t) => {
  const runExport = await createExporter(t);
  for (const seed of createRange(200)) {
    const { root, resetDirectory, readContents, generatePlan } = generateDirectory(t, seed);
    const initialContents = resetDirectory();
    const plans = [generatePlan(), generatePlan()];
    const succeeded = await Promise.all(
      plans.map((plan) =>
        runExport(plan, root).then(
          () => true,
          (error) => {
            assert.equal(error.code, 'EEXIST');
            return false;
          },
        ),
      ),
    );
    const actual = readContents();
    assertOneOf(
      actual,
      predictConcurrentResults(initialContents, plans, succeeded),
      `seed ${seed}: ${JSON.stringify({ before: initialContents, plans, succeeded })}`,
    );
  }
});
