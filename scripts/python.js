// Installs Python into the cache, with the packages that tests use as reference readers and servers.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { installCondaEnvironment } = require('./conda');

const PYTHON_VERSION = '3.15';
const PACKAGES = ['duckdb>=2', 'pyarrow>=27', 'pytz', 'trino>=0.341', 'gcp-storage-emulator>=2026'];

function installPython(extraPackages = []) {
  const prefix = installCondaEnvironment(`python-${PYTHON_VERSION}`, `python=${PYTHON_VERSION}`, 'pip');
  const program = path.join(prefix, 'bin/python');
  const markerFile = path.join(prefix, '.packages');
  const installedPackages = fs.existsSync(markerFile) ? fs.readFileSync(markerFile, 'utf8').split(',') : [];
  const missingPackages = [...PACKAGES, ...extraPackages].filter((name) => !installedPackages.includes(name));
  if (missingPackages.length) {
    execFileSync(program, ['-m', 'pip', 'install', '--quiet', '--root-user-action=ignore', ...missingPackages], {
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    fs.writeFileSync(markerFile, [...installedPackages, ...missingPackages].join());
  }
  return program;
}

module.exports = { installPython };
