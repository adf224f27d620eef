// Collects the licenses of the crates linked into the addon, and of the C libraries that they vendor.
const fs = require('node:fs');
const path = require('node:path');
const { captureOutput } = require('./run');

const LICENSES_FILE = 'THIRD-PARTY-LICENSES.txt';
const LICENSE_FILE_PATTERN = /^(licen[cs]e|copying|copyright|notice|unlicense)/i;
/** Cargo treats this crate as a build dependency, but it contains the OpenSSL source. */
const OPENSSL_SOURCE_CRATE = 'openssl-src';
/** The maximum directory depth of a C library's license file within its crate. */
const MAX_DEPTH = 3;

function findLicenseFiles(directory, depth = 0) {
  return fs.readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(directory, entry.name);
    if (entry.isDirectory()) return depth < MAX_DEPTH ? findLicenseFiles(file, depth + 1) : [];
    return LICENSE_FILE_PATTERN.test(entry.name) ? [file] : [];
  });
}

function listLinkedCrates(target) {
  const tree = captureOutput('cargo', [
    'tree',
    '--locked',
    '--edges=normal,no-proc-macro',
    '--prefix=none',
    `--target=${target}`,
  ]);
  const linkedCrates = new Set(tree.match(/^\S+ v\S+/gm));
  const { packages } = JSON.parse(
    captureOutput('cargo', ['metadata', '--locked', '--format-version=1', `--filter-platform=${target}`]),
  );
  return packages.filter(
    ({ name, version, source }) => source && (linkedCrates.has(`${name} v${version}`) || name === OPENSSL_SOURCE_CRATE),
  );
}

/** Returns a list of the crates linked for `targets`, followed by each distinct license text and the crates it covers. */
function collectLicenses(targets) {
  const crates = [...new Map(targets.flatMap(listLinkedCrates).map((crate) => [crate.id, crate])).values()];
  const crateNamesByText = new Map();
  for (const { name, manifest_path } of crates) {
    for (const file of findLicenseFiles(path.dirname(manifest_path))) {
      const text = fs.readFileSync(file, 'utf8').trim();
      crateNamesByText.set(text, (crateNamesByText.get(text) ?? new Set()).add(name));
    }
  }
  const crateLines = crates.map(({ name, version, license, authors }) =>
    [`${name} ${version}: ${license}`, ...authors].join('; '),
  );
  const licenseSections = [...crateNamesByText].map(
    ([text, names]) => `${'='.repeat(80)}\n${[...names].join(', ')}\n\n${text}\n`,
  );
  const heading = 'The addon of presto-stream-client contains these libraries.\n';
  return [heading, ...crateLines, '', ...licenseSections].join('\n');
}

module.exports = { LICENSES_FILE, collectLicenses };
