// Generates test keys and certificates with the openssl command, for the secure engines and the TLS tests.
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const PASSPHRASE = 'open sesame';
const LOOPBACK_NAMES = 'subjectAltName=DNS:localhost,DNS:coordinator.test,IP:127.0.0.1';

function generateCertificates(directory) {
  fs.mkdirSync(directory, { recursive: true });
  const runOpenssl = (commandLine, ...extraArgs) =>
    execFileSync('openssl', [...commandLine.split(' '), ...extraArgs], { cwd: directory, stdio: 'pipe' });
  const writeFile = (name, text) => fs.writeFileSync(path.join(directory, name), text);
  const buildNewKeyArgs = (name, commonName) => `-newkey rsa:2048 -nodes -keyout ${name}.key -subj /CN=${commonName}`;
  const createSelfSignedCertificate = (name, commonName, ...extraArgs) =>
    runOpenssl(`req -x509 -days 3650 ${buildNewKeyArgs(name, commonName)} -out ${name}.crt`, ...extraArgs);
  const issueCertificate = (name, commonName, { extensions, issuer = 'ca' } = {}) => {
    runOpenssl(`req -new ${buildNewKeyArgs(name, commonName)} -out ${name}.csr`);
    if (extensions) writeFile(`${name}.ext`, extensions);
    runOpenssl(
      `x509 -req -in ${name}.csr -CA ${issuer}.crt -CAkey ${issuer}.key -CAcreateserial -days 3650 -out ${name}.crt`,
      ...(extensions ? ['-extfile', `${name}.ext`] : []),
    );
  };

  createSelfSignedCertificate('ca', 'test-ca');
  createSelfSignedCertificate('self-signed', 'localhost', '-addext', LOOPBACK_NAMES);
  issueCertificate('server', 'localhost', { extensions: LOOPBACK_NAMES });
  issueCertificate('other-name', 'coordinator.test', { extensions: 'subjectAltName=DNS:coordinator.test' });
  issueCertificate('common-name-only', 'localhost');
  issueCertificate('expired', 'localhost', { extensions: LOOPBACK_NAMES });
  issueCertificate('intermediate', 'test-intermediate', { extensions: 'basicConstraints=CA:TRUE' });
  issueCertificate('chained', 'localhost', { extensions: LOOPBACK_NAMES, issuer: 'intermediate' });
  fs.appendFileSync(path.join(directory, 'chained.crt'), fs.readFileSync(path.join(directory, 'intermediate.crt')));
  issueCertificate('revoked', 'localhost', { extensions: LOOPBACK_NAMES });
  issueCertificate('client', 'alice');
  runOpenssl('pkcs8 -topk8 -in client.key -out client-encrypted.key -passout', `pass:${PASSPHRASE}`);
  runOpenssl('pkcs12 -export -in client.crt -inkey client.key -out client.pfx -passout', `pass:${PASSPHRASE}`);

  writeFile('index.txt', '');
  writeFile('serial', '01\n');
  const caSettings = [
    'database=index.txt',
    'serial=serial',
    'default_md=sha256',
    'default_crl_days=3650',
    'policy=any',
    'unique_subject=no',
  ];
  writeFile(
    'ca.cnf',
    ['[ca]', 'default_ca=test', '[test]', ...caSettings, '[any]', 'commonName=supplied', ''].join('\n'),
  );
  const caCommand = 'ca -config ca.cnf -cert ca.crt -keyfile ca.key';
  const expiredValidityArgs = '-startdate 200101000000Z -enddate 200102000000Z';
  runOpenssl(
    `${caCommand} -batch -notext -outdir . ${expiredValidityArgs} -in expired.csr -extfile expired.ext -out expired.crt`,
  );
  runOpenssl(`${caCommand} -revoke revoked.crt`);
  runOpenssl(`${caCommand} -gencrl -out ca.crl`);
}

module.exports = { PASSPHRASE, generateCertificates };
