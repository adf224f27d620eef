// Installs conda-forge packages into the cache, with whichever conda tool is on PATH.
const { execFileSync, spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { CACHE } = require('./cache');

const CONDA_MISSING_MESSAGE = 'micromamba, mamba or conda must be on PATH to install the real servers';

function findCondaTool() {
  return ['micromamba', 'mamba', 'conda'].find((tool) => spawnSync(tool, ['--version']).status === 0);
}

/** Returns the prefix of the environment `name`, and installs `specs` there on first use. */
function installCondaEnvironment(name, ...specs) {
  const prefix = path.join(CACHE, name);
  const markerFile = path.join(prefix, '.installed');
  if (fs.existsSync(markerFile)) return prefix;
  const tool = findCondaTool();
  if (!tool) throw new Error(CONDA_MISSING_MESSAGE);
  console.error(`Installing ${specs.join(' ')} into ${prefix}`);
  fs.rmSync(prefix, { recursive: true, force: true });
  execFileSync(tool, ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...specs], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  fs.writeFileSync(markerFile, '');
  return prefix;
}

module.exports = { CONDA_MISSING_MESSAGE, installCondaEnvironment, findCondaTool };
