// Auxiliary services of an engine. Each is described by `{ program, args, env }`, and listens on loopback.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { installCondaEnvironment } = require('../conda');

const S3_CREDENTIALS = { accessKeyId: 'test-key', secretAccessKey: 'test-secret' };
const REALM = 'PRESTO.TEST';

/** Returns the path of the MinIO executable. */
function installMinio() {
  return path.join(installCondaEnvironment('minio', 'minio-server'), 'bin/minio');
}

/** Configures an S3 server in which each subdirectory of `directory` is a bucket. */
function configureMinio(directory, port) {
  return {
    program: installMinio(),
    args: ['server', directory, '--address', `127.0.0.1:${port}`],
    env: {
      MINIO_ROOT_USER: S3_CREDENTIALS.accessKeyId,
      MINIO_ROOT_PASSWORD: S3_CREDENTIALS.secretAccessKey,
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
    },
  };
}

/** Configures a Kerberos KDC. Writes `krb5.conf` to `directory`, and `<key>.keytab` for each entry of `principals`. */
function configureKdc(directory, port, principals) {
  fs.mkdirSync(directory, { recursive: true });
  const configFile = path.join(directory, 'krb5.conf');
  const address = `127.0.0.1:${port}`;
  const settings = [
    '[libdefaults]',
    `default_realm = ${REALM}`,
    'udp_preference_limit = 1',
    'rdns = false',
    'dns_lookup_kdc = false',
    'dns_lookup_realm = false',
    'dns_canonicalize_hostname = false',
    'qualify_shortname = ""',
    '[kdcdefaults]',
    `kdc_listen = ${address}`,
    `kdc_tcp_listen = ${address}`,
    '[realms]',
    `${REALM} = {`,
    `kdc = ${address}`,
    `database_name = ${directory}/principals`,
    `key_stash_file = ${directory}/stash`,
    '}',
  ];
  fs.writeFileSync(configFile, `${settings.join('\n')}\n`);
  const env = { KRB5_CONFIG: configFile, KRB5_KDC_PROFILE: configFile };
  const sbinDirectory = path.join(installCondaEnvironment('krb5', 'krb5'), 'sbin');
  const runProgram = (program, ...args) =>
    execFileSync(path.join(sbinDirectory, program), args, { env, stdio: 'pipe' });
  runProgram('kdb5_util', 'create', '-s', '-P', 'master password');
  for (const [name, principal] of Object.entries(principals)) {
    runProgram('kadmin.local', '-q', `addprinc -randkey ${principal}`);
    runProgram('kadmin.local', '-q', `ktadd -k ${directory}/${name}.keytab ${principal}`);
  }
  return { program: path.join(sbinDirectory, 'krb5kdc'), args: ['-n'], env };
}

/** Configures an OpenID provider that authenticates every request as `johndoe` without a prompt. */
function configureOpenIdProvider(port) {
  const script = `import('oauth2-mock-server').then(async ({ OAuth2Server }) => {
    const server = new OAuth2Server();
    await server.issuer.keys.generate('RS256');
    server.issuer.url = 'http://127.0.0.1:${port}';
    await server.start(${port}, '127.0.0.1');
  })`;
  return { program: process.execPath, args: ['-e', script], cwd: __dirname };
}

/** Returns a client for the MinIO server, or the gateway to it, on `port`. */
function createS3Client(port, settings) {
  const { S3Client } = require('@aws-sdk/client-s3');
  const endpoint = `http://127.0.0.1:${port}`;
  return new S3Client({
    endpoint,
    region: 'us-east-1',
    forcePathStyle: true,
    credentials: S3_CREDENTIALS,
    ...settings,
  });
}

module.exports = {
  S3_CREDENTIALS,
  createS3Client,
  installMinio,
  configureKdc,
  configureMinio,
  configureOpenIdProvider,
};
