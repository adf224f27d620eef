// Sets up a Kerberos user. The `kerberos` package is built in the cache, because as a dev dependency it would slow
// down every install from git.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { CACHE } = require('../../scripts/cache');
const { installCondaEnvironment } = require('../../scripts/conda');
const { createTemporaryDirectory } = require('./helpers');

const PACKAGE_SPEC = 'kerberos@8.0.0';

/** Returns the path of a `node_modules` directory that contains the package. */
function installPackage(krb5Prefix) {
  const installDirectory = path.join(CACHE, PACKAGE_SPEC);
  const modulesDirectory = path.join(installDirectory, 'node_modules');
  if (fs.existsSync(path.join(modulesDirectory, 'kerberos/build/Release/kerberos.node'))) return modulesDirectory;
  const nodePrefix = path.resolve(fs.realpathSync(process.execPath), '../..');
  const env = {
    ...process.env,
    CPATH: path.join(krb5Prefix, 'include'),
    npm_config_build_from_source: 'true',
    // Without this, node-gyp downloads the headers.
    ...(fs.existsSync(path.join(nodePrefix, 'include/node')) && { npm_config_nodedir: nodePrefix }),
  };
  execFileSync('npm', ['install', '--prefix', installDirectory, '--ignore-scripts=false', PACKAGE_SPEC], {
    env,
    stdio: 'pipe',
  });
  return modulesDirectory;
}

/** Returns the environment variables for `alice` in the realm whose files are in `realmDirectory`. */
function createKerberosUserEnv(t, realmDirectory, { hasTicket = true, hasPackage = true } = {}) {
  const krb5Prefix = installCondaEnvironment('krb5', 'krb5');
  const env = {
    KRB5_CONFIG: path.join(realmDirectory, 'krb5.conf'),
    KRB5CCNAME: path.join(createTemporaryDirectory(t), 'tickets'),
    NODE_PATH: hasPackage ? installPackage(krb5Prefix) : '',
    LD_LIBRARY_PATH: path.join(krb5Prefix, 'lib'),
  };
  if (hasTicket)
    execFileSync(path.join(krb5Prefix, 'bin/kinit'), ['-k', '-t', `${realmDirectory}/alice.keytab`, 'alice'], { env });
  return env;
}

module.exports = { createKerberosUserEnv };
