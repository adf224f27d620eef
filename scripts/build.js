// Builds the addon, its loader and the TypeScript layer into dist/. `--profile` names a Cargo profile.
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { parseArgs } = require('node:util');
const manifest = require('../package.json');
const { LICENSES_FILE, collectLicenses } = require('./licenses');
const { ROOT, installDependencies, captureOutput, runCommand } = require('./run');

const DIST = path.join(ROOT, 'dist');
const LIBRARIES = { win32: 'presto_stream_client.dll', darwin: 'libpresto_stream_client.dylib' };

function requireTools() {
  const requiredTools = {
    cargo: 'Rust (https://rustup.rs)',
    perl: 'Perl, which configures OpenSSL',
    ...(process.platform !== 'win32' && { make: 'make', cc: 'a C compiler' }),
  };
  const missingTools = Object.keys(requiredTools).filter((tool) => spawnSync(tool, ['--version']).error);
  if (!missingTools.length) return;
  const descriptions = missingTools.map((tool) => requiredTools[tool]).join(' and ');
  console.error(`Building presto-stream-client from source needs ${descriptions}.`);
  console.error('Install the missing build tools, or install the prebuilt package: npm install presto-stream-client');
  process.exit(1);
}

/** `napi build` would run `cargo build`, which does no LTO for a crate that is also an rlib. */
async function buildPackage({ profile = 'release', target } = {}) {
  requireTools();
  installDependencies();
  const triple = target ?? /^host: (\S+)/m.exec(captureOutput('rustc', ['-vV']))[1];
  const { platform, platformArchABI } = require('@napi-rs/cli').parseTriple(triple);
  const flags = ['--profile', profile, ...(target ? ['--target', target] : [])];
  runCommand('cargo', ['rustc', '--locked', '--lib', '--crate-type=cdylib', ...flags]);
  const profileDirectory = profile === 'dev' ? 'debug' : profile;
  const built = path.resolve(ROOT, process.env.CARGO_TARGET_DIR ?? 'target', target ?? '', profileDirectory);
  // Writing into a library that a running process has loaded would crash it.
  fs.rmSync(DIST, { recursive: true, force: true });
  await bundleLibrary(DIST);
  const library = path.join(built, LIBRARIES[platform] ?? 'libpresto_stream_client.so');
  fs.copyFileSync(library, path.join(DIST, `${manifest.napi.binaryName}.${platformArchABI}.node`));
  fs.writeFileSync(path.join(DIST, LICENSES_FILE), collectLicenses([triple]));
}

/** One file loads in a third of the time of thirty. `npm run lint` checks the types. */
async function bundleLibrary(outdir = DIST) {
  require('esbuild').buildSync({
    absWorkingDir: ROOT,
    entryPoints: { index: 'lib/index.ts', cli: 'lib/cli/main.ts', kysely: 'lib/kysely/index.ts' },
    outdir,
    bundle: true,
    platform: 'node',
    target: 'node26',
    packages: 'external',
    external: ['./binding.js'],
    // As in 1.0.15, the exports are plain properties, which tests can replace.
    footer: { js: 'module.exports = { ...module.exports };' },
  });
  await require('@napi-rs/cli').writeJsBinding({
    platform: true,
    jsBinding: 'binding.js',
    idents: ['Bridge', 'NativeClient', 'NativeLoader', 'getObjectKeys', 'parseType'],
    binaryName: manifest.napi.binaryName,
    packageName: manifest.name,
    version: manifest.version,
    outputDir: outdir,
  });
}

if (require.main === module) {
  void buildPackage(parseArgs({ options: { profile: { type: 'string' }, target: { type: 'string' } } }).values);
}

module.exports = { buildPackage, bundleLibrary };
