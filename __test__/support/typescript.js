const fs = require('node:fs');
const path = require('node:path');
const { PACKAGE_ROOT, createTemporaryDirectory, runNode } = require('./helpers');

const TSC_PATH = path.join(PACKAGE_ROOT, 'node_modules/typescript/bin/tsc');

/** Creates a project directory in which `presto-stream-client` resolves to this checkout, and `packageNames` to its dependencies. */
function createLinkedProject(t, packageNames = ['kysely']) {
  const directory = createTemporaryDirectory(t);
  fs.mkdirSync(path.join(directory, 'node_modules'));
  fs.symlinkSync(PACKAGE_ROOT, path.join(directory, 'node_modules/presto-stream-client'), 'junction');
  for (const name of packageNames)
    fs.symlinkSync(
      path.join(PACKAGE_ROOT, 'node_modules', name),
      path.join(directory, 'node_modules', name),
      'junction',
    );
  return directory;
}

/** Runs `tsc --strict` in `directory`, and returns its diagnostics. */
async function compileTypeScript(directory, files, ...flags) {
  const typeFlags = ['--typeRoots', path.join(PACKAGE_ROOT, 'node_modules/@types'), '--types', 'node'];
  const options = [
    '--ignoreConfig',
    '--strict',
    '--target',
    'es2022',
    '--lib',
    'es2023,esnext.disposable',
    ...typeFlags,
    ...flags,
  ];
  const { status, stdout } = await runNode([TSC_PATH, ...options, ...files], {
    cwd: directory,
  });
  return status === 0 ? stdout : stdout || `tsc exited with status ${status}`;
}

module.exports = { TSC_PATH, compileTypeScript, createLinkedProject };
