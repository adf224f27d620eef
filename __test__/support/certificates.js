const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { generateCertificates } = require('../../scripts/engines/certificates');

function loadCertificates(directory) {
  const readFile = (name) => fs.readFileSync(path.join(directory, name));
  const readKeyPair = (name) => ({ key: readFile(`${name}.key`), cert: readFile(`${name}.crt`) });
  return { directory, readFile, readKeyPair };
}

let cachedCertificates;

/** Returns the test certificates, which are generated once per process. */
function getCertificates() {
  if (!cachedCertificates) {
    cachedCertificates = loadCertificates(fs.mkdtempSync(path.join(os.tmpdir(), 'presto-stream-tls-')));
    generateCertificates(cachedCertificates.directory);
    process.on('exit', () => fs.rmSync(cachedCertificates.directory, { recursive: true }));
  }
  return cachedCertificates;
}

module.exports = { getCertificates, loadCertificates };
