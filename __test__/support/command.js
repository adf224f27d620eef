// Runs the presto-stream command.
const path = require('node:path');
const { bin } = require('../../package.json');
const { PACKAGE_ROOT, runNode } = require('./helpers');

const CLI_PATH = path.join(PACKAGE_ROOT, bin['presto-stream']);

const runCli = (url, args, options) =>
  runNode([CLI_PATH, ...args], { ...options, env: { PRESTO_URL: url, ...options?.env } });

module.exports = { CLI_PATH, runCli };
