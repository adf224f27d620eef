// node scripts/stage-release.js ADDONS OUT [REPOSITORY]
// Stages the packages to publish in OUT: the main package without addon and scripts, and under npm/ a package for each
// platform. ADDONS must contain the addon of every platform. This script publishes nothing.
const fs = require('node:fs');
const path = require('node:path');
const { NapiCli } = require('@napi-rs/cli');
const manifest = require('../package.json');
const { bundleLibrary } = require('./build');
const { LICENSES_FILE, collectLicenses } = require('./licenses');
const { ROOT } = require('./run');

const writeManifest = (directory, content) =>
  fs.writeFileSync(path.join(directory, 'package.json'), `${JSON.stringify(content, null, 2)}\n`);

async function stageRelease(addonsDirectory, outputDirectory, repositoryUrl) {
  for (const name of [...manifest.files.filter((name) => name !== 'dist'), 'npm', 'README.md', 'LICENSE']) {
    fs.cpSync(path.join(ROOT, name), path.join(outputDirectory, name), { recursive: true });
  }
  await bundleLibrary(path.join(outputDirectory, 'dist'));
  const licenses = collectLicenses(manifest.napi.targets);
  fs.writeFileSync(path.join(outputDirectory, 'dist', LICENSES_FILE), licenses);
  const repository = repositoryUrl && { type: 'git', url: `git+${repositoryUrl}.git` };
  writeManifest(outputDirectory, { ...manifest, repository, scripts: undefined, devDependencies: undefined });

  const napi = new NapiCli();
  await napi.artifacts({ cwd: outputDirectory, outputDir: addonsDirectory });
  for (const platform of fs.readdirSync(path.join(outputDirectory, 'npm'))) {
    const directory = path.join(outputDirectory, 'npm', platform);
    const platformManifest = require(path.join(directory, 'package.json'));
    writeManifest(directory, { ...platformManifest, repository, files: [...platformManifest.files, LICENSES_FILE] });
    fs.writeFileSync(path.join(directory, LICENSES_FILE), licenses);
    fs.copyFileSync(path.join(ROOT, 'LICENSE'), path.join(directory, 'LICENSE'));
  }
  // Adds the platform packages as optional dependencies. A lock file cannot list them before they are published.
  await napi.prePublish({ cwd: outputDirectory, tagStyle: 'npm', ghRelease: false, skipOptionalPublish: true });
}

const [addonsDirectory, outputDirectory, repositoryUrl] = process.argv.slice(2);
void stageRelease(path.resolve(addonsDirectory), path.resolve(outputDirectory), repositoryUrl);
