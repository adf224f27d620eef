// `ssl` has Node's semantics: each case must have the same result as with node:https.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { checkServerIdentity } = require('node:tls');
const { getCertificates } = require('../support/certificates');
const { createNumberPages, startMockCoordinator } = require('../support/coordinator');
const { readNumbers } = require('../support/helpers');
const { HOSTNAME_MISMATCH_CODE, assertTlsOutcome } = require('../support/tls');

const { readFile, readKeyPair } = getCertificates();
const ca = readFile('ca.crt');
const rejectServerIdentity = () => Object.assign(new Error('not pinned'), { code: 'PIN' });

// Each case is [server certificate, client ssl options, expected result, extra server options].
const CASES = {
  'a trusted CA': ['server', { ca }, 'ok'],
  'TLS 1.2': ['server', { ca, secureProtocol: 'TLSv1_2_method' }, 'ok'],
  'an untrusted CA': ['server', {}, 'UNABLE_TO_VERIFY_LEAF_SIGNATURE'],
  'a different CA': ['server', { ca: readFile('self-signed.crt') }, 'UNABLE_TO_VERIFY_LEAF_SIGNATURE'],
  'several CAs': ['server', { ca: [readFile('self-signed.crt'), ca.toString()] }, 'ok'],
  'a CA bundle with a BOM and CRLF line endings': [
    'server',
    { ca: `\ufeff${readFile('self-signed.crt')}${ca}`.replaceAll('\n', '\r\n') },
    'ok',
  ],
  'a self-signed leaf': ['self-signed', {}, 'DEPTH_ZERO_SELF_SIGNED_CERT'],
  'a self-signed leaf as ca': ['self-signed', { ca: readFile('self-signed.crt') }, 'ok'],
  'an intermediate': ['chained', { ca }, 'ok'],
  'only the intermediate as ca': ['chained', { ca: readFile('intermediate.crt') }, 'UNABLE_TO_GET_ISSUER_CERT'],
  'an expired certificate': ['expired', { ca }, 'CERT_HAS_EXPIRED'],
  'a revoked certificate': ['revoked', { ca, crl: readFile('ca.crl') }, 'CERT_REVOKED'],
  'a certificate that is not revoked': ['server', { ca, crl: [readFile('ca.crl')] }, 'ok'],
  'a wrong host name': ['other-name', { ca }, HOSTNAME_MISMATCH_CODE],
  servername: ['other-name', { ca, servername: 'coordinator.test' }, 'ok'],
  'a wrong servername': ['server', { ca, servername: 'other.test' }, HOSTNAME_MISMATCH_CODE],
  'a host name only in the common name': ['common-name-only', { ca, servername: 'localhost' }, 'ok'],
  'a host name only in the common name, over TLS 1.2': [
    'common-name-only',
    { ca, servername: 'localhost', maxVersion: 'TLSv1.2' },
    'ok',
  ],
  'rejectUnauthorized: false': ['expired', { rejectUnauthorized: false }, 'ok'],
  'a checkServerIdentity that accepts': [
    'other-name',
    { ca, checkServerIdentity: (host, peer) => checkServerIdentity('coordinator.test', peer) },
    'ok',
  ],
  'a checkServerIdentity that rejects': ['server', { ca, checkServerIdentity: rejectServerIdentity }, 'PIN'],
  'checkServerIdentity does not skip chain validation': [
    'server',
    { checkServerIdentity: () => {} },
    'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
  ],
  'minVersion above the server': ['server', { ca, minVersion: 'TLSv1.3' }, 'EPROTO', { maxVersion: 'TLSv1.2' }],
  'secureProtocol below the server': [
    'server',
    { ca, secureProtocol: 'TLSv1_2_method' },
    'EPROTO',
    { minVersion: 'TLSv1.3' },
  ],
  'ciphers in common': [
    'server',
    { ca, ciphers: 'HIGH:!AES128' },
    'ok',
    { ciphers: 'ECDHE-RSA-AES256-GCM-SHA384', maxVersion: 'TLSv1.2' },
  ],
  'no cipher in common': [
    'server',
    { ca, ciphers: 'HIGH:!AES256' },
    'EPROTO',
    { ciphers: 'ECDHE-RSA-AES256-GCM-SHA384', maxVersion: 'TLSv1.2' },
  ],
  'a TLS 1.3 suite in common': ['server', { ca, ciphers: 'TLS_AES_128_GCM_SHA256' }, 'ok'],
  'no TLS 1.3 suite in common': [
    'server',
    { ca, ciphers: 'TLS_AES_128_GCM_SHA256' },
    'EPROTO',
    { ciphers: 'TLS_AES_256_GCM_SHA384' },
  ],
  'a curve in common': ['server', { ca, ecdhCurve: 'P-384' }, 'ok', { ecdhCurve: 'secp384r1' }],
  'no curve in common': ['server', { ca, ecdhCurve: 'X25519' }, 'EPROTO', { ecdhCurve: 'secp384r1' }],
  'server-only options': ['server', { ca, honorCipherOrder: true, sessionIdContext: 'x' }, 'ok'],
  'a key that does not match the certificate': [
    'server',
    { ca, cert: readFile('client.crt'), key: readFile('server.key') },
    'INVALID_OPTION',
  ],
};
for (const [name, [certificate, ssl, expectedResult, serverOptions]] of Object.entries(CASES)) {
  test(name, async (t) => {
    const server = await startMockCoordinator(t, createNumberPages(1), {
      tls: { ...readKeyPair(certificate), ...serverOptions },
    });
    await assertTlsOutcome(expectedResult, { port: server.port, ssl });
  });
}

test('servername is sent as SNI, and the Host header is unchanged', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1), { tls: readKeyPair('other-name') });
  await readNumbers(server.createClient({ ssl: { ca, servername: 'coordinator.test' } }));
  const [{ socket, headers }] = server.requests;
  assert.deepEqual([socket.servername, headers.host], ['coordinator.test', `127.0.0.1:${server.port}`]);
});

test('an unsupported ssl option is an error that names the option', async (t) => {
  const server = await startMockCoordinator(t, createNumberPages(1), { tls: readKeyPair('server') });
  const unsupportedOptions = {
    secureProtocol: 'TLSv1_method',
    maxVersion: 'TLSv1.1',
    sigalgs: 'RSA+SHA256',
    secureContext: {},
    ciphers: 'AES128-SHA',
    ca: '/a/file/name.pem',
    cert: readFile('client.crt'),
  };
  for (const [name, value] of Object.entries(unsupportedOptions)) {
    await assert.rejects(
      async () => readNumbers(server.createClient({ ssl: { maxVersion: 'TLSv1.2', [name]: value } })),
      {
        code: 'INVALID_OPTION',
        message: new RegExp(name),
      },
    );
  }
});
