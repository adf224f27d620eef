// Shared by the build, lint and test scripts.
const { execFileSync, spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const ROOT = path.join(__dirname, '..');

/** Runs `command` in the project root, and exits this process if the command fails. */
function runCommand(command, args, options) {
  const { status, error } = spawnSync(command, args, { cwd: ROOT, stdio: 'inherit', ...options });
  if (error) console.error(`failed to run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

function captureOutput(command, args) {
  return execFileSync(command, args, { cwd: ROOT, encoding: 'utf8', maxBuffer: 2 ** 28 });
}

/** Runs the executable `name` of the dev dependency `dependency`. */
function runTool(dependency, name, args) {
  const packageDirectory = path.join(ROOT, 'node_modules', dependency);
  const { bin } = JSON.parse(fs.readFileSync(path.join(packageDirectory, 'package.json'), 'utf8'));
  runCommand(process.execPath, [path.join(packageDirectory, bin[name] ?? bin), ...args]);
}

function installDependencies() {
  const installedStats = fs.statSync(path.join(ROOT, 'node_modules/.package-lock.json'), { throwIfNoEntry: false });
  const lockfileStats = fs.statSync(path.join(ROOT, 'package-lock.json'), { throwIfNoEntry: false });
  if (installedStats && installedStats.mtimeMs >= (lockfileStats?.mtimeMs ?? 0) - 5000) return;
  runCommand('npm', ['ci', '--ignore-scripts', '--include=dev'], { shell: process.platform === 'win32' });
}

module.exports = { ROOT, installDependencies, captureOutput, runCommand, runTool };
