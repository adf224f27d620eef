// The official clients in other languages. Each function installs one, and returns its program and first arguments.
const { execFileSync } = require('node:child_process');
const path = require('node:path');
const { CACHE } = require('../scripts/cache');
const { installJava } = require('../scripts/engines/distributions');
const { installJar } = require('../scripts/maven');

function installJavaClient(client) {
  const jars = [installJar('io.trino', 'trino-jdbc', '484'), installJar('io.trino', 'trino-cli', '476', 'executable')];
  return [installJava(25), '-cp', jars.join(path.delimiter), path.join(__dirname, 'JavaClients.java'), client];
}

function installGoClient() {
  const program = path.join(CACHE, 'go-client');
  execFileSync('go', ['build', '-o', program, '.'], { cwd: path.join(__dirname, 'go-client') });
  return [program];
}

const EXTERNAL_PEERS = {
  'Java JDBC': () => installJavaClient('jdbc'),
  'Java CLI': () => installJavaClient('cli'),
  'Go client': installGoClient,
};

module.exports = { EXTERNAL_PEERS };
